"""Questions about every record of a body, or of the module. None of them edits anything."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.body.arena import (
    NEW,
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_local,
    type_of,
)
from cython.cimports.formats.ir.body.decode import Decoder
from cython.cimports.formats.ir.body.plans import (
    CALLEE,
    CONSTANT,
    DEBUG_RECORD,
    ERASED,
    INSTRUCTION,
    MOST_STEPS,
    TYPE,
    TYPE_OF_NEXT,
    VALUE_OR_NULL,
)
from cython.cimports.formats.ir.tables.type_table import TypeTable, type_record

from formats.ir.body.plans import KIND_NAMES, STEPS
from formats.ir.schema import BlockId, CstCode, FuncCode
from formats.ir.schema.fields import Field, Shape
from formats.light import Any, Callable, Collection, Iterable, Iterator

inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
alloca_size = cython.declare(cython.int, FuncCode.INST_ALLOCA.position("size"))
ce_cast = cython.declare(cython.ulonglong, CstCode.CE_CAST)
integer = cython.declare(cython.ulonglong, CstCode.INTEGER)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)


class Pass:
    # As a module is written, each arena goes through the passes in this order.
    order = 0
    # Whether it clears `bits` in each node that it changes, so that the others may be copied.
    marks_edits = False

    def take_tally(self) -> Any:
        """What it has counted, as plain data. It then starts afresh.

        None if it keeps more of a body than that, so that no other process may visit one for it.
        """

    def add_tally(self, tally: Any) -> None:
        """Counts what another process has."""

    def prepare(self) -> None:
        """Comes before the module's values are numbered, and is the last chance to add one."""

    def visit(self, arena: Arena) -> cython.int:
        i: cython.Py_ssize_t
        for i in range(arena.node_count):
            if arena.nodes[i].plan and arena.nodes[i].role != ERASED:
                self.node(arena, arena.nodes + i)
        return 0

    def visit_records(self, decoder: Decoder, block: Block) -> None:
        """Those of the module's own block, or of one in it, each in an arena of its own."""
        decoder.start_block()
        for record in block.records:
            self.visit(decoder.record(block, record))

    def node(self, arena: Arena, node: NodePointer) -> cython.int:
        raise NotImplementedError


class ValueSearch(Pass):
    """Finds the operands that name some of the module's values, of which `count` were read.

    `take` gives the node, position, kind and id of each that was found since the last time.
    """

    def __init__(self, ids: Collection[int], count: cython.ulonglong) -> None:
        id: cython.ulonglong
        sought = bytearray(1 + count + max(max(ids, default=0) - NEW, 0))
        for id in ids:
            sought[id if id < NEW else count + id - NEW] = 1
        self.sought = bytes(sought)
        self.found: list[tuple[int, int, str, int]] = []

    def take(self) -> list[tuple[int, int, str, int]]:
        found, self.found = self.found, []
        return found

    def is_sought(self, arena: Arena, operand: OperandPointer) -> cython.bint:
        if operand.kind < VALUE_OR_NULL:
            return False
        return self.has(arena, operand.value - (operand.kind == VALUE_OR_NULL))

    def has(self, arena: Arena, id: cython.ulonglong) -> cython.bint:
        sought: cython.p_const_uchar = self.sought
        index: cython.ulonglong = id if id < NEW else arena.first_local + id - NEW
        is_local: cython.bint = arena.first_local <= id < NEW
        return not is_local and index < len(self.sought) and sought[index]

    def node(self, arena: Arena, node: NodePointer) -> cython.int:
        i: cython.Py_ssize_t
        operands: OperandPointer = arena.operands + node.first
        for i in range(node.count):
            if self.is_sought(arena, operands + i):
                id: cython.ulonglong = operands[i].value - (operands[i].kind == VALUE_OR_NULL)
                self.found.append((node - arena.nodes, i, KIND_NAMES[operands[i].kind], id))
        return 0

    def finds(self, arena: Arena, callees: cython.bint) -> bool:
        """Whether `visit` would find one. Without `callees`, one that is more than called."""
        i: cython.Py_ssize_t
        handle: cython.Py_ssize_t
        for handle in range(arena.node_count):
            node: NodePointer = arena.nodes + handle
            for i in range(node.first, node.first + node.count * (node.role != ERASED)):
                operand: OperandPointer = arena.operands + i
                if self.is_sought(arena, operand) and (callees or operand.kind != CALLEE):
                    return True
        return False

    def may_name(self, arena: Arena, constant: Record) -> cython.bint:
        """Most constants are numbers or casts, and need no decoding."""
        if constant.code == ce_cast and constant.size() == 3:
            return self.has(arena, constant.get(2))
        return constant.code != integer

    def in_records(
        self, decoder: Decoder, block_id: int, records: list[Record]
    ) -> list[tuple[int, int, str, int]]:
        """As `take`, for records of the module, with each one's index in the place of a node."""
        i: cython.Py_ssize_t
        block: Block = Block(block_id, [])
        found = []
        decoder.start_block()
        for i in range(len(records)):
            record: Record = records[i]
            if block.id == constants_block and not self.may_name(decoder.scratch, record):
                continue
            self.visit(decoder.record(block, record))
            if self.found:
                found += [(i, position, kind, id) for _, position, kind, id in self.take()]
        return found


