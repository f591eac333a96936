"""Blocks and records as objects. What is read and written back unchanged keeps every bit."""

import cython
from cython.cimports.cpython.list import PyList_GET_ITEM
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Realloc
from cython.cimports.formats.bitstream.abbrev import (
    DEFINE_ABBREV,
    END_BLOCK,
    ENTER_SUBBLOCK,
    Abbrev,
    Operands,
)
from cython.cimports.formats.bitstream.cursor import Cursor, Source, prefetch

from formats import limits
from formats.errors import FormatError
from formats.light import Mapping

BLOCKINFO_BLOCK_ID = 0
BLOCKINFO_CODE_SETBID = 1
TOP_LEVEL_WIDTH = 2
# LLVM ignores this much padding after the last block.
TRAILING_BYTES = 8

block_depth = cython.declare(cython.int, limits.BLOCK_DEPTH)
LONG_STRING = cython.declare(cython.Py_ssize_t, 1 << 10)
nothing = cython.declare(Source, Source(b""))


class Record:
    """Operands stay packed in C until `ops` is asked for. `size`, `get` and `set` keep them so.

    A module has very many records, so `operand_bytes` is 4 unless one needs 8. In a long string,
    such as an embedded file, it is 1.
    """

    def __init__(
        self, code: int, ops: list[int], blob: bytes | None = None, abbrev_id: int = 3
    ) -> None:
        self.code = code
        self.listed: list[int] | None = ops
        self.blob = blob
        self.abbrev_id = abbrev_id

    def __dealloc__(self) -> None:
        PyMem_Free(self.packed)

    @property
    def ops(self) -> list[int]:
        if self.listed is None:
            self.listed = [self.unpacked(i) for i in range(self.packed_size)]
        return self.listed

    @ops.setter
    def ops(self, ops: list[int]) -> None:
        self.listed = ops

    def pack(self) -> None:
        """Frees the list that `ops` has made, which takes ten times the memory."""
        if self.listed is not None:
            ops: Operands = Operands()
            ops.load(self.listed)
            self.store(ops)

    def unpacked(self, index: cython.Py_ssize_t) -> cython.ulonglong:
        if self.operand_bytes == 4:
            return self.packed[index]
        if self.operand_bytes == 8:
            return cython.cast(cython.p_ulonglong, self.packed)[index]
        return cython.cast(cython.p_uchar, self.packed)[index]

    def size(self) -> cython.Py_ssize_t:
        return self.packed_size if self.listed is None else len(self.listed)

    def get(self, index: cython.Py_ssize_t) -> cython.ulonglong:
        if self.listed is None and 0 <= index < self.packed_size:
            return self.unpacked(index)
        return self.ops[index]

    def set(self, index: cython.Py_ssize_t, operand: cython.ulonglong) -> cython.int:
        fits: cython.bint = self.operand_bytes == 4 and not operand >> 32
        if self.listed is None and 0 <= index < self.packed_size and fits:
            self.packed[index] = operand
        else:
            self.ops[index] = operand
        return 0

    def text(self, start: cython.Py_ssize_t = 0) -> str:
        """The operands from `start` on as characters, cut to 8 bits as LLVM cuts them."""
        i: cython.Py_ssize_t
        size: cython.Py_ssize_t = max(self.size() - start, 0)
        buffer: bytearray = bytearray(size)
        characters: cython.p_char = buffer
        for i in range(size):
            characters[i] = self.get(start + i) & 0xFF
        text: str = characters[:size].decode("utf-8", "surrogateescape")
        return text

    def load_into(self, ops: Operands) -> cython.int:
        i: cython.Py_ssize_t
        if self.listed is not None:
            return ops.load(self.listed)
        if self.packed_size >= ops.capacity:
            ops.reserve(self.packed_size + 1)
        operands: cython.p_ulonglong = ops.at
        for i in range(self.packed_size):
            operands[i] = self.unpacked(i)
        ops.size = self.packed_size
        return 0

    def store(self, ops: Operands) -> cython.int:
        i: cython.Py_ssize_t
        size: cython.Py_ssize_t = ops.size
        operands: cython.p_ulonglong = ops.at
        bits: cython.ulonglong = 0
        for i in range(size):
            bits |= operands[i]
        each: cython.int = 8 if bits >> 32 else 4 if bits >> 8 or size < LONG_STRING else 1
        packed: cython.p_void = cython.NULL
        if not size >> 31:
            packed = PyMem_Realloc(self.packed, size * each)
        if not packed:
            raise MemoryError
        self.packed: cython.p_uint = cython.cast(cython.p_uint, packed)
        self.packed_size: int = size
        self.operand_bytes: int = each
        self.listed = None
        for i in range(size):
            if each == 4:
                cython.cast(cython.p_uint, packed)[i] = operands[i]
            elif each == 8:
                cython.cast(cython.p_ulonglong, packed)[i] = operands[i]
            else:
                cython.cast(cython.p_uchar, packed)[i] = operands[i]
        return 0

    def __repr__(self) -> str:
        return f"Record({self.code}, {self.ops})"


