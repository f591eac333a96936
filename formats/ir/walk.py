"""Walks blocks with the resolver: to shift their ids, or to find what they refer to."""

from collections.abc import Mapping, Sequence

import cython
from cython.cimports.formats.bitstream.abbrev import (
    DEFINE_ABBREV,
    END_BLOCK,
    ENTER_SUBBLOCK,
    Abbrev,
    Operands,
)
from cython.cimports.formats.bitstream.cursor import Cursor
from cython.cimports.formats.bitstream.emitter import Emitter
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.resolve import (
    CALLEE,
    INSTRUCTION,
    MD,
    MD_PLUS_1,
    MD_RELATIVE,
    NAMED,
    NO_ID,
    RELATIVE,
    SIGNED,
    VALUE,
    VALUE_PLUS_1,
    WRAPPED,
    Resolver,
)

from formats import limits
from formats.errors import Refusal
from formats.ir import roles
from formats.ir.codes import BlockId, Cast, CstCode, FuncCode

# What is added to a module counts from here until the module is written.
NEW = 1 << 40
# What `Walker.find` reports.
CALLED, USED = 1, 2

new = cython.declare(cython.ulonglong, NEW)
low_32_bits = cython.declare(cython.ulonglong, 0xFFFFFFFF)
called = cython.declare(cython.int, CALLED)
used = cython.declare(cython.int, USED)
block_depth = cython.declare(cython.int, limits.BLOCK_DEPTH)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)
function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
symtab_block = cython.declare(cython.ulonglong, BlockId.VALUE_SYMTAB)
uselist_block = cython.declare(cython.ulonglong, BlockId.USELIST)
inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
ce_cast = cython.declare(cython.ulonglong, CstCode.CE_CAST)
addrspacecast = cython.declare(cython.ulonglong, Cast.ADDRSPACECAST)


class Shift:
    """Where the ids of one kind go.

    `ids` has the places of the module's `old` ids, and then of those from NEW on. The ids after the
    old ones are a function's own. They move up, unless `set_locals` gives them places.
    """

    def __init__(self, ids: list[int], old: int) -> None:
        self.ids = Operands()
        self.ids.load(ids)
        self.local_ids = Operands()
        self.old = old
        self.added = len(ids) - old

    def set_locals(self, places: list[int]) -> None:
        self.local_ids.load(places)

    def moved(self, id: cython.ulonglong) -> cython.ulonglong:
        if id < self.old:
            return self.ids.at[id]
        if id - new < self.added:
            return self.ids.at[self.old + id - new]
        if id - self.old < cython.cast(cython.ulonglong, self.local_ids.size):
            id = self.old + self.local_ids.at[id - self.old]
        return id + self.added


