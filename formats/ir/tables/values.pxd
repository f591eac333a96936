cdef class Value:
    cdef readonly object module
    cdef readonly object id
