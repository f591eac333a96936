"""Questions about one arena, by node handles and value ids. `editor` adds the edits."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_local,
    is_terminator,
    plan_of,
)
from cython.cimports.formats.ir.body.plans import (
    ABBREVIATION,
    ATTRIBUTES,
    BLOCK,
    BOUNDARY,
    BUNDLE,
    CALLEE,
    CONSTANT,
    DEBUG_RECORD,
    ERASED,
    INSTRUCTION,
    METADATA,
    RELATIVE_METADATA,
    RETURNED,
    TYPE,
)
from cython.cimports.libc.string import memset

from formats.bitstream import Record
from formats.errors import FormatError
from formats.ir.body.plans import FIELD_NAMES, KIND_NAMES
from formats.ir.schema import CstCode
from formats.light import Callable, Collection

ce_cast = cython.declare(cython.ulonglong, CstCode.CE_CAST)


def knows_block(node: NodePointer) -> cython.bint:
    return node.role == INSTRUCTION and node.number != NONE


def is_own_cast(arena: Arena, id: cython.ulonglong) -> cython.bint:
    """Whether it is one of the function's constants, and a cast."""
    local: LocalPointer = find_local(arena, id)
    if not local or local.node == NONE:
        return False
    return arena.nodes[local.node].role == CONSTANT and arena.nodes[local.node].code == ce_cast


def _mark(wanted: cython.p_char, codes: Collection[int] | None) -> cython.int:
    """Fills 128 bytes, by code. No record that the schema knows has a higher one."""
    memset(wanted, codes is None, 128)
    for code in codes or ():
        if 0 <= code < 128:
            wanted[cython.cast(cython.int, code)] = True
    return 0


def _callee(arena: Arena, node: NodePointer) -> OperandPointer:
    """NULL for anything but a call."""
    i: cython.Py_ssize_t
    if node.role == INSTRUCTION and plan_of(node).result == RETURNED:
        for i in range(node.first, node.first + node.count):
            if arena.operands[i].kind == CALLEE:
                return arena.operands + i
    return cython.NULL


def _number(arena: Arena, node: NodePointer, name: str) -> int | None:
    i: cython.Py_ssize_t
    names: list[str] = FIELD_NAMES
    for i in range(node.first, node.first + node.count):
        if names[arena.operands[i].field] == name:
            return int(arena.operands[i].value)
    return None


