cimport cython

from formats.mangling.lowering cimport Lowering
from formats.mangling.reading cimport Reading
from formats.mangling.tree cimport Name, Node, Qualifiers, Tree

@cython.final
cdef class Candidate:
    cdef readonly Reading reading
    cdef object spaces
    cdef readonly list deducible
    cdef readonly long long cost
    @cython.locals(qualifiers=Qualifiers)
    cdef bint writes(self, space) except -1
    cdef bint is_unusual(self) except -1
    @cython.locals(lowering=Lowering)
    cdef weigh(self, Name function, signature)
    cdef bint compare(self, Name function, list expected, signature) except -1
    cdef bint has_space(self, Name function, Qualifiers qualifiers, has_this) except -1

@cython.locals(best=Candidate, candidate=Candidate, reading=Reading, trunk=Reading, budget=Py_ssize_t)
cdef tuple _search(Tree parsed, list tried, signature, spaces)
