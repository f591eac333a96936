from formats.bitstream.abbrev cimport u64
from formats.ir.body.arena cimport Arena, Node
from formats.ir.body.passes cimport Pass

cdef class CallLocations(Pass):
    cdef set callees
    cdef u64 kind
    cdef readonly Py_ssize_t count
    cpdef int visit(self, Arena arena) except -1
    cdef bint is_sought(self, Arena arena, Node* node) except -1
    cdef int line_0(self, Arena arena) except -2
