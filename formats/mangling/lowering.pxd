cimport cython

from formats.mangling.reading cimport Reading, Type
from formats.mangling.tree cimport Name, Node

cdef object BUILTIN, DECLTYPE, EXPANSION, FUNCTION, INSTANCE, NAME, NAMED_SPACE, PACK, PARAM, POINTER, VECTOR

@cython.final
cdef class Lowering:
    cdef Reading reading
    cdef object spaces
    cdef tuple arguments
    cdef list expected, pointed_to
    cdef set by_value
    cdef long long cost
    cdef add(self, Type found)
    cdef expand(self, Type pattern)
    @cython.locals(core=Type)
    cdef Node argument(self, Type found)
    cdef lower(self, Type found, Node argument)
    @cython.locals(core=Type)
    cdef pointer(self, Type pointee, bint deduced)
