"""Replaces a call as an earlier one like it was replaced, without going back to Python.

Calls are alike if they differ only in which instructions or arguments they pass. A *recipe* is the
constants and instructions that took one's place. They name values by *slot*: first the call's
arguments, then the result of each step. An `fneg` counts as a call.
"""

from collections.abc import Hashable, Iterator, MutableMapping, MutableSequence
from typing import Any

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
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
inst_unop = cython.declare(cython.ulonglong, FuncCode.INST_UNOP)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
# A vector of constants that are expressions of others is too rare to repeat.
DEPTH = cython.declare(cython.int, 2)
# So is a call with more, and comparing its arguments with each other would take long.
MOST_OPERANDS = cython.declare(cython.int, 64)


class Step:
    """`references` has the position of each operand that names a slot, and that slot."""

    def __init__(self, code: int, type_id: int, is_constant: bool) -> None:
        self.code, self.type_id, self.is_constant = code, type_id, is_constant
        self.ops, self.references = Operands(), Operands()


def _arguments(arena: Arena, call: cython.int, found: Operands) -> cython.int:
    i: cython.Py_ssize_t
    node: NodePointer = arena.nodes + call
    found.size = 0
    for i in range(node.first, node.first + node.count):
        if MENTION <= arena.operands[i].kind < CALLEE:
            found.push(arena.operands[i].value)
    return 0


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
    """`heirs` has each call that went, and then the instruction that gets its attachments.

    That is the call itself if none does.
    """

    def __init__(self, shared_lists: set[int]) -> None:
        self.known: dict[Hashable, tuple[list[Step], int]] = {}
        self.shared_lists = shared_lists
        self.heirs, self.words, self.values = Operands(), Operands(), Operands()
        self.last_key: Hashable = None
        self.last_call = self.first_built = NONE

    def key(self, arena: Arena, call: cython.int, context: Hashable) -> Hashable:
        """None for a call that has no like."""
        i: cython.Py_ssize_t
        node: NodePointer = arena.nodes + call
        is_plain: cython.bint = node.code in (inst_call, inst_unop) and node.count <= MOST_OPERANDS
        if not is_plain or arena.nodes[node.previous].role == BUNDLE:
            return None
        operands: OperandPointer = arena.operands + node.first
        words: Operands = self.words
        words.size = 0
        words.push(node.code)
        rest = context
        for i in range(node.count):
            local: LocalPointer = find_local(arena, operands[i].value)
            if operands[i].kind in (RELATIVE_METADATA, BLOCK):
                return None
            if operands[i].kind < MENTION or not local:
                words.push(0)
                words.push(operands[i].value)
                continue
            if operands[i].kind == CALLEE:
                return None
            first: cython.Py_ssize_t = 0
            while operands[first].kind < MENTION or operands[first].value != operands[i].value:
                first += 1
            words.push(1 + first)
            words.push(local.type)
            if (constant := _describe(arena, operands[i].value, DEPTH)) is not None:
                rest = rest, i, constant
        return cython.cast(cython.p_char, words.at)[: 8 * words.size], rest

    def follow(self, editor: Editor, calls: list[int], context: Hashable) -> Iterator[int]:
        """Replaces a body's calls, and yields those that have no recipe yet.

        `context` is what else has to be equal.
        """
        for call in calls:
            editor.node(call)
            self.last_key = self.key(editor.arena, call, context)
            recipe = self.known.get(self.last_key)
            if recipe is None:
                self.last_call, self.first_built = call, editor.arena.node_count
                yield call
            else:
                self.take(editor, call, recipe[0], recipe[1])
        self.finish(editor)

    def learn(self, editor: Editor, result: int | None) -> bool:
        """For the call that `follow` has just given: makes a recipe of the nodes added since.

        `result` is the new instruction that takes its place, if any. They must all stand right
        before the call, or else this returns False and does nothing.
        """
        handle: cython.int
        arena: Arena = editor.arena
        call: cython.int = self.last_call
        built = []
        for handle in range(self.first_built, arena.node_count):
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
        _arguments(arena, call, self.values)
        arguments = self.values.as_list()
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
            step.ops.push(operand.value)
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
            step.references.push(i)
            step.references.push(slots[operand.value])
        if node.local != NONE:
            slots[arena.first_local + node.local] = len(steps)
        steps.append(step)
        return len(steps) - 1

    def take(
        self, editor: Editor, call: cython.int, steps: list[Any], result: cython.int
    ) -> cython.int:
        """The instruction in the slot `result` takes over the call's value, so its uses stay."""
        i: cython.Py_ssize_t
        step: Step
        arena: Arena = editor.arena
        values: Operands = self.values
        _arguments(arena, call, values)
        following: cython.int = editor.first_node(call)
        local: cython.int = arena.nodes[call].local
        heir: cython.int = NONE
        for step in steps:
            for i in range(0, step.references.size, 2):
                step.ops.at[step.references.at[i]] = values.at[step.references.at[i + 1]]
            if step.is_constant:
                values.push(editor.add_constant(step.type_id, step.code, step.ops.as_list()))
                continue
            handle: cython.int = editor.make_from(function_block, step.code, step.ops, following)
            arena.nodes[handle].location = arena.nodes[call].location
            if values.size == result:
                heir = handle
            if heir == handle and local != NONE:
                arena.nodes[handle].local, arena.locals[local].node = local, handle
                arena.nodes[call].local = NONE
            elif step.type_id != NO_VALUE:
                arena.add_local(step.type_id, handle)
            values.push(arena.first_local + arena.nodes[handle].local)
        if heir != NONE and editor.neighbour(call, False) == heir:
            editor.hand_records(call, heir)
        is_alike: cython.bint = heir != NONE and arena.nodes[heir].code == arena.nodes[call].code
        self.heirs.push(call)
        self.heirs.push(heir if is_alike else call)
        return editor.remove(call)

    def finish(self, editor: Editor) -> cython.int:
        """Sees to the attachments of the calls that went."""
        i: cython.Py_ssize_t
        arena: Arena = editor.arena
        heirs: dict[int, int] = {}
        handle: cython.int = arena.head if self.heirs.size else NONE
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            following: cython.int = node.next
            if node.count and arena.operands[node.first].kind == INSTRUCTION_ID:
                # Most bodies have no attachment, and need no dictionary.
                for i in range(0, 0 if heirs else self.heirs.size, 2):
                    heirs[self.heirs.at[i]] = self.heirs.at[i + 1]
                call = arena.operands[node.first].value
                heir = heirs.get(call)
                if heir == call:
                    editor.remove(handle)
                elif heir is not None:
                    editor.set(handle, 0, heir)
            handle = following
        self.heirs.size = 0
        return 0
