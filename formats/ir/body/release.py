"""The LLVM release that a module's records need, for producers that do not name one."""

from formats.ir.body.bodies import Bodies
from formats.ir.body.passes import Census
from formats.ir.schema import SHAPES, AttrKind, BlockId
from formats.ir.schema.attributes import (
    KINDS_ADDED,
    MEMORY_VERSIONS_ADDED,
    TYPED_ATTRIBUTES_SINCE,
    Encoding,
)
from formats.ir.schema.fields import OLDEST_LLVM
from formats.ir.tables.attributes import AttributeTable
from formats.light import Iterator


def release_needed(bodies: Bodies) -> float:
    """It says nothing of intrinsics, or of what the release's verifier accepts."""
    census, block = Census(), bodies.module.block
    for nested in (block, *(b for b in block.blocks if b.id != BlockId.FUNCTION)):
        if nested.id in SHAPES:
            census.visit_records(bodies.decoder, nested)
    unknown = set(bodies.index.with_unknown_records())
    for _, arena in bodies.arenas(p for p in range(len(bodies.blocks)) if p not in unknown):
        census.visit(arena)
    shapes = (SHAPES[block_id][code].since for block_id, code in census.records)
    return max(OLDEST_LLVM, *shapes, *_fields(census), *_attributes(bodies.module.attributes))


def _fields(census: Census) -> Iterator[float]:
    for shape, field, bits, greatest in census.fields():
        if bits or not shape.skips_tail:
            yield field.since
        for mark, release in (field.added or {}).items():
            if bits & mark if field.kind == "flags" else greatest >= mark:
                yield release


def _attributes(table: AttributeTable) -> Iterator[float]:
    for id in table.groups:
        for key, ops in table.group(id).items():
            if isinstance(key, int):
                yield from (release for first, release in KINDS_ADDED.items() if key >= first)
            if ops[0] in (Encoding.TYPE, Encoding.WITHOUT_TYPE):
                yield TYPED_ATTRIBUTES_SINCE
            if key == AttrKind.MEMORY and ops[0] == Encoding.INTEGER:
                yield from (r for first, r in MEMORY_VERSIONS_ADDED.items() if ops[2] >= first)
