cimport cython

from formats.ir.body.body cimport Body

@cython.final
cdef class _Layout:
    cdef readonly object shape
    cdef object _release
    cdef dict _lengths
    cdef list _slots
    cdef list _missing
    cdef list _too_new
    cpdef list operands(self, Body body, dict fields)
