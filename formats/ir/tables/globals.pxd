from formats.bitstream.abbrev cimport u64
from formats.bitstream.tree cimport Record
from formats.ir.tables.type_table cimport TypeTable
from formats.ir.tables.values cimport Value

cdef class Global(Value):
    cdef readonly Record record
    cdef str _name
    cdef bytes _text
    cdef Py_ssize_t _start
    cdef int _length
    cdef bint is_erased
    cdef int _shift
    cdef u64 _get(self, Py_ssize_t field) except? 0xFFFFFFFFFF
    cdef int _set(self, Py_ssize_t field, u64 value) except -1
    cdef bint _has_pointer_type(self, TypeTable types) except -1
    cdef u64 _stated_space(self, u64 program_space) except? 0xFFFFFFFFFF
    cpdef u64 type_id(self, TypeTable types, u64 program_space) except? 0

cdef class Variable(Global):
    cdef bint _has_pointer_type(self, TypeTable types) except -1
    cdef u64 _stated_space(self, u64 program_space) except? 0xFFFFFFFFFF

cdef class Function(Global):
    cdef bint _state_space(self, u64 space) except -1
    cdef bint _has_pointer_type(self, TypeTable types) except -1
    cdef u64 _stated_space(self, u64 program_space) except? 0xFFFFFFFFFF

cdef class Alias(Global):
    cdef bint _has_pointer_type(self, TypeTable types) except -1
    cdef u64 _stated_space(self, u64 program_space) except? 0xFFFFFFFFFF

cdef Py_ssize_t name_fields, type_field, convention_field, is_declaration_field, attributes_field
cdef Py_ssize_t initializer_field
