cimport cython

from formats.bitstream.abbrev cimport u64
from formats.bitstream.tree cimport Record

cdef class Value:
    cdef readonly object module
    cdef readonly Record record
    cdef readonly object id

cdef class Global(Value):
    cdef public str name
    cdef Py_ssize_t _base
    cdef object _get(self, Py_ssize_t field)
    cdef int _set(self, Py_ssize_t field, u64 value) except -1

cdef class Variable(Global):
    pass

cdef class Function(Global):
    pass

cdef class Alias(Global):
    pass

cdef class OldAlias(Alias):
    pass

@cython.final
cdef class Names:
    cdef bytes strtab
    cdef object offset
    cdef u64 longest
    cdef u64 left
    cpdef str of(self, Record record)
