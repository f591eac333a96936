cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.emitter cimport Emitter
from formats.bitstream.tree cimport Block, Record
from formats.ir.body.arena cimport Arena, Node, Operand
from formats.ir.body.numbering cimport Shift, TypeNumbers

@cython.final
cdef class Encoder:
    cdef Shift values
    cdef Shift metadata
    cdef Shift lists
    cdef TypeNumbers types
    cdef dict block_numbers
    cdef Emitter emitter
    cdef Operands ops
    cdef Operands pending
    cdef Arena arena
    cdef bint relative
    cdef bint in_order
    cdef u64 first_local
    cdef u64 next_value
    cdef int width
    cdef list abbrevs
    cdef const unsigned char* source
    cdef Py_ssize_t run_start
    cdef Py_ssize_t run_end
    cdef int body(self, Arena arena, Block block, bint may_copy) except -1
    cdef int flush(self) except -1
    cdef bint record(self, Arena arena, Record record, bint strict) except -1
    cdef int nested(self, int handle, Block body) except -2
    cdef int other(self, Node* node) except -1
    cdef inline int emit(self, u64 abbrev_id, u64 code, bytes blob) except -1
    cdef inline int write(self, Node* node) except -1
    cdef bint convert(self, Node* node) except -1
    cdef u64 block_of_function(self, u64 function, u64 block) except? 0

cdef bint _number(Arena arena) except -1