class Block:
    """The bytes of `source` from `start` to `end`, kept as they are until `items` is asked for.

    If the 8 bytes before them are its whole header, `outer_width` is that of the block around it.

    `blockinfo` holds the abbreviations, by block id, that BLOCKINFO had defined where it began.
    """

    def __init__(self, id: int, items: list[object], width: int = 3) -> None:
        self.id = id
        self.width = width
        self.source = nothing
        self.start = self.end = self.written_at = self.depth = self.outer_width = 0
        self.blockinfo: Mapping[int, list[Abbrev]] = {}
        self.decoded: list[object] | None = items

    @property
    def items(self) -> list[object]:
        """Records, abbreviations and blocks, in order."""
        if self.decoded is None:
            self.decoded = self.decode()
        return self.decoded

    @items.setter
    def items(self, items: list[object]) -> None:
        self.decoded = items

    @property
    def records(self) -> list[Record]:
        return [item for item in self.items if isinstance(item, Record)]

    @property
    def blocks(self) -> list["Block"]:
        return [item for item in self.items if isinstance(item, Block)]

    def by_code(self) -> dict[int, list[Record]]:
        record: Record
        found: dict[int, list[Record]] = {}
        run: list[Record] = []
        last: cython.ulonglong = 0
        for item in self.items:
            if isinstance(item, Record):
                record = item
                if not run or record.code != last:
                    run, last = found.setdefault(record.code, []), record.code
                run.append(record)
        return found

    def by_id(self) -> dict[int, list["Block"]]:
        found: dict[int, list[Block]] = {}
        run: list[Block] = []
        last: cython.ulonglong = 0
        for item in self.items:
            if isinstance(item, Block):
                block: Block = item
                if not run or block.id != last:
                    run, last = found.setdefault(block.id, []), block.id
                run.append(block)
        return found

    def index(self, item: object) -> int:
        """As `items.index`, which would compare the item with each before it."""
        at: cython.Py_ssize_t
        items: list[object] = self.items
        for at in range(len(items)):
            # By address, since touching each item would wait for the memory.
            if PyList_GET_ITEM(items, at) == cython.cast(cython.p_void, item):
                return int(at)
        raise ValueError(f"{item} is not in block {self.id}")

    def revert(self) -> None:
        """Forgets the items, so that the original bytes are written."""
        self.decoded = None

    def inherited(self, id: cython.ulonglong) -> list[Abbrev]:
        """What BLOCKINFO has defined for this block, by its own id, or for one in it."""
        return self.blockinfo.get(id) or []

    def child(self, cursor: Cursor, blockinfo: Mapping[int, list[Abbrev]]) -> "Block":
        """The block whose header is at the cursor. The cursor moves past its end."""
        if self.depth >= block_depth:
            cursor.fail(f"blocks nest more than {limits.BLOCK_DEPTH} deep")
        header_start: cython.Py_ssize_t = cursor.position - self.width
        cursor.block_header()
        block: Block = Block.__new__(Block)
        block.id = cursor.block_id
        block.width = cursor.block_width
        block.outer_width = self.width if cursor.position - header_start == 64 else 0
        block.source = cursor.source
        block.start = cursor.position >> 3
        block.end = cursor.block_end >> 3
        block.blockinfo = blockinfo
        block.depth = self.depth + 1
        cursor.position = cursor.block_end
        return block

    def decode(self) -> list[object]:
        cursor: Cursor = Cursor()
        cursor.open(self.source, self.start, self.end)
        abbrevs = self.inherited(self.id)
        blockinfo = self.blockinfo
        items: list[object] = []
        fetched: cython.Py_ssize_t = 0
        while True:
            abbrev_id: cython.Py_ssize_t = cursor.abbrev_id(self.width)
            if abbrev_id == END_BLOCK:
                cursor.end_block()
                return items
            if abbrev_id == ENTER_SUBBLOCK:
                block: Block = self.child(cursor, blockinfo)
                items.append(block)
                # Each header tells where the next is, so the CPU would wait for them one by one.
                fetched = max(fetched, block.end)
                while fetched < min(block.end + 2048, self.end):
                    prefetch(cursor.at + fetched)
                    fetched += 64
                if block.id == 0:
                    blockinfo = _blockinfo(block)
            elif abbrev_id == DEFINE_ABBREV:
                extended = cursor.define_abbrev(abbrevs)
                items.append(extended[-1])
                if self.id != BLOCKINFO_BLOCK_ID:
                    abbrevs = extended
            else:
                cursor.record(abbrev_id, abbrevs)
                record: Record = Record.__new__(Record)
                record.code = cursor.code
                record.store(cursor.ops)
                record.blob = cursor.blob
                record.abbrev_id = abbrev_id
                items.append(record)


