cimport cython

from formats.ir.tables.type_table cimport TypeTable

cdef class Types

@cython.final
cdef class Type:
    cdef Types _types
    cdef public list _ops
    cdef int _code
    cdef readonly object code
    cdef readonly object id

@cython.final
cdef class Types:
    cdef dict __dict__
    cdef readonly TypeTable table
    cdef dict _views
    cdef set _made
    cpdef Type at(self, id)
    cdef Type _make(self, id)
    cpdef Type integer(self, width)
