"""Edits one arena, by node handles and value ids. `body` gives these objects.

An edit takes time in proportion to what it touches, and not to the size of the function.
"""

from itertools import pairwise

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
    new_node,
    type_of,
)
from cython.cimports.formats.ir.body.operands import OperandReader
from cython.cimports.formats.ir.body.plans import (
    ATTRIBUTES,
    BOUNDARY,
    BUNDLE,
    CALLEE,
    CONSTANT,
    DEBUG_RECORD,
    ERASED,
    EXIT,
    INSTRUCTION,
    LOCATION,
    MENTION,
    METADATA,
    METADATA_OR_NULL,
    PLAIN,
    PREDECESSOR,
    RELATIVE_METADATA,
    TYPE,
    TYPE_OF_NEXT,
    VALUE_AS_METADATA,
    find_plan,
)
from cython.cimports.formats.ir.body.queries import is_own_cast, knows_block
from cython.cimports.formats.ir.body.result_types import NO_VALUE, result_type
from cython.cimports.formats.ir.body.use_lists import UseLists
from cython.cimports.formats.ir.tables.type_table import NO_TYPE
from cython.cimports.libc.string import memset

from formats.errors import FormatError
from formats.ir.body.plans import KIND_NAMES
from formats.ir.body.queries import Queries
from formats.ir.schema import AttachmentCode, BlockId, CstCode, FuncCode
from formats.light import Any, Collection, Sequence

function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)
symtab_block = cython.declare(cython.ulonglong, BlockId.VALUE_SYMTAB)


