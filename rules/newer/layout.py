from collections.abc import Callable

from formats.ir import Function, Module, Type
from formats.ir.schema import TypeCode
from formats.light import cache
from rules import Findings, Options, change, rule
from rules.downgrade.data_layout import new_alignments
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE
from rules.newer.releases import later_releases

_TODAYS_SPACES_SINCE, _GARBLED_SINCE = 7, 20
_LAST_PART = "-ni:7"
_AGGREGATES = (TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED, TypeCode.ARRAY)


@rule("newer-layout", order=MODULE)
def layout(module: Module, options: Options) -> Findings:
    """Sees to a data layout, and memory, that a newer target would take in another way.

    Refused for x86 from LLVM 18 on, since the field moves from byte 8 to byte 16:

        %field = getelementptr { i8, i128 }, ptr %s, i32 0, i32 1

    A reader imposes its own data layout, and later ones align `i128`, and on NVPTX `i256`, more.
    Clang pads such structs itself, so they stay as they are.

    AMDGPU numbered its address spaces otherwise before LLVM 7. A module of that time is refused
    unless it has only global and local pointers. One of LLVM 9 to 11 gets `G1` in its layout: from
    20 on, a reader that adds this itself garbles the string, and then rejects it.
    """
    releases = later_releases(module, options)
    if _TODAYS_SPACES_SINCE in releases and module.architecture in ("amdgcn", "r600"):
        _check_spaces(module)
    # libNVVM keeps to the layout that `libnvvm-data-layout` states.
    imposes_layout = releases and options.target and not options.target.is_libnvvm
    widths = set(module.types.widths()) if imposes_layout else set()
    for release in releases if max(widths, default=0) > 64 else ():
        if added := new_alignments(module, release):
            _check_offsets(module, added, release)
    before = module.layout.string
    lacks_globals = before.endswith(_LAST_PART) and "G" not in before
    if _GARBLED_SINCE in releases and module.architecture == "amdgcn" and lacks_globals:
        after = f"{before.removesuffix(_LAST_PART)}-G1{_LAST_PART}"
        module.set_layout(after)
        yield change(None, "data layout", before, after)


def _check_spaces(module: Module) -> None:
    """Constant memory had 2, and is 4 now. Unless allocas were in 5, private had 0, and flat 4."""
    moved = (2, 4) if module.layout.alloca_space else (0, 2, 4, 5)
    pointers = map(module.types.__getitem__, module.types.table.with_code(TypeCode.POINTER))
    data = (p for p in pointers if p.space in moved and p.pointee and not p.pointee.is_function)
    for symbol, id in module.users_of_types([pointer.id for pointer in data]):
        if symbol and not symbol.name.startswith("llvm."):
            what = f"{module.types[id].space}, which AMDGPU gave another meaning in LLVM 7,"
            obstruct(module, "address space", what, symbol, None)


def _check_offsets(module: Module, added: list[str], release: int) -> None:
    from formats.ir.tables.type_layout import TypeLayout

    # Without a layout of its own, the module had its backend's.
    parts, types = module.layout.parts or ["i64:64"], module.types
    old, new = TypeLayout(parts), TypeLayout([*added, *parts])

    @cache
    def moves(type: Type) -> bool:
        before, after = old.place(type), new.place(type)
        differs = (before.size, before.offsets) != (after.size, after.offsets)
        return differs or (type.code in _AGGREGATES and any(map(moves, type.parts)))

    aggregates = (types[id] for code in _AGGREGATES for id in types.table.with_code(code))
    moving = [type.id for type in aggregates if moves(type)]
    for symbol in dict.fromkeys(symbol for symbol, _ in module.users_of_types(moving)):
        if symbol and (not isinstance(symbol, Function) or _accesses(module, symbol, moves)):
            what = f"with a wide integer, which LLVM {release} and later lay out in another way,"
            obstruct(module, "struct", what, symbol, None)


def _accesses(module: Module, function: Function, moves: Callable[[Type], bool]) -> bool:
    """A pair of values in registers has no layout."""
    if function.is_declaration:
        return False
    for access in module.bodies[function].instructions("getelementptr", "load", "store"):
        if access.opcode == "getelementptr":
            type = access["source_type"] or access["pointer"].type.scalar.pointee
        else:
            type = access["value"].type if access.opcode == "store" else access.type
        if type and moves(type):
            return True
    return False
