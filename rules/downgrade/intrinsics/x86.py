"""x86 intrinsics whose vectors were once declared with other elements, for the same bits."""

from formats.intrinsics import Pattern, lookup
from formats.ir import Type, Value
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

# Dot products of bytes and words took i32 up to LLVM 21, and bfloat was an integer in 15.
PREFIXES = tuple(
    f"llvm.x86.{family}" for family in ("avx2.vpdp", "avx512.vpdp", "avx10.vpdp", "avx512bf16.")
)


def _older(site: Site, pattern: Pattern, type: Type) -> Type:
    element = pattern.parts[0].kind if pattern.kind == "vector" else ""
    if not element.startswith("i"):
        return type
    return site.vector_type(site.types.integer(int(element[1:])), pattern.number or 0)


def recast(base: str) -> Lowering:
    def build(site: Site) -> Value:
        intrinsic = lookup(base, site.release)
        if not intrinsic:
            raise NoLowering
        result, *parameters = intrinsic.signature
        pairs = zip(parameters, site.arguments, strict=True)
        arguments = [site.bitcast(one, _older(site, pattern, one.type)) for pattern, one in pairs]
        call = site.forward(base, *arguments, result=_older(site, result, site.type))
        return site.bitcast(call, site.type)

    return Lowering("its older vector types, with bitcasts", build)
