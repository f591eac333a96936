"""Writes an arena: numbers its values, instructions and blocks, and makes ids relative again.

Most instructions name only their body's own values. Where a body has neither gained nor lost one,
those keep their distances, so such a record's bits are copied.
"""

import cython
from cython.cimports.formats.bitstream.abbrev import FIRST_APPLICATION_ABBREV, Abbrev, Operands
from cython.cimports.formats.bitstream.cursor import Source
from cython.cimports.formats.bitstream.emitter import Emitter
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_local,
    is_terminator,
)
from cython.cimports.formats.ir.body.decode import Decoder, is_raw_data
from cython.cimports.formats.ir.body.numbering import Shift, TypeNumbers, shifted, type_number
from cython.cimports.formats.ir.body.passes import Pass
from cython.cimports.formats.ir.body.plans import (
    ABBREVIATION,
    ATTRIBUTES,
    BLOCK,
    BLOCK_COUNT,
    BLOCK_OF_FUNCTION,
    BOUNDARY,
    CONSTANT,
    DEBUG_RECORD,
    ENTER,
    ERASED,
    EXIT,
    INSTRUCTION,
    INSTRUCTION_ID,
    MENTION,
    METADATA,
    METADATA_OR_NULL,
    NUMBER,
    PREDECESSOR,
    RELATIVE,
    RELATIVE_METADATA,
    SIGNED_RELATIVE,
    TYPE,
    TYPE_OF_NEXT,
    VALUE_AND_TYPE,
    VALUE_OR_NULL,
)
from cython.cimports.formats.ir.tables.type_table import NO_TYPE

from formats.errors import FormatError, Refusal
from formats.ir.schema import BlockId, CstCode, FuncCode
from formats.ir.tables.values import GONE
from formats.light import Any, Mapping, Sequence

low_32_bits = cython.declare(cython.ulonglong, 0xFFFFFFFF)
gone = cython.declare(cython.ulonglong, GONE)
# The blocks whose records say something about a value, and go when it does.
_ONLY_NAMES = (BlockId.VALUE_SYMTAB, BlockId.USELIST, BlockId.METADATA)
only_names = cython.declare(cython.ulonglong, sum([1 << id for id in _ONLY_NAMES]))
settype = cython.declare(cython.ulonglong, CstCode.SETTYPE)
# The scratch arena keeps this much room for the next batch.
MOST_IDLE_NODES = cython.declare(cython.Py_ssize_t, 1 << 15)
same_location = cython.declare(cython.ulonglong, FuncCode.DEBUG_LOC_AGAIN)


def _number(arena: Arena) -> cython.bint:
    """Tells whether each value's number is its index. What is not in the list keeps NONE."""
    i: cython.Py_ssize_t
    values: cython.int = arena.arguments.size
    instructions: cython.int = 0
    blocks: cython.int = 0
    ended: cython.bint = True
    in_order: cython.bint = True
    for i in range(values):
        arena.locals[arena.arguments.at[i]].number = i
        in_order &= arena.arguments.at[i] == i
    handle: cython.int = arena.head
    while handle != NONE:
        node: NodePointer = arena.nodes + handle
        if node.local != NONE:
            arena.locals[node.local].number = values
            in_order &= node.local == values
            values += 1
        if node.role == INSTRUCTION:
            if ended:
                raise Refusal("an instruction follows the terminator of its block", arena.offset)
            node.number, ended = instructions, is_terminator(node)
            instructions += 1
        elif node.role == BOUNDARY:
            if not ended:
                break
            node.number, ended = blocks, False
            blocks += 1
        handle = node.next
    if handle != NONE:
        raise Refusal("a block has no terminator", arena.offset)
    return in_order


def block_numbers(arena: Arena) -> list[int]:
    """The number that each of a body's blocks will have."""
    i: cython.Py_ssize_t
    _number(arena)
    return [arena.nodes[arena.boundaries.at[i]].number for i in range(arena.boundaries.size)]


