from formats.bitstream import Record
from formats.ir import Module
from formats.ir.body.debug_info import (
    Place,
    edit_nodes,
    field,
    move_to_module,
    named_by,
    own_places,
    with_field,
)
from formats.ir.schema import MetadataCode
from formats.ir.schema.metadata import DISTINCT, HAS_SP_FLAGS, SP_DEFINITION
from formats.ir.tables.metadata import Scope
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS
from rules.newer.releases import later_releases

_SUBPROGRAM, _COMPOSITE = MetadataCode.SUBPROGRAM, MetadataCode.COMPOSITE_TYPE
_BLOCKS = (MetadataCode.LEXICAL_BLOCK, MetadataCode.LEXICAL_BLOCK_FILE)
# Bits of a subprogram's version, and of DIFlags.
_HAS_UNIT = 2
_BLOCK_BYREF_STRUCT, _ALL_CALLS_DESCRIBED = 1 << 4, 1 << 29
_WITHOUT_OLD_TYPE_NAMES = 2
_SCOPE, _TYPE, _SP_FLAGS, _UNIT = map(_SUBPROGRAM.position, ("scope", "type", "sp_flags", "unit"))
_IDENTIFIER, _FLAGS = map(_COMPOSITE.position, ("identifier", "flags"))
# Without spFlags, a subprogram has two more fields after its type, and a third before its unit.
_IS_DEFINITION, _OLD_FIELDS = _TYPE + 2, 3
# The fields that name nodes, of those that a declaration shares with its definition.
_SHARED = (
    *("scope", "name", "linkage_name", "file", "type", "containing_type"),
    *("template_parameters", "thrown_types", "annotations", "target_function_name"),
)
_OWN = ("unit", "declaration", "retained_nodes")
_VARIABLE = MetadataCode.LOCAL_VAR
_ARGUMENT = _VARIABLE.position("argument")
# Where each local node has its scope.
_SCOPE_AT: dict[int, int] = {
    **{shape: shape.position("scope") for shape in (*_BLOCKS, MetadataCode.IMPORTED_ENTITY)},
    **{shape: shape.position("scope") for shape in (_VARIABLE, MetadataCode.LABEL)},
}


@rule("newer-debug-info", order=DETAILS)
def debug_info(module: Module, options: Options) -> Findings:
    """Mends debug info that a newer target would drop whole, or fail to link.

    Before, as rustc up to 1.70 describes a method:

        !3 = distinct !DISubprogram(name: "len", scope: !4, spFlags: DISPFlagDefinition)
        !4 = !DICompositeType(name: "String", identifier: "a8fd67db")

    After `--target llvm-18`:

        !3 = distinct !DISubprogram(name: "len", scope: !4, declaration: !5, ...)
        !5 = !DISubprogram(name: "len", scope: !4)

    | from LLVM | before | after |
    | --- | --- | --- |
    | 10 | `DIFlagBlockByrefStruct` | no flag |
    | 18 | a method without a declaration, of a type with an identifier | one with a declaration |
    | 22 | a function that retains another's variables | one that retains none |
    | 23 | a function that retains two variables for one parameter | the same |
    | 23 | a function without a type | one with an empty type |
    """
    releases = later_releases(module, options)
    if not releases or not module.metadata.named("llvm.dbg.cu"):
        return
    bodies = module.bodies
    if 10 in releases and (count := edit_nodes(bodies, [_COMPOSITE], _without_byref)):
        yield change(None, f"flags of debug info ({count})", "DIFlagBlockByrefStruct", None)
    # First, so that a new declaration has the type too.
    if 23 in releases and (count := edit_nodes(bodies, [_SUBPROGRAM], _with_type)):
        yield change(None, f"types of functions in debug info ({count})", None, "an empty one")
    # Only a linker checks this, so D's compiler still writes it with later releases.
    if releases[-1] >= 18 and (count := _declare_methods(module)):
        yield change(None, f"declarations of methods in debug info ({count})", None, "added")
    if 22 in releases and (count := edit_nodes(bodies, [_SUBPROGRAM], _without_strays)):
        yield change(None, f"lists of retained nodes ({count})", "with another function's", None)
    if 23 in releases and (count := edit_nodes(bodies, [_SUBPROGRAM], _without_doubles)):
        yield change(None, f"lists of retained nodes ({count})", "with a parameter twice", None)


