"""Edits an instruction as an earlier one like it was edited, without going back to Python.

Instructions are alike if they differ only in which instructions or arguments they use. A *recipe*
is what stood in one's place after its edit. Its steps name things by *slot*: first the values that
the instruction used, then each step's result or boundary, and then the constants.

A *blind* recipe is of an edit that did not look at the constants that the function was read with.
Those may then differ too, but not in their record's code or in being zero. An added one may not
differ, since the edit may have asked for the same.
A *copied* field may differ: a number that the edit only hands on to each field of that name.
"""

from collections.abc import Hashable, Iterator

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_local,
    has_block,
    is_terminator,
    type_of,
)
from cython.cimports.formats.ir.body.editor import Editor
from cython.cimports.formats.ir.body.plans import (
    ATTRIBUTES,
    BLOCK,
    BOUNDARY,
    BUNDLE,
    CALLEE,
    CONSTANT,
    DEBUG_RECORD,
    ENTER,
    ERASED,
    EXIT,
    INSTRUCTION,
    INSTRUCTION_ID,
    MENTION,
    PREDECESSOR,
    RELATIVE_METADATA,
)
from cython.cimports.formats.ir.body.result_types import NO_VALUE
from cython.cimports.libc.string import memcpy

from formats.ir.body.plans import FIELD_NAMES
from formats.ir.schema import BlockId, FuncCode
from formats.light import Any

function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
attachment_block = cython.declare(cython.ulonglong, BlockId.METADATA_ATTACHMENT)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
# A vector of constants that are expressions of others is too rare to repeat.
DEPTH = cython.declare(cython.int, 2)
# So is a call with more, and comparing its arguments with each other would take long.
MOST_OPERANDS = cython.declare(cython.int, 64)


class Step:
    """A node. `references` has the position of each operand that names a slot, and that slot.

    `copied` is the position of its copied field. A constant was last `made` in the run `made_in`.
    """

    def __init__(self, role: int, code: int, type_id: int) -> None:
        self.role, self.code, self.type_id = role, code, type_id
        self.ops, self.references, self.copied = Operands(), Operands(), NONE
        self.made = self.made_in = 0

    def fill(self, slots: Operands) -> cython.void:
        i: cython.Py_ssize_t
        for i in range(0, self.references.size, 2):
            self.ops.at[self.references.at[i]] = slots.at[self.references.at[i + 1]]


class Recipe:
    """`own` is the step that the instruction itself is, if it stayed. Otherwise the slot `result`
    took over its uses, and the step `heir` its attachments. Its debug records stand before the step
    `after_records`. `repeats` counts the likes.
    It `passes_on` the uses if `result` is none of its steps.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.constants: list[Step] = []
        self.callees: set[int] = set()
        self.own = self.result = self.heir = self.after_records = NONE
        self.is_idle, self.passes_on, self.repeats = False, False, 0


def _arguments(arena: Arena, handle: cython.int, found: Operands) -> cython.int:
    i: cython.Py_ssize_t
    node: NodePointer = arena.nodes + handle
    found.size = 0
    for i in range(node.first, node.first + node.count):
        if MENTION <= arena.operands[i].kind < CALLEE:
            found.push(arena.operands[i].value)
    return 0


def _position(arena: Arena, node: NodePointer, field: str | None) -> cython.int:
    i: cython.int
    for i in range(0 if field is None else node.count):
        if FIELD_NAMES[arena.operands[node.first + i].field] == field:
            return i
    return NONE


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


def _reuse_operands(arena: Arena, erased: cython.int, first: cython.int) -> cython.int:
    """Gives an erased node's room for operands to the last nodes, from `first` on."""
    handle: cython.int
    room: NodePointer = arena.nodes + erased
    for handle in range(arena.node_count - 1, first - 1, -1):
        node: NodePointer = arena.nodes + handle
        if node.count > room.count or node.first + node.count != arena.operand_count:
            break
        room.count -= node.count
        arena.operand_count, node.first = node.first, room.first + room.count
        size: cython.Py_ssize_t = node.count * cython.sizeof(arena.operands[0])
        memcpy(arena.operands + node.first, arena.operands + arena.operand_count, size)
    return 0


