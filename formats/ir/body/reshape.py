"""A pass that edits every record of some shapes, by a table that a rule gives it."""

import cython
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Realloc
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    NodePointer,
    OperandPointer,
    find_field,
    plan_of,
    type_of,
)
from cython.cimports.formats.ir.body.plans import (
    CALLEE,
    CONSTANT,
    CONSTANT_TYPE,
    ERASED,
    INSTRUCTION_ID,
    MENTION,
    RELATIVE,
    PlanPointer,
    plans,
    steps,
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
    SpanPointer,
)
from cython.cimports.formats.ir.tables.type_table import NO_TYPE, type_record
from cython.cimports.libc.string import memmove, memset

from formats import limits
from formats.ir.body.edits import CODE_OF, TYPE_OF, WIDTH_OF, Edit
from formats.ir.body.passes import Pass
from formats.ir.body.plans import PLAN_SHAPES, STEPS
from formats.ir.schema import CstCode, Shape, TypeCode
from formats.ir.schema.fields import Field
from formats.light import Any, Callable, Iterable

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

integer = cython.declare(cython.ulonglong, TypeCode.INTEGER)
half = cython.declare(cython.ulonglong, TypeCode.HALF)
vector = cython.declare(cython.ulonglong, TypeCode.VECTOR)
_FLOATS = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT, TypeCode.DOUBLE)
floats = cython.declare(cython.ulonglong, sum([1 << code for code in _FLOATS]))
data = cython.declare(cython.ulonglong, CstCode.DATA)
MOST_OPERANDS = cython.declare(cython.int, (1 << 31) - 1)
splat_elements = cython.declare(cython.ulonglong, limits.SPLAT_ELEMENTS)


def _step(plan_first: int, plan_end: int, field: str | Field) -> int:
    for at in range(plan_first, plan_end):
        part = STEPS[at][1]
        if part is field or (isinstance(part, Field) and part.name == field):
            return at
    raise KeyError(field)


def _earliest(plan: PlanPointer, field: cython.int) -> cython.int:
    """How many operands come before a field, at least."""
    at: cython.int = plan.first
    while at < field and steps[at].kind <= CALLEE:
        at += 1
    return at - plan.first


def _holds(action: ActionPointer, seen: cython.ulonglong) -> cython.bint:
    return (action.low <= seen & action.mask) & (seen & action.mask <= action.high)


