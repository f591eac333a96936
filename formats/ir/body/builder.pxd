cimport cython

from formats.ir.body.body cimport Body

cdef class Builder:
    cdef readonly Body body
    cdef public object _anchor
    cdef public bint _after
    cdef int _located
    cdef object _release

@cython.final
cdef class _Layout:
    cdef readonly object shape
    cdef object _release
    cdef dict _lengths
    cdef list _slots
    cdef list _missing
    cdef list _too_new
    cpdef list operands(self, Body body, dict fields)