def _at(subprogram: Record, name: str) -> int:
    at = _SUBPROGRAM.position(name)
    if field(subprogram, 0) & HAS_SP_FLAGS or at <= _TYPE:
        return at
    return at + _OLD_FIELDS if at >= _UNIT else at + _OLD_FIELDS - 1


def _may_define(subprogram: Record) -> bool:
    """A definition is distinct, and has a unit. Before LLVM 3.9 there is no such field."""
    return field(subprogram, 0) & (DISTINCT | _HAS_UNIT) == DISTINCT | _HAS_UNIT


def _without_byref(record: Record, _: Place) -> list[int] | None:
    if not field(record, _FLAGS) & _BLOCK_BYREF_STRUCT:
        return None
    return with_field(record, _FLAGS, record.get(_FLAGS) ^ _BLOCK_BYREF_STRUCT)


def _with_type(record: Record, place: Place) -> list[int] | None:
    if record.size() <= _TYPE or record.get(_TYPE):
        return None
    intern = place.bodies.metadata.intern
    types = intern((MetadataCode.NODE,)) + 1
    type = intern((MetadataCode.SUBROUTINE_TYPE, _WITHOUT_OLD_TYPE_NAMES, 0, types, 0))
    return with_field(record, _TYPE, type + 1)


def _lacks_declaration(place: Place, record: Record) -> bool:
    at = _may_define(record) and _at(record, "declaration")
    if not at or record.size() <= at or record.get(at):
        return False
    operand = record.get(_at(record, "unit")) and record.get(_SCOPE)
    owner = operand and named_by(place.scope, operand, _COMPOSITE)
    return bool(owner and field(owner, _IDENTIFIER))


def _declare_methods(module: Module) -> int:
    bodies, metadata = module.bodies, module.metadata
    is_needed = any(_lacks_declaration(Place(bodies), r) for r in metadata.records([_SUBPROGRAM]))
    # A new node is the module's, and can name none of a function's own.
    for place in own_places(bodies, [_SUBPROGRAM]):
        records = place.nodes([_SUBPROGRAM]).values()
        lacking = [record for record in records if _lacks_declaration(place, record)]
        if named := [field(r, _at(r, name)) for r in lacking for name in _SHARED]:
            move_to_module(place.body, [operand - 1 for operand in named if operand], metadata)
            is_needed = True
    return edit_nodes(bodies, [_SUBPROGRAM], _with_declaration) if is_needed else 0


def _with_declaration(record: Record, place: Place) -> list[int] | None:
    if not _lacks_declaration(place, record):
        return None
    ops = list(record.ops)
    for at in (_at(record, name) for name in _OWN):
        ops[at : at + 1] = [0] * (at < len(ops))
    ops[0] &= ~DISTINCT
    if ops[0] & HAS_SP_FLAGS:
        ops[_SP_FLAGS] &= ~SP_DEFINITION
    else:
        ops[_IS_DEFINITION] = 0
    ops[_at(record, "flags")] &= ~_ALL_CALLS_DESCRIBED
    declaration = place.bodies.metadata.intern((_SUBPROGRAM, *ops))
    return with_field(record, _at(record, "declaration"), declaration + 1)


def _retained(record: Record, place: Place) -> list[int]:
    operand = field(record, _at(record, "retained_nodes")) if _may_define(record) else 0
    listed = operand and named_by(place.scope, operand, MetadataCode.NODE)
    return listed.ops if listed else []


def _without_strays(record: Record, place: Place) -> list[int] | None:
    owners = {_owner(place.scope, operand) for operand in _retained(record, place)}
    return with_field(record, _at(record, "retained_nodes"), 0) if owners - {place.id + 1} else None


def _without_doubles(record: Record, place: Place) -> list[int] | None:
    if len(retained := _retained(record, place)) < 2:
        return None
    nodes = (named_by(place.scope, operand, _VARIABLE) for operand in set(retained))
    numbers = [number for node in nodes if node and (number := field(node, _ARGUMENT))]
    has_doubles = len(set(numbers)) < len(numbers)
    return with_field(record, _at(record, "retained_nodes"), 0) if has_doubles else None


def _owner(scope: Scope, operand: int) -> int:
    """The subprogram that a variable, a label or an import is in, as an operand."""
    seen = set()
    while operand not in seen and (local := named_by(scope, operand, *_SCOPE_AT)):
        seen.add(operand)
        operand = field(local, _SCOPE_AT[local.code])
    return operand
