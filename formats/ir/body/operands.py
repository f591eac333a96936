"""Takes a record apart by its plan: gives operands kinds and fields, and makes ids absolute."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import (
    Arena,
    NodePointer,
    OperandPointer,
    new_node,
    type_of,
)
from cython.cimports.formats.ir.body.plans import (
    ARGUMENTS,
    BLOCK,
    BUNDLE_OPERAND,
    CALLEE,
    COUNT,
    COUNTED,
    ERASED,
    MENTION,
    METADATA,
    NUMBER,
    OF_LENGTH,
    OF_REMAINING,
    OF_VERSION,
    PLAIN,
    PREDECESSOR,
    RELATIVE,
    RELATIVE_METADATA,
    SIGNED_RELATIVE,
    TYPE,
    TYPE_OF_NEXT,
    TYPED_OPERAND,
    UNLESS,
    VALUE_AND_TYPE,
    VALUE_AS_METADATA,
    VERSION,
    WHEN,
    WIDE_INTEGER,
    PlanPointer,
    StepPointer,
    find_plan,
    plans,
    steps,
)
from cython.cimports.formats.ir.tables.type_table import NO_TYPE, type_record

from formats.errors import FormatError, Refusal
from formats.ir.schema import TypeCode, describe

low_32_bits = cython.declare(cython.ulonglong, 0xFFFFFFFF)
# In an operand bundle, it says that the next operand is metadata.
metadata_marker = cython.declare(cython.ulonglong, 0x80000000)
void_type = cython.declare(cython.ulonglong, TypeCode.VOID)
label_type = cython.declare(cython.ulonglong, TypeCode.LABEL)
metadata_type = cython.declare(cython.ulonglong, TypeCode.METADATA)
integer_type = cython.declare(cython.ulonglong, TypeCode.INTEGER)


class OperandReader:
    """With `in_body`, operands are as a function's block has them, and are checked.

    Otherwise they are already as the arena has them. That holds for the module's own records, whose
    ids are all absolute, and for those that an edit makes.

    `may_move` tells whether the last record names anything but its body's own values and blocks,
    and the first `steady_types` types.
    """

    def __init__(self, arena: Arena, in_body: bool) -> None:
        self.arena = arena
        self.in_body = in_body
        self.version = arena.module.version
        self.relative = in_body and self.version >= 1
        self.most_locals = self.highest_value = self.highest_block = self.steady_types = 0

    def read(
        self, block_id: cython.ulonglong, code: cython.ulonglong, plan: PlanPointer, ops: Operands
    ) -> cython.int:
        """Adds a node to the arena, but not to its list. `plan` is NULL for an unknown record."""
        arena: Arena = self.arena
        handle: cython.int = new_node(arena, plan.role if plan else PLAIN, block_id)
        if arena.operand_count + ops.size >= arena.operand_capacity:
            arena.reserve(ops.size)
        first: OperandPointer = arena.operands + arena.operand_count
        self.ops, self.size, self.next, self.out = ops.at, ops.size, 0, first
        self.count, self.last_type, self.may_move = 0, NO_TYPE, False
        if plan:
            self.run(plan.first, plan.end)
            if plan.role == VERSION and ops.size:
                self.version = ops.at[0]
        elif code >> 32:
            raise FormatError(f"a record has the code {code}", arena.offset)
        elif arena.unknown is None:
            arena.unknown = f"{describe(block_id, code)} is not known"
        while self.next < self.size:
            if self.ops[self.next] and arena.unknown is None:
                arena.unknown = f"{describe(block_id, code)} has an unknown operand {self.next}"
            self.take_numbers(1, 0)
        node: NodePointer = arena.nodes + handle
        node.plan, node.code, node.count = plan - plans if plan else 0, code, self.out - first
        arena.operand_count += node.count
        return handle

    def read_over(self, handle: cython.int, code: cython.ulonglong, ops: Operands) -> cython.int:
        """Gives a node another record, in its place."""
        block_id: cython.ulonglong = self.arena.nodes[handle].block_id
        made: cython.int = self.read(block_id, code, find_plan(block_id, code), ops)
        node: NodePointer = self.arena.nodes + handle
        new: NodePointer = self.arena.nodes + made
        node.plan, node.code, node.first, node.count = new.plan, new.code, new.first, new.count
        node.bits, new.role = 0, ERASED
        return 0

    def run(self, at: cython.int, end: cython.int) -> cython.int:
        """Follows the steps from `at` to `end`, for as long as there are operands."""
        own: cython.ulonglong = self.arena.local_count
        here: cython.ulonglong = self.arena.first_local + own
        # No value counts as earlier unless ids are relative.
        reach: cython.ulonglong = here if self.relative else 0
        while at < end and self.next < self.size:
            step: StepPointer = cython.address(steps[at])
            kind: cython.int = step.kind
            value: cython.ulonglong = self.ops[self.next]
            at += 1
            # Earlier values, numbers and types are most operands, and need no call.
            if kind in (RELATIVE, VALUE_AND_TYPE, CALLEE) and value - 1 < reach:
                self.may_move |= value > own
                self.put(here - value, kind, at - 1)
            elif kind == NUMBER:
                self.put(value, kind, at - 1)
            elif kind == TYPE and value < self.arena.types.original:
                self.may_move |= value >= self.steady_types
                self.last_type = value
                self.put(value, kind, at - 1)
            elif kind <= CALLEE:
                self.take(kind, step.field)
            elif kind < WHEN:
                self.compound(kind, step.field)
            elif kind in (WHEN, UNLESS):
                if self.holds(step) != (kind == WHEN):
                    at = step.end
            else:
                left: cython.ulonglong = self.count if kind == COUNTED else self.size
                if step.end == at + 1 and steps[at].kind == NUMBER:
                    room: cython.ulonglong = max(self.size - self.next - step.least + 1, 0)
                    self.take_numbers(min(left, room), steps[at].field)
                    left = 0
                while left and self.size - self.next >= step.least:
                    self.run(at, step.end)
                    left -= 1
                at = step.end
        return 0

    def put(self, value: cython.ulonglong, kind: cython.int, field: cython.int) -> cython.void:
        out: OperandPointer = self.out
        self.out, self.next = out + 1, self.next + 1
        out.value, out.field, out.kind = value, field, kind

    def holds(self, step: StepPointer) -> cython.bint:
        seen: cython.ulonglong = 0
        if step.subject == OF_LENGTH:
            seen = self.size
        elif step.subject == OF_REMAINING:
            seen = self.size - self.next
        elif step.subject == OF_VERSION:
            seen = self.version
        elif step.subject < self.size:
            seen = self.ops[step.subject]
        return step.low <= seen & step.mask <= step.high

    def take_numbers(self, count: cython.ulonglong, field: cython.int) -> cython.void:
        i: cython.Py_ssize_t
        out: OperandPointer = self.out
        ops: cython.p_ulonglong = self.ops + self.next
        size: cython.Py_ssize_t = min(count, cython.cast(cython.ulonglong, self.size - self.next))
        for i in range(size):
            out[i].value, out[i].field, out[i].kind = ops[i], field, NUMBER
        self.out += size
        self.next += size

    def take(self, kind: cython.int, field: cython.int) -> cython.int:
        """Takes one operand, if there is one, and the type that follows a forward reference."""
        if self.next >= self.size:
            return 0
        value: cython.ulonglong = self.ops[self.next]
        self.next += 1
        if kind in (TYPE, TYPE_OF_NEXT):
            self.last_type = value
        if self.in_body:
            here: cython.ulonglong = self.arena.first_local + self.arena.local_count
            if self.relative and (kind >= RELATIVE or kind == RELATIVE_METADATA):
                if kind == SIGNED_RELATIVE:
                    value = -(value >> 1) if value & 1 else value >> 1
                value = (here - value) & low_32_bits
            if kind >= MENTION:
                if value >= here:
                    self.highest_value = max(self.highest_value, min(value, low_32_bits) + 1)
                    if kind >= VALUE_AND_TYPE:
                        self.forward(value)
            elif kind in (BLOCK, PREDECESSOR):
                self.highest_block = max(self.highest_block, min(value, low_32_bits) + 1)
                value += kind == PREDECESSOR
            elif kind in (TYPE, TYPE_OF_NEXT) and value >= self.arena.types.original:
                raise FormatError(f"type {value} is not in the type table", self.arena.offset)
        if kind >= RELATIVE:
            self.may_move |= value < self.arena.first_local
        else:
            self.may_move |= kind not in (NUMBER, BLOCK, PREDECESSOR)
        self.out.value, self.out.field, self.out.kind = value, field, kind
        self.out += 1
        return 0

    def forward(self, id: cython.ulonglong) -> cython.int:
        arena: Arena = self.arena
        index: cython.ulonglong = id - arena.first_local
        if index >= self.most_locals:
            raise FormatError(f"value {id} is not defined", arena.offset)
        stated: cython.ulonglong = self.ops[self.next] if self.next < self.size else NO_TYPE
        if stated >= cython.cast(cython.ulonglong, arena.types.original):
            raise FormatError("a forward reference has no type", arena.offset)
        self.next += 1
        self.may_move = True  # for the type
        arena.prepare_locals(index + 1)
        arena.locals[index].type = stated
        return 0

    def compound(self, kind: cython.int, field: cython.int) -> cython.int:
        first: cython.ulonglong = self.ops[self.next]
        if kind == ARGUMENTS:
            self.arguments(field)
        elif kind == COUNT:
            self.count = first
            self.take_numbers(1, field)
        elif kind == WIDE_INTEGER:
            self.take_numbers(1 + (first >> 32), field)
        elif kind == BUNDLE_OPERAND:
            self.take_numbers(first == metadata_marker, field)
            self.take(RELATIVE_METADATA if first == metadata_marker else VALUE_AND_TYPE, field)
        elif kind == TYPED_OPERAND:
            code: cython.ulonglong = self.arena.types.code(first)
            is_value: cython.bint = code not in (metadata_type, void_type)
            self.take(TYPE_OF_NEXT if is_value else TYPE, field)
            other: cython.int = METADATA if code == metadata_type else NUMBER
            self.take(VALUE_AS_METADATA if is_value else other, field)
        else:
            self.case_ranges(field)
        return 0

    def arguments(self, field: cython.int) -> cython.int:
        """They follow the callee. Before LLVM 3.7 only its type gives the function's."""
        i: cython.ulonglong
        arena: Arena = self.arena
        stated: cython.ulonglong = self.last_type
        if stated == NO_TYPE:
            stated = type_of(arena, (self.out - 1).value)
        signature: cython.p_ulonglong = arena.types.signature(stated)
        if not signature:
            raise Refusal("cannot follow the ids: a call has no function type", arena.offset)
        for i in range(2, signature[1]):
            code: cython.ulonglong = type_record(arena.types, signature[2 + i])[0]
            other: cython.int = RELATIVE_METADATA if code == metadata_type else RELATIVE
            self.take(BLOCK if code == label_type else other, field)
        while signature[2] and self.next < self.size:
            self.take(VALUE_AND_TYPE, field)
        return 0

    def case_ranges(self, field: cython.int) -> cython.int:
        """The number of cases. Each has its number of ranges, the ranges, and its block.

        A range says whether it is one number or two. A number wider than 64 bits starts with its
        length.
        """
        condition: cython.p_ulonglong = type_record(self.arena.types, self.last_type)
        wide: cython.bint = condition[0] == integer_type and condition[2] > 64
        self.take_numbers(1, field)
        while self.next < self.size:
            ranges: cython.ulonglong = self.ops[self.next]
            self.take_numbers(1, field)
            while ranges and self.next < self.size:
                bounds: cython.int = 1 if self.ops[self.next] else 2
                self.take_numbers(1, field)
                while bounds and self.next < self.size:
                    self.take_numbers(1 + (self.ops[self.next] & low_32_bits if wide else 0), field)
                    bounds -= 1
                ranges -= 1
            self.take(BLOCK, field)
        return 0
