from formats.bitstream.abbrev cimport u64
from formats.ir.body.arena cimport Arena, Node, Operand

cdef enum:
    # What `result_type` gives for an instruction that has no result.
    NO_VALUE = 0x7FFFFFFE

cdef u64 result_type(Arena arena, Node* node) except? 0
cdef u64 _returned(Arena arena, Operand* stated, Operand* operand, Operand* end) except? 0
cdef u64 _like(Arena arena, u64 shape, u64 element) except? 0
cdef u64 _member(Arena arena, u64 aggregate, u64 index) noexcept
cdef u64 _field_number(Arena arena, u64 id) noexcept
cdef u64 _address(Arena arena, Operand* pointer, Operand* end) except? 0
cdef u64 _allocated(Arena arena, Operand* stated, Operand* end) except? 0
