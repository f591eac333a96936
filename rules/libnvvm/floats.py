"""Intrinsics on floating-point numbers that a compiler gets wrong, or that its verifier rejects."""

from formats.ir import BinaryOp, Cast, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules.downgrade.intrinsics.code import FloatPredicate, NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

_LETTERS: dict[int, str] = {TypeCode.FLOAT: "f", TypeCode.DOUBLE: "d"}
_ONE_HALF: dict[int, int] = {TypeCode.FLOAT: 0x3F000000, TypeCode.DOUBLE: 0x3FE0000000000000}
# NVVM's `round` takes halfway cases to the even number.
_NVVMS = {"fabs": "fabs", "floor": "floor", "ceil": "ceil", "trunc": "trunc"}
_NVVMS |= {"rint": "round", "nearbyint": "round"}


def _as_float(base: str, site: Site) -> Value:
    """For those whose result is exact in the narrow type too."""
    if site.type.code not in (TypeCode.HALF, TypeCode.BFLOAT):
        raise NoLowering
    wide = site.cast(Cast.FPEXT, site.arguments[0], site.types.get(TypeCode.FLOAT))
    return site.cast(Cast.FPTRUNC, site.intrinsic(base, wide.type, wide), site.type)


def _nvvms(name: str, site: Site) -> Value:
    if letter := _LETTERS.get(site.type.code):
        return site.intrinsic(f"llvm.nvvm.{_NVVMS[name]}.{letter}", site.type, *site.arguments)
    return _as_float(f"llvm.{name}", site)


def _round(site: Site) -> Value:
    """Halfway cases go away from zero. The fraction is exact, where adding 0.5 would not be."""
    (number,), type = site.arguments, site.type
    if type.code not in _ONE_HALF:
        return _as_float("llvm.round", site)
    half = site.number(type, _ONE_HALF[type.code])
    whole = site.intrinsic("llvm.trunc", type, number)
    fraction = site.intrinsic("llvm.fabs", type, site.binary(BinaryOp.SUB, number, whole))
    one = site.intrinsic("llvm.copysign", type, site.binary(BinaryOp.ADD, half, half), number)
    is_up = site.compare(FloatPredicate.OGE, fraction, half)
    return site.select(is_up, site.binary(BinaryOp.ADD, whole, one), whole)


def _with_sign(site: Site) -> Value:
    width = site.module.layout.types.bits(site.type)
    size, sign = (site.bitcast(one, site.types.integer(width)) for one in site.arguments)
    top = 1 << width - 1
    return site.bitcast(site.either(site.both(size, top - 1), site.both(sign, top)), site.type)


LOWERINGS = {
    **{f"llvm.{name}": Lowering("NVVM's own", partial(_nvvms, name)) for name in _NVVMS},
    "llvm.round": Lowering("llvm.trunc and a correction", _round),
    "llvm.copysign": Lowering("masks", _with_sign),
}