class Editor(Queries):
    """The index knows nothing of edits. So the body's `place` is listed in `news`, under the block
    id and code of each record that it gains, and under the id of each callee. That of a cast of
    its own is None.

    For a recipe, `watched_value` follows a value's uses to each value that takes them over, and
    `watched_node` an instruction's attachments.
    """

    def __init__(
        self,
        arena: Arena,
        released_types: set[int],
        released_lists: set[int],
        place: int,
        news: dict[object, set[int]],
    ) -> None:
        self.place_in_module, self.news = place, news
        Queries.__init__(self, arena)
        self.reader = OperandReader(arena, False)
        self.users, self.ops = UseLists(arena), Operands()
        self.listed_codes, self.listed_callee = 0, ~cython.cast(cython.ulonglong, 0)
        self.constants: dict[tuple[int, ...], int] = {}
        self.constants_end = self.watched_node = NONE
        self.watched_value, self.nodes_read = 0, arena.node_count
        self.moved_blocks = False
        self.released_constants: set[int] = set()
        self.released_types = released_types
        self.released_lists = released_lists

    def is_annotated(self, handle: cython.int) -> bool:
        """Whether an instruction has a debug location, debug records or attachments."""
        located: cython.bint = self.node(handle).location != NONE
        return bool(located or self.first_node(handle) != handle or self.users.find(-1 - handle))

    def uses(self, id: int) -> list[tuple[int, int, str]]:
        """The node, position and kind of each operand that names a value."""
        found = self.users.find(id)
        return [(handle, at, KIND_NAMES[self.operand(handle, at).kind]) for handle, at in found]

    # Keeping track of uses and types

    def users_of(self, key: cython.longlong) -> list[int]:
        return [handle for handle, _ in self.users.find(key)]

    def take_in(self, handle: cython.int) -> cython.int:
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        node: NodePointer = arena.nodes + handle
        is_common: cython.bint = node.block_id == function_block and node.code < 64
        bit: cython.ulonglong = cython.cast(cython.ulonglong, is_common) << (node.code & 63)
        if not self.listed_codes & bit:
            self.list_under((node.block_id, node.code))
            self.listed_codes |= bit
        for i in range(node.first, node.first + node.count):
            if arena.operands[i].kind == CALLEE:
                if arena.operands[i].value == self.listed_callee:
                    continue
                if not find_local(arena, arena.operands[i].value):
                    self.listed_callee = arena.operands[i].value
                    self.list_under(self.listed_callee)
                elif is_own_cast(arena, arena.operands[i].value):
                    self.list_under(None)
        return 0

    def list_under(self, key: object) -> cython.int:
        places = self.news.get(key)
        if places is None:
            places = self.news[key] = set()
        places.add(self.place_in_module)
        return 0

    def forget(self, handle: cython.int, position: cython.Py_ssize_t) -> cython.int:
        """Comes before an operand is changed or erased."""
        operand: OperandPointer = self.arena.operands + self.arena.nodes[handle].first + position
        if operand.kind in (TYPE, TYPE_OF_NEXT):
            self.released_types.add(operand.value)
        elif operand.kind == ATTRIBUTES:
            self.released_lists.add(operand.value)
        elif operand.kind >= MENTION:
            local: LocalPointer = find_local(self.arena, operand.value)
            if local and local.node != NONE and self.arena.nodes[local.node].role == CONSTANT:
                self.released_constants.add(operand.value)
        return 0

    def settle(self, pending: Any) -> cython.int:
        """Brings these nodes' types in line with their operands', and then their users'."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        steps: cython.Py_ssize_t = len(pending) + 16 * arena.operand_count
        while pending:
            node: NodePointer = arena.nodes + cython.cast(cython.int, pending.pop())
            ops: OperandPointer = arena.operands + node.first
            for i in range(node.count - 1):
                if ops[i].kind == TYPE_OF_NEXT:
                    actual: cython.ulonglong = type_of(arena, ops[i + 1].value)
                    if actual != NO_TYPE and actual != ops[i].value:
                        self.released_types.add(ops[i].value)
                        ops[i].value = actual
            if node.role != INSTRUCTION:
                continue
            type_id: cython.ulonglong = result_type(arena, node)
            if (type_id == NO_VALUE) != (node.local == NONE):
                raise ValueError("an instruction cannot gain or lose its result: replace it")
            if type_id < NO_VALUE and type_id != arena.locals[node.local].type:
                self.released_types.add(arena.locals[node.local].type)
                arena.locals[node.local].type = type_id
                pending += self.users_of(arena.first_local + node.local)
            steps -= 1
            if steps < 0:
                raise FormatError("an instruction's type depends on itself", arena.offset)
        return 0

    def refresh(self) -> None:
        """Follows an edit to the module that may have given its values other types."""
        handle: cython.Py_ssize_t
        nodes: NodePointer = self.arena.nodes
        self.settle(
            [
                handle
                for handle in range(self.arena.node_count - 1, -1, -1)
                if nodes[handle].role != ERASED
            ]
        )

    # Edits

    def set(
        self, handle: cython.int, position: cython.Py_ssize_t, value: cython.ulonglong
    ) -> cython.int:
        operand: OperandPointer = self.operand(handle, position)
        self.forget(handle, position)
        operand.value = value
        self.users.note(handle, position)
        self.take_in(handle)
        return self.settle([handle])

    def make(
        self,
        block_id: cython.ulonglong,
        code: cython.ulonglong,
        ops: Sequence[int],
        following: cython.int,
    ) -> cython.int:
        self.ops.load(ops)
        return self.make_from(block_id, code, self.ops, following)

    def make_from(
        self,
        block_id: cython.ulonglong,
        code: cython.ulonglong,
        ops: Operands,
        following: cython.int,
    ) -> cython.int:
        i: cython.Py_ssize_t
        handle: cython.int = self.reader.read(block_id, code, find_plan(block_id, code), ops)
        self.put(handle, following)
        self.take_in(handle)
        for i in range(self.arena.nodes[handle].count * (self.users.entries is not None)):
            self.users.note(handle, i)
        return handle

    def put(self, handle: cython.int, following: cython.int) -> cython.int:
        """An instruction remembers its block if the one after it does. See `boundary`."""
        nodes: NodePointer = self.arena.nodes
        self.arena.link(handle, following)
        if nodes[handle].role == INSTRUCTION:
            after: cython.int = self.neighbour(handle, True)
            nodes[handle].number = NONE if after == NONE else nodes[after].number
        return 0

    def move(self, handle: cython.int, anchor: cython.int) -> None:
        """Puts an instruction without operand bundles before another. Debug records stay."""
        if self.node(anchor).role != INSTRUCTION or handle == anchor:
            raise ValueError("an instruction can only be moved before another")
        self.lift(handle)
        self.put(handle, self.first_node(anchor))

    def put_first(self, handles: Sequence[int]) -> None:
        """Puts instructions of the first block at its start, before any debug record."""
        last: cython.int = self.boundary_node(0)
        for handle in handles:
            self.lift(handle)
            self.put(handle, self.arena.nodes[last].next)
            last = handle

    def lift(self, handle: cython.int) -> None:
        if self.node(handle).role != INSTRUCTION:
            raise ValueError("only an instruction can be moved")
        self.arena.unlink(handle)

    def insert(
        self,
        code: cython.ulonglong,
        ops: Sequence[int],
        anchor: cython.int,
        after: cython.bint,
        located: cython.int,
    ) -> cython.int:
        """Adds an instruction before or after a node, with the debug location of `located`."""
        arena: Arena = self.arena
        following: cython.int = self.node(anchor).next if after else self.first_node(anchor)
        handle: cython.int = self.make(function_block, code, ops, following)
        if 0 <= located < arena.node_count:
            arena.nodes[handle].location = arena.nodes[located].location
        type_id: cython.ulonglong = result_type(arena, arena.nodes + handle)
        if type_id != NO_VALUE:
            arena.add_local(type_id, handle)
        self.settle([handle])
        return handle

    def add_constant(
        self, type_id: cython.ulonglong, code: cython.ulonglong, ops: Sequence[int]
    ) -> cython.ulonglong:
        """The id of a constant of the function's own, which moves no id of another function."""
        arena: Arena = self.arena
        key = (type_id, code, *ops)
        if (id := self.constants.get(key)) is not None:
            return id
        if self.constants_end == NONE:
            self.constants_end = arena.constants_end()
        handle: cython.int = self.make(constants_block, code, ops, self.constants_end)
        id = self.constants[key] = arena.first_local + arena.add_local(type_id, handle)
        self.settle([handle])
        return id

    def set_constant(self, handle: cython.int, type_id: int, code: int, ops: list[int]) -> None:
        """Rewrites one of the function's constants in its slot, so its users follow."""
        arena: Arena = self.arena
        local: cython.int = self.node(handle).local
        if arena.nodes[handle].role != CONSTANT:
            raise ValueError("only a constant can be rewritten")
        made: cython.int = self.make(BlockId.CONSTANTS, code, ops, handle)
        self.remove(handle)
        arena.nodes[made].local, arena.locals[local].node = local, made
        arena.locals[local].type = type_id
        self.constants.clear()
        users = self.users_of(arena.first_local + local)
        for user in users:
            self.take_in(user)  # It may now call a cast.
        self.settle([made, *users])

    def rewrite(self, handle: cython.int, code: int, ops: list[int]) -> None:
        """Gives a record that defines no value another code and operands. Its handle stays."""
        i: cython.Py_ssize_t
        node: NodePointer = self.node(handle)
        if node.role not in (PLAIN, DEBUG_RECORD, LOCATION):
            raise ValueError("an instruction or a constant cannot be rewritten so")
        for i in range(node.count):
            self.forget(handle, i)
        self.ops.load(ops)
        self.reader.read_over(handle, code, self.ops)
        self.take_in(handle)
        for i in range(self.node(handle).count):
            self.users.note(handle, i)

    def drop(self, handle: cython.int) -> None:
        """Erases a debug record or a record of attachments."""
        if self.node(handle).role not in (PLAIN, DEBUG_RECORD):
            raise ValueError("an instruction or a constant cannot be dropped so")
        self.remove(handle)

    def attach(self, kind: int, node: int) -> None:
        """Attaches metadata to the function."""
        arena: Arena = self.arena
        block_id: cython.int = BlockId.METADATA_ATTACHMENT
        end: cython.int = arena.head
        while end != NONE and not (
            arena.nodes[end].role == EXIT and arena.nodes[end].block_id == block_id
        ):
            end = arena.nodes[end].next
        if end == NONE:
            end = arena.add_block(block_id, NONE)
        self.make(block_id, AttachmentCode.ATTACHMENT, [kind, node], end)

    def move_metadata(self, moves: dict[int, int]) -> None:
        """Wherever the function names one of these metadata ids, it names the other instead."""
        i: cython.Py_ssize_t
        for i in range(self.arena.operand_count):
            operand: OperandPointer = self.arena.operands + i
            if operand.kind in (METADATA, RELATIVE_METADATA):
                operand.value = moves.get(operand.value, operand.value)
            elif operand.kind == METADATA_OR_NULL and operand.value:
                operand.value = moves.get(operand.value - 1, operand.value - 1) + 1

    def replace_uses(
        self, old: cython.ulonglong, new: cython.ulonglong, sparing: Collection[int]
    ) -> cython.int:
        """Debug info follows. Names stay, and so do the operands of `new` and of spared nodes."""
        self.watched_value = new if old == self.watched_value else self.watched_value
        local: LocalPointer = find_local(self.arena, new)
        own: cython.int = local.node if local else NONE
        is_constant = not local or (own != NONE and self.arena.nodes[own].role == CONSTANT)
        for handle, position in self.users.find(old):
            allowed = is_constant or self.node(handle).role != CONSTANT
            is_use = self.operand(handle, position).kind != MENTION
            if is_use and allowed and handle != own and handle not in sparing:
                self.set(handle, position, new)
        return 0

    def move_name(self, old: int, new: int) -> None:
        """`new` loses its own name, if `old` has one."""
        names = self.names_of(old)
        for handle, _ in self.names_of(new) if names else ():
            self.remove(handle)
        for handle, position in names:
            self.set(handle, position, new)

    def names_of(self, id: cython.longlong) -> list[tuple[int, int]]:
        uses = self.users.find(id) if has_block(self.arena, symtab_block) else []
        return [use for use in uses if self.node(use[0]).block_id == symtab_block]

    def take_over(self, old: cython.int, new: cython.int, attachments: bool) -> None:
        """Gives the instruction `new` what belongs to `old`, which is about to be erased."""
        if old == self.watched_node:
            self.watched_node = new if attachments else NONE
        if self.node(new).location == NONE:
            self.node(new).location = self.node(old).location
        if self.neighbour(old, False) == new:
            self.hand_records(old, new)
        if attachments and not self.users_of(-1 - new):
            for handle in self.users_of(-1 - old):
                self.set(handle, 0, new)

    def hand_records(self, source: cython.int, target: cython.int) -> cython.int:
        """Moves one instruction's debug records to before another."""
        arena: Arena = self.arena
        following: cython.int = target
        while arena.nodes[arena.nodes[following].previous].role == BUNDLE:
            following = arena.nodes[following].previous
        handle: cython.int = self.first_node(source)
        while handle != source:
            after: cython.int = arena.nodes[handle].next
            if arena.nodes[handle].role == DEBUG_RECORD:
                arena.unlink(handle)
                arena.link(handle, following)
            handle = after
        return 0

    def erase(self, handle: cython.int) -> None:
        """Its debug records stay where they are in the block. What else belongs to it goes."""
        arena: Arena = self.arena
        if self.node(handle).role != INSTRUCTION:
            raise ValueError("only an instruction can be erased")
        previous: cython.int = self.neighbour(handle, False)
        if previous != NONE and is_terminator(arena.nodes + previous):
            self.hand_records(handle, previous)
        part: cython.int = self.first_node(handle)
        while part != handle:
            after: cython.int = arena.nodes[part].next
            if arena.nodes[part].role == BUNDLE:
                self.remove(part)
            part = after
        if arena.nodes[handle].local != NONE:
            self.abandon(arena.first_local + arena.nodes[handle].local)
        for attachment in self.users_of(-1 - handle):
            self.remove(attachment)
        self.remove(handle)

    def remove(self, handle: cython.int) -> cython.int:
        i: cython.Py_ssize_t
        node: NodePointer = self.node(handle)
        for i in range(node.count):
            self.forget(handle, i)
        if node.local != NONE:
            self.released_types.add(self.arena.locals[node.local].type)
        self.arena.unlink(handle)
        node.role = ERASED
        return 0

    def abandon(self, id: cython.ulonglong) -> cython.int:
        """A variable whose value goes away has no location there, as for LLVM."""
        for handle, position in self.users.find(id):
            is_metadata = self.operand(handle, position).kind == VALUE_AS_METADATA
            if is_metadata or self.node(handle).role == DEBUG_RECORD:
                undefined = self.add_constant(type_of(self.arena, id), CstCode.UNDEF, [])
                self.set(handle, position, undefined)
        return 0

    def split(self, handle: cython.int) -> int:
        """Starts a new block at an instruction, and returns the branch that leads to it."""
        boundary = self.add_boundary()
        branch = self.insert(FuncCode.INST_BR, [boundary], handle, False, handle)
        self.put_boundary(boundary, self.first_node(handle))
        return int(branch)

    def reorder(self, starts: list[int]) -> None:
        """Puts the blocks into this order, given by the boundaries at which they start."""
        i: cython.Py_ssize_t
        handle: cython.int
        arena: Arena = self.arena
        old = self.boundaries()
        if sorted(starts) != sorted(old[:-1]) or starts[:1] != old[:1]:
            raise ValueError("every block needs one place, and the first keeps its own")
        end: cython.int = self.boundary_node(old[-1])
        nodes = []
        for start in starts:
            handle = self.boundary_node(start)
            while arena.nodes[handle].role != BOUNDARY or arena.nodes[handle].code == start:
                nodes.append(handle)
                handle = arena.nodes[handle].next
        for handle in nodes:
            arena.unlink(handle)
            arena.link(handle, end)
        # A phi names the boundary after its predecessor, which is now another.
        following = dict(pairwise([*starts, old[-1]]))
        ends = {after: following[start] for start, after in pairwise(old)}
        for i in range(arena.operand_count):
            operand: OperandPointer = arena.operands + i
            if operand.kind == PREDECESSOR:
                operand.value = ends.get(operand.value, operand.value)
        self.moved_blocks = True

    def add_boundary(self) -> cython.int:
        """It is not yet in the list."""
        arena: Arena = self.arena
        node: cython.int = new_node(arena, BOUNDARY, function_block)
        arena.nodes[node].code = arena.boundaries.size
        arena.boundaries.push(node)
        return arena.boundaries.size - 1

    def put_boundary(self, boundary: cython.int, following: cython.int) -> cython.int:
        arena: Arena = self.arena
        self.moved_blocks = True
        arena.link(arena.boundaries.at[boundary], following)
        handle: cython.int = self.neighbour(arena.boundaries.at[boundary], True)
        while handle != NONE and knows_block(arena.nodes + handle):
            arena.nodes[handle].number = NONE
            handle = self.neighbour(handle, True)
        return 0

    def set_arguments(self, type_ids: Sequence[int]) -> None:
        """The arguments keep their handles, from the first on, and take these types."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        for id in self.arguments()[len(type_ids) :]:
            self.abandon(id)
        arena.arguments.size = min(arena.arguments.size, len(type_ids))
        for i in range(len(type_ids)):
            if i == arena.arguments.size:
                arena.arguments.push(arena.add_local(NO_TYPE, NONE))
            arena.locals[arena.arguments.at[i]].type = type_ids[i]
        self.settle([h for id in self.arguments() for h in self.users_of(id)])

    def sweep(self) -> None:
        """Erases the function's constants that edits left unused."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        if not self.released_constants:
            return
        self.constants.clear()
        uses: Operands = Operands()
        uses.reserve(arena.locals_prepared + 1)
        memset(uses.at, 0, 8 * arena.locals_prepared)
        handle: cython.int = arena.head
        while handle != NONE:
            self.count_uses(handle, uses, 1)
            handle = arena.nodes[handle].next
        while self.released_constants:
            i = self.released_constants.pop() - arena.first_local
            handle = arena.locals[i].node
            if arena.nodes[handle].role == CONSTANT and not uses.at[i]:
                self.count_uses(handle, uses, -1)
                self.remove(handle)

    def count_uses(self, handle: cython.int, uses: Operands, step: cython.int) -> cython.void:
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        node: NodePointer = arena.nodes + handle
        for i in range(node.first, node.first + node.count):
            if arena.operands[i].kind > MENTION and find_local(arena, arena.operands[i].value):
                uses.at[arena.operands[i].value - arena.first_local] += step
