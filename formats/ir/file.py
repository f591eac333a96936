"""A raw bitcode file: modules, with the string tables and symbol tables that follow them."""

from formats.bitstream import Writer, read_blocks
from formats.errors import FormatError
from formats.ir.module import Module
from formats.ir.schema import MAGIC, BlockId
from formats.ir.tables.string_table import StringTable
from formats.ir.write.module import write_module
from formats.light import TYPE_CHECKING, Sequence

if TYPE_CHECKING:
    from formats.ir.write.batches import Share

Piece = bytes | memoryview
Pieces = Sequence[Piece]


def joined(pieces: Pieces) -> bytes:
    """A single piece of bytes stays the same object, which tells callers that nothing changed."""
    return pieces[0] if len(pieces) == 1 and isinstance(pieces[0], bytes) else b"".join(pieces)


class BitcodeFile:
    """`data` may also be a file that is mapped into memory."""

    def __init__(self, data: bytes) -> None:
        if data[: len(MAGIC)] != MAGIC:
            raise FormatError("not LLVM bitcode", 0)
        self.data = data
        self.blocks, self._end = read_blocks(data, len(MAGIC))
        if len(data) - self._end > 8 and any(data[self._end :]):
            raise FormatError("the bytes after the last block are no block", self._end)
        self._strtabs = [StringTable(None)]
        found = []
        # A string table serves the modules before it.
        for at, block in reversed(list(enumerate(self.blocks))):
            if block.id == BlockId.STRTAB:
                self._strtabs.append(StringTable(block))
            elif block.id == BlockId.MODULE:
                identified = at and self.blocks[at - 1].id == BlockId.IDENTIFICATION
                found.append(
                    (self.blocks[at - 1] if identified else None, block, self._strtabs[-1])
                )
        if not found:
            raise FormatError("the file holds no module", self._end)
        self.modules = [Module(*parts, len(data)) for parts in reversed(found)]
        for module in self.modules:
            if module.has_ir and module.version >= 2 and module.strtab.block is None:
                raise FormatError("the string table is missing", self._end)

    def alone(self, module: Module) -> bytes:
        """A file of one module as it was read, for readers that take no more."""
        blocks = (module.identification, module.block, module.strtab.block)
        return b"".join([MAGIC, *(self.data[b.start - 8 : b.end] for b in blocks if b)])

    def write(self) -> bytes:
        """The file with its edits, or the same bytes if there are none. It ends the editing."""
        return joined(self.pieces())

    def pieces(self, share: "Share | None" = None) -> Pieces:
        """The same, without copying the long parts that have not changed."""
        if not any(module.revision for module in self.modules):
            return [self.data]
        modules = {module.block: module for module in self.modules}
        for strtab in self._strtabs:
            strtab.flush()
        symbols_changed = any(module.symbols_changed for module in self.modules)
        writer = Writer(MAGIC)
        for block in self.blocks:
            module = modules.get(block)
            if module and module.revision:
                write_module(module, writer, share)
            elif block.id != BlockId.SYMTAB or not symbols_changed:
                # Readers rebuild a missing symbol table, but trust a stale one.
                if module:
                    block.revert()
                writer.write([block])
        return [*writer.take(), self.data[self._end :]]
