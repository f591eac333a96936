cimport cython

from formats.bitstream.abbrev cimport u64
from formats.ir.body.arena cimport Arena, Node, Operand
from formats.ir.body.passes cimport Pass
from formats.ir.body.plans cimport MOST_PLANS, Plan

cdef enum:
    FIND, MASK, SET, CUT, CUT_PAIR, RECODE, SPREAD, DROP, UNTYPE

cdef struct Action:
    int kind
    int field
    u64 argument
    bint is_conditional
    bint by_type
    bint by_width
    bint by_code
    bint negated
    bint repeats
    int subject
    # Equal for conditions that look at the same thing.
    int source
    u64 mask
    u64 low
    u64 high
    bint is_placed
    # It cannot apply to a record with fewer operands.
    int least
    # The next action to try if the record has fewer.
    int if_short
    # The same if what it looks at has `floor_mask` bits that come to less than `floor`.
    int if_below
    u64 floor
    u64 floor_mask
    Py_ssize_t count

ctypedef Action* ActionPointer

# The actions of one plan, and the least of their `least`.
cdef struct Span:
    bint is_known
    int first
    int end
    int least

ctypedef Span* SpanPointer

cdef class Reshape(Pass):
    cdef object edits_of
    cdef Action* actions
    cdef Span spans[MOST_PLANS]
    cdef list tags
    cdef dict placed, counted
    cdef list matched
    cdef u64 constant_type
    cdef int add_actions(self, Plan* plan, shape) except -1
    cdef void add_shortcuts(self, Span* span) noexcept
    cpdef int visit(self, Arena arena) except -1
    @cython.final
    cdef int apply(self, Arena arena, Node* node, Span* span) except -1
    @cython.final
    cdef u64 type_at(self, Arena arena, Node* node, Operand* operand) noexcept
    @cython.final
    cdef u64 seen(self, Arena arena, Node* node, Action* action, Operand* operand) noexcept
    @cython.final
    cdef bint any_holds(self, Arena arena, Node* node, Action* action) noexcept
    @cython.final
    cdef bint act(self, Arena arena, Node* node, Action* action) except -1
    @cython.final
    cdef bint spread(self, Arena arena, Node* node) except -1

cdef bint _holds(Action* action, u64 seen) noexcept
cdef int _earliest(Plan* plan, int field) noexcept
cdef void _cut(Arena arena, Node* node, Operand* operand, int count) noexcept
