"""Fills an arena from a function's block, or from one of the module's own records."""

import cython
from cython.cimports.formats.bitstream.abbrev import (
    DEFINE_ABBREV,
    END_BLOCK,
    ENTER_SUBBLOCK,
    Abbrev,
    Operands,
    push,
)
from cython.cimports.formats.bitstream.cursor import Cursor
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    ModuleValues,
    NodePointer,
    OperandPointer,
    append_local,
    append_node,
    is_terminator,
    new_node,
)
from cython.cimports.formats.ir.body.operands import OperandReader
from cython.cimports.formats.ir.body.plans import (
    ABBREVIATION,
    BOUNDARY,
    BUNDLE,
    CONSTANT,
    CONSTANT_TYPE,
    DEBUG_RECORD,
    ENTER,
    ERASED,
    EXIT,
    INSTRUCTION,
    INSTRUCTION_ID,
    LOCATION,
    PLAIN,
    SAME_LOCATION,
    PlanPointer,
    find_plan,
    known_plan,
)
from cython.cimports.formats.ir.body.result_types import NO_VALUE, result_type

from formats.errors import FormatError, Refusal
from formats.ir.schema import BlockId, CstCode, describe
from formats.light import Any, Iterable, Iterator, Mapping

function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)
_IN_BODIES = (
    *(BlockId.CONSTANTS, BlockId.METADATA, BlockId.METADATA_ATTACHMENT),
    *(BlockId.VALUE_SYMTAB, BlockId.USELIST),
)
in_bodies = cython.declare(cython.ulonglong, sum([1 << id for id in _IN_BODIES]))
_RAW_DATA = (CstCode.STRING, CstCode.CSTRING, CstCode.DATA)
raw_data = cython.declare(cython.ulonglong, sum([1 << code for code in _RAW_DATA]))


def is_raw_data(block: Block, record: Record) -> cython.bint:
    """Such a constant names no id, and is alike in every release. It may hold a whole file."""
    return block.id == constants_block and raw_data >> min(record.code, 63) & 1


