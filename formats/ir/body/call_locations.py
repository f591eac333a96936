"""A pass that gives line 0 to the calls to some functions, where they have no debug location."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import NONE, Arena, NodePointer, OperandPointer
from cython.cimports.formats.ir.body.operands import OperandReader
from cython.cimports.formats.ir.body.plans import CALLEE, INSTRUCTION, find_plan

from formats.ir.body.passes import Pass
from formats.ir.schema import BlockId, FuncCode
from formats.light import Collection

attachment_block = cython.declare(cython.ulonglong, BlockId.METADATA_ATTACHMENT)
function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
debug_loc = cython.declare(cython.ulonglong, FuncCode.DEBUG_LOC)


class CallLocations(Pass):
    """`kind` is that of `!dbg`. A function without one stays as it is. `count` counts the calls."""

    # A body that gains a node is not copied.
    marks_edits = True

    def __init__(self, callees: Collection[int], kind: int) -> None:
        self.callees, self.kind = set(callees), kind
        self.count = 0

    def take_tally(self) -> int:
        count, self.count = self.count, 0
        return count

    def add_tally(self, tally: int) -> None:
        self.count += tally

    def visit(self, arena: Arena) -> cython.int:
        handle: cython.Py_ssize_t
        location: cython.int = NONE
        for handle in range(arena.node_count):
            if arena.nodes[handle].location == NONE and self.is_sought(arena, arena.nodes + handle):
                location = self.line_0(arena) if location == NONE else location
                if location == NONE:
                    break
                arena.nodes[handle].location = location
                self.count += 1
        return 0

    def is_sought(self, arena: Arena, node: NodePointer) -> cython.bint:
        i: cython.Py_ssize_t
        for i in range(node.first, node.first + node.count * (node.role == INSTRUCTION)):
            if arena.operands[i].kind == CALLEE:
                return arena.operands[i].value in self.callees
        return False

    def line_0(self, arena: Arena) -> cython.int:
        """A new location in the function's subprogram, or NONE."""
        i: cython.Py_ssize_t
        handle: cython.int = arena.tail
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            pairs: OperandPointer = arena.operands + node.first
            # Those of an instruction have it as one more operand.
            if node.block_id == attachment_block and node.plan and not node.count & 1:
                for i in range(0, node.count, 2):
                    if pairs[i].value == self.kind:
                        ops: Operands = Operands()
                        ops.load([0, 0, pairs[i + 1].value + 1, 0, 0])
                        reader: OperandReader = OperandReader(arena, False)
                        plan = find_plan(function_block, debug_loc)
                        return reader.read(function_block, debug_loc, plan, ops)
            handle = node.previous
        return NONE
