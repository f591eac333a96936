"""One quick pass over the bodies. It follows no ids, so records that it does not know are fine."""

import cython
from cython.cimports.formats.bitstream.abbrev import DEFINE_ABBREV, END_BLOCK, ENTER_SUBBLOCK
from cython.cimports.formats.bitstream.cursor import Cursor
from cython.cimports.formats.bitstream.tree import Block

from formats.ir.codes import BlockId, Cast, FuncCode

metadata_block = cython.declare(cython.ulonglong, BlockId.METADATA)
attachment_block = cython.declare(cython.ulonglong, BlockId.METADATA_ATTACHMENT)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
addrspacecast = cython.declare(cython.ulonglong, Cast.ADDRSPACECAST)
no_kind = cython.declare(cython.ulonglong, (1 << 64) - 1)


class Survey:
    """Bodies, by their index, that have:

    implicit_allocas    an alloca in the layout's address space
    explicit_allocas    an alloca that names its address space, by that space
    casting             an addrspacecast instruction
    attaching           an attachment of the given metadata kind
    metadata            a metadata block, with that block
    """

    def __init__(self, bodies: list[Block], kind: int | None) -> None:
        self.cursor = Cursor()
        self.kind = no_kind if kind is None else kind
        self.implicit_allocas: list[int] = []
        self.explicit_allocas: dict[int, set[int]] = {}
        self.casting: list[int] = []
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
            abbrev_id: cython.Py_ssize_t = cursor.abbrev_id(body.width)
            if abbrev_id == END_BLOCK:
                break
            if abbrev_id == ENTER_SUBBLOCK:
                block: Block = body.child(cursor, body.blockinfo)
                if block.id == metadata_block:
                    self.metadata.append((index, block))
                elif block.id == attachment_block and self.kind != no_kind and self.attaches(block):
                    self.attaching.append(index)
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

    def attaches(self, block: Block) -> cython.bint:
        i: cython.Py_ssize_t
        cursor: Cursor = Cursor()
        cursor.open(block.data, block.start, block.end)
        abbrevs = block.inherited()
        while True:
            abbrev_id: cython.Py_ssize_t = cursor.abbrev_id(block.width)
            if abbrev_id == END_BLOCK:
                return False
            if abbrev_id == ENTER_SUBBLOCK:
                block.child(cursor, block.blockinfo)
            elif abbrev_id == DEFINE_ABBREV:
                abbrevs = cursor.define_abbrev(abbrevs)
            else:
                cursor.record(abbrev_id, abbrevs)
                # (kind, node) pairs, after an instruction if the count is odd.
                for i in range(cursor.ops.size & 1, cursor.ops.size, 2):
                    if cursor.ops.at[i] == self.kind:
                        return True