class Decoder:
    """`scratch` is an arena for whatever is done with before the next thing is decoded.

    `rewritten` is as in `own_metadata`.
    """

    def __init__(self, module: ModuleValues, rewritten: dict[Block, dict[int, Record]]) -> None:
        self.rewritten = rewritten
        self.scratch = self.arena = Arena(module)
        self.cursor = Cursor()
        self.reader = OperandReader(self.scratch, True)
        self.module_reader = OperandReader(self.scratch, False)
        self.ops = Operands()
        self.instructions = Operands()

    def record(self, block: Block, record: Record) -> Arena:
        """The scratch arena, with one record of the module as node 0. Records come in order.

        Raw data comes without its operands.
        """
        arena: Arena = self.scratch
        arena.clear(block.start)
        arena.owner = record
        self.ops.size = 0
        if not is_raw_data(block, record):
            record.load_into(self.ops)
        plan: PlanPointer = find_plan(block.id, record.code)
        arena.link(self.module_reader.read(block.id, record.code, plan, self.ops), NONE)
        return arena

    def empty(self) -> Arena:
        """The scratch arena, for questions about the module's values."""
        self.scratch.clear(0)
        return self.scratch

    def start_block(self) -> cython.void:
        """Comes before the records of each block: a summary has a version of its own."""
        self.module_reader.version = self.scratch.module.version

    def arenas(
        self, bodies: Any, places: Iterable[int], large: cython.Py_ssize_t
    ) -> Iterator[tuple[int, Arena]]:
        """See `Bodies.arenas`, which keeps a body that was edited or is `large`, in bytes."""
        arena: Arena
        edited, blocks, functions = bodies.edited, bodies.blocks, bodies.functions
        for place in places:
            block: Block = blocks[place]
            if place in edited:
                arena = edited[place].editor.arena
            elif block.end - block.start > large:
                arena = bodies.at(place).editor.arena
            else:
                arena = self.body(block, bodies.function_types[place], self.scratch)
            arena.owner = functions[place]
            yield place, arena

    def body(self, block: Block, function_type: cython.ulonglong, arena: Arena) -> Arena:
        i: cython.ulonglong
        reader: OperandReader = self.reader
        self.arena = reader.arena = arena
        arena.clear(block.start)
        if arena is not self.scratch:
            arena.expect(block.end - block.start)
        signature: cython.p_ulonglong = arena.types.signature(function_type)
        if not signature:
            raise FormatError("a function has no function type", block.start)
        for i in range(2, signature[1]):
            arena.arguments.push(arena.add_local(signature[2 + i], NONE))
        # A record takes two bits at least.
        reader.most_locals = arena.local_count + 4 * (block.end - block.start)
        reader.highest_value = reader.highest_block = 0
        self.instructions.size = 0
        self.location = self.bundles = self.anchor = NONE
        self.cursor.open(block.source, block.start, block.end)
        self.block(block, function_block, block.width)
        if reader.highest_value > arena.first_local + arena.local_count:
            raise FormatError(f"value {reader.highest_value - 1} is not defined", block.start)
        if reader.highest_block >= cython.cast(cython.ulonglong, max(arena.boundaries.size, 1)):
            raise FormatError(f"block {reader.highest_block - 1} is not defined", block.start)
        count: cython.Py_ssize_t = self.instructions.size
        if count and not is_terminator(arena.nodes + self.instructions.at[count - 1]):
            raise FormatError("a block has no terminator", block.start)
        if self.rewritten and block in self.rewritten:
            self.rewrite(self.rewritten[block])
        return arena

    def rewrite(self, nodes: Mapping[int, Record]) -> cython.int:
        record: Record
        entries: Operands = Operands()
        self.arena.metadata_entries(entries)
        handles = entries.as_list()
        for index, record in nodes.items():
            record.load_into(self.ops)
            self.reader.read_over(handles[index], record.code, self.ops)
        return 0

    def block(self, body: Block, block_id: cython.ulonglong, width: cython.int) -> cython.int:
        """Reads up to the end of the body's block, or of one nested in it."""
        handle: cython.int
        cursor: Cursor = self.cursor
        arena: Arena = self.arena
        abbrevs: list[Abbrev] = body.inherited(block_id)
        self.constant_type = arena.module.i32
        while True:
            start: cython.Py_ssize_t = cursor.position
            abbrev_id: cython.Py_ssize_t = cursor.next(width, abbrevs)
            if abbrev_id == END_BLOCK:
                return cursor.end_block()
            if abbrev_id == ENTER_SUBBLOCK:
                self.nested(body, block_id)
            elif abbrev_id == DEFINE_ABBREV:
                abbrevs = cursor.define_abbrev(abbrevs)
                handle = new_node(arena, ABBREVIATION, block_id)
                arena.add_extra(handle, abbrevs[-1])
                append_node(arena, handle)
            else:
                plan: PlanPointer = known_plan(block_id, cursor.code)
                if not plan and block_id in (function_block, constants_block):
                    # It may take a value id.
                    what = describe(block_id, cursor.code)
                    raise Refusal(f"cannot follow the ids: {what} is not known", body.start)
                handle = self.reader.read(block_id, cursor.code, plan, cursor.ops)
                node: NodePointer = arena.nodes + handle
                node.abbrev_id, node.first_bit = abbrev_id, start - 8 * body.start
                bits: cython.Py_ssize_t = cursor.position - start
                if cursor.blob is not None:
                    arena.add_extra(handle, cursor.blob)
                elif not bits >> 16:
                    node.bits = 0 if self.reader.may_move else bits
                if node.role == INSTRUCTION:
                    self.place_instruction(handle)
                else:
                    self.place(handle)

    def nested(self, body: Block, outer_id: cython.ulonglong) -> cython.int:
        cursor: Cursor = self.cursor
        arena: Arena = self.arena
        outer_end: cython.Py_ssize_t = cursor.end
        cursor.block_header()
        id: cython.ulonglong = cursor.block_id
        if outer_id != function_block or id >= 64 or not in_bodies >> id & 1:
            cursor.position = cursor.block_end
            arena.unknown = arena.unknown or f"block {id} is not known"
            return 0
        handle: cython.int = new_node(arena, ENTER, id)
        arena.nodes[handle].code = cursor.block_width
        arena.nested_blocks |= 1 << id
        append_node(arena, handle)
        cursor.end = cursor.block_end
        self.block(body, id, cursor.block_width)
        cursor.end = outer_end
        arena.link(new_node(arena, EXIT, id), NONE)
        return 0

    def place(self, handle: cython.int) -> cython.int:
        """Puts a record where the arena has it, which is not always where the file does."""
        arena: Arena = self.arena
        node: NodePointer = arena.nodes + handle
        first: OperandPointer = arena.operands + node.first
        role: cython.int = node.role
        if role == BUNDLE:
            return self.place_instruction(handle)
        if role == CONSTANT:
            append_local(arena, self.constant_type, handle)
        elif role == CONSTANT_TYPE:
            # Each constant has its own type, and the encoder states it where it changes.
            self.constant_type = first.value if node.count else self.constant_type
            arena.constant_type_abbrev, node.role = node.abbrev_id, ERASED
            return 0
        elif role == PLAIN and node.count and first.kind == INSTRUCTION_ID:
            if first.value >= cython.cast(cython.ulonglong, self.instructions.size):
                raise FormatError("metadata is attached to no instruction", arena.offset)
            first.value = self.instructions.at[first.value]
        elif role in (LOCATION, SAME_LOCATION, DEBUG_RECORD):
            if self.anchor == NONE:
                raise FormatError("debug info follows no instruction", arena.offset)
            if role == DEBUG_RECORD:
                arena.link(handle, self.anchor)
                return 0
            self.location = handle if role == LOCATION else self.location
            arena.nodes[self.instructions.at[self.instructions.size - 1]].location = self.location
            return 0
        append_node(arena, handle)
        return 0

    def place_instruction(self, handle: cython.int) -> cython.int:
        """`anchor` becomes the instruction's first node, which its debug records go before."""
        arena: Arena = self.arena
        if not arena.boundaries.size:
            self.add_boundary()
        append_node(arena, handle)
        if self.bundles == NONE:
            self.bundles = handle
        node: NodePointer = arena.nodes + handle
        if node.role == BUNDLE:
            return 0
        self.anchor, self.bundles = self.bundles, NONE
        push(self.instructions, handle)
        type_id: cython.ulonglong = result_type(arena, node)
        if type_id != NO_VALUE:
            append_local(arena, type_id, handle)
        if is_terminator(node):
            self.add_boundary()
        return 0

    def add_boundary(self) -> cython.int:
        arena: Arena = self.arena
        handle: cython.int = new_node(arena, BOUNDARY, function_block)
        arena.nodes[handle].code = arena.boundaries.size
        push(arena.boundaries, handle)
        append_node(arena, handle)
        return 0
