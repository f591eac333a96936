cimport cython

from formats.mangling.expressions cimport Expressions
from formats.mangling.tree cimport Name, Node, Tree

cdef object INSTANCE, NAME, PREFIX

@cython.locals(parser=Names)
cpdef Tree parse(str text, start)

cdef class Names(Expressions):
    cdef special_name(self)
    cdef variable(self)
    cdef Name encoding(self)
    @cython.locals(name=Name)
    cdef Name name(self)
    @cython.locals(name=Name)
    cdef Name local_name(self)
    @cython.locals(name=Name, node=Node)
    cdef Name nested_name(self)
    cdef bint std(self) except -1
    cdef Node first_prefix(self, Name name)
    cdef Node unqualified_name(self, Name name)
    cdef unnamed_type_name(self)
    cdef operator_name(self, Name name)