class Walker:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.cursor = Cursor()
        self.emitter = Emitter()
        self.ops = Operands()
        self.values = Shift([], 0)
        self.metadata = Shift([], 0)
        self.instructions = Shift([], 0)
        self.sought = b""
        self.casts: set[tuple[int, int]] = set()

    def shift(
        self, ops: Operands, roles: cython.p_ulonglong, value: cython.ulonglong
    ) -> cython.void:
        """Turns resolved operands into new ones, where the next result will be `value`."""
        i: cython.Py_ssize_t
        for i in range(ops.size):
            role: cython.int = roles[i]
            id: cython.ulonglong = ops.at[i]
            if role == NO_ID:
                continue
            if role in (VALUE, NAMED, WRAPPED, RELATIVE, CALLEE, SIGNED):
                id = self.values.moved(id)
            elif role in (MD, MD_RELATIVE):
                id = self.metadata.moved(id)
            elif role == VALUE_PLUS_1:
                id = self.values.moved(id - 1) + 1
            elif role == MD_PLUS_1:
                id = self.metadata.moved(id - 1) + 1
            elif role == INSTRUCTION:
                id = self.instructions.moved(id)
            if self.resolver.relative:
                if role in (RELATIVE, CALLEE, MD_RELATIVE):
                    id = (value - id) & low_32_bits
                elif role == SIGNED:
                    id = (value - id) << 1 if id <= value else (id - value) << 1 | 1
            ops.at[i] = id

    def look(self, block_id: cython.ulonglong) -> cython.int:
        i: cython.Py_ssize_t
        ops: Operands = self.cursor.ops
        sought: cython.p_const_uchar = self.sought
        count: cython.ulonglong = len(self.sought)
        for i in range(ops.size):
            role: cython.int = self.resolver.roles.at[i]
            if NO_ID < role <= SIGNED and ops.at[i] < count and sought[ops.at[i]]:
                self.found |= called if role == CALLEE else used
        if ops.size < 3 or count:
            return 0
        if block_id == function_block and self.cursor.code == inst_cast:
            if ops.at[ops.size - 1] == addrspacecast:
                self.casts.add((self.resolver.operand_type, self.resolver.result_type))
        elif (
            block_id == constants_block
            and self.cursor.code == ce_cast
            and ops.at[0] == addrspacecast
        ):
            self.casts.add((ops.at[1], self.resolver.result_type))
        return 0

    def matters(self, block_id: cython.ulonglong) -> cython.bint:
        """Whether this walk has to read a block, rather than copy or skip it."""
        if block_id in (symtab_block, uselist_block):
            return self.writing and self.values.added > 0
        if block_id == constants_block or block_id in roles.ROWS:
            return True
        if self.writing and block_id not in roles.WITHOUT_IDS:
            raise Refusal(f"cannot follow the ids: block {block_id} is not known")
        return False

    def stream(
        self,
        block_id: cython.ulonglong,
        width: cython.int,
        blockinfo: Mapping[int, Sequence[Abbrev]],
        depth: cython.int,
    ) -> cython.int:
        cursor: Cursor = self.cursor
        resolver: Resolver = self.resolver
        abbrevs = blockinfo.get(block_id) or []
        if depth >= block_depth:
            cursor.fail(f"blocks nest more than {block_depth} deep")
        while True:
            offset: cython.Py_ssize_t = cursor.position >> 3
            abbrev_id: cython.Py_ssize_t = cursor.abbrev_id(width)
            if abbrev_id == END_BLOCK:
                cursor.end_block()
                return self.emitter.end_block(width) if self.writing else 0
            if abbrev_id == ENTER_SUBBLOCK:
                cursor.block_header()
                outer_end: cython.Py_ssize_t = cursor.end
                start: cython.Py_ssize_t = 0
                cursor.end = cursor.block_end
                if self.writing:
                    start = self.emitter.enter_block(width, cursor.block_id, cursor.block_width)
                if self.matters(cursor.block_id):
                    self.stream(cursor.block_id, cursor.block_width, blockinfo, depth + 1)
                elif self.writing:
                    size: cython.Py_ssize_t = (cursor.end - cursor.position) >> 3
                    self.emitter.raw(cursor.at + (cursor.position >> 3), size)
                if self.writing:
                    self.emitter.store_length(start)
                cursor.position, cursor.end = cursor.end, outer_end
            elif abbrev_id == DEFINE_ABBREV:
                abbrevs = cursor.define_abbrev(abbrevs)
                if self.writing:
                    self.emitter.define_abbrev(width, abbrevs[-1])
            else:
                abbrev: Abbrev = cursor.record(abbrev_id, abbrevs)
                resolver.resolve(block_id, cursor.code, cursor.ops, offset)
                if self.writing:
                    self.shift(cursor.ops, resolver.roles.at, resolver.value + self.values.added)
                    self.emitter.record(
                        width, abbrev_id, abbrev, cursor.code, cursor.ops, cursor.blob
                    )
                else:
                    self.look(block_id)

    def start(self, block: Block) -> cython.int:
        self.cursor.open(block.data, block.start, block.end)
        return self.stream(block.id, block.width, block.blockinfo, block.depth)

    def enter_function(self, type_id: int) -> None:
        """Comes before a body is walked or lifted."""
        self.resolver.enter_function(type_id)

    def find(self, body: Block, sought: bytes) -> int:
        """How a body refers to the values whose byte in `sought` is set: CALLED, USED or both."""
        self.writing, self.sought, self.found = False, sought, 0
        self.start(body)
        return self.found

    def address_space_casts(self, body: Block) -> set[tuple[int, int]]:
        """The source and result types of a body's casts."""
        self.casts = set()
        self.find(body, b"")
        return self.casts

    def renumber(self, block: Block) -> None:
        """Shifts every id in the block, and in the blocks within it other than bodies."""
        self.writing = True
        if not self.matters(block.id):
            return
        if block.decoded is None:
            self.start(block)
            block.data = self.emitter.take()
            block.start, block.end = 0, len(block.data)
            return
        for item in block.decoded:
            if isinstance(item, Record):
                record: Record = item
                record.load_into(self.ops)
                self.resolver.resolve(block.id, record.code, self.ops, block.start)
                self.shift(self.ops, self.resolver.roles.at, 0)
                record.store(self.ops)
            elif isinstance(item, Block) and item.id != function_block:
                self.renumber(item)

    def lift(self, block_id: int, offset: int, record: Record) -> tuple[list[int], int, int, int]:
        """Makes a record's ids absolute. Returns their roles, what it adds, and its id and type."""
        record.load_into(self.ops)
        adds = self.resolver.resolve(block_id, record.code, self.ops, offset)
        record.ops = self.ops.as_list()
        self.resolver.roles.size = self.ops.size
        return self.resolver.roles.as_list(), adds, self.resolver.value, self.resolver.result_type

    def lower(self, record: Record, roles: list[int], value: int) -> None:
        """Undoes `lift`, with shifted ids. `value` is the new id of the next result."""
        if len(roles) != len(record.ops):
            raise ValueError("each operand needs one role")
        self.ops.load(record.ops)
        self.resolver.roles.load(roles)
        self.shift(self.ops, self.resolver.roles.at, value)
        record.ops = self.ops.as_list()
