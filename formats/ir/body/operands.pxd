cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena, Operand
from formats.ir.body.plans cimport Plan, Step

@cython.final
cdef class OperandReader:
    cdef Arena arena
    cdef bint in_body
    cdef bint relative
    cdef u64 version
    cdef u64 most_locals
    cdef u64 highest_value
    cdef u64 highest_block
    cdef u64* ops
    cdef Py_ssize_t size
    cdef Py_ssize_t next
    cdef Operand* out
    cdef u64 count
    cdef u64 last_type
    cdef u64 steady_types
    cdef bint may_move
    cdef int read(self, u64 block_id, u64 code, Plan* plan, Operands ops) except -1
    cdef int read_over(self, int handle, u64 code, Operands ops) except -1
    cdef int run(self, int at, int end) except -1
    cdef inline void put(self, u64 value, int kind, int field) noexcept
    cdef bint holds(self, Step* step) noexcept
    cdef int take(self, int kind, int field) except -1
    cdef int forward(self, u64 id) except -1
    cdef void take_numbers(self, u64 count, int field) noexcept
    cdef int compound(self, int kind, int field) except -1
    cdef int arguments(self, int field) except -1
    cdef int case_ranges(self, int field) except -1
