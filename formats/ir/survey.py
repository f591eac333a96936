"""Quick passes over raw blocks. They follow no ids, so records that they do not know are fine."""

from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.formats.bitstream.abbrev import (
    DEFINE_ABBREV,
    END_BLOCK,
    ENTER_SUBBLOCK,
    Operands,
)
from cython.cimports.formats.bitstream.cursor import Cursor
from cython.cimports.formats.bitstream.tree import Block

from formats.ir.codes import BlockId, Cast, CstCode, FuncCode

metadata_block = cython.declare(cython.ulonglong, BlockId.METADATA)
attachment_block = cython.declare(cython.ulonglong, BlockId.METADATA_ATTACHMENT)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
addrspacecast = cython.declare(cython.ulonglong, Cast.ADDRSPACECAST)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)
inline_asms = cython.declare(cython.ulonglong, sum([1 << code for code in CstCode.INLINEASMS]))
settype = cython.declare(cython.ulonglong, CstCode.SETTYPE)
wanted = cython.declare(cython.ulonglong, 1 << FuncCode.INST_ALLOCA | 1 << FuncCode.INST_CAST)
every_code = cython.declare(cython.ulonglong, (1 << 64) - 1)
no_kind = cython.declare(cython.ulonglong, (1 << 64) - 1)


class Survey:
    """Bodies, by their index, that have:

    implicit_allocas    an alloca in the layout's address space
    explicit_allocas    an alloca that names its address space, by that space
    casting             an addrspacecast instruction
    assembling          inline assembly
    attaching           an attachment of the given metadata kind
    metadata            a metadata block, with that block
    """

    def __init__(self, bodies: list[Block], kind: int | None) -> None:
        self.cursor = Cursor()
        self.inner = Records()
        self.kind = no_kind if kind is None else kind
        self.implicit_allocas: list[int] = []
        self.explicit_allocas: dict[int, set[int]] = {}
        self.casting: list[int] = []
        self.assembling: list[int] = []
        self.attaching: list[int] = []
        self.metadata: list[tuple[int, Block]] = []
        for index, body in enumerate(bodies):
            self.body(body, index)

    def body(self, body: Block, index: cython.Py_ssize_t) -> cython.int:
        cursor: Cursor = self.cursor
        cursor.open(body.data, body.start, body.end)
        abbrevs = body.inherited()
        allocates: cython.bint = False
        casts: cython.bint = False
        while True:
            cursor.skip_records(body.width, abbrevs, wanted)
            abbrev_id: cython.Py_ssize_t = cursor.abbrev_id(body.width)
            if abbrev_id == END_BLOCK:
                break
            if abbrev_id == ENTER_SUBBLOCK:
                self.block(body, index)
            elif abbrev_id == DEFINE_ABBREV:
                abbrevs = cursor.define_abbrev(abbrevs)
            else:
                cursor.record(abbrev_id, abbrevs)
                size: cython.Py_ssize_t = cursor.ops.size
                if cursor.code == inst_alloca and size > 4:
                    self.explicit_allocas.setdefault(cursor.ops.at[4], set()).add(index)
                elif cursor.code == inst_alloca:
                    allocates = True
                elif cursor.code == inst_cast and size and cursor.ops.at[size - 1] == addrspacecast:
                    casts = True
        cursor.end_block()
        if allocates:
            self.implicit_allocas.append(index)
        if casts:
            self.casting.append(index)
        return 0

    def block(self, body: Block, index: cython.Py_ssize_t) -> cython.int:
        """Looks into the block whose header is at the cursor, and moves past it."""
        i: cython.Py_ssize_t
        cursor: Cursor = self.cursor
        header: cython.Py_ssize_t = cursor.position
        cursor.block_header()
        if cursor.block_id == metadata_block:
            cursor.position = header
            self.metadata.append((index, body.child(cursor, body.blockinfo)))
        elif cursor.block_id == constants_block:
            self.inner.open_nested(cursor, body)
            while self.inner.step(inline_asms):
                code: cython.ulonglong = self.inner.cursor.code
                if code < 64 and inline_asms >> code & 1:
                    self.assembling.append(index)
                    break
        elif cursor.block_id == attachment_block and self.kind != no_kind:
            self.inner.open_nested(cursor, body)
            ops: Operands = self.inner.cursor.ops
            found: cython.bint = False
            while not found and self.inner.step(every_code):
                # (kind, node) pairs, after an instruction if the count is odd.
                for i in range(ops.size & 1, ops.size, 2):
                    found |= ops.at[i] == self.kind
            if found:
                self.attaching.append(index)
        cursor.position = cursor.block_end
        return 0


class Records:
    """Steps through a block's own records. The current one is in `cursor`."""

    def __init__(self) -> None:
        self.cursor = Cursor()

    def open(self, block: Block) -> cython.int:
        self.abbrevs, self.width = block.inherited(), block.width
        return self.cursor.open(block.data, block.start, block.end)

    def open_nested(self, outer: Cursor, parent: Block) -> cython.int:
        """The block whose header `outer` has just read."""
        self.abbrevs, self.width = parent.blockinfo.get(outer.block_id) or (), outer.block_width
        return self.cursor.open(outer.data, outer.position >> 3, outer.block_end >> 3)

    def step(self, codes: cython.ulonglong) -> cython.bint:
        """It may pass over records whose code has no bit in `codes`: `passed` counts them."""
        cursor: Cursor = self.cursor
        self.passed = 0
        while True:
            if ~codes:
                self.passed += cursor.skip_records(self.width, self.abbrevs, codes)
            abbrev_id: cython.Py_ssize_t = cursor.abbrev_id(self.width)
            if abbrev_id == END_BLOCK:
                return False
            if abbrev_id == ENTER_SUBBLOCK:
                cursor.block_header()
                cursor.position = cursor.block_end
            elif abbrev_id == DEFINE_ABBREV:
                self.abbrevs = cursor.define_abbrev(self.abbrevs)
            else:
                cursor.record(abbrev_id, self.abbrevs)
                return True


def constant_types(block: Block) -> Sequence[Any]:
    """The type id of each constant, or None before the first SETTYPE."""
    records: Records = Records()
    records.open(block)
    types: list[object] = []
    type_id = None
    while True:
        more: cython.bint = records.step(1 << settype)
        for _ in range(records.passed):
            types.append(type_id)
        if not more:
            return types
        if records.cursor.code != settype:
            types.append(type_id)
        elif records.cursor.ops.size:
            type_id = records.cursor.ops.at[0]