class Reshape(Pass):
    """Applies edits to each record, in order. `edits_of` is asked when a shape is first met.

    It gives each edit with a tag for `counts`, and whether `places` is to list where it applied.
    If not, the tag has to be plain data.
    """

    # It changes codes and cuts operands, after which a record no longer fits its plan.
    order = 2
    marks_edits = True

    def __init__(self, edits_of: Callable[[Shape], Iterable[tuple[Edit, Any, bool]]]) -> None:
        self.edits_of = edits_of
        self.tags: list[Any] = []
        self.counted: dict[Any, int] = {}
        self.placed: dict[tuple[int, object], None] = {}
        self.constant_type = NO_TYPE
        self.matched: list[int] | None = None

    def __dealloc__(self) -> None:
        PyMem_Free(self.actions)

    def counts(self) -> dict[Any, int]:
        """How often the edits with each tag applied."""
        i: cython.Py_ssize_t
        for i in range(len(self.tags)):
            if self.actions[i].count:
                self.add_tally({self.tags[i]: self.actions[i].count})
                self.actions[i].count = 0
        return self.counted

    def take_tally(self) -> dict[Any, int] | None:
        counts, self.counted = self.counts(), {}
        return None if self.placed else counts

    def add_tally(self, tally: dict[Any, int]) -> None:
        for tag, count in tally.items():
            self.counted[tag] = self.counted.get(tag, 0) + count

    def places(self) -> list[tuple[Any, object]]:
        """Each tag, with the owner of each arena in which its edit applied."""
        return [(self.tags[at], owner) for at, owner in self.placed]

    def matches(self, arena: Arena) -> list[int]:
        """Visits an arena, and gives the nodes to which an edit applied."""
        self.matched = []
        self.visit(arena)
        return list(dict.fromkeys(self.matched)) if self.matched else []

    def add_actions(self, plan: PlanPointer, shape: Shape) -> cython.int:
        edits = list(self.edits_of(shape))
        span: SpanPointer = self.spans + (plan - plans)  # type: ignore[attr-defined]
        size: cython.Py_ssize_t = (len(self.tags) + len(edits) + 1) * cython.sizeof(Action)
        memory: cython.p_void = PyMem_Realloc(self.actions, size)
        if not memory:
            raise MemoryError
        self.actions: ActionPointer = cython.cast(ActionPointer, memory)
        span.first, span.least = len(self.tags), MOST_OPERANDS
        for edit, tag, is_placed in edits:
            action: ActionPointer = self.actions + len(self.tags)
            memset(action, 0, cython.sizeof(Action))
            self.tags.append(tag)
            action.kind, action.argument = _KINDS[edit.action], edit.argument
            action.is_placed = is_placed
            action.field = _step(plan.first, plan.end, edit.field) if edit.field else 0
            if action.field:
                action.least = _earliest(plan, action.field) + 1
            if condition := edit.when or edit.unless:
                subject, action.mask, action.low, action.high = condition
                action.is_conditional, action.negated = True, edit.when is None
                action.by_type = subject.startswith((TYPE_OF, WIDTH_OF))
                action.by_width = subject.startswith(WIDTH_OF)
                action.by_code = subject.startswith(CODE_OF)
                name = subject.removeprefix(TYPE_OF).removeprefix(WIDTH_OF).removeprefix(CODE_OF)
                action.subject = _step(plan.first, plan.end, name) if name else 0
                action.repeats = shape.repeats.get(name, False)
                action.source = 4 * action.subject + action.by_type + action.by_width
                action.source += 3 * action.by_code
                if action.subject and not action.negated:
                    action.least = max(action.least, _earliest(plan, action.subject) + 1)
            span.least = min(span.least, action.least)
        span.end, span.is_known = len(self.tags), True
        self.add_shortcuts(span)
        return 0

    def add_shortcuts(self, span: SpanPointer) -> cython.void:
        """A call has a dozen actions, and most calls need none. So runs are ruled out at once."""
        at: cython.int
        for at in range(span.end - 1, span.first - 1, -1):
            action: ActionPointer = self.actions + at
            after: ActionPointer = action + 1
            action.if_short = action.if_below = at + 1
            while action.if_short < span.end:
                if self.actions[action.if_short].least < action.least:
                    break
                action.if_short += 1
            if action.is_conditional and not action.negated and not action.repeats:
                action.floor, action.floor_mask = action.low, action.mask
                if at + 1 < span.end and after.floor and after.source == action.source:
                    action.if_below = after.if_below
                    action.floor = min(action.floor, after.floor)
                    action.floor_mask |= after.floor_mask

    def visit(self, arena: Arena) -> cython.int:
        i: cython.Py_ssize_t
        for i in range(arena.node_count):
            node: NodePointer = arena.nodes + i
            if not node.plan or node.role == ERASED:
                continue
            span: SpanPointer = self.spans + node.plan  # type: ignore[attr-defined]
            if not span.is_known:
                self.add_actions(plan_of(node), PLAN_SHAPES[node.plan])
            if node.role == CONSTANT_TYPE and node.count:
                self.constant_type = arena.operands[node.first].value
            if node.count >= span.least:
                self.apply(arena, node, span)
        return 0

    def apply(self, arena: Arena, node: NodePointer, span: SpanPointer) -> cython.int:
        at: cython.int = span.first
        operand: OperandPointer
        code: cython.ulonglong = node.code
        count: cython.int = node.count
        # Conditions that follow each other mostly look at the same thing, so it is kept.
        source: cython.int = NONE
        seen: cython.ulonglong = 0
        is_there: cython.bint = False
        while at < span.end:
            action: ActionPointer = self.actions + at
            if count < action.least:
                at = action.if_short
                continue
            at += 1
            if action.kind == FIND and node.code != code:
                continue
            if action.repeats:
                if self.any_holds(arena, node, action) == action.negated:
                    continue
            elif action.is_conditional:
                if action.source != source:
                    source, operand = action.source, cython.cast(OperandPointer, cython.NULL)
                    if action.subject:
                        operand = find_field(arena, node, action.subject)
                    is_there = operand != cython.NULL or not action.subject
                    seen = self.seen(arena, node, action, operand)
                if seen & action.floor_mask < action.floor:
                    at = action.if_below
                    continue
                if (is_there & _holds(action, seen)) == action.negated:
                    continue
            if self.act(arena, node, action):
                if action.kind != FIND:
                    node.bits, source = 0, NONE
                action.count += 1
                if action.is_placed:
                    self.placed[at - 1, arena.owner] = None
                if self.matched is not None:
                    self.matched.append(node - arena.nodes)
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

    def seen(
        self, arena: Arena, node: NodePointer, action: ActionPointer, operand: OperandPointer
    ) -> cython.ulonglong:
        """What a condition tests of an operand, or without one, of the record."""
        if operand and not action.by_type:
            if action.by_code and operand.value < cython.cast(cython.ulonglong, arena.node_count):
                return arena.nodes[operand.value].code
            return operand.value
        type: cython.p_ulonglong = type_record(arena.types, self.type_at(arena, node, operand))
        if action.by_width:
            type = type_record(arena.types, type[3]) if type[0] == vector else type
            return type[2] if type[0] == integer else 16 * (type[0] == half)
        return type[0]

    def any_holds(self, arena: Arena, node: NodePointer, action: ActionPointer) -> cython.bint:
        """For a field that repeats."""
        i: cython.Py_ssize_t
        for i in range(node.first, node.first + node.count):
            operand: OperandPointer = arena.operands + i
            is_subject: cython.bint = operand.field == action.subject
            if is_subject and _holds(action, self.seen(arena, node, action, operand)):
                return True
        return False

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
