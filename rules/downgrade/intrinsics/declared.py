"""Which of a module's intrinsics a release has."""

from formats.intrinsics import RELEASES, Intrinsic, lookup, mangled_name, overloaded_types
from formats.ir import Function, Module, Type
from formats.light import re

# How a mangled type starts. The name of a struct or a target type may go on in any way.
_SUFFIXES = (
    r"(\.((nx)?v\d+|[ap]\d+|[ib]\d+|(b|ppc)?f\d+|sl_|f_|x86(mmx|amx)|isVoid)\w*)*"
    r"(\.(\w*s_|t\w+\.).*)?(\.\d+)?"
)


# These were `llvm.experimental.` and the same name.
_ONCE_EXPERIMENTAL = (
    *("llvm.stepvector", "llvm.vector.reverse", "llvm.vector.splice"),
    *("llvm.vector.extract", "llvm.vector.insert"),
    *("llvm.vector.interleave2", "llvm.vector.deinterleave2", "llvm.vector.partial.reduce.add"),
)
FORMER_NAMES = {
    "llvm.get.rounding": "llvm.flt.rounds",
    **{base: base.replace("llvm.", "llvm.experimental.") for base in _ONCE_EXPERIMENTAL},
}


def declared(module: Module, prefixes: str | tuple[str, ...] = "llvm.") -> list[Function]:
    symbols = module.symbols.with_prefix(prefixes)
    return [symbol for symbol in symbols if isinstance(symbol, Function) and symbol.is_declaration]


def module_of(function: Function) -> Module:
    assert isinstance(function.module, Module)
    return function.module


def proper_name(function: Function, release: int, base: str | None = None) -> str | None:
    """The release's name for a function of this type, if it fits the intrinsic.

    That is `base`, or else the one that the release takes the function's name for.
    """
    intrinsic = lookup(base or function.name, release)
    if not intrinsic or base not in (None, intrinsic.name):
        return None
    return name_for(module_of(function), intrinsic, function.value_type, release)


def name_for(module: Module, intrinsic: Intrinsic, type: Type, release: int) -> str | None:
    """With its suffixes. None if the type does not fit."""
    # Many intrinsics share a signature. The table has one object for each.
    key, known = (id(intrinsic.signature), type, release), _known(module)
    if key not in known:
        types = overloaded_types(intrinsic, type, release)
        known[key] = None if types is None else mangled_name("", *types)
    suffixes = known[key]
    return None if suffixes is None else intrinsic.name + suffixes


def _known(module: Module) -> dict[object, str | None]:
    """Each rule asks of every intrinsic. An edit to the types may change the answers."""
    known = module.views.get((proper_name, module.retypings))
    if not isinstance(known, dict):
        known = module.views[proper_name, module.retypings] = {}
    return known


def has(function: Function, release: int) -> bool:
    """Whether the release has it with this signature. A reader mends the suffixes by itself."""
    name = function.name
    proper = proper_name(function, release)
    if proper is None or proper == name:
        return proper is not None
    # LLVM 21 would take llvm.vector.splice.left for llvm.vector.splice, with a wrong suffix.
    intrinsic = lookup(name, release)
    return bool(intrinsic and re.fullmatch(_SUFFIXES, name[len(intrinsic.name) :]))


def lacking(
    module: Module, release: int, prefixes: str | tuple[str, ...] = "llvm."
) -> list[Function]:
    """The intrinsics with such a name that the release lacks, or has with another signature."""
    return [function for function in declared(module, prefixes) if not has(function, release)]


def base_name(function: Function) -> str | None:
    """Its name without suffixes, in the latest release that has it with this signature."""
    latest = next((release for release in reversed(RELEASES) if has(function, release)), None)
    intrinsic = lookup(function.name, latest) if latest else None
    return intrinsic and intrinsic.name


def base_in(function: Function, release: int) -> str | None:
    """The base name under which a release has the same intrinsic, with the same signature."""
    return _base_in(function, base_name(function), release)


def _base_in(function: Function, base: str | None, release: int) -> str | None:
    bases = (base, FORMER_NAMES.get(base)) if base else ()
    return next((one for one in bases if one and proper_name(function, release, one)), None)


def next_with(function: Function, release: int) -> int | None:
    """The oldest release after this one that has it, if only by another name."""
    base = base_name(function)
    later = (other for other in RELEASES if other > release)
    return next((n for n in later if has(function, n) or _base_in(function, base, n)), None)
