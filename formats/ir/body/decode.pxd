cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.cursor cimport Cursor
from formats.bitstream.tree cimport Block, Record
from formats.ir.body.arena cimport Arena, ModuleValues
from formats.ir.body.operands cimport OperandReader

@cython.final
cdef class Decoder:
    cdef readonly Arena scratch
    cdef Arena arena
    cdef Cursor cursor
    cdef OperandReader reader
    cdef OperandReader module_reader
    cdef Operands ops
    cdef Operands instructions
    cdef dict rewritten
    cdef int location
    cdef int bundles
    cdef int anchor
    cdef u64 constant_type
    cpdef Arena body(self, Block block, u64 function_type, Arena arena)
    cpdef void start_block(self) noexcept
    cpdef Arena record(self, Block block, Record record)
    cdef int block(self, Block body, u64 block_id, int width) except -1
    cdef int rewrite(self, nodes) except -1
    cdef int nested(self, Block body, u64 outer_id) except -1
    cdef int place(self, int handle) except -1
    cdef inline int place_instruction(self, int handle) except -1
    cdef int add_boundary(self) except -1

cdef bint is_raw_data(Block block, Record record) except -1
