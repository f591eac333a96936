"""Blocks and records to a file. Long runs of blocks that are as they were read are not copied."""

import cython
from cython.cimports.formats.bitstream.abbrev import (
    DEFINE_ABBREV,
    END_BLOCK,
    ENTER_SUBBLOCK,
    FIRST_APPLICATION_ABBREV,
    Abbrev,
    Operands,
)
from cython.cimports.formats.bitstream.cursor import Cursor, Source
from cython.cimports.formats.bitstream.emitter import Emitter
from cython.cimports.formats.bitstream.tree import Block, Record

from formats.bitstream.tree import TOP_LEVEL_WIDTH
from formats.light import Iterable

HEADER_BYTES = cython.declare(cython.Py_ssize_t, 8)
# Copying fewer is quicker than writing them by themselves.
LEAST_LENT_BYTES = cython.declare(cython.Py_ssize_t, 1 << 14)


class Writer:
    """Writes items. Each block learns the byte of the file at which its contents were `written_at`.

    The bytes of `source` from `run_start` to `run_end` are whole blocks that wait to be written.
    `lent` has each run that the emitter did not get, after the emitter's size at that time.
    """

    def __init__(self, magic: bytes) -> None:
        self.emitter = Emitter()
        self.emitter.raw(magic, len(magic))
        self.ops = Operands()
        self.width = TOP_LEVEL_WIDTH
        self.abbrevs: list[Abbrev] = []
        self.outer: list[tuple[Block, int, list[Abbrev], int, int]] = []
        self.lent: list[tuple[int, memoryview]] = []
        self.source: Source = None
        self.run_start = self.run_end = self.lent_size = 0

    @property
    def position(self) -> int:
        """For `patch`. It counts the emitter's bits."""
        return int(8 * self.emitter.size + self.emitter.bits)

    def enter(self, block: Block) -> None:
        start: cython.Py_ssize_t = self.emitter.enter_block(self.width, block.id, block.width)
        block.written_at = start + self.lent_size
        self.outer.append((block, self.width, self.abbrevs, start, len(self.lent)))
        self.width, self.abbrevs = block.width, list(block.inherited(block.id))

    def exit(self) -> None:
        block: Block
        self.emitter.end_block(self.width)
        block, self.width, self.abbrevs, start, _ = self.outer.pop()
        self.emitter.store_length(start, self.emitter.size + self.lent_size - block.written_at)

    def write(self, items: Iterable[object]) -> None:
        record: Record
        for item in items:
            if isinstance(item, Block) and cython.cast(Block, item).decoded is None:
                self.keep(item)
                continue
            self.flush()
            if isinstance(item, Record):
                record = item
                record.load_into(self.ops)
                self.emit(record.abbrev_id, record.code, self.ops, record.blob)
            elif isinstance(item, Block):
                self.enter(item)
                self.write(item.items)
                self.exit()
            else:
                self.emitter.define_abbrev(self.width, item)
                self.abbrevs.append(item)
        self.flush()

    def emit(
        self,
        abbrev_id: cython.Py_ssize_t,
        code: cython.ulonglong,
        ops: Operands,
        blob: bytes | None,
    ) -> cython.int:
        return self.emitter.record(self.width, abbrev_id, self.abbrev(abbrev_id), code, ops, blob)

    def keep(self, block: Block) -> cython.int:
        """It joins the run if it follows it, with a header that is right here too."""
        follows: cython.bint = block.start - HEADER_BYTES == self.run_end != self.run_start
        if not (follows and block.source is self.source and block.outer_width == self.width):
            self.flush()
            start: cython.Py_ssize_t = self.emitter.enter_block(self.width, block.id, block.width)
            self.emitter.store_length(start, block.end - block.start)
            self.source, self.run_start = block.source, block.start
        self.run_end = block.end
        block.written_at = self.emitter.size + self.lent_size + block.start - self.run_start
        return 0

    def flush(self) -> cython.int:
        size: cython.Py_ssize_t = self.run_end - self.run_start
        if size >= LEAST_LENT_BYTES:
            self.lent.append((self.emitter.size, self.source.view[self.run_start : self.run_end]))
            self.lent_size += size
        elif size:
            self.emitter.raw(self.source.at + self.run_start, size)
        self.run_start = self.run_end
        return 0

    def abbrev(self, abbrev_id: cython.Py_ssize_t) -> Abbrev | None:
        """The abbreviation that has this id in the current block."""
        index = abbrev_id - FIRST_APPLICATION_ABBREV
        return self.abbrevs[index] if 0 <= index < len(self.abbrevs) else None

    def patch(self, position: int, word: int) -> None:
        """Replaces the 32 finished bits at `position`."""
        byte, shift = divmod(position, 8)
        if not 0 <= byte <= self.emitter.size - 5:
            raise IndexError(position)
        old = int.from_bytes(self.emitter.start()[byte : byte + 5], "little")
        new = (old & ~(0xFFFFFFFF << shift) | word << shift).to_bytes(5, "little")
        for i in range(5):
            self.emitter.start()[byte + i] = new[i]

    def take(self) -> list[bytes | memoryview]:
        """All that was written, in pieces. It ends the writing."""
        return self.pieces(self.emitter.take(), 0, 0)

    def contents(self) -> list[bytes | memoryview]:
        """The finished bytes of the current block, in pieces."""
        *_, start, first_lent = self.outer[-1]
        return self.pieces(self.emitter.start()[: self.emitter.size], start, first_lent)

    def pieces(
        self, own: bytes, start: cython.Py_ssize_t, first_lent: cython.Py_ssize_t
    ) -> list[bytes | memoryview]:
        """The emitter's `own` bytes from `start` on, with the runs that belong among them."""
        found: list[bytes | memoryview] = []
        view = memoryview(own)
        for end, run in self.lent[first_lent:]:
            found += view[start:end], run
            start = end
        return [*found, view[start:] if start else own]