class CastSearch(Pass):
    """`found` gets the source and result type of each cast with an opcode, constant or not."""

    def __init__(self, opcode: int) -> None:
        self.opcode = opcode
        self.found: set[tuple[int, int]] = set()

    def node(self, arena: Arena, node: NodePointer) -> cython.int:
        ops: OperandPointer = arena.operands + node.first
        if node.count < 3 or node.local == NONE:
            return 0
        result: cython.ulonglong = arena.locals[node.local].type
        if node.role == CONSTANT:
            if node.code == ce_cast and ops[0].value == self.opcode:
                self.found.add((ops[1].value, result))
        elif node.code == inst_cast and ops[2].value == self.opcode:
            self.found.add((type_of(arena, ops[0].value), result))
        return 0


class AllocaSearch:
    """`is_one` tells whether the module's value with an id is the integer 1."""

    def __init__(self, is_one: Callable[[int], bool]) -> None:
        self.is_one = is_one

    def finds(self, arena: Arena) -> bool:
        """Whether one has a count, or follows another kind of instruction or a debug record."""
        is_late: cython.bint = False
        handle: cython.int = arena.head
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            if node.role != INSTRUCTION or node.code != inst_alloca:
                is_late |= node.role in (INSTRUCTION, DEBUG_RECORD)
            elif is_late or not self.is_single(arena, node):
                return True
            handle = node.next
        return False

    def is_single(self, arena: Arena, node: NodePointer) -> cython.bint:
        if node.count <= alloca_size:
            return False
        id: cython.ulonglong = arena.operands[node.first + alloca_size].value
        local: LocalPointer = find_local(arena, id)
        if not local:
            return self.is_one(id)
        if local.node == NONE or arena.nodes[local.node].role != CONSTANT:
            return False
        size: NodePointer = arena.nodes + local.node
        # The lowest bit is the sign.
        return size.code == integer and size.count and arena.operands[size.first].value == 1 << 1


class TypeSearch(Pass):
    """Crosses each type that is used, and its parts, off `unseen`.

    It is `unsure` once it has met something that may name a type without its knowing.
    """

    def __init__(self, types: TypeTable, unseen: Collection[int]) -> None:
        self.types = types
        self.unsure = False
        self.unseen, self.seen = set(unseen), bytearray()
        self.waiting, self.trail = Operands(), Operands()

    def users(self, arenas: Iterable[Arena]) -> Iterator[tuple[object, list[int]]]:
        """The owner of each arena that uses some of the unseen types, and those."""
        arena: Arena
        i: cython.Py_ssize_t
        sought = set(self.unseen)
        for arena in arenas:
            self.trail.size = 0
            self.visit(arena)
            if len(self.unseen) < len(sought):
                used = sorted(sought.intersection(self.trail.as_list()))
                # The types that earlier arenas had lead to none of those, and stay seen.
                for i in range(self.trail.size):
                    self.seen[self.trail.at[i]] = 0
                self.unseen.update(used)
                yield arena.owner, used

    def see(self, id: cython.ulonglong) -> cython.int:
        i: cython.Py_ssize_t
        count: cython.ulonglong = self.types.starts.size
        if len(self.seen) < count:
            self.seen.extend(bytes(count - len(self.seen)))
        if id >= count or self.seen[id]:
            return 0
        waiting: Operands = self.waiting
        waiting.push(id)
        while waiting.size:
            waiting.size -= 1
            id = waiting.at[waiting.size]
            if not self.seen[id]:
                self.seen[id] = 1
                self.trail.push(id)
                self.unseen.discard(id)
                first, end = self.types.part_range(id)
                for i in range(first, end):
                    waiting.push(type_record(self.types, id)[2 + i])
        return 0

    def visit(self, arena: Arena) -> cython.int:
        self.unsure |= arena.unknown is not None
        return Pass.visit(self, arena)

    def node(self, arena: Arena, node: NodePointer) -> cython.int:
        i: cython.Py_ssize_t
        operands: OperandPointer = arena.operands + node.first
        # A result's type is written where the result is referred to ahead.
        if node.local != NONE:
            self.see(arena.locals[node.local].type)
        for i in range(node.count):
            if operands[i].kind in (TYPE, TYPE_OF_NEXT):
                self.see(operands[i].value)
        return 0


class Census(Pass):
    """Which records there are, as block id and code, and what each field of the schema holds."""

    def __init__(self) -> None:
        self.records: set[tuple[int, int]] = set()
        self.counts, self.bits, self.greatest = Operands(), Operands(), Operands()
        for numbers in (self.counts, self.bits, self.greatest):
            cython.cast(Operands, numbers).load([0] * MOST_STEPS)

    def node(self, arena: Arena, node: NodePointer) -> cython.int:
        i: cython.Py_ssize_t
        operands: OperandPointer = arena.operands + node.first
        self.records.add((node.block_id, node.code))
        for i in range(node.count):
            field: cython.int = operands[i].field
            self.counts.at[field] += 1
            self.bits.at[field] |= operands[i].value
            self.greatest.at[field] = max(self.greatest.at[field], operands[i].value)
        return 0

    def fields(self) -> Iterator[tuple[Shape, Field, int, int]]:
        """Each field that occurs, with all the bits that it has had, and its greatest value."""
        for at, (shape, field) in list(enumerate(STEPS))[1:]:
            if self.counts.at[at] and isinstance(field, Field):
                yield shape, field, self.bits.at[at], self.greatest.at[at]
