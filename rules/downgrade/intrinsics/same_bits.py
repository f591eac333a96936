"""Target intrinsics that kept their name and meaning, and took other types of the same bits."""

from formats.intrinsics import Pattern, lookup
from formats.ir import Module, Type, Value
from rules import Findings
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.declared import base_name, lacking, proper_name
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower_all, rename

# bfloat was i16, x86's dot products took i32, and a vector of one element was that element.
_RETYPED = ("bf16", ".vpdp", "llvm.nvvm.tcgen05.ld.", "llvm.nvvm.tcgen05.st.")


def keep_names(module: Module, release: int, prefix: str) -> Findings:
    """For all with this prefix: drops a suffix that the release lacks, or casts to its types."""
    renamed, retyped = [], {}
    for function in lacking(module, release, prefix):
        base = base_name(function)
        older = lookup(base, release) if base else None
        if not base or not older or older.name != base:
            continue
        if proper_name(function, release, base):
            renamed.append((function, base))
        elif not older.overloads and any(part in base for part in _RETYPED):
            retyped[base] = Lowering("the same, on integers", _under_its_name)
    yield from rename(module, release, renamed)
    if retyped:
        yield from lower_all(module, release, retyped)


def _under_its_name(site: Site) -> Value | None:
    callee = site.old.callee
    assert callee
    older = lookup(callee.name.removesuffix(".replaced"), site.release)
    if not older:
        raise NoLowering
    return with_casts(site, older.name)


def with_casts(site: Site, base: str) -> Value | None:
    """Calls an intrinsic that is not overloaded, with bitcasts where it has integers."""
    older = lookup(base, site.release)
    given = [site.type, *(argument.type for argument in site.arguments)]
    if not older or older.name != base or len(older.signature) != len(given):
        raise NoLowering
    result, *taken = (_type(site, *pair) for pair in zip(older.signature, given, strict=True))
    arguments = map(site.bitcast, site.arguments, taken)
    call = site.forward(base, *arguments, result=result)
    return site.bitcast(call, site.type) if call.has_result else None


def _type(site: Site, pattern: Pattern, given: Type) -> Type:
    from formats.intrinsics.matching import bits

    scalar = pattern.parts[0] if pattern.kind == "vector" else pattern
    if not (scalar.kind[0] == "i" and scalar.kind[1:].isdigit()):
        return given
    width, length = int(scalar.kind[1:]), pattern.number or 1
    if width * length != bits(given.scalar) * (given.length or 1):
        raise NoLowering
    integer = site.types.integer(width)
    return integer if scalar is pattern else site.vector_type(integer, length)
