"""Replaces a call as an earlier one like it was replaced, without going back to Python.

Calls are alike if they differ only in which instructions or arguments they pass. A *recipe* is the
constants and instructions that took one's place. They name values by *slot*: first the call's
arguments, then the result of each step.
"""

from collections.abc import Hashable, MutableMapping, MutableSequence, Sequence
from typing import Any

import cython
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_local,
)
from cython.cimports.formats.ir.body.editor import Editor
from cython.cimports.formats.ir.body.plans import (
    ATTRIBUTES,
    BLOCK,
    BUNDLE,
    CALLEE,
    CONSTANT,
    ENTER,
    EXIT,
    INSTRUCTION,
    INSTRUCTION_ID,
    MENTION,
    PREDECESSOR,
    RELATIVE_METADATA,
)
from cython.cimports.formats.ir.body.result_types import NO_VALUE

from formats.ir.schema import BlockId, FuncCode

function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
inst_call = cython.declare(cython.ulonglong, FuncCode.INST_CALL)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
# A vector of constants that are expressions of others is too rare to repeat.
DEPTH = cython.declare(cython.int, 2)


class Step:
    """`references` has the position of each operand that names a slot, and that slot."""

    def __init__(self, code: int, type_id: int, is_constant: bool) -> None:
        self.code, self.type_id, self.is_constant = code, type_id, is_constant
        self.ops: list[int] = []
        self.references: list[tuple[int, int]] = []


def _arguments(arena: Arena, call: cython.int) -> list[int]:
    i: cython.Py_ssize_t
    node: NodePointer = arena.nodes + call
    ops: OperandPointer = arena.operands + node.first
    return [ops[i].value for i in range(node.count) if MENTION <= ops[i].kind < CALLEE]


def _describe(arena: Arena, id: cython.ulonglong, depth: cython.int) -> Hashable:
    """The same for equal constants of any two functions. None for other values."""
    i: cython.Py_ssize_t
    local: LocalPointer = find_local(arena, id)
    if not local:
        return int(id)
    if local.node == NONE or arena.nodes[local.node].role != CONSTANT:
        return None
    node: NodePointer = arena.nodes + local.node
    words: list[Hashable] = [local.type, node.code]
    for i in range(node.first, node.first + node.count):
        if arena.operands[i].kind < MENTION:
            words.append(arena.operands[i].value)
        else:
            words.append(
                _describe(arena, arena.operands[i].value, depth - 1) if depth else object()
            )
    return tuple(words)


