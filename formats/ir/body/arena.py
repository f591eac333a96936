"""A decoded body, as flat arrays. Nothing in them ever moves, so an index is a lasting handle.

nodes       the records, in a linked list. It also has a node where a nested block starts and ends,
            and a BOUNDARY before and after each basic block. The order is that of the IR: a debug
            record and an operand bundle come before their instruction. A debug location is not in
            the list, since each instruction points at its own.
operands    those of all nodes, each with its kind and its field of the schema. Ids are absolute,
            and a forward reference has no type after it.
locals      the function's own values. The id of one is its index plus `first_local`. Its `number`
            is its place when the body is written.
boundaries  the node for each boundary. A branch names the boundary before its target, and a phi
            the one after its predecessor. So splitting a block changes no branch and no phi.
extras      the Python object that a node's `extra` names: a blob or an abbreviation.

`owner` is the function, or for one record of the module, that record.
`unknown` describes the first thing in the body that may hold ids, and that the schema lacks.
"""

import cython
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Realloc
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Local,
    LocalPointer,
    Node,
    NodePointer,
    Operand,
    OperandPointer,
    new_node,
)
from cython.cimports.formats.ir.body.plans import ABBREVIATION, BOUNDARY, ENTER, EXIT, PLAIN
from cython.cimports.formats.ir.tables.constants import ConstantTypes, field_number
from cython.cimports.formats.ir.tables.globals import Global
from cython.cimports.formats.ir.tables.type_table import NO_TYPE

from formats.errors import FormatError, Refusal
from formats.ir.schema import BlockId, MetadataCode
from formats.ir.schema.metadata import TAKE_IDS
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.constants import Constant

ABBREV_WIDTH = cython.declare(cython.int, 4)
takes_id = cython.declare(cython.ulonglong, TAKE_IDS)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)
metadata_block = cython.declare(cython.ulonglong, BlockId.METADATA)
strings = cython.declare(cython.ulonglong, MetadataCode.STRINGS)
# Handles are C ints.
MOST_ITEMS = cython.declare(cython.Py_ssize_t, (1 << 31) - 2)


class ModuleValues:
    """What bodies need to know of the module's values: those that were read, then the added ones.

    `fields` has the field that each picks as an index into a struct.
    """

    def __init__(self, module: ModuleBlock, globals: int, constants: ConstantTypes) -> None:
        i: cython.Py_ssize_t
        self.types = module.types.table
        self.version: int = module.version
        self.i1, self.i32 = module.types.integer(1).id, module.types.integer(32).id
        self.type_ids, self.fields = Operands(), Operands()
        for _ in range(globals):
            self.type_ids.push(NO_TYPE)
            self.fields.push(0)
        for i in range(constants.type_ids.size):
            self.type_ids.push(min(constants.type_ids.at[i], NO_TYPE))
            self.fields.push(constants.fields.at[i])
        self.count: int = self.type_ids.size

    def retype(self, module: ModuleBlock, globals: list[Global]) -> bool:
        """Takes the types that the values now have, and tells whether any has changed."""
        symbol: Global
        i: cython.Py_ssize_t
        program_space: cython.ulonglong = module.layout.program_space
        changed: cython.bint = self.alloca_space != module.layout.alloca_space
        self.alloca_space: int = module.layout.alloca_space
        for i in range(min(len(globals), self.count)):
            symbol = globals[i]
            type_id: cython.ulonglong = min(symbol.type_id(self.types, program_space), NO_TYPE)
            changed |= self.type_ids.at[i] != type_id
            self.type_ids.at[i] = type_id
        for i, value in enumerate(module.added_values[: self.type_ids.size - self.count]):
            type_id = value.type.id
            changed |= self.type_ids.at[self.count + i] != type_id
            self.type_ids.at[self.count + i] = type_id
        return bool(changed)

    def catch_up(self, module: ModuleBlock) -> None:
        """Takes in the values that were added since the last call."""
        for value in module.added_values[self.type_ids.size - self.count :]:
            self.type_ids.push(value.type.id)
            if isinstance(value, Constant) and value.record.size():
                self.fields.push(field_number(value.record.code, value.record.get(0)))
            else:
                self.fields.push(0)


def _grown(
    memory: cython.p_void, items: cython.Py_ssize_t, item_size: cython.Py_ssize_t
) -> cython.p_void:
    if items > MOST_ITEMS:
        raise Refusal("a function is too large to decode")
    memory = PyMem_Realloc(memory, items * item_size)
    if not memory:
        raise MemoryError
    return memory


