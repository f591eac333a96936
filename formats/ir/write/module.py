"""Writes an edited module, and repairs the offsets and the hash that it holds of itself."""

from formats.bitstream import Block, Record, Writer
from formats.errors import Refusal
from formats.ir.module import Module
from formats.ir.schema import BlockId, ModuleCode
from formats.ir.write.guids import follow_renames
from formats.ir.write.ids import number
from formats.ir.write.offsets import write_symbol_table
from formats.light import TYPE_CHECKING

if TYPE_CHECKING:
    from formats.ir.write.batches import Share

_FIXED_32 = (1, 32)


def write_module(module: Module, writer: Writer, share: "Share | None") -> None:
    follow_renames(module)
    types = number(module, share)
    for guids in module.records.get(ModuleCode.GUIDLIST, ()):
        guids.code = module.guid_list_code
    items = module.block.items
    offset, digest = module.single(ModuleCode.VSTOFFSET), module.single(ModuleCode.HASH)
    symtab = module.find_block(BlockId.VALUE_SYMTAB) if offset else None
    special = offset, symtab, digest, module.type_block if types else None
    stops = sorted(module.block.index(item) for item in special if item)

    writer.enter(module.block)
    # Offsets count words to a block's header, from one word before the module's first block's.
    origin = (module.identification or module.block).written_at - 4

    start = offset_end = 0
    for stop in stops:
        writer.write(items[start:stop])
        item, start = items[stop], stop + 1
        if types and item is module.type_block:
            types.write(writer)
            continue
        if isinstance(item, Block):
            bodies = module.bodies
            if bodies.blocks and not bodies.blocks[-1].written_at:
                raise Refusal("the symbol table comes before bodies that it points to", item.start)
            erased = sorted(function.id for function in module.symbols.erased)
            added = enumerate(module.symbols.added, len(module.symbols.original))
            ids = {symbol: id for id, symbol in added}
            write_symbol_table(writer, item, bodies.functions, bodies.blocks, origin, erased, ids)
            continue
        if item is digest and digest:
            _rehash(module, digest, writer)
        writer.write([item])
        if item is offset and offset:
            _require_fixed_width(module, offset, writer)
            offset_end = writer.position
    writer.write(items[start:])
    writer.exit()
    if symtab:
        writer.patch(offset_end - 32, (symtab.written_at - origin) // 4)


def _require_fixed_width(module: Module, offset: Record, writer: Writer) -> None:
    abbrev = writer.abbrev(offset.abbrev_id)
    if abbrev is None or abbrev.fields[1:] != [_FIXED_32]:
        raise Refusal("the symbol table's offset is not a 32-bit field", module.block.start)


def _rehash(module: Module, record: Record, writer: Writer) -> None:
    """A ThinLTO cache only needs the hash to differ wherever the contents do."""
    import hashlib  # Slow to load, and few modules have a hash.
    import struct

    digest = hashlib.sha1(repr(record.ops).encode(), usedforsecurity=False)
    for piece in writer.contents():
        digest.update(piece)
    digest.update(repr(sorted(module.symbols.renames.items())).encode())
    record.ops[:5] = struct.unpack(">5I", digest.digest())