class _Lesson:
    """One instruction while Python edits it. `before` and `after` are the nodes around it."""

    def __init__(
        self, editor: Editor, handle: cython.int, shared_lists: set[int], copied: str | None
    ) -> None:
        arena: Arena = editor.arena
        self.editor, self.arena, self.handle = editor, arena, handle
        self.shared_lists, self.copied = shared_lists, copied
        self.before = arena.nodes[editor.first_node(handle)].previous
        self.after, self.first_built = arena.nodes[handle].next, arena.node_count
        used: Operands = Operands()
        _arguments(arena, handle, used)
        self.first_step = used.size
        self.slots = {id: slot for slot, id in reversed(list(enumerate(used.as_list())))}
        self.boundaries: dict[int, int] = {}
        self.recipe = Recipe()
        editor.watched_node = handle
        editor.watched_value = arena.first_local + arena.nodes[handle].local

    def region(self) -> list[int] | None:
        """What now stands between the two. None if the edit went beyond them."""
        handle: cython.int
        nodes: NodePointer = self.arena.nodes
        if NONE in (self.before, self.after) or nodes[self.before].role == ERASED:
            return None
        found: list[int] = []
        handle = nodes[self.before].next
        while handle != self.after:
            if handle == NONE or nodes[handle].role not in (INSTRUCTION, BOUNDARY, DEBUG_RECORD):
                return None
            if nodes[handle].role == DEBUG_RECORD:
                self.recipe.after_records = len(found)
            else:
                found.append(handle)
            handle = nodes[handle].next
        expected = {self.handle} if nodes[self.handle].role != ERASED else set()
        for handle in range(self.first_built, self.arena.node_count):
            if nodes[handle].role == INSTRUCTION and nodes[handle].code == inst_alloca:
                return None  # It may be at the function's start only by chance.
            if nodes[handle].role not in (CONSTANT, ENTER, EXIT, ERASED):
                expected.add(handle)
        return found if set(found) == expected else None

    def learn(self) -> Recipe | None:
        handle: cython.int
        arena: Arena = self.arena
        recipe: Recipe = self.recipe
        region = self.region()
        if region is None:
            return None
        for slot, handle in enumerate(region, self.first_step):
            if arena.nodes[handle].role == BOUNDARY:
                self.boundaries[arena.nodes[handle].code] = slot
            elif arena.nodes[handle].local != NONE:
                self.slots[arena.first_local + arena.nodes[handle].local] = slot
        self.first_constant = self.first_step + len(region)
        for handle in region:
            if (step := self.step(handle)) is None:
                return None
            recipe.steps.append(step)
        local: cython.int = arena.nodes[self.handle].local
        result: cython.ulonglong = self.editor.watched_value
        if self.handle in region:
            recipe.own = region.index(self.handle)
            return recipe if result == arena.first_local + local else None
        if local != NONE:
            recipe.result = self.slot(result)
            if recipe.result == NONE or type_of(arena, result) != arena.locals[local].type:
                return None
            recipe.passes_on = not self.first_step <= recipe.result < self.first_constant
        heir: cython.int = self.editor.watched_node
        if heir not in (NONE, self.handle):
            if heir not in region:
                return None
            recipe.heir = region.index(heir)
        return recipe

    def slot(self, id: cython.ulonglong) -> cython.int:
        """NONE for a value that another instruction would not have at hand."""
        if id not in self.slots:
            local: LocalPointer = find_local(self.arena, id)
            # A constant may be part of a circle.
            self.slots[id] = NONE
            if local and local.node != NONE and self.arena.nodes[local.node].role == CONSTANT:
                is_shallow = len(self.slots) < self.first_constant + 8 * MOST_OPERANDS
                if is_shallow and (step := self.step(local.node)) is not None:
                    self.slots[id] = self.first_constant + len(self.recipe.constants)
                    self.recipe.constants.append(step)
        return self.slots[id]

    def step(self, handle: cython.int) -> Step | None:
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        node: NodePointer = arena.nodes + handle
        type_id: cython.ulonglong = (
            NO_VALUE if node.local == NONE else arena.locals[node.local].type
        )
        step: Step = Step(node.role, node.code, type_id)
        step.copied = _position(arena, node, self.copied)
        for i in range(node.count):
            operand: OperandPointer = arena.operands + node.first + i
            step.ops.push(operand.value)
            slot: cython.int = NONE
            if operand.kind in (BLOCK, PREDECESSOR):
                slot = self.boundaries.get(operand.value, NONE)
            elif operand.kind >= MENTION and find_local(arena, operand.value):
                slot = self.slot(operand.value)
            elif operand.kind != RELATIVE_METADATA:
                if operand.kind == ATTRIBUTES:
                    self.shared_lists.add(operand.value)
                elif operand.kind == CALLEE:
                    self.recipe.callees.add(operand.value)
                continue
            if slot == NONE:
                return None
            step.references.push(i)
            step.references.push(slot)
        return step


