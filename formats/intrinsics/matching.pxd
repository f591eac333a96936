cimport cython

@cython.final
cdef class _Match:
    cdef object release
    cdef readonly dict chosen
    cdef readonly list deferred