class Queries:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.first_local: int = arena.first_local

    def node(self, handle: cython.Py_ssize_t) -> NodePointer:
        if not 0 <= handle < self.arena.node_count or self.arena.nodes[handle].role == ERASED:
            raise ValueError("the instruction was erased")
        return self.arena.nodes + handle

    def operand(self, handle: cython.Py_ssize_t, position: cython.Py_ssize_t) -> OperandPointer:
        node: NodePointer = self.node(handle)
        if not 0 <= position < node.count:
            raise FormatError("a record of a function is too short", self.arena.offset)
        return self.arena.operands + node.first + position

    def find(self, block_id: cython.int, codes: Collection[int] | None) -> list[int]:
        """The records of one block that have one of the codes, or any, in order."""
        wanted = cython.declare(cython.char[128])
        _mark(wanted, codes)
        found = []
        handle: cython.int = self.arena.head
        while handle != NONE:
            node: NodePointer = self.arena.nodes + handle
            if node.block_id == block_id and node.plan and wanted[node.code % 128]:
                found.append(handle)
            handle = node.next
        return found

    def metadata_entries(self, codes: Collection[int]) -> list[tuple[int, int]]:
        """Those with one of the codes: the index among the function's own, and the handle."""
        i: cython.Py_ssize_t
        entries: Operands = Operands()
        self.arena.metadata_entries(entries)
        nodes: NodePointer = self.arena.nodes
        wanted = cython.declare(cython.char[128])
        _mark(wanted, codes)
        return [
            (i, entries.at[i])
            for i in range(entries.size)
            if wanted[nodes[entries.at[i]].code % 128]
        ]

    def calls(self, callees: set[int] | None = None) -> list[tuple[int, int]]:
        """Each call's handle, and its callee's id.

        With `callees`, only those to one of them or to a cast among the function's constants.
        """
        handles = self.calls_to(callees, None)
        return [(handle, _callee(self.arena, self.node(handle)).value) for handle in handles]

    def calls_to(
        self, callees: set[int] | None, takes_cast: Callable[[int], bool] | None
    ) -> list[int]:
        """The same as handles. `takes_cast` chooses among those casts, by id."""
        arena: Arena = self.arena
        found = []
        handle: cython.int = arena.head
        while handle != NONE:
            callee: OperandPointer = _callee(arena, arena.nodes + handle)
            is_wanted: cython.bint = callee != cython.NULL
            if is_wanted and callees is not None and callee.value not in callees:
                is_wanted = is_own_cast(arena, callee.value)
                is_wanted = is_wanted and (takes_cast is None or takes_cast(callee.value))
            if is_wanted:
                found.append(handle)
            handle = arena.nodes[handle].next
        return found

    def callees(self) -> set[tuple[int, int | None]]:
        """The id of each, with that of the function type that a call states for it."""
        arena: Arena = self.arena
        found = set()
        handle: cython.int = arena.head
        while handle != NONE:
            callee: OperandPointer = _callee(arena, arena.nodes + handle)
            if callee:
                is_typed: cython.bint = callee > arena.operands + arena.nodes[handle].first
                is_typed = is_typed and (callee - 1).kind == TYPE
                found.add((callee.value, (callee - 1).value if is_typed else None))
            handle = arena.nodes[handle].next
        return found

    def place(self, handle: cython.Py_ssize_t) -> tuple[int, int]:
        """A record's block id and code."""
        node: NodePointer = self.node(handle)
        return node.block_id, node.code

    def record(self, handle: cython.Py_ssize_t) -> Record:
        """A copy, with absolute ids."""
        i: cython.Py_ssize_t
        node: NodePointer = self.node(handle)
        ops = [self.arena.operands[node.first + i].value for i in range(node.count)]
        return Record(node.code, ops, None if node.extra == NONE else self.arena.extras[node.extra])

    def operands(self, handle: int) -> list[tuple[str, str, int]]:
        """The field, the kind and the number of each."""
        i: cython.Py_ssize_t
        node: NodePointer = self.node(handle)
        ops: OperandPointer = self.arena.operands + node.first
        return [
            (FIELD_NAMES[ops[i].field], KIND_NAMES[ops[i].kind], ops[i].value)
            for i in range(node.count)
        ]

    def field(self, handle: cython.Py_ssize_t, name: str) -> list[tuple[int, str, int]]:
        """The position, the kind and the number of each operand of a field."""
        i: cython.Py_ssize_t
        node: NodePointer = self.node(handle)
        ops: OperandPointer = self.arena.operands + node.first
        names: list[str] = FIELD_NAMES
        found = []
        for i in range(node.count):
            if names[ops[i].field] == name:
                found.append((i, KIND_NAMES[ops[i].kind], ops[i].value))
        return found

    def numbers(self, handles: Collection[int], name: str) -> list[int | None]:
        """For each node, the number in a field that does not repeat, if it has the field."""
        return [_number(self.arena, self.node(handle), name) for handle in handles]

    def naming(self, handles: Collection[int], ids: Collection[int]) -> list[int]:
        """Those of the nodes that name one of these metadata ids."""
        i: cython.Py_ssize_t
        found = []
        for handle in handles:
            node: NodePointer = self.node(handle)
            ops: OperandPointer = self.arena.operands + node.first
            for i in range(node.count):
                if ops[i].kind in (METADATA, RELATIVE_METADATA) and ops[i].value in ids:
                    found.append(handle)
                    break
        return found

    def numbers_of(self, code: cython.ulonglong, name: str) -> list[int | None]:
        """The same for all instructions with a code. Each number comes once."""
        arena: Arena = self.arena
        found: dict[int | None, None] = {}
        handle: cython.int = arena.head
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            if node.role == INSTRUCTION and node.code == code:
                found[_number(arena, node, name)] = None
            handle = node.next
        return list(found)

    def leading(self, code: cython.ulonglong) -> list[int]:
        """The instructions with a code that the function starts with."""
        found = []
        handle: cython.int = self.neighbour(self.boundary_node(0), True)
        while handle != NONE and self.arena.nodes[handle].code == code:
            found.append(handle)
            handle = self.neighbour(handle, True)
        return found

    def result(self, handle: int) -> int | None:
        local: cython.int = self.node(handle).local
        return None if local == NONE else self.arena.first_local + local

    def definition(self, id: cython.ulonglong) -> int | None:
        """The node that defines one of the function's values. An argument has none."""
        local: LocalPointer = find_local(self.arena, id)
        if not local:
            raise FormatError(f"value {id} is not defined", self.arena.offset)
        return None if local.node == NONE else local.node

    def arguments(self) -> list[int]:
        return [self.arena.first_local + index for index in self.arena.arguments.as_list()]

    def boundaries(self) -> list[int]:
        """In order. The last one ends the last block."""
        found = []
        handle: cython.int = self.arena.head
        while handle != NONE:
            if self.arena.nodes[handle].role == BOUNDARY:
                found.append(self.arena.nodes[handle].code)
            handle = self.arena.nodes[handle].next
        return found

    def edges(self) -> list[list[int]]:
        """For each block in order, the places in that order of those that it leads to."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        places = {boundary: place for place, boundary in enumerate(self.boundaries()[:-1])}
        found: list[list[int]] = []
        handle: cython.int = arena.head
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            if is_terminator(node):
                found.append([])
                for i in range(node.first, node.first + node.count):
                    if arena.operands[i].kind == BLOCK:
                        found[-1].append(places[arena.operands[i].value])
            handle = node.next
        return found

    def edges_back(self, to_itself: cython.bint) -> int:
        """How many lead to an earlier block, or with `to_itself`, to one that is not later."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        # 2 for the block at hand, and 1 for those before it.
        met: bytearray = bytearray(arena.boundaries.size)
        count: cython.Py_ssize_t = 0
        block: cython.Py_ssize_t = 0
        handle: cython.int = arena.head
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            if node.role == BOUNDARY:
                met[block], block = 1, node.code
                met[block] = 2
            for i in range(node.first, node.first + node.count * is_terminator(node)):
                if arena.operands[i].kind == BLOCK:
                    count += 0 < met[arena.operands[i].value] <= 1 + to_itself
            handle = node.next
        return int(count)

    def with_double_edges(self) -> list[int]:
        """The terminators that name a block twice."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        # For each block, the last terminator that led to it.
        sources: list[int] = [NONE] * arena.boundaries.size
        found: dict[int, None] = {}
        handle: cython.int = arena.head
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            for i in range(node.first, node.first + node.count * is_terminator(node)):
                if arena.operands[i].kind == BLOCK:
                    if sources[arena.operands[i].value] == handle:
                        found[handle] = None
                    sources[arena.operands[i].value] = handle
            handle = node.next
        return list(found)

    def boundary_node(self, boundary: cython.Py_ssize_t) -> int:
        if not 0 <= boundary < self.arena.boundaries.size:
            raise IndexError(boundary)
        return int(self.arena.boundaries.at[boundary])

    def boundary(self, handle: cython.int, forward: cython.bint) -> int:
        """The first boundary after a node, or before it.

        Until the body is written, an instruction's `number` may remember the one before it. Those
        that do are always the first ones of their block.
        """
        nodes: NodePointer = self.arena.nodes
        start: cython.int = handle
        node: NodePointer = self.node(handle)
        while True:
            handle = node.next if forward else node.previous
            if handle == NONE:
                raise FormatError("a block has no terminator", self.arena.offset)
            node = nodes + handle
            if node.role == BOUNDARY or (not forward and knows_block(node)):
                break
        found: cython.int = node.code if node.role == BOUNDARY else node.number
        while not forward and start != handle:
            if nodes[start].role == INSTRUCTION:
                nodes[start].number = found
            start = nodes[start].previous
        return int(found)

    def neighbour(self, handle: cython.int, forward: cython.bint) -> cython.int:
        """The next or the previous instruction in the same block, or NONE."""
        node: NodePointer = self.node(handle)
        while True:
            handle = node.next if forward else node.previous
            if handle == NONE or self.arena.nodes[handle].role == BOUNDARY:
                return NONE
            node = self.arena.nodes + handle
            if node.role == INSTRUCTION:
                return handle

    def first_node(self, handle: cython.int) -> cython.int:
        """Where an instruction starts, with its debug records and operand bundles."""
        previous: cython.int = self.node(handle).previous
        while previous != NONE:
            if self.arena.nodes[previous].role not in (BUNDLE, DEBUG_RECORD, ABBREVIATION):
                break
            handle, previous = previous, self.arena.nodes[previous].previous
        return handle

    def bundles(self, handle: cython.int) -> list[int]:
        """A call's operand bundles, from the last."""
        found = []
        handle = self.node(handle).previous
        while handle != NONE and self.arena.nodes[handle].role in (BUNDLE, ABBREVIATION):
            found += [handle] * (self.arena.nodes[handle].role == BUNDLE)
            handle = self.arena.nodes[handle].previous
        return found

    def attribute_lists(self) -> set[int]:
        i: cython.Py_ssize_t
        handle: cython.Py_ssize_t
        found = set()
        for handle in range(self.arena.node_count):
            node: NodePointer = self.arena.nodes + handle
            for i in range(
                node.first, node.first + (node.count if node.role == INSTRUCTION else 0)
            ):
                if self.arena.operands[i].kind == ATTRIBUTES:
                    found.add(self.arena.operands[i].value)
        return found