class Recipes:
    """`heirs` has each instruction that went, and then the one that gets its attachments.

    That is the same one if none does. A `run` of edits lasts until Python has its turn again.
    """

    def __init__(self, shared_lists: set[int], copied: str | None) -> None:
        self.known: dict[Hashable, Recipe] = {}
        self.shared_lists, self.copied = shared_lists, copied
        self.heirs, self.words, self.slots = Operands(), Operands(), Operands()
        self.keys: tuple[Hashable, Hashable] = None, None
        self.lesson: _Lesson | None = None
        self.run = 0

    def key(
        self, editor: Editor, handle: cython.int, context: Hashable, is_blind: cython.bint
    ) -> Hashable:
        """None for an instruction that has no like."""
        i: cython.Py_ssize_t
        arena: Arena = editor.arena
        node: NodePointer = arena.nodes + handle
        if node.role != INSTRUCTION or is_terminator(node) or node.count > MOST_OPERANDS:
            return None
        if node.previous == NONE or arena.nodes[node.previous].role == BUNDLE:
            return None
        operands: OperandPointer = arena.operands + node.first
        words: Operands = self.words
        words.size = 0
        words.push(node.code)
        words.push(2 * (node.local != NONE) + (arena.nodes[node.previous].role == DEBUG_RECORD))
        rest = context
        copied: cython.int = _position(arena, node, self.copied)
        for i in range(node.count):
            local: LocalPointer = find_local(arena, operands[i].value)
            if operands[i].kind in (RELATIVE_METADATA, BLOCK, PREDECESSOR):
                return None
            if operands[i].kind < MENTION or not local:
                words.push(0)
                words.push(0 if i == copied else operands[i].value)
                continue
            # Only code that cannot be reached may use its own result.
            if operands[i].kind == CALLEE or local.node == handle:
                return None
            first: cython.Py_ssize_t = 0
            while operands[first].kind < MENTION or operands[first].value != operands[i].value:
                first += 1
            is_constant: cython.bint = (
                local.node != NONE and arena.nodes[local.node].role == CONSTANT
            )
            words.push(1 + 2 * first + is_constant)
            words.push(local.type)
            if is_constant and not (is_blind and local.node < editor.nodes_read):
                rest = rest, i, _describe(arena, operands[i].value, DEPTH)
            elif is_constant:
                made: NodePointer = arena.nodes + local.node
                words.push(2 * made.code + (made.count and arena.operands[made.first].value != 0))
        return cython.cast(cython.p_char, words.at)[: 8 * words.size], rest

    def follow(self, body: Any, handles: list[int], context: Hashable) -> Iterator[int]:
        """Edits some of a body's instructions, and yields those that have no recipe.

        `context` is what else has to be equal. No recipe makes a function call itself.
        """
        recipe: Recipe | None
        editor: Editor = body.editor
        function = body.function.id
        is_running: cython.bint = False
        for handle in handles:
            editor.node(handle)
            blind = exact = self.key(editor, handle, context, True)
            recipe = self.known.get(blind)
            if recipe is None:
                exact = self.key(editor, handle, context, False)
                recipe = self.known.get(exact)
            if recipe is None or function in recipe.callees:
                self.keys, is_first = (exact, blind), exact is not None and recipe is None
                self.lesson = None
                if is_first:
                    self.lesson = _Lesson(editor, handle, self.shared_lists, self.copied)
                yield handle
                is_running = False
                continue
            recipe.repeats += 1
            if recipe.passes_on:
                editor.users.expect(len(handles))
            if recipe.is_idle:
                continue
            if not is_running:
                body.edit()
                is_running, self.run = True, self.run + 1
            self.take(editor, handle, recipe)
        self.finish(editor)

    def learn(self, is_edited: bool, is_blind: bool) -> Recipe | None:
        """Comes after the edit of the instruction that `follow` has just given."""
        if self.lesson is None:
            return None
        recipe: Recipe | None = self.lesson.learn() if is_edited else Recipe()
        if recipe is not None:
            recipe.is_idle = not is_edited
            self.known[self.keys[is_blind]] = recipe
        return recipe

    def name_slots(self, editor: Editor, old: cython.int, recipe: Recipe) -> cython.int:
        """Ahead of the steps, since those of a loop name later ones.

        A step that is the result takes over the old instruction's value, so its uses stay.
        """
        i: cython.Py_ssize_t
        step: Step
        arena: Arena = editor.arena
        slots: Operands = self.slots
        for i, step in enumerate(recipe.steps):
            if step.role == BOUNDARY:
                slots.push(editor.add_boundary())
            elif step.type_id == NO_VALUE or i == recipe.own or slots.size == recipe.result:
                slots.push(arena.first_local + arena.nodes[old].local)
            else:
                slots.push(arena.first_local + arena.add_local(step.type_id, NONE))
        for step in recipe.constants:
            if step.references.size or step.made_in != self.run:
                step.fill(slots)
                step.made = editor.add_constant(step.type_id, step.code, step.ops.as_list())
                step.made_in = self.run
            slots.push(step.made)
        return 0

    def take(self, editor: Editor, old: cython.int, recipe: Recipe) -> cython.int:
        i: cython.Py_ssize_t
        at: cython.Py_ssize_t
        step: Step
        arena: Arena = editor.arena
        slots: Operands = self.slots
        _arguments(arena, old, slots)
        first: cython.Py_ssize_t = slots.size
        self.name_slots(editor, old, recipe)
        following: cython.int = editor.first_node(old)
        heir: cython.int = old
        first_made: cython.int = arena.node_count
        copied: cython.int = _position(arena, arena.nodes + old, self.copied)
        for i, step in enumerate(recipe.steps):
            step.fill(slots)
            if NONE not in (copied, step.copied):
                step.ops.at[step.copied] = editor.operand(old, copied).value
            following = old if i == recipe.after_records else following
            if step.role == BOUNDARY:
                editor.put_boundary(slots.at[first + i], following)
            elif i == recipe.own:
                for at in range(step.ops.size):
                    if editor.operand(old, at).value != step.ops.at[at]:
                        editor.set(old, at, step.ops.at[at])
                following = arena.nodes[old].next
            else:
                made: cython.int = editor.make_from(function_block, step.code, step.ops, following)
                arena.nodes[made].location = arena.nodes[old].location
                if step.type_id != NO_VALUE:
                    arena.nodes[made].local = slots.at[first + i] - arena.first_local
                    arena.locals[arena.nodes[made].local].node = made
                heir = made if i == recipe.heir else heir
        if recipe.own != NONE:
            return 0
        if recipe.passes_on:
            value: cython.ulonglong = arena.first_local + arena.nodes[old].local
            editor.replace_uses(value, slots.at[recipe.result], ())
        else:
            arena.nodes[old].local = NONE
        if has_block(arena, attachment_block):
            self.heirs.push(old)
            self.heirs.push(heir)
        editor.remove(old)
        return _reuse_operands(arena, old, first_made)

    def finish(self, editor: Editor) -> cython.int:
        """Sees to the attachments of the instructions that went."""
        i: cython.Py_ssize_t
        arena: Arena = editor.arena
        heirs: dict[int, int] = {}
        for i in range(0, self.heirs.size, 2):
            heirs[self.heirs.at[i]] = self.heirs.at[i + 1]
        handle: cython.int = arena.head if heirs else NONE
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            following: cython.int = node.next
            if node.count and arena.operands[node.first].kind == INSTRUCTION_ID:
                old = arena.operands[node.first].value
                heir = heirs.get(old)
                if heir == old:
                    editor.remove(handle)
                elif heir is not None:
                    editor.set(handle, 0, heir)
            handle = following
        self.heirs.size = 0
        return 0
