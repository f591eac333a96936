cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena, Node, Operand
from formats.ir.body.passes cimport Pass
from formats.ir.body.plans cimport MOST_PLANS

cdef enum:
    FIND, MASK, SET, CUT, CUT_PAIR, RECODE, SPREAD, DROP, UNTYPE

cdef struct Action:
    int kind
    int field
    u64 argument
    bint is_conditional
    bint by_type
    bint negated
    int subject
    u64 mask
    u64 low
    u64 high
    int next
    Py_ssize_t count

ctypedef Action* ActionPointer

cdef class Reshape(Pass):
    cdef Action* actions
    cdef Py_ssize_t size
    cdef Operands firsts
    cdef u64 constant_type
    cdef Py_ssize_t first_placed
    cdef readonly dict places
    cdef int node(self, Arena arena, Node* node) except -1
    cdef u64 type_at(self, Arena arena, Node* node, Operand* operand) noexcept
    cdef bint holds(self, Arena arena, Node* node, Action* action) noexcept
    cdef bint act(self, Arena arena, Node* node, Action* action) except -1
    cdef bint spread(self, Arena arena, Node* node) except -1

cdef void _cut(Arena arena, Node* node, Operand* operand, int count) noexcept
