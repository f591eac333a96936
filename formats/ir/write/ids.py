"""Gives what was added to a module its place, and encodes whatever names an id that moves.

A body that names none is left as the bytes that it was.
"""

from formats.bitstream import Block, Record
from formats.errors import Refusal
from formats.ir.module import Module
from formats.ir.schema import SHAPES, BlockId, CstCode, MetadataCode, ModuleCode
from formats.ir.schema.blocks import WITH_IDS
from formats.ir.tables import metadata_strings
from formats.ir.tables.metadata import ModuleMetadata
from formats.ir.tables.metadata_entries import adds_entries
from formats.ir.tables.records import chars
from formats.ir.tables.values import NEW
from formats.ir.write import guids, types
from formats.ir.write.attributes import ListNumbers, number_lists
from formats.ir.write.type_block import TypeWriter
from formats.light import TYPE_CHECKING, Collection, Sequence

if TYPE_CHECKING:
    from formats.ir.body.encode import Encoder
    from formats.ir.write.batches import Share

_INDEX = (MetadataCode.INDEX_OFFSET, MetadataCode.INDEX)
# The ids of one kind as they are written, in runs.
Order = list[Sequence[int]]


def number(module: Module, share: "Share | None") -> TypeWriter | None:
    """Gives what writes the type block, if that changes."""
    metadata, bodies = module.metadata, module.bodies
    for body in bodies.edited.values():
        body.editor.sweep()
    for each in bodies.passes:
        each.prepare()
    lists = number_lists(module)
    _place_values(module)
    metadata_order = _place_metadata(metadata)
    has_strings = any(isinstance(entry, str) for entry in metadata.added)
    all_move = bool(module.added_values or module.symbols.erased or has_strings or bodies.passes)
    aside = types.set_aside(module, all_move)
    all_move |= bool(aside)
    for block in metadata.blocks:
        if metadata.changed or all_move:
            # The index holds bit offsets. Without it, a reader loads the block whole.
            block.items = [
                i for i in block.items if not (isinstance(i, Record) and i.code in _INDEX)
            ]
        else:
            block.revert()
    names_new_types = len(module.types.table) > module.types.table.original and (
        module.types.released or metadata.changed
    )
    has_edits = bodies.edited or bodies.rewritten
    if all_move or has_edits or metadata.added or module.attributes.added or names_new_types:
        return _encode(module, metadata_order, lists, aside, all_move, share)
    return types.in_place(module)


def _encode(
    module: Module,
    metadata_order: Order,
    lists: ListNumbers,
    aside: Collection[int],
    all_move: bool,
    share: "Share | None",
) -> TypeWriter | None:
    from formats.ir.body.encode import Encoder, block_numbers
    from formats.ir.body.numbering import Shift, TypeNumbers
    from formats.ir.write import batches

    metadata, bodies = module.metadata, module.bodies
    split = [body for body in bodies.edited.values() if body.editor.moved_blocks]
    type_numbers = TypeNumbers(module.types.table, aside, module.types.merged)
    list_shift = Shift([lists.order], lists.old, len(module.attributes.added))
    for id, same in lists.same.items():
        list_shift.merge(id, same)
    encoder = Encoder(
        Shift(_value_order(module), module.constants.end, len(module.added_values)),
        Shift(metadata_order, len(metadata.entries), len(metadata.added)),
        list_shift,
        type_numbers,
        {body.function.id: block_numbers(body.editor.arena) for body in split},
    )

    places = {*range(len(bodies.blocks) if all_move else 0), *bodies.edited}
    if not all_move:
        if rewritten := bodies.rewritten:
            places.update(at for at, block in enumerate(bodies.blocks) if block in rewritten)
        # Nodes go last, so they move only the ids that a function adds.
        places.update(bodies.index.with_metadata() if metadata.added else ())
        if moved := lists.moved:
            places.update(bodies.call_index.with_attribute_lists(moved))
        places.update(bodies.index.with_constants([CstCode.BLOCKADDRESS]) if split else ())
    batches.encode(bodies, sorted(places), encoder, type_numbers, share)

    _encode_block(module, encoder, module.block, all_move)
    others = (id for id in module.block_ids if id != BlockId.FUNCTION)
    for block in (block for id in others for block in module.find_blocks(id)):
        if all_move and block.id not in SHAPES and block.id != BlockId.BLOCKINFO:
            raise Refusal(f"cannot follow the ids: block {block.id} is not known", block.start)
        if block.id == BlockId.METADATA and metadata.changed:
            _encode_block(module, encoder, block, all_move or bool(metadata.added))
        elif block.id in WITH_IDS and (all_move or (split and block.id == BlockId.CONSTANTS)):
            _encode_block(module, encoder, block, all_move)
    return types.numbered(module, type_numbers, aside)


def _encode_block(module: Module, encoder: "Encoder", block: Block, strict: bool) -> None:
    """Unless `strict`, no id that was there moves, so unknown records may stay as they are."""
    for nested in block.blocks if strict and block is not module.block else ():
        raise Refusal(f"cannot follow the ids: block {nested.id} is not known", nested.start)
    encoder.module_block(module.bodies.decoder, block, module.bodies.passes, strict)


def _place_values(module: Module) -> None:
    """Declarations follow the globals, and constants the constants."""
    symbols, constants = module.symbols, module.constants
    guids.follow_ids(module)
    if constants.added:
        blocks = module.find_blocks(BlockId.CONSTANTS)
        block = blocks[-1] if blocks else module.add_block(Block(BlockId.CONSTANTS, []))
        type_id = None
        for constant in constants.added:
            if constant.type_id != type_id:
                type_id = constant.type_id
                block.items.append(Record(CstCode.SETTYPE, [type_id]))
            block.items.append(constant.record)
    if symbols.added:
        at = module.after_declarations()
        module.block.items[at:at] = [function.record for function in symbols.added]
    if gone := {function.record for function in symbols.erased}:
        module.block.items = [item for item in module.block.items if item not in gone]


def _value_order(module: Module) -> Order:
    first, end = module.constants.first, module.constants.end
    added = (module.symbols.added, module.constants.added)
    declared, made = ([value.id for value in values] for values in added)
    erased = {function.id for function in module.symbols.erased}
    kept = [id for id in range(first) if id not in erased] if erased else range(first)
    return [kept, declared, range(first, end), made]


def _place_metadata(metadata: ModuleMetadata) -> Order:
    """Strings come first, since debug info cannot refer ahead to one. Nodes come last."""
    old = len(metadata.entries)
    if not metadata.added:
        return [range(old)]
    block = metadata.block
    added = list(enumerate(metadata.added, NEW))
    new_strings = {id: entry for id, entry in added if isinstance(entry, str)}
    new_records = {id: entry for id, entry in added if isinstance(entry, Record)}

    at = 0
    for index, item in enumerate(block.items, 1):
        if isinstance(item, Record) and adds_entries(item):
            at = index
    block.items[at:at] = new_records.values()

    first = block.records[0] if block.records else None
    kept = 0
    if first and first.code == MetadataCode.STRINGS:
        kept = first.ops[0]
        metadata_strings.extend(block, first, list(new_strings.values()))
    else:
        block.items[:0] = [Record(MetadataCode.STRING_OLD, chars(s)) for s in new_strings.values()]

    count = metadata.module.single(ModuleCode.METADATA_VALUES)
    if count and count.ops:
        count.ops[0] += len(added)
    return [range(kept), list(new_strings), range(kept, old), list(new_records)]
