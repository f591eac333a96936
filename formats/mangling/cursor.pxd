cimport cython

from formats.mangling.tree cimport Node, Tree

cdef class Cursor:
    cdef str text
    cdef Py_ssize_t at
    cdef int depth
    cdef Tree tree
    cdef error(self, expected)
    cdef str peek(self, Py_ssize_t count=*)
    @cython.locals(i=Py_ssize_t)
    cdef bint take(self, str word) except -1
    cdef expect(self, str word)
    @cython.locals(text=str, start=Py_ssize_t, end=Py_ssize_t, size=Py_ssize_t)
    cdef str skip(self, characters)
    cdef number(self)
    cdef index(self, base=*)
    cdef str source_name(self)
    cdef descend(self)
    @cython.locals(node=Node)
    cdef Node add(self, kind, Py_ssize_t start, text=*, children=*, bint slot=*)
