cimport cython

from formats.bitstream.abbrev cimport u64
from formats.bitstream.tree cimport Record
from formats.ir.tables.globals cimport (
    Alias, Function, Global, Variable,
    attributes_field, convention_field, initializer_field, is_declaration_field, name_fields,
    type_field,
)

@cython.final
cdef class Names:
    cdef bytes strtab
    cdef object offset
    cdef u64 longest
    cdef u64 left
    cdef int check(self, Record record) except -1

cdef u64 _field(Global symbol, Py_ssize_t field) except? 0xFFFFFFFFFF
cdef Py_ssize_t _name_start(Record entry) noexcept
