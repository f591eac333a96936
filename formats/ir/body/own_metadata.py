"""A function's own metadata, read and edited while its instructions stay bytes.

With debug info nearly every function has some, and a decoded body takes far more time and memory.
"""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.scanner import AT_BLOCK, AT_END, AT_RECORD, Scanner
from cython.cimports.formats.bitstream.tree import Block, Record

from formats.ir.schema import BlockId, MetadataCode
from formats.ir.schema.metadata import TAKE_IDS
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.metadata_entries import read_entries
from formats.light import Collection

metadata_block = cython.declare(cython.ulonglong, BlockId.METADATA)
strings = cython.declare(cython.ulonglong, MetadataCode.STRINGS)
takes_id = cython.declare(cython.ulonglong, TAKE_IDS)

# The nodes that edits gave other operands: by body, and by index among its own entries.
Rewritten = dict[Block, dict[int, Record]]


class OwnMetadata:
    def __init__(self, rewritten: Rewritten) -> None:
        self.rewritten = rewritten
        self.outer, self.inner = Scanner(), Scanner()

    def next_block(self) -> cython.bint:
        """Moves `outer` on to the next block of metadata. False at the body's end."""
        while True:
            found: cython.int = self.outer.step(0, 0)
            if found == AT_END:
                return False
            if found == AT_BLOCK and self.outer.cursor.block_id == metadata_block:
                return True

    def current(self) -> Record:
        record: Record = Record.__new__(Record)
        record.code, record.blob = self.inner.cursor.code, self.inner.cursor.blob
        record.store(self.inner.cursor.ops)
        return record

    def nodes(self, body: Block, codes: Collection[int], first: int) -> dict[int, Record]:
        """Each with one of the codes, by its id. The body's own entries start at `first`."""
        code: cython.ulonglong
        wanted: cython.ulonglong = 0
        for code in codes:
            wanted |= takes_id & cython.cast(cython.ulonglong, code < 64) << (code & 63)
        inner: Scanner = self.inner
        ops: Operands = inner.cursor.ops
        index: cython.ulonglong = 0
        nodes, rewritten = {}, self.rewritten.get(body, {})
        self.outer.open(body)
        while self.next_block():
            inner.open_nested(self.outer.cursor, body)
            found: cython.int = AT_BLOCK
            while found != AT_END:
                found = inner.step(wanted | cython.cast(cython.ulonglong, 1) << strings, takes_id)
                index += inner.passed
                code = inner.cursor.code if found == AT_RECORD else 64
                if code == strings and ops.size:
                    index += ops.at[0]
                elif code < 64:
                    if wanted >> code & 1:
                        nodes[first + index] = rewritten.get(index) or self.current()
                    index += takes_id >> code & 1
        return nodes

    def entries(self, module: ModuleBlock, body: Block) -> list[Record | str]:
        records: list[object] = []
        self.outer.open(body)
        while self.next_block():
            self.inner.open_nested(self.outer.cursor, body)
            while self.inner.next_record(~cython.cast(cython.ulonglong, 0)):
                records.append(self.current())
        entries = read_entries(module, [Block(BlockId.METADATA, records)])
        for index, record in self.rewritten.get(body, {}).items():
            entries[index] = record
        return entries
