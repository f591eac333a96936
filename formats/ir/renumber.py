"""Gives what was added to a module its place, and shifts every id that this moves."""

from formats.bitstream import Block, Record
from formats.ir import strings
from formats.ir.codes import BlockId, CstCode, MetadataCode, ModuleCode
from formats.ir.metadata import ModuleMetadata, adds_entries
from formats.ir.module import Module
from formats.ir.records import chars
from formats.ir.walk import NEW, Shift

_INDEX = (MetadataCode.INDEX_OFFSET, MetadataCode.INDEX)


def renumber(module: Module) -> None:
    metadata, bodies = module.metadata, module.bodies
    for block in metadata.blocks:
        if metadata.changed or module.added_values:
            # The index holds bit offsets. Without it, a reader loads the block whole.
            block.items = [
                i for i in block.items if not (isinstance(i, Record) and i.code in _INDEX)
            ]
        else:
            block.revert()
    edited = {index: body for index, body in bodies.lifted.items() if body.edited}
    if not (module.added_values or metadata.added or edited):
        return

    walker = bodies.walker
    walker.values = _place_values(module)
    walker.metadata = _place_metadata(metadata)
    moves_module_ids = module.added_values or any(isinstance(e, str) for e in metadata.added)
    if moves_module_ids:
        shifted = list(range(len(bodies.blocks)))
    else:
        # Nodes go last, so they move only the ids that a function adds.
        shifted = [index for index, _ in bodies.survey.metadata] if metadata.added else []
    for index in shifted:
        if index not in edited:
            bodies.enter(index).renumber(bodies.blocks[index])
    for body in edited.values():
        body.lower(walker)
    if moves_module_ids:
        walker.renumber(module.block)
    elif metadata.added:
        walker.renumber(metadata.block)


def _shift(order: list[int], old: int) -> Shift:
    """`order` has the old and the provisional ids, in their new order."""
    places = [0] * len(order)
    for place, id in enumerate(order):
        places[id if id < NEW else old + id - NEW] = place
    return Shift(places, old)


def _place_values(module: Module) -> Shift:
    """Declarations follow the globals, and constants the constants."""
    symbols, constants = module.symbols, module.constants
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
    first = len(symbols.original)
    declared, made = ([value.id for value in added] for added in (symbols.added, constants.added))
    order = [*range(first), *declared, *range(first, module.value_count), *made]
    return _shift(order, module.value_count)


def _place_metadata(metadata: ModuleMetadata) -> Shift:
    """Strings come first, since debug info cannot refer ahead to one. Nodes come last."""
    old = len(metadata.entries)
    if not metadata.added:
        return _shift(list(range(old)), old)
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
        strings.extend(block, first, list(new_strings.values()))
    else:
        block.items[:0] = [Record(MetadataCode.STRING_OLD, chars(s)) for s in new_strings.values()]

    count = metadata.module.single(ModuleCode.METADATA_VALUES)
    if count and count.ops:
        count.ops[0] += len(added)
    return _shift([*range(kept), *new_strings, *range(kept, old), *new_records], old)
