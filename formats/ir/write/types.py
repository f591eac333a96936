"""Finds the types that edits left unused, and writes the type table without them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING

from formats.bitstream import Record
from formats.errors import Refusal
from formats.ir.module import Module
from formats.ir.schema import SHAPES, BlockId, TypeCode
from formats.ir.tables.records import chars
from formats.ir.write.attributes import type_operands

if TYPE_CHECKING:
    from formats.ir.body.numbering import TypeNumbers

_WITH_TYPES = (BlockId.CONSTANTS, BlockId.METADATA)


def unused_types(module: Module) -> set[int]:
    """Where something that we cannot read may name a type, all are kept."""
    candidates = _with_parts(module, module.types.released) - {*module.types.merged.values()}
    known = SHAPES[BlockId.TYPE].keys() >= module.type_block.by_code().keys()
    if (
        candidates
        and known
        and all(block.id in SHAPES or not block.id for block in module.block.blocks)
    ):
        with suppress(Refusal):
            return _unseen(module, candidates)
    return set()


def _with_parts(module: Module, ids: set[int]) -> set[int]:
    table, found, waiting = module.types.table, set(), list(ids)
    while waiting:
        if (id := waiting.pop()) not in found:
            found.add(id)
            waiting += table.operands(id)[slice(*table.part_range(id))]
    return {id for id in found if id < table.original}


def _unseen(module: Module, candidates: set[int]) -> set[int]:
    from formats.ir.body.passes import TypeSearch

    bodies, table, in_groups = module.bodies, module.types.table, type_operands(module)
    if in_groups is None:
        return set()
    search = TypeSearch(table, candidates)
    # A type that was unused from the start stays, and needs its parts. Constants start out as i32.
    others = set(range(table.original)) - candidates
    for id in (*others, *(record.get(at) for record, at in in_groups), module.types.integer(32).id):
        search.see(id)
    for block in (module.block, *(b for b in module.block.blocks if b.id in _WITH_TYPES)):
        for _, arena in bodies.module_arenas(block, block.records if search.unseen else ()):
            search.visit(arena)
    places = dict.fromkeys([*bodies.edited, *range(len(bodies.blocks))])
    for _, arena in bodies.arenas(place for place in places if search.unseen):
        search.visit(arena)
    return set() if search.unsure else search.unseen


def _records(module: Module) -> Iterator[tuple[int, Record, Record | None]]:
    """Each type's id and record, and the record that names it."""
    name, ids = None, count()
    for record in module.type_block.records:
        if record.code == TypeCode.STRUCT_NAME:
            name = record
        elif record.code != TypeCode.NUMENTRY:
            yield next(ids), record, name
            name = None


def store_numbered(module: Module, numbers: "TypeNumbers", dropped: set[int]) -> None:
    """Comes last, since a type is only written once something has asked for its number."""
    block, table = module.type_block, module.types.table

    def numbered(id: int) -> list[int]:
        ops, parts = table.operands(id), slice(*table.part_range(id))
        ops[parts] = map(numbers.number, ops[parts])
        return ops

    # An added attribute, such as byval(T), may name an added type.
    if dropped or module.attributes.added:
        for record, at in type_operands(module) or ():
            record.set(at, numbers.number(record.get(at)))
    if dropped:
        gone = set()
        for id, record, name in _records(module):
            if id in dropped:
                gone |= {record, name}
            else:
                record.ops = numbered(id)
        block.items = [item for item in block.items if item not in gone]
    for id in numbers.appended:
        if table.code(id) in (TypeCode.OPAQUE, TypeCode.TARGET_TYPE):
            block.items.append(Record(TypeCode.STRUCT_NAME, chars(module.types.names[id])))
        block.items.append(Record(table.code(id), numbered(id)))
    if dropped or numbers.appended:
        counts = block.by_code().get(TypeCode.NUMENTRY) or [Record(TypeCode.NUMENTRY, [])]
        counts[-1].ops = [table.original - len(dropped) + len(numbers.appended)]
        if counts[-1] not in block.items:
            block.items.insert(0, counts[-1])
