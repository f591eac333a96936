from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena, Node
from formats.ir.body.operands cimport OperandReader
from formats.ir.body.passes cimport Pass

cdef class DebugCalls(Pass):
    cdef dict callees
    cdef readonly dict counts
    cdef object module_entry
    cdef u64 first_local
    cdef OperandReader reader
    cdef Operands ops
    cdef Operands entry
    cdef Operands entries
    cdef Operands wrapped
    cdef int last_location
    cdef u64 last_id
    cdef int block_end
    cpdef int visit(self, Arena arena) except -1
    cdef int read_metadata(self, Arena arena) except -1
    cdef int make(self, u64 block_id, u64 code) except -1
    cdef int convert(self, Arena arena, int handle) except -1
    cdef u64 wrap(self, Arena arena, u64 id) except? 0
    cdef int location(self, Arena arena, u64 id) except -1
