from collections.abc import Iterator

from formats.bitstream import Record
from formats.ir import Constant, Module
from formats.ir.body import debug_info
from formats.ir.body.debug_info import field, named_by, with_field
from formats.ir.schema import MetadataCode
from formats.ir.tables.metadata import Scope
from formats.light import partial
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS, going_down

_SIZES_AS_NODES_SINCE, _OPEN_SUBRANGES_SINCE, _LISTED_CONSTANTS_SINCE = 21, 19, 22
# The bit that says that a type's size and offset are nodes, and where those are.
_SIZED: dict[int, tuple[int, list[int]]] = {
    shape: (bit, [shape.position(name) for name in ("size", "offset") if name in shape.repeats])
    for shape, bit in (
        (MetadataCode.BASIC_TYPE, 2),
        (MetadataCode.DERIVED_TYPE, 2),
        (MetadataCode.COMPOSITE_TYPE, 4),
        (MetadataCode.STRING_TYPE, 2),
    )
}
_SUBPROGRAM, _UNIT = MetadataCode.SUBPROGRAM, MetadataCode.COMPILE_UNIT
_RETAINED, _OWNER = map(_SUBPROGRAM.position, ("retained_nodes", "unit"))
_COUNT, _UPPER = map(MetadataCode.SUBRANGE.position, ("count", "upper"))
_TYPES = (MetadataCode.DERIVED_TYPE, MetadataCode.COMPOSITE_TYPE)
_BLOCKS = (MetadataCode.LEXICAL_BLOCK, MetadataCode.LEXICAL_BLOCK_FILE)
_SCOPE_AT: dict[int, int] = {
    shape: shape.position("scope") for shape in (*_TYPES, *_BLOCKS, MetadataCode.GLOBAL_VAR)
}
_ONCE_UNLISTED = (*_TYPES, MetadataCode.GLOBAL_VAR_EXPR, MetadataCode.IMPORTED_ENTITY)
_ENUMERATION = 4
_EXTRA = MetadataCode.DERIVED_TYPE.position("extra_data")


@rule("downgrade-debug-nodes", order=DETAILS)
def debug_nodes(module: Module, options: Options) -> Findings:
    """Makes numbers of debug types' sizes, and lists a function's own declarations as before.

    Before:

        !3 = distinct !DISubprogram(name: "main", retainedNodes: !{!6, !17})
        !17 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !3, entity: !18)

    After `--target llvm-16`:

        !1 = distinct !DICompileUnit(imports: !{!17})
        !3 = distinct !DISubprogram(name: "main", retainedNodes: !{!6})

    From LLVM 21 a size or an offset is a node, whose id an older reader would take for the size.
    One that is no constant is refused. From LLVM 17 a function lists its own imports, and from 23
    its types and static variables; an older reader has them in the compile unit, or not listed.
    Before 22 a member's constant cannot be in a list, and before 19 an open array has `count: -1`.
    """
    release = going_down(module, options)
    if release is None or not module.metadata.named("llvm.dbg.cu"):
        return
    bodies, since = module.bodies, module.format
    if release < _SIZES_AS_NODES_SINCE <= since and (
        count := debug_info.edit_nodes(bodies, list(_SIZED), partial(_with_numbers, {0: 0}))
    ):
        yield change(None, f"sizes of debug types ({count})", "nodes", "numbers")
    if release < _OPEN_SUBRANGES_SINCE <= since and (count := _close_subranges(module)):
        yield change(None, f"subranges without an end ({count})", "no count", "count: -1")
    if release < _LISTED_CONSTANTS_SINCE <= since and (
        count := debug_info.edit_nodes(bodies, [MetadataCode.DERIVED_TYPE], _bare_constant)
    ):
        yield change(None, f"constants of members ({count})", "in a list", "the constant")
    if since >= 23 and (count := debug_info.edit_nodes(bodies, list(_SCOPE_AT), _out_of_blocks)):
        yield change(None, f"types and statics in a block ({count})", "its scope", "the function")
    if (since >= 23 or release < 17 <= since) and (count := _unlist(module, release)):
        yield change(None, f"retained nodes ({count})", "in a function", "in the compile unit")


