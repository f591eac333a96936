cimport cython

@cython.final
cdef class Qualifiers:
    cdef public object start, end, space, others

@cython.final
cdef class Node:
    cdef public object kind, start, text, children, place, number
    cdef public Qualifiers qualifiers
    cdef public bint slot
