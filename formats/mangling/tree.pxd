cimport cython

@cython.final
@cython.no_gc
cdef class Qualifiers:
    cdef public object start, end, space, others

@cython.final
@cython.no_gc
cdef class Node:
    cdef public Py_ssize_t start
    cdef public object kind, text, place, number, read_as, last_read
    cdef public tuple children
    cdef public Qualifiers qualifiers
    cdef public bint slot
    cdef public Qualifiers invisible
    cdef Node fill(self, kind, Py_ssize_t start, text, tuple children, bint slot)
    @cython.locals(node=Node)
    cdef Node element(self)

@cython.final
@cython.no_gc
cdef class Name:
    cdef public Node node, scope
    cdef public Qualifiers qualifiers
    cdef public bint in_class, has_this, names_result
    cdef public list parameters, operands

@cython.final
cdef class Tree:
    cdef public list nodes, functions
    cdef public Name entity
    cdef public bint plain, mentions_std
    cdef dict types
    cdef list slots