def _with_numbers(
    known: dict[int, int], record: Record, place: debug_info.Place
) -> list[int] | None:
    """`known` has the number for each of the module's own nodes that was met."""
    bit, positions = _SIZED[record.code]
    ops = list(record.ops)
    if len(ops) <= positions[-1] or not ops[0] & bit:
        return None
    ops[0] &= ~bit
    for at in positions:
        if (number := known.get(ops[at])) is None:
            size = place.scope[ops[at] - 1]
            if not isinstance(size, Constant) or (number := size.integer) is None:
                return None
            if ops[at] <= len(place.bodies.metadata.entries):
                known[ops[at]] = number
        ops[at] = number
    return ops


def _close_subranges(module: Module) -> int:
    """The verifier may excuse Fortran's, but only if it happens to see their unit first."""
    metadata = module.metadata

    def close(record: Record, _: object) -> list[int] | None:
        ops = list(record.ops)
        if len(ops) <= _UPPER or ops[_COUNT] or ops[_UPPER]:
            return None
        ops[_COUNT] = metadata.wrap(module.constants.integer(-1, 64)) + 1
        return ops

    return debug_info.edit_nodes(module.bodies, [MetadataCode.SUBRANGE], close)


def _bare_constant(record: Record, place: debug_info.Place) -> list[int] | None:
    """A member's value, discriminant or offset, which Numba writes as a list of one."""
    listed = named_by(place.scope, field(record, _EXTRA), MetadataCode.NODE)
    if listed and listed.size() == 1 and named_by(place.scope, listed.get(0), MetadataCode.VALUE):
        return with_field(record, _EXTRA, listed.get(0))
    return None


def _out_of_blocks(record: Record, place: debug_info.Place) -> list[int] | None:
    """An older backend has no place for a type or a static variable in a lexical block."""
    at = _SCOPE_AT[record.code]
    outer, seen = field(record, at), set()
    while record.code not in _BLOCKS and outer not in seen:
        seen.add(outer)
        if block := named_by(place.scope, outer, *_BLOCKS):
            outer = field(block, _SCOPE_AT[block.code])
    return None if outer == field(record, at) else with_field(record, at, outer)


def _misplaced(scope: Scope, subprogram: Record, release: int) -> Iterator[tuple[int, str]]:
    """Each retained node that the release has elsewhere, and the unit's list for it, if any."""
    listed = named_by(scope, field(subprogram, _RETAINED), MetadataCode.NODE)
    for operand in listed.ops if listed else ():
        node = named_by(scope, operand, *_ONCE_UNLISTED)
        if node and node.code in _TYPES:
            yield operand, "enums" if field(node, 1) == _ENUMERATION else ""
        elif node and node.code == MetadataCode.GLOBAL_VAR_EXPR:
            yield operand, "globals"
        elif node and release < 17:
            yield operand, "imports"


def _unlist(module: Module, release: int) -> int:
    bodies, metadata = module.bodies, module.metadata
    # A unit can only list the module's own nodes.
    for place in debug_info.own_places(bodies, [_SUBPROGRAM]):
        own = [
            id
            for id, record in place.nodes([_SUBPROGRAM]).items()
            if field(record, _RETAINED) and any(_misplaced(place.scope, record, release))
        ]
        if own:
            debug_info.move_to_module(place.body, own, metadata)
            # The nodes that are left behind would seem to retain another function's variables.
            left = place.nodes([_SUBPROGRAM])
            emptied = {id: Record(_SUBPROGRAM, with_field(left[id], _RETAINED, 0)) for id in own}
            place.rewrite(emptied)
    moved: dict[tuple[int, str], list[int]] = {}
    count = 0
    for record in metadata.records([_SUBPROGRAM]):
        if misplaced := dict(_misplaced(metadata, record, release)):
            listed = named_by(metadata, record.get(_RETAINED), MetadataCode.NODE)
            kept = [
                operand for operand in (listed.ops if listed else ()) if operand not in misplaced
            ]
            metadata.touch()
            record.set(_RETAINED, metadata.intern((MetadataCode.NODE, *kept)) + 1)
            count += len(misplaced)
            for operand, name in misplaced.items():
                moved.setdefault((record.get(_OWNER), name), []).append(operand)
    for (owner, name), operands in moved.items():
        if name and (unit := named_by(metadata, owner, _UNIT)):
            _extend(module, unit, name, operands)
    return count


def _extend(module: Module, record: Record, name: str, operands: list[int]) -> None:
    metadata, at = module.metadata, _UNIT.position(name)
    listed = named_by(metadata, field(record, at), MetadataCode.NODE)
    whole = dict.fromkeys([*(listed.ops if listed else ()), *operands])
    if record.size() > at:
        record.set(at, metadata.intern((MetadataCode.NODE, *whole)) + 1)