class Arena:
    def __init__(self, module: ModuleValues) -> None:
        self.module = module
        self.types = module.types
        self.first_local = module.count
        self.arguments, self.boundaries = Operands(), Operands()
        self.extras: list[object] = []
        self.owner: object = None
        self.clear(0)

    def __dealloc__(self) -> None:
        PyMem_Free(self.operands)
        PyMem_Free(self.nodes)
        PyMem_Free(self.locals)

    def clear(self, offset: cython.Py_ssize_t) -> cython.int:
        """Keeps the memory for the next body, which starts at `offset` in the file."""
        self.operand_count = self.node_count = self.local_count = self.locals_prepared = 0
        self.arguments.size = self.boundaries.size = 0
        self.head = self.tail = NONE
        self.constant_type_abbrev = self.nested_blocks = 0
        self.unknown: str | None = None
        self.offset: int = offset
        if self.extras:
            self.extras = []
        return 0

    def take_fields(self, constants: ConstantTypes) -> None:
        """The first scan of a module with opaque pointers leaves the fields out."""
        i: cython.Py_ssize_t
        first: cython.Py_ssize_t = self.module.count - constants.fields.size
        if first < 0:
            raise ValueError("these are not the module's constants")
        for i in range(constants.fields.size):
            self.module.fields.at[first + i] = constants.fields.at[i]

    def expect(self, size: cython.Py_ssize_t) -> None:
        """Makes room for a usual body of this many bytes. Growing by steps would leave holes."""
        size = min(size, 1 << 16)
        self.reserve(size // 2)
        nodes: cython.Py_ssize_t = size // 5 + 8
        if self.node_capacity < nodes:
            memory: cython.p_void = _grown(self.nodes, nodes, cython.sizeof(Node))
            self.nodes: NodePointer = cython.cast(NodePointer, memory)
            self.node_capacity: int = nodes

    def reserve(self, operands: cython.Py_ssize_t) -> cython.int:
        """Makes room for this many more operands. It may move them all."""
        needed: cython.Py_ssize_t = self.operand_count + operands + 1
        if needed > self.operand_capacity:
            needed += needed // 2 + 8
            memory: cython.p_void = _grown(self.operands, needed, cython.sizeof(Operand))
            self.operands: OperandPointer = cython.cast(OperandPointer, memory)
            self.operand_capacity: int = needed
        return 0

    def prepare_locals(self, count: cython.Py_ssize_t) -> cython.int:
        """A forward reference gives a value its type before the value is defined."""
        if count > self.local_capacity:
            needed: cython.Py_ssize_t = count + count // 2 + 4
            memory: cython.p_void = _grown(self.locals, needed, cython.sizeof(Local))
            self.locals: LocalPointer = cython.cast(LocalPointer, memory)
            self.local_capacity: int = needed
        while self.locals_prepared < count:
            self.locals[self.locals_prepared] = Local(NO_TYPE, NONE, NONE)
            self.locals_prepared += 1
        return 0

    def grow_nodes(self) -> cython.int:
        needed: cython.Py_ssize_t = self.node_count + self.node_count // 2 + 4
        memory: cython.p_void = _grown(self.nodes, needed, cython.sizeof(Node))
        self.nodes = cython.cast(NodePointer, memory)
        self.node_capacity = needed
        return 0

    def release(self) -> cython.int:
        """As `clear`, and gives the memory back."""
        PyMem_Free(self.operands)
        PyMem_Free(self.nodes)
        PyMem_Free(self.locals)
        self.operands, self.nodes, self.locals = cython.NULL, cython.NULL, cython.NULL
        self.operand_capacity = self.node_capacity = self.local_capacity = 0
        return self.clear(0)

    def add_local(self, type_id: cython.ulonglong, node: cython.int) -> cython.int:
        """The type that a forward reference stated stands, as it does for LLVM."""
        if self.local_count >= self.locals_prepared:
            self.prepare_locals(self.local_count + 1)
        local: LocalPointer = self.locals + self.local_count
        local.node = node
        if local.type == NO_TYPE:
            local.type = min(type_id, NO_TYPE)
        if node != NONE:
            self.nodes[node].local = self.local_count
        self.local_count += 1
        return self.local_count - 1

    def add_extra(self, node: cython.int, extra: object) -> cython.int:
        self.nodes[node].extra = len(self.extras)
        self.extras.append(extra)
        return 0

    def add_block(self, block_id: cython.ulonglong, following: cython.int) -> cython.int:
        """Puts an empty nested block before a node, and returns the node that ends it."""
        start: cython.int = new_node(self, ENTER, block_id)
        end: cython.int = new_node(self, EXIT, block_id)
        self.nodes[start].code = ABBREV_WIDTH
        self.nested_blocks |= 1 << block_id
        self.link(start, following)
        self.link(end, following)
        return end

    def constants_end(self) -> cython.int:
        """The node that ends the block of constants, which is added if there is none."""
        handle: cython.int = self.head
        while handle != NONE and self.nodes[handle].role != BOUNDARY:
            if self.nodes[handle].role == EXIT and self.nodes[handle].block_id == constants_block:
                return handle
            handle = self.nodes[handle].next
        handle = self.head
        while handle != NONE and self.nodes[handle].role in (PLAIN, ABBREVIATION):
            handle = self.nodes[handle].next
        return self.add_block(constants_block, handle)

    def metadata_entries(self, entries: Operands) -> cython.int:
        """Gives the node of each of the function's own metadata ids. Returns their block's end."""
        entries.size = 0
        end: cython.int = NONE
        handle: cython.int = self.head
        while handle != NONE:
            node: NodePointer = self.nodes + handle
            if node.block_id == metadata_block and node.role == EXIT:
                end = handle
            elif node.block_id == metadata_block and node.plan and node.code == strings:
                count: cython.ulonglong = self.operands[node.first].value if node.count else 0
                if node.extra == NONE or count // 2 > len(self.extras[node.extra]):
                    raise FormatError("the metadata strings are cut short", self.offset)
                for _ in range(count):
                    entries.push(handle)
            elif node.block_id == metadata_block and node.plan and takes_id >> node.code & 1:
                entries.push(handle)
            handle = node.next
        return end

    def link(self, node: cython.int, following: cython.int) -> cython.void:
        """Puts a node into the list: before `following`, or at the end if that is NONE."""
        previous: cython.int = self.tail if following == NONE else self.nodes[following].previous
        self.nodes[node].previous, self.nodes[node].next = previous, following
        if previous == NONE:
            self.head = node
        else:
            self.nodes[previous].next = node
        if following == NONE:
            self.tail = node
        else:
            self.nodes[following].previous = node

    def unlink(self, node: cython.int) -> cython.void:
        previous: cython.int = self.nodes[node].previous
        following: cython.int = self.nodes[node].next
        if previous == NONE:
            self.head = following
        else:
            self.nodes[previous].next = following
        if following == NONE:
            self.tail = previous
        else:
            self.nodes[following].previous = previous
