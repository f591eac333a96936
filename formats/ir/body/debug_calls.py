"""A pass that turns debug records into calls to `llvm.dbg.*`, as LLVM had them before 19."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Record
from cython.cimports.formats.ir.body.arena import NONE, Arena, NodePointer, type_of
from cython.cimports.formats.ir.body.operands import OperandReader
from cython.cimports.formats.ir.body.plans import (
    BOUNDARY,
    DEBUG_RECORD,
    ERASED,
    INSTRUCTION,
    find_plan,
)

from formats.errors import FormatError
from formats.ir.body.passes import Pass
from formats.ir.schema import BlockId, FuncCode, MetadataCode, Shape
from formats.ir.schema.instructions import CALL_EXPLICIT_TYPE, CALL_MUSTTAIL
from formats.ir.tables.globals import Function
from formats.light import Callable, Mapping

_VALUE = ("value", "variable", "expression")
_ASSIGN = (*_VALUE, "assign_id", "address", "address_expression")
# The intrinsic for each record, and the record's fields that are its arguments.
INTRINSICS: dict[Shape, tuple[str, tuple[str, ...]]] = {
    FuncCode.DEBUG_RECORD_VALUE: ("llvm.dbg.value", _VALUE),
    FuncCode.DEBUG_RECORD_VALUE_SIMPLE: ("llvm.dbg.value", _VALUE),
    FuncCode.DEBUG_RECORD_DECLARE: ("llvm.dbg.declare", _VALUE),
    FuncCode.DEBUG_RECORD_ASSIGN: ("llvm.dbg.assign", _ASSIGN),
    FuncCode.DEBUG_RECORD_LABEL: ("llvm.dbg.label", ("label",)),
}
_LOCATION = [
    MetadataCode.LOCATION.position(name)
    for name in ("line", "column", "scope", "inlined_at", "is_implicit")
]

function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
metadata_block = cython.declare(cython.ulonglong, BlockId.METADATA)
wrapped_value = cython.declare(cython.ulonglong, MetadataCode.VALUE)
location_node = cython.declare(cython.ulonglong, MetadataCode.LOCATION)
scope_at = cython.declare(cython.Py_ssize_t, MetadataCode.LOCATION.position("scope"))
debug_loc = cython.declare(cython.ulonglong, FuncCode.DEBUG_LOC)
inst_call = cython.declare(cython.ulonglong, FuncCode.INST_CALL)
simple_value = cython.declare(cython.ulonglong, FuncCode.DEBUG_RECORD_VALUE_SIMPLE)
explicit_type = cython.declare(cython.ulonglong, CALL_EXPLICIT_TYPE)
musttail = cython.declare(cython.ulonglong, CALL_MUSTTAIL)


class DebugCalls(Pass):
    """`callees` has the declared intrinsic for each record's code. Other records stay.

    `counts` tells how many of each code there were.
    `entries` has the node of each of a function's own metadata ids, which start at `first_local`.
    `wrapped` has the metadata id, plus 1, of each of its values that has been wrapped.
    """

    def __init__(
        self,
        callees: Mapping[Shape, Function],
        first_local: int,
        module_entry: Callable[[int], Record | str],
    ) -> None:
        self.callees = {
            int(code): (function.id, function.value_type.id, [code.position(f) for f in fields])
            for code, (_, fields) in INTRINSICS.items()
            if (function := callees.get(code))
        }
        self.counts = dict.fromkeys(self.callees, 0)
        self.first_local = first_local
        self.last_id = 0
        self.module_entry = module_entry
        self.ops, self.entry = Operands(), Operands()
        self.entries, self.wrapped = Operands(), Operands()

    def take_tally(self) -> dict[int, int]:
        counts = dict(self.counts)
        self.counts.update(dict.fromkeys(counts, 0))
        return counts

    def add_tally(self, tally: dict[int, int]) -> None:
        for code, count in tally.items():
            self.counts[code] += count

    def visit(self, arena: Arena) -> cython.int:
        self.reader: OperandReader = None
        must_return: cython.bint = False
        handle: cython.int = arena.head
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            following: cython.int = node.next
            if node.role == BOUNDARY:
                must_return = False
            elif node.role == INSTRUCTION and node.code == inst_call and node.count > 1:
                must_return = arena.operands[node.first + 1].value & musttail
            elif node.role == DEBUG_RECORD and node.code in self.callees:
                self.counts[node.code] += 1
                # No call may come between a musttail call and its return.
                if not must_return:
                    self.convert(arena, handle)
                arena.unlink(handle)
                arena.nodes[handle].role = ERASED
            handle = following
        return 0

    def read_metadata(self, arena: Arena) -> cython.int:
        self.reader = OperandReader(arena, False)
        self.last_location = NONE
        self.wrapped.size = 0
        for _ in range(arena.local_count):
            self.wrapped.push(0)
        self.block_end = arena.metadata_entries(self.entries)
        return 0

    def make(self, block_id: cython.ulonglong, code: cython.ulonglong) -> cython.int:
        return self.reader.read(block_id, code, find_plan(block_id, code), self.ops)

    def convert(self, arena: Arena, handle: cython.int) -> cython.int:
        position: cython.Py_ssize_t
        if self.reader is None:
            self.read_metadata(arena)
        callee, function_type, positions = self.callees[arena.nodes[handle].code]
        first: cython.Py_ssize_t = arena.nodes[handle].first
        if arena.nodes[handle].count <= len(positions):
            raise FormatError("a debug record is too short", arena.offset)
        location: cython.int = self.location(arena, arena.operands[first].value)
        if arena.nodes[handle].code == simple_value:
            position = first + positions[0]
            wrapped: cython.ulonglong = self.wrap(arena, arena.operands[position].value)
            arena.operands[position].value = wrapped
        self.ops.size = 0
        self.ops.push(0)
        self.ops.push(explicit_type)
        self.ops.push(function_type)
        self.ops.push(callee)
        for position in positions:
            self.ops.push(arena.operands[first + position].value)
        call: cython.int = self.make(function_block, inst_call)
        arena.nodes[call].location = location
        arena.link(call, handle)
        return 0

    def wrap(self, arena: Arena, id: cython.ulonglong) -> cython.ulonglong:
        """The metadata id of a value. A new one goes last, so it moves no other."""
        index: cython.ulonglong = id - arena.first_local
        is_local: cython.bint = index < cython.cast(cython.ulonglong, self.wrapped.size)
        if is_local and self.wrapped.at[index]:
            return self.wrapped.at[index] - 1
        if self.block_end == NONE:
            self.block_end = arena.add_block(metadata_block, arena.boundaries.at[0])
        self.ops.size = 0
        self.ops.push(type_of(arena, id))
        self.ops.push(id)
        handle: cython.int = self.make(metadata_block, wrapped_value)
        arena.link(handle, self.block_end)
        self.entries.push(handle)
        if is_local:
            self.wrapped.at[index] = self.first_local + self.entries.size
        return self.first_local + self.entries.size - 1

    def location(self, arena: Arena, id: cython.ulonglong) -> cython.int:
        """The DEBUG_LOC record that says what a DILocation does."""
        i: cython.Py_ssize_t
        if self.last_location != NONE and id == self.last_id:
            return self.last_location
        entry: Operands = self.entry
        code: cython.ulonglong = 0
        entry.size = 0
        if id - self.first_local < cython.cast(cython.ulonglong, self.entries.size):
            node: NodePointer = arena.nodes + self.entries.at[id - self.first_local]
            code = node.code
            for i in range(node.first, node.first + node.count):
                entry.push(arena.operands[i].value)
        elif isinstance(record := self.module_entry(id), Record):
            code = cython.cast(Record, record).code
            cython.cast(Record, record).load_into(entry)
        if code != location_node or entry.size < 6:
            raise FormatError("a debug record has no location", arena.offset)
        self.ops.size = 0
        for i in _LOCATION:
            # A DEBUG_LOC has 0 for no scope, which a node cannot be without.
            self.ops.push(entry.at[i] + (i == scope_at))
        self.last_location, self.last_id = self.make(function_block, debug_loc), id
        return self.last_location
