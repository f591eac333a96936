"""A pass that edits every record of some shapes, by a table that a rule gives it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import cython
from cython.cimports.cpython.mem import PyMem_Calloc, PyMem_Free
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    NodePointer,
    OperandPointer,
    find_field,
    type_of,
)
from cython.cimports.formats.ir.body.plans import (
    CONSTANT,
    CONSTANT_TYPE,
    ERASED,
    INSTRUCTION_ID,
    MENTION,
    MOST_PLANS,
    RELATIVE,
    PlanPointer,
    find_plan,
    plans,
)
from cython.cimports.formats.ir.body.reshape import (
    CUT,
    CUT_PAIR,
    DROP,
    FIND,
    MASK,
    RECODE,
    SET,
    SPREAD,
    UNTYPE,
    Action,
    ActionPointer,
)
from cython.cimports.formats.ir.tables.type_table import NO_TYPE, type_record
from cython.cimports.libc.string import memmove

from formats import limits
from formats.ir.body.passes import Pass
from formats.ir.body.plans import STEPS
from formats.ir.schema import CstCode, Shape, TypeCode
from formats.ir.schema.fields import Condition, Field

_KINDS: dict[str, int] = {
    "find": FIND,
    "mask": MASK,
    "set": SET,
    "cut": CUT,
    "cut_pair": CUT_PAIR,
    "recode": RECODE,
    "spread": SPREAD,
    "drop": DROP,
    "untype": UNTYPE,
}
# A condition's subject is a field. With this before its name, it is the code of that field's type.
# Without a name it is that of the record's own type.
TYPE_OF = "#type of "

integer = cython.declare(cython.ulonglong, TypeCode.INTEGER)
vector = cython.declare(cython.ulonglong, TypeCode.VECTOR)
_FLOATS = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT, TypeCode.DOUBLE)
floats = cython.declare(cython.ulonglong, sum([1 << code for code in _FLOATS]))
data = cython.declare(cython.ulonglong, CstCode.DATA)
splat_elements = cython.declare(cython.ulonglong, limits.SPLAT_ELEMENTS)


class Edit(NamedTuple):
    """What happens to a record of the shape, if any operand of the condition's subject meets it.

    find        nothing; it only counts the records that have the field, or all without one
    mask, set   the field's operands keep the argument's bits, or become the argument
    cut         the field's operands go
    cut_pair    the field's operand that equals the argument goes, with the one after it
    recode      the argument becomes the record's code, and no later `find` sees the record
    spread      a number of vector type becomes the list of its equal elements, if it can
    drop        the record goes. It must be one that takes no id
    untype      the field's value is written without its type, even if it is defined further down
    """

    shape: Shape
    action: Literal["find", "mask", "set", "cut", "cut_pair", "recode", "spread", "drop", "untype"]
    field: str | Field = ""
    argument: int = 0
    when: Condition | None = None
    unless: Condition | None = None


def _step(plan_first: int, plan_end: int, field: str | Field) -> int:
    for at in range(plan_first, plan_end):
        part = STEPS[at][1]
        if part is field or (isinstance(part, Field) and part.name == field):
            return at
    raise KeyError(field)


class Reshape(Pass):
    """Applies the edits to each record, in order. `counts` tells how often each applied.

    For those from `first_placed` on, `places` gets the index and the arena's owner each time.
    """

    # It changes codes and cuts operands, after which a record no longer fits its plan.
    order = 2

    def __init__(self, edits: Sequence[Edit], first_placed: int) -> None:
        i: cython.Py_ssize_t
        self.size = len(edits)
        self.actions = cython.cast(
            ActionPointer, PyMem_Calloc(self.size + 1, cython.sizeof(Action))
        )
        if not self.actions:
            raise MemoryError
        self.first_placed = first_placed
        self.places: dict[tuple[int, object], None] = {}
        self.constant_type = NO_TYPE
        # For each plan, its first action plus 1.
        self.firsts = Operands()
        self.firsts.load([0] * MOST_PLANS)
        for i in range(self.size - 1, -1, -1):
            edit = edits[i]
            action: ActionPointer = self.actions + i
            plan: PlanPointer = find_plan(edit.shape.block_id, edit.shape)
            action.kind, action.argument = _KINDS[edit.action], edit.argument
            action.field = _step(plan.first, plan.end, edit.field) if edit.field else 0
            action.next = self.firsts.at[plan - plans] - 1
            self.firsts.at[plan - plans] = i + 1
            if condition := edit.when or edit.unless:
                subject, action.mask, action.low, action.high = condition
                action.is_conditional, action.negated = True, edit.when is None
                action.by_type = subject.startswith(TYPE_OF)
                name = subject.removeprefix(TYPE_OF)
                action.subject = _step(plan.first, plan.end, name) if name else 0

    def __dealloc__(self) -> None:
        PyMem_Free(self.actions)

    def counts(self) -> list[int]:
        i: cython.Py_ssize_t
        return [self.actions[i].count for i in range(self.size)]

    def node(self, arena: Arena, node: NodePointer) -> cython.int:
        if node.role == CONSTANT_TYPE and node.count:
            self.constant_type = arena.operands[node.first].value
        at: cython.int = self.firsts.at[node.plan - plans] - 1
        if at == NONE:
            return 0
        code: cython.ulonglong = node.code
        while at != NONE:
            action: ActionPointer = self.actions + at
            applies: cython.bint = action.kind != FIND or node.code == code
            if applies and self.holds(arena, node, action) and self.act(arena, node, action):
                action.count += 1
                if at >= self.first_placed:
                    self.places[at, arena.owner] = None
            at = action.next
        return 0

    def type_at(self, arena: Arena, node: NodePointer, operand: OperandPointer) -> cython.ulonglong:
        """The type that an operand is or has, or without one, the record's own."""
        if operand and operand.kind == INSTRUCTION_ID:
            if operand.value >= cython.cast(cython.ulonglong, arena.node_count):
                return NO_TYPE
            node = arena.nodes + operand.value
        elif operand:
            return type_of(arena, operand.value) if operand.kind >= MENTION else operand.value
        if node.local != NONE:
            return arena.locals[node.local].type
        return self.constant_type if node.role == CONSTANT else NO_TYPE

    def holds(self, arena: Arena, node: NodePointer, action: ActionPointer) -> cython.bint:
        i: cython.Py_ssize_t
        seen: cython.ulonglong
        if not action.is_conditional:
            return True
        if not action.subject:
            seen = type_record(arena.types, self.type_at(arena, node, cython.NULL))[0]
            return (action.low <= seen & action.mask <= action.high) != action.negated
        for i in range(node.first, node.first + node.count):
            operand: OperandPointer = arena.operands + i
            if operand.field == action.subject:
                seen = operand.value
                if action.by_type:
                    seen = type_record(arena.types, self.type_at(arena, node, operand))[0]
                if action.low <= seen & action.mask <= action.high:
                    return not action.negated
        return action.negated

    def act(self, arena: Arena, node: NodePointer, action: ActionPointer) -> cython.bint:
        """Whether it had an effect."""
        kind: cython.int = action.kind
        if kind == FIND:
            return not action.field or find_field(arena, node, action.field) != cython.NULL
        if kind == RECODE:
            node.code = action.argument
            return True
        if kind == SPREAD:
            return self.spread(arena, node)
        acted: cython.bint = kind == DROP
        at: cython.int = 0 if kind == DROP else node.count
        while at:
            at -= 1
            operand: OperandPointer = arena.operands + node.first + at
            if operand.field != action.field:
                continue
            if kind == CUT:
                _cut(arena, node, operand, 1)
                acted = True
            elif kind == UNTYPE:
                operand.kind = RELATIVE
                acted = True
            elif kind != CUT_PAIR:
                new: cython.ulonglong = action.argument & (operand.value if kind == MASK else ~0)
                acted |= new != operand.value
                operand.value = new
            elif operand.value == action.argument and at + 1 < node.count:
                _cut(arena, node, operand, 2)
                acted = True
        is_spent: cython.bint = kind == DROP or (kind == CUT_PAIR and node.count < 2)
        if acted and is_spent and node.role != ERASED:
            arena.unlink(node - arena.nodes)
            node.role = ERASED
        return acted

    def spread(self, arena: Arena, node: NodePointer) -> cython.bint:
        i: cython.Py_ssize_t
        whole: cython.p_ulonglong = type_record(arena.types, self.type_at(arena, node, cython.NULL))
        if whole[0] != vector or (whole[1] > 2 and whole[4]) or not node.count:
            return False
        if not 0 < whole[2] <= splat_elements:
            return False
        element: cython.p_ulonglong = type_record(arena.types, whole[3])
        value: cython.ulonglong = arena.operands[node.first].value
        if element[0] == integer and element[2] in (8, 16, 32, 64):
            # An integer's record has its sign in bit 0, and -0 stands for the lowest number.
            value = (
                -(value >> 1) | cython.cast(cython.ulonglong, 1) << 63 if value & 1 else value >> 1
            )
            value &= ~cython.cast(cython.ulonglong, 0) >> (64 - element[2])
        elif element[0] >= 64 or not floats >> element[0] & 1:
            return False
        node.code = data
        arena.reserve(whole[2])
        for i in range(arena.operand_count, arena.operand_count + whole[2]):
            arena.operands[i] = arena.operands[node.first]
            arena.operands[i].value = value
        node.first, node.count = arena.operand_count, whole[2]
        arena.operand_count += node.count
        return True


def _cut(
    arena: Arena, node: NodePointer, operand: OperandPointer, count: cython.int
) -> cython.void:
    after: cython.Py_ssize_t = arena.operands + node.first + node.count - operand - count
    memmove(operand, operand + count, after * cython.sizeof(operand[0]))
    node.count -= count
