"""Numbers the types, without those that edits left unused.

A type that is *set aside* loses its place, and gets one at the end if a written record names it.
"""

from formats.errors import Refusal
from formats.ir.module import Module
from formats.ir.schema import SHAPES, BlockId
from formats.ir.tables.type_table import TypeTable
from formats.ir.write.attributes import type_operands
from formats.ir.write.type_block import TypeWriter
from formats.light import TYPE_CHECKING, Collection, suppress

if TYPE_CHECKING:
    from formats.ir.body.numbering import TypeNumbers

_KNOWN_CODES = sum(1 << code for code in SHAPES[BlockId.TYPE])
_WITH_TYPES = (BlockId.CONSTANTS, BlockId.METADATA)


def unused_types(module: Module) -> set[int]:
    """It takes a search of the bodies."""
    if candidates := doubtful_types(module):
        with suppress(Refusal):
            return _unseen(module, candidates)
    return set()


def doubtful_types(module: Module) -> set[int]:
    """Those that may be unused. Where something that we cannot read may name one, all are kept."""
    table = module.types.table
    candidates = table.with_parts(module.types.released) - {*module.types.merged.values()}
    if not candidates or not _all_known(module):
        return set()
    # A type that was unused from the start stays, and needs its parts.
    return candidates - table.with_parts(set(range(table.original)) - candidates)


def set_aside(module: Module, all_encoded: bool) -> Collection[int]:
    """If every record is encoded anyway, that tells which types are used."""
    table = module.types.table
    if module.types.become_typed:
        if not _all_known(module):
            raise Refusal("cannot follow the ids: a type or an attribute is not known")
        return range(table.original)
    merged = {id for id in module.types.merged if id < table.original}
    if all_encoded:
        doubtful = doubtful_types(module)
        # Only a struct that holds a pointer to itself comes after a type that it is part of.
        if all(part < id for id in doubtful for part in _parts(table, id)):
            return doubtful | merged
    return unused_types(module) | merged


def _all_known(module: Module) -> bool:
    return (
        not module.types.table.codes & ~_KNOWN_CODES
        and all(id in SHAPES or not id for id in module.block_ids)
        and type_operands(module) is not None
    )


def _parts(table: TypeTable, id: int) -> list[int]:
    return table.operands(id)[slice(*table.part_range(id))]


def _unseen(module: Module, candidates: set[int]) -> set[int]:
    from formats.ir.body.passes import TypeSearch

    bodies, in_groups = module.bodies, type_operands(module) or ()
    search = TypeSearch(module.types.table, candidates)
    # Constants start out as i32.
    for id in (*(record.get(at) for record, at in in_groups), module.types.integer(32).id):
        search.see(id)
    for block in (module.block, *(b for id in _WITH_TYPES for b in module.find_blocks(id))):
        if search.unseen:
            search.visit_records(bodies.decoder, block)
    places = dict.fromkeys([*bodies.edited, *range(len(bodies.blocks))])
    for _, arena in bodies.arenas(place for place in places if search.unseen):
        search.visit(arena)
    return set() if search.unsure else search.unseen


def in_place(module: Module) -> TypeWriter | None:
    """For types that keep their ids. None if the block stays as it was read."""
    return TypeWriter(module.types) if module.types.table.is_rewritten else None


def numbered(module: Module, numbers: "TypeNumbers", aside: Collection[int]) -> TypeWriter | None:
    """Comes last, since a type is only written once something has asked for its number."""
    types = module.types
    # An added attribute, such as byval(T), may name an added type.
    if aside or module.attributes.added:
        for record, at in type_operands(module) or ():
            record.set(at, numbers.number(record.get(at)))
    if types.become_typed:
        # LLVM 15 and 16 take a module without any pointer type for an opaque one.
        numbers.number(types.pointer(types.integer(8), 0).id)
    if not aside and numbers.count == types.table.original:
        return in_place(module)
    numbers.number_parts()
    return TypeWriter(types, numbers)
