cimport cython

from formats.ir.body.editor cimport Editor
from formats.ir.tables.constants cimport Constant, check_length
from formats.ir.tables.types cimport Type, Types
from formats.ir.tables.values cimport Value

cdef class Body

cdef class Local(Value):
    cdef readonly Body body

cdef class LocalConstant(Constant):
    cdef readonly Body body
    cdef readonly object handle

cdef class Instruction(Local):
    cdef readonly object handle
    cdef readonly object shape
    cdef bint _repeats(self, name) except -1

cdef class Call(Instruction):
    pass

@cython.final
cdef class Body:
    cdef dict __dict__
    cdef object __weakref__
    cdef readonly object function
    cdef readonly object module
    cdef Editor _editor
    cdef object _module_metadata
    cdef object _sync
    cdef object _keep
    cdef Types _types
    cdef list _added_values
    cdef object _retypings
    cdef object _generation
    cdef Py_ssize_t _added
    cdef bint _is_kept
    cdef object _first_local
    cdef readonly dict _values
    cdef dict _instructions
    cdef dict _blocks
    cpdef Editor current(self)
    cpdef Editor edit(self)
    @cython.locals(made=Instruction)
    cpdef Instruction instruction(self, handle)
    cpdef Value value(self, id)
    cpdef object id_of(self, Value value)
    cpdef Type type_of(self, id)
    cpdef object read(self, str kind, number)
    cpdef object number(self, str kind, thing, old=*)

cdef Body _owner(Value value, Body otherwise)
