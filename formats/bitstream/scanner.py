"""Steps through a raw block, and reads only the records that are wanted."""

import cython
from cython.cimports.formats.bitstream.abbrev import (
    DEFINE_ABBREV,
    END_BLOCK,
    ENTER_SUBBLOCK,
    Abbrev,
)
from cython.cimports.formats.bitstream.cursor import Cursor
from cython.cimports.formats.bitstream.scanner import AT_BLOCK, AT_END, AT_RECORD
from cython.cimports.formats.bitstream.tree import Block


class Scanner:
    """The current record, or the header of the current nested block, is in `cursor`."""

    def __init__(self) -> None:
        self.cursor = Cursor()
        self.blockinfo: dict[int, list[Abbrev]] | None = None
        self.by_id: list[list[Abbrev]] = []

    def inherit(self, block: Block, id: cython.ulonglong) -> cython.int:
        """A list is quicker than the dictionary, and a module has tens of thousands of blocks."""
        if block.blockinfo is not self.blockinfo:
            self.blockinfo = block.blockinfo
            self.by_id = [block.inherited(usual) for usual in range(32)]
        self.abbrevs = self.by_id[id] if id < 32 else block.inherited(id)
        return 0

    def open(self, block: Block) -> cython.int:
        self.inherit(block, block.id)
        self.width = block.width
        self.cursor.block_end = 0
        return self.cursor.open(block.source, block.start, block.end)

    def open_nested(self, outer: Cursor, parent: Block) -> cython.int:
        """The block whose header `outer` has just read."""
        self.inherit(parent, outer.block_id)
        self.width = outer.block_width
        self.cursor.block_end = 0
        return self.cursor.open(outer.source, outer.position >> 3, outer.block_end >> 3)

    def step(self, wanted: cython.ulonglong, counted: cython.ulonglong) -> cython.int:
        """Moves on to a record, a nested block or the end.

        It may pass over records whose code has no bit in `wanted`. `passed` then says how many of
        those had a bit in `counted`.
        """
        cursor: Cursor = self.cursor
        cursor.position = max(cursor.position, cursor.block_end)
        self.passed = 0
        while True:
            if ~wanted:
                self.passed += cursor.skip_records(self.width, self.abbrevs, wanted, counted)
            abbrev_id: cython.Py_ssize_t = cursor.abbrev_id(self.width)
            if abbrev_id == END_BLOCK:
                cursor.end_block()
                return AT_END
            if abbrev_id == ENTER_SUBBLOCK:
                cursor.block_header()
                return AT_BLOCK
            if abbrev_id == DEFINE_ABBREV:
                self.abbrevs = cursor.define_abbrev(self.abbrevs)
            else:
                cursor.record(abbrev_id, self.abbrevs)
                return AT_RECORD

    def next_record(self, wanted: cython.ulonglong) -> cython.bint:
        """As `step`, past nested blocks. False at the end."""
        found: cython.int = AT_BLOCK
        while found == AT_BLOCK:
            found = self.step(wanted, 0)
        return found == AT_RECORD