class Relay:
    """Steps through the records of the block that a writer has entered, without making objects.

    The current one is in `cursor`, and is only written by `emit`. All else is written as it is.
    """

    def __init__(self, writer: Writer, block: Block) -> None:
        self.writer, self.block, self.cursor = writer, block, Cursor()
        self.abbrev_id = self.passed = 0
        self.cursor.open(block.source, block.start, block.end)

    def next(self) -> cython.bint:
        """False at the end."""
        cursor: Cursor = self.cursor
        if self.block.decoded is not None:
            return self.next_item()
        while True:
            self.abbrev_id = cursor.next(self.block.width, self.writer.abbrevs)
            if self.abbrev_id == END_BLOCK:
                cursor.end_block()
                return False
            if self.abbrev_id == ENTER_SUBBLOCK:
                self.writer.write([self.block.child(cursor, self.block.blockinfo)])
            elif self.abbrev_id == DEFINE_ABBREV:
                self.writer.write(cursor.define_abbrev(self.writer.abbrevs)[-1:])
            else:
                return True

    def next_item(self) -> cython.bint:
        while self.passed < len(self.block.decoded):
            item = self.block.decoded[self.passed]
            self.passed += 1
            if isinstance(item, Record):
                record: Record = item
                self.abbrev_id, self.cursor.code = record.abbrev_id, record.code
                self.cursor.blob = record.blob
                record.load_into(self.cursor.ops)
                return True
            self.writer.write([item])
        return False

    def emit(self) -> cython.int:
        return self.writer.emit(self.abbrev_id, self.cursor.code, self.cursor.ops, self.cursor.blob)


def pack_vbr6(numbers: Iterable[int]) -> bytes:
    emitter: Emitter = Emitter()
    for number in numbers:
        emitter.reserve(0)
        emitter.vbr(number, 6)
    emitter.align()
    data: bytes = emitter.take()
    return data