def in_batches(blocks: list[Block], places: list[int], size: cython.Py_ssize_t) -> list[list[int]]:
    """The places, in runs whose bodies have about this many bytes."""
    batches: list[list[int]] = []
    room: cython.Py_ssize_t = 0
    for place in places:
        if room <= 0:
            batches.append([])
            room = size
        block: Block = blocks[place]
        batches[-1].append(place)
        room -= block.end - block.start
    return batches


class Encoder:
    """`block_numbers` has those of each function, by its id, whose blocks have moved.

    `source` is the body's bytes, if records may be copied from them. Those from `run_start` to
    `run_end` wait to be, all at once.
    """

    def __init__(
        self,
        values: Shift,
        metadata: Shift,
        lists: Shift,
        types: TypeNumbers,
        block_numbers: Mapping[int, Sequence[int]],
    ) -> None:
        self.values, self.metadata, self.lists, self.types = values, metadata, lists, types
        self.block_numbers = dict(block_numbers)
        self.ops, self.pending = Operands(), Operands()

    def bodies(self, bodies: Any, places: Sequence[int]) -> tuple[bytes, list[int]]:
        """Some of the `Bodies` after the passes have seen them, and where each starts and ends."""
        block: Block
        each: Pass
        arena: Arena
        decoder: Decoder = bodies.decoder
        blocks, kept, passes = bodies.blocks, bodies.kept(places), bodies.passes
        functions, function_types = bodies.functions, bodies.function_types
        size: cython.Py_ssize_t = 0
        for place in places:
            block = blocks[place]
            size += block.end - block.start
        self.emitter = Emitter()
        self.emitter.reserve(size + size // 4)
        spans: Operands = Operands()
        outer_width: cython.int = bodies.module.block.width
        all_mark: cython.bint = all([each.marks_edits for each in passes])  # noqa: C419
        decoder.reader.steady_types = self.types.steady
        for place in places:
            block = blocks[place]
            if place in kept:
                arena = kept[place].editor.arena
            else:
                arena = decoder.body(block, function_types[place], decoder.scratch)
            arena.owner = functions[place]
            nodes: cython.Py_ssize_t = arena.node_count
            for each in passes:
                each.visit(arena)
            is_as_read: cython.bint = arena is decoder.scratch and arena.node_count == nodes
            # With their headers, they can be written as one piece.
            start: cython.Py_ssize_t = self.emitter.enter_block(outer_width, block.id, block.width)
            self.body(arena, block, all_mark and is_as_read)
            self.emitter.store_length(start, self.emitter.size - start)
            spans.push(start)
            spans.push(self.emitter.size)
        if decoder.scratch.node_capacity > MOST_IDLE_NODES:
            decoder.scratch.release()
        return self.emitter.take(), spans.as_list()

    def store(self, bodies: Any, places: Sequence[int], data: bytes, spans: list[int]) -> None:
        """Gives the bodies the bytes that `bodies` has made of them."""
        i: cython.Py_ssize_t
        source: Source = Source(data)
        blocks = bodies.blocks
        outer_width: cython.int = bodies.module.block.width
        for i, place in enumerate(places):
            block: Block = blocks[place]
            block.start, block.end = spans[2 * i], spans[2 * i + 1]
            block.source, block.decoded = source, None
            header: cython.Py_ssize_t = spans[2 * i - 1] if i else 0
            block.outer_width = outer_width if block.start - header == 8 else 0

    def module_block(
        self, decoder: Decoder, block: Block, passes: Sequence[Pass], strict: cython.bint
    ) -> None:
        """Encodes a block's records in their places, after the passes have seen them."""
        record: Record
        each: Pass
        gone = set()
        decoder.start_block()
        for record in block.records:
            if is_raw_data(block, record):
                continue
            arena: Arena = decoder.record(block, record)
            for each in passes:
                each.visit(arena)
            if not self.record(arena, record, strict):
                gone.add(record)
        if gone:
            block.items = [item for item in block.items if item not in gone]

    def record(self, arena: Arena, record: Record, strict: cython.bint) -> cython.bint:
        """Stores the module's one record that an arena holds. False if it is to be left out."""
        if strict and arena.unknown is not None:
            raise Refusal(f"cannot follow the ids: {arena.unknown}", arena.offset)
        self.arena, self.relative, self.in_order = arena, False, False
        if arena.nodes.role == ERASED or not self.convert(arena.nodes):
            return False
        record.code = arena.nodes.code
        record.store(self.ops)
        return True

    def body(self, arena: Arena, block: Block, may_copy: cython.bint) -> cython.int:
        i: cython.Py_ssize_t
        if arena.unknown is not None:
            raise Refusal(f"cannot follow the ids: {arena.unknown}", arena.offset)
        self.arena, self.relative = arena, arena.module.version >= 1
        self.in_order = _number(arena) and self.relative
        self.first_local = arena.first_local + self.values.growth
        self.next_value = self.first_local + arena.arguments.size
        self.width, self.abbrevs = block.width, block.inherited(block.id)
        self.pending.size = self.run_start = self.run_end = 0
        # A node counts bits in 32, and the emitter reads 8 bytes at a time.
        fits: cython.bint = not block.end - block.start >> 29
        fits &= block.end + 8 <= block.source.length
        copies: cython.bint = may_copy and self.in_order and fits
        self.source = block.source.at + block.start if copies else cython.NULL
        location: cython.int = NONE
        handle: cython.int = arena.head
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            if node.role == INSTRUCTION:
                self.write(node)
                self.next_value += node.local != NONE
                if node.location == NONE:
                    pass
                elif node.location == location:
                    self.ops.size = 0
                    self.emit(0, same_location, None)
                else:
                    location = node.location
                    self.write(arena.nodes + location)
                # The file has debug records after the instruction that they precede.
                for i in range(self.pending.size):
                    self.write(arena.nodes + self.pending.at[i])
                self.pending.size = 0
            elif node.role == DEBUG_RECORD:
                self.pending.push(handle)
            elif node.role == ENTER:
                handle = self.nested(handle, block)
            elif node.role != BOUNDARY:
                self.other(node)
            handle = arena.nodes[handle].next
        self.flush()
        self.emitter.end_block(block.width)
        return 0

    def flush(self) -> cython.int:
        """Comes before anything else is written."""
        self.emitter.copy(self.source, self.run_start, self.run_end)
        self.run_start = self.run_end
        return 0

    def nested(self, handle: cython.int, body: Block) -> cython.int:
        """Writes the block that starts at a node, and returns the node that ends it."""
        arena: Arena = self.arena
        node: NodePointer = arena.nodes + handle
        outer = self.abbrevs
        self.flush()
        self.width, self.abbrevs = node.code, body.inherited(node.block_id)
        start: cython.Py_ssize_t = self.emitter.enter_block(body.width, node.block_id, node.code)
        type_id: cython.ulonglong = NO_TYPE
        while arena.nodes[node.next].role != EXIT:
            node = arena.nodes + node.next
            if node.role == CONSTANT:
                if arena.locals[node.local].type != type_id:
                    type_id, self.ops.size = arena.locals[node.local].type, 0
                    self.ops.push(type_number(self.types, type_id))
                    self.emit(arena.constant_type_abbrev, settype, None)
                self.next_value += 1
            self.other(node)
        self.flush()
        self.emitter.end_block(self.width)
        self.emitter.store_length(start, self.emitter.size - start)
        self.width, self.abbrevs = body.width, outer
        return node.next

    def other(self, node: NodePointer) -> cython.int:
        if node.role != ABBREVIATION:
            return self.write(node)
        abbrev = self.arena.extras[node.extra]
        self.abbrevs = [*self.abbrevs, abbrev]
        self.flush()
        return self.emitter.define_abbrev(self.width, abbrev)

    def emit(
        self, abbrev_id: cython.ulonglong, code: cython.ulonglong, blob: bytes | None
    ) -> cython.int:
        abbrev: Abbrev = None
        index: cython.ulonglong = abbrev_id - FIRST_APPLICATION_ABBREV
        if index < cython.cast(cython.ulonglong, len(self.abbrevs)) and not abbrev_id >> self.width:
            abbrev = cython.cast(Abbrev, self.abbrevs[index])
        if self.run_start != self.run_end:
            self.flush()
        return self.emitter.record(self.width, abbrev_id, abbrev, code, self.ops, blob)

    def write(self, node: NodePointer) -> cython.int:
        if node.bits and self.source:
            if node.first_bit != self.run_end:
                self.flush()
                self.run_start = node.first_bit
            self.run_end = cython.cast(cython.Py_ssize_t, node.first_bit) + node.bits
            return 0
        if not self.convert(node):
            return 0
        if node.extra == NONE:
            return self.emit(node.abbrev_id, node.code, None)
        return self.emit(node.abbrev_id, node.code, self.arena.extras[node.extra])

    def convert(self, node: NodePointer) -> cython.bint:
        """Fills `ops`. False for a name or an attachment of something that was erased."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        if 2 * node.count >= self.ops.capacity:
            self.ops.reserve(2 * node.count + 1)
        out: cython.p_ulonglong = self.ops.at
        operands: OperandPointer = arena.operands + node.first
        here: cython.ulonglong = self.next_value
        first_local: cython.ulonglong = arena.first_local
        earlier: cython.ulonglong = here - self.first_local if self.in_order else 0
        size: cython.Py_ssize_t = 0
        for i in range(node.count):
            kind: cython.int = operands[i].kind
            value: cython.ulonglong = operands[i].value
            if kind == NUMBER:
                pass
            elif kind >= RELATIVE and kind != SIGNED_RELATIVE and value - first_local < earlier:
                # An earlier value of a body whose own values keep their order.
                value = first_local + earlier - value
            elif kind >= MENTION:
                local: LocalPointer = find_local(arena, value)
                if local:
                    value = gone if local.number == NONE else self.first_local + local.number
                else:
                    value = shifted(self.values, value)
                if value == gone:
                    if kind == MENTION and only_names >> node.block_id & 1:
                        return False
                    raise Refusal("a value was erased, but is still used", arena.offset)
                is_forward: cython.bint = value >= here
                if kind == SIGNED_RELATIVE and self.relative:
                    value = (value - here) << 1 | 1 if value > here else (here - value) << 1
                elif kind >= RELATIVE and self.relative:
                    value = (here - value) & low_32_bits
                if kind >= VALUE_AND_TYPE and is_forward and local:
                    out[size] = value
                    size += 1
                    value = type_number(self.types, local.type)
            elif kind in (TYPE, TYPE_OF_NEXT):
                value = type_number(self.types, value)
            elif kind == METADATA_OR_NULL:
                value = shifted(self.metadata, value - 1) + 1 if value else 0
            elif kind in (METADATA, RELATIVE_METADATA):
                value = shifted(self.metadata, value)
                if kind == RELATIVE_METADATA and self.relative:
                    value = (here - value) & low_32_bits
            elif kind in (BLOCK, PREDECESSOR):
                if value >= cython.cast(cython.ulonglong, arena.boundaries.size):
                    raise FormatError(f"block {value} is not defined", arena.offset)
                value = arena.nodes[arena.boundaries.at[value]].number - (kind == PREDECESSOR)
            elif kind == ATTRIBUTES:
                value = shifted(self.lists, value)
            elif kind == VALUE_OR_NULL:
                value = shifted(self.values, value - 1) + 1 if value else 0
                if value == gone + 1:
                    raise Refusal("a value was erased, but is still used", arena.offset)
            elif kind == BLOCK_COUNT:
                value = max(arena.boundaries.size - 1, 0)
            elif kind == BLOCK_OF_FUNCTION:
                value = self.block_of_function(operands[i - 1].value, value)
            elif kind == INSTRUCTION_ID:
                if value >= cython.cast(cython.ulonglong, arena.node_count):
                    raise FormatError("metadata is attached to no instruction", arena.offset)
                if arena.nodes[value].role == ERASED:
                    return False
                value = arena.nodes[value].number
            out[size] = value
            size += 1
        self.ops.size = size
        return True

    def block_of_function(
        self, function: cython.ulonglong, block: cython.ulonglong
    ) -> cython.ulonglong:
        numbers = self.block_numbers.get(function, ())
        return numbers[block] if block < len(numbers) else block