class Recipes:
    """`heirs` has, for each call that went, the instruction that gets its attachments, or NONE."""

    def __init__(self, shared_lists: set[int]) -> None:
        self.known: dict[Hashable, tuple[list[Step], int]] = {}
        self.shared_lists = shared_lists
        self.heirs: dict[int, int] = {}
        self.last_key: Hashable = None

    def key(self, arena: Arena, call: cython.int, context: Hashable) -> Hashable:
        """None for a call that has no like."""
        i: cython.Py_ssize_t
        node: NodePointer = arena.nodes + call
        if node.code != inst_call or arena.nodes[node.previous].role == BUNDLE:
            return None
        words, seen = [context], {}  # type: ignore[var-annotated]
        for i in range(node.first, node.first + node.count):
            operand: OperandPointer = arena.operands + i
            local: LocalPointer = find_local(arena, operand.value)
            if operand.kind in (RELATIVE_METADATA, BLOCK):
                return None
            if operand.kind < MENTION or not local:
                words.append(operand.value)
            elif operand.kind == CALLEE:
                return None
            else:
                first = seen.setdefault(operand.value, i - node.first)
                words.append((first, local.type, _describe(arena, operand.value, DEPTH)))
        return tuple(words)

    def follow(self, editor: Editor, call: cython.int, context: Hashable) -> bool:
        """Replaces a call, if there is a recipe for it. `context` is what else has to be equal."""
        editor.node(call)
        self.last_key = self.key(editor.arena, call, context)
        recipe = self.known.get(self.last_key)
        if recipe is None:
            return False
        self.take(editor, call, recipe[0], recipe[1])
        return True

    def learn(self, editor: Editor, call: cython.int, first: int, result: int | None) -> bool:
        """For the call that `follow` had no recipe for: makes one of the nodes from `first` on.

        `result` is the new instruction that takes its place, if any. They must all stand right
        before the call, or else this returns False and does nothing.
        """
        handle: cython.int
        arena: Arena = editor.arena
        built = []
        for handle in range(first, arena.node_count):
            if arena.nodes[handle].role == INSTRUCTION:
                built.append(handle)
            elif arena.nodes[handle].role not in (CONSTANT, ENTER, EXIT):
                return False
        previous: cython.int = call
        for handle in reversed(built):
            previous = editor.neighbour(previous, False)
            if previous != handle or arena.nodes[handle].code == inst_alloca:
                return False
        has_result: cython.bint = arena.nodes[call].local != NONE
        if self.last_key is None or (result not in built and (has_result or result is not None)):
            return False
        arguments = _arguments(arena, call)
        slots = {id: slot for slot, id in reversed(list(enumerate(arguments)))}
        steps: list[Any] = [None] * len(arguments)
        last = NONE
        for handle in built:
            slot = self.add_step(arena, handle, slots, steps)
            if slot == NONE:
                return False
            last = slot if handle == result else last
        if has_result and arena.nodes[cython.cast(cython.int, result)].local == NONE:
            return False
        for handle in built:
            editor.remove(handle)
        del steps[: len(arguments)]
        self.known[self.last_key] = steps, last
        self.take(editor, call, steps, last)
        return True

    def add_step(
        self,
        arena: Arena,
        handle: cython.int,
        slots: MutableMapping[int, int],
        steps: MutableSequence[Any],
    ) -> cython.int:
        """Returns its slot, or NONE if it names something that another call would not have."""
        i: cython.Py_ssize_t
        node: NodePointer = arena.nodes + handle
        type_id: cython.ulonglong = (
            NO_VALUE if node.local == NONE else arena.locals[node.local].type
        )
        step: Step = Step(node.code, type_id, node.role == CONSTANT)
        for i in range(node.count):
            operand: OperandPointer = arena.operands + node.first + i
            local: LocalPointer = find_local(arena, operand.value)
            step.ops.append(operand.value)
            if operand.kind in (RELATIVE_METADATA, BLOCK, PREDECESSOR):
                return NONE
            if operand.kind == ATTRIBUTES:
                self.shared_lists.add(operand.value)
            if operand.kind < MENTION or not local:
                continue
            if operand.value not in slots:
                if local.node == NONE or arena.nodes[local.node].role != CONSTANT:
                    return NONE
                # A constant that is made of a later one may be part of a circle.
                if step.is_constant and local.node >= handle:
                    return NONE
                if self.add_step(arena, local.node, slots, steps) == NONE:
                    return NONE
            step.references.append((i, slots[operand.value]))
        if node.local != NONE:
            slots[arena.first_local + node.local] = len(steps)
        steps.append(step)
        return len(steps) - 1

    def take(
        self, editor: Editor, call: cython.int, steps: Sequence[Any], result: cython.int
    ) -> cython.int:
        """The instruction in the slot `result` takes over the call's value, so its uses stay."""
        step: Step
        arena: Arena = editor.arena
        values = _arguments(arena, call)
        following: cython.int = editor.first_node(call)
        local: cython.int = arena.nodes[call].local
        heir: cython.int = NONE
        for step in steps:
            ops = step.ops[:]
            for position, slot in step.references:
                ops[position] = values[slot]
            if step.is_constant:
                values.append(editor.add_constant(step.type_id, step.code, ops))
                continue
            handle: cython.int = editor.make(function_block, step.code, ops, following)
            arena.nodes[handle].location = arena.nodes[call].location
            if len(values) == result:
                heir = handle
            if heir == handle and local != NONE:
                arena.nodes[handle].local, arena.locals[local].node = local, handle
                arena.nodes[call].local = NONE
            elif step.type_id != NO_VALUE:
                arena.add_local(step.type_id, handle)
            values.append(arena.first_local + arena.nodes[handle].local)
        if heir != NONE and editor.neighbour(call, False) == heir:
            editor.hand_records(call, heir)
        self.heirs[call] = heir if heir != NONE and arena.nodes[heir].code == inst_call else NONE
        return editor.remove(call)

    def finish(self, editor: Editor) -> None:
        """Comes after the last call of each body, and sees to their attachments."""
        arena: Arena = editor.arena
        handle: cython.int = arena.head if self.heirs else NONE
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            following: cython.int = node.next
            if node.count and arena.operands[node.first].kind == INSTRUCTION_ID:
                heir = self.heirs.get(arena.operands[node.first].value)
                if heir == NONE:
                    editor.remove(handle)
                elif heir is not None:
                    editor.set(handle, 0, heir)
            handle = following
        self.heirs.clear()