def _blockinfo(block: Block) -> dict[int, list[Abbrev]]:
    blockinfo: dict[int, list[Abbrev]] = {}
    abbrevs: list[Abbrev] = []
    for item in block.decode():
        if isinstance(item, Abbrev):
            abbrevs.append(item)
            if len(abbrevs) > limits.ABBREVS_PER_BLOCK:
                cause = f"a block has more than {limits.ABBREVS_PER_BLOCK} abbreviations"
                raise FormatError(cause, block.start)
        elif isinstance(item, Record) and item.code == BLOCKINFO_CODE_SETBID and item.size():
            abbrevs = blockinfo.setdefault(item.get(0), [])
    return blockinfo


def read_blocks(data: object, start: int) -> tuple[list[Block], int]:
    """The top-level blocks from byte `start` on, and where the last one ends."""
    cursor: Cursor = Cursor()
    source: Source = Source(data)
    cursor.open(source, start, source.length)
    top: Block = Block(0, [], TOP_LEVEL_WIDTH)
    blocks: list[Block] = []
    while cursor.end - cursor.position > 8 * TRAILING_BYTES:
        if cursor.fixed(TOP_LEVEL_WIDTH) != ENTER_SUBBLOCK:
            return blocks, (cursor.position - TOP_LEVEL_WIDTH) // 8
        block: Block = top.child(cursor, top.blockinfo)
        blocks.append(block)
        if block.id == BLOCKINFO_BLOCK_ID:
            top.blockinfo = _blockinfo(block)
    return blocks, cursor.position // 8


def unpack_vbr6(data: bytes, count: int) -> list[int]:
    """Numbers that follow each other in a blob. Those past its end are 0."""
    cursor: Cursor = Cursor()
    cursor.open(Source(data), 0, len(data))
    return [cursor.vbr(6) for _ in range(count)]
