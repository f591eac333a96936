cdef class Value:
    cdef readonly object module
    cdef readonly long long id
