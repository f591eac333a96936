from formats.ir import Module
from formats.ir.body import debug_info
from rules import Findings, Options, WarningKind, change, note, rule, warning
from rules.maps import AMDGPU, AddressMap
from rules.spir import inline_asm, marker, noalias
from rules.spir.data_layout import moved_layout
from rules.spir.detect import Detected, detect, is_spir, shows_its_map, without_marker
from rules.spir.doubts import spirv_doubts, stray_functions
from rules.spir.functions import Globals
from rules.spir.intrinsics import move_intrinsics
from rules.spir.mangled_names import record_kept_names
from rules.spir.marker import Fact
from rules.spir.move import (
    ADDRESS_SPACES,
    LEGAL_POINTERS,
    Move,
    between,
    destination,
    pins_functions,
)
from rules.spir.readers import oldest_reader

# Their debug info has DWARF's own numbers for address spaces.
_OWN_DWARF_SPACES = ("amdgcn", "r600", "nvptx", "nvptx64")

UNUSED_FROM_MAP = WarningKind("unused-from-map", "--from-map was given, and is not applied.")
LATER_READER = WarningKind("later-reader", "After its move, a module needs a later LLVM.")

_GOING_BACK = (
    "SPIR modules move to generic-zero, but released SPIR-V tools read private-zero; "
    "--address-map private-zero goes back"
)
_NO_PORT = "amdgpu is only a numbering: the triple and every pointer's width stay as they were"


@rule(ADDRESS_SPACES)
def address_spaces(module: Module, options: Options) -> Findings:
    """Moves a SPIR or SPIR-V module to another address map.

    Before:

        target datalayout = "e-i64:64"
        define void @f(ptr %private, ptr addrspace(4) %generic)

    After:

        target datalayout = "e-i64:64-A4-P4"
        define void @f(ptr addrspace(4) %private, ptr %generic) addrspace(4)

    The destination is `--address-map`, or else the map of `--target`, or else `generic-zero`. The
    rule tells which map a module is in, so a second run changes nothing. Triples other than spir,
    spir64, spirv32 and spirv64 are left alone, unless `--from-map` is given.

    It moves pointer types, target extension types, globals, functions, allocas, the data layout,
    intrinsics, `!noalias.addrspace` and debug info. `docs/address-spaces.md` has the maps, and
    what is refused.
    """
    target = destination(module, options)
    if target is None:
        if options.from_map is not None:
            message = "--from-map is not used: the target has no map, so add --address-map"
            yield warning(None, message, UNUSED_FROM_MAP)
        return
    detected = detect(module, options.from_map)
    yield from _unused_from_map(module, options.from_map, detected, target)
    move, pinned = between(detected.map, target), pins_functions(options, target)
    moves = move.source != target or (pinned and module.layout.program_space)
    is_repaired = options.target and options.target.spirv and options.runs(LEGAL_POINTERS)
    if not is_repaired and (moves or (options.target is not None and is_spir(module))):
        yield from spirv_doubts(module, move)
    if moves:
        yield from _move(module, options, move, pinned)


def _unused_from_map(
    module: Module, from_map: AddressMap | None, detected: Detected, target: AddressMap
) -> Findings:
    if from_map is None or from_map == detected.map:
        return
    if detected.map != target or not shows_its_map(module, target, from_map):
        message = f"--from-map is not used: the module is in {detected.map}, since {detected.why}"
        yield warning(None, message, UNUSED_FROM_MAP)


def _move(module: Module, options: Options, move: Move, pinned: bool) -> Findings:
    layout, symbols = module.layout, Globals(module)
    pointers = module.types.spaces()
    used = frozenset({*pointers, *symbols.spaces(), *module.bodies.alloca_spaces()})
    move.check(used)
    program_space = move.program_space(module, layout.program_space, pinned)
    permutation = move.permutation(used)
    string, facts = moved_layout(module, move, program_space, used)

    findings = list(stray_functions(module, symbols.strays()))
    for space, count in sorted(pointers.items()):
        if space != move(space):
            what = f"address space of pointer types ({count})"
            findings.append(change(None, what, str(space), str(move(space))))
    if used & move.numbers.keys():
        module.types.move_spaces(move.numbers)
        module.bodies.move_allocas(move.numbers)
        inline_asm.keep_in_zero(module)
    if string != layout.string:
        module.set_layout(string)
        findings.append(change(None, "data layout", layout.string or None, string or None))
    findings += symbols.move(move, program_space, pinned)
    moved_from = {move(space): space for space in used if move(space) != space}
    findings += move_intrinsics(module, move, moved_from)
    findings += _move_metadata(module, move, permutation)
    findings += record_kept_names(module, options, move)
    if not module.symbols.renames and not any(found.kind == "change" for found in findings):
        return  # It has nothing on which the two maps differ.

    needs = oldest_reader(module)
    yield change(None, "address map", str(move.source), str(move.target), needs)
    yield from findings
    if options.target and needs and module.llvm <= options.target.llvm < needs:
        message = f"{options.target.name} does not load the result, which needs LLVM {needs}"
        yield warning(None, message, LATER_READER)
    yield from marker.write(module, "layout", facts)
    yield from marker.write(module, "map", _map_facts(module, options, move))
    if move.target == AMDGPU:
        yield note(_NO_PORT)
    elif options.address_map is None and options.target is None:
        yield note(_GOING_BACK)


def _move_metadata(module: Module, move: Move, permutation: dict[int, int]) -> Findings:
    before, after = str(move.source), str(move.target)
    if module.architecture not in _OWN_DWARF_SPACES and (
        count := debug_info.move_spaces(module.bodies, move.numbers)
    ):
        yield change(None, f"address spaces in debug info ({count})", before, after)
    for function in noalias.move(module, permutation):
        yield change(function, "!noalias.addrspace", before, after)


def _map_facts(module: Module, options: Options, move: Move) -> list[Fact]:
    """Records the map if a later run, with or without `--from-map`, would detect another."""
    space, has_allocas = module.layout.alloca_space, bool(module.bodies.alloca_spaces())
    told = [without_marker(space, has_allocas, given) for given in (None, options.from_map)]
    return [] if all(t and t.map == move.target for t in told) else [Fact("map", move.target)]
