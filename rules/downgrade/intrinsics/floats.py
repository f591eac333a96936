"""Expands intrinsics on floating-point numbers that need no library, for any target."""

from functools import partial, reduce

from formats.intrinsics.matching import bits
from formats.ir import BinaryOp, Predicate, Value
from formats.ir.schema import TypeCode
from rules.downgrade.intrinsics.code import Code, FloatPredicate, NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

# Fast-math flags.
_NO_NANS, _NO_SIGNED_ZEROS = 1 << 1, 1 << 3


def extremum(
    code: Code, lhs: Value, rhs: Value, *, least: bool, keeps_nan: bool, fast_math: int = 0
) -> Value:
    """IEEE 754-2019's minimum or maximum, or without `keeps_nan`, minimumNumber or maximumNumber.

    `llvm.minnum` will not do: it may take either zero, and may not skip a signalling NaN.
    """
    before = FloatPredicate.OLT if least else FloatPredicate.OGT
    takes_lhs = code.compare(before, lhs, rhs)
    if not fast_math & _NO_SIGNED_ZEROS:
        if lhs.type.scalar.code == TypeCode.PPC_FP128:
            raise NoLowering("on ppc_fp128")
        word = code.bitcast(lhs, code.integer_type(lhs.type, bits(lhs.type.scalar)))
        has_sign = code.compare(Predicate.SLT if least else Predicate.SGE, word, 0)
        takes_lhs = code.select(code.compare(FloatPredicate.OEQ, lhs, rhs), has_sign, takes_lhs)
    if not fast_math & _NO_NANS:
        # With a NaN, all the compares above are false.
        tested = lhs if keeps_nan else rhs
        takes_lhs = code.either(takes_lhs, code.compare(FloatPredicate.UNO, tested, tested))
    return code.select(takes_lhs, lhs, rhs)


def _extremum(least: bool, keeps_nan: bool, site: Site) -> Value:
    """Of two operands, or of a vector's elements."""
    operands = site.arguments if site.arguments[1:] else site.elements(site.arguments[0])
    step = partial(extremum, site, least=least, keeps_nan=keeps_nan, fast_math=site.fast_math)
    return reduce(step, operands)


def _sine_and_cosine(site: Site) -> Value:
    (angle,) = site.arguments
    parts = [site.with_fast_math(base, angle.type, angle) for base in ("llvm.sin", "llvm.cos")]
    return site.struct(site.type, parts)


def _fraction_and_whole(site: Site) -> Value:
    (number,) = site.arguments
    type = number.type
    whole = site.intrinsic("llvm.trunc", type, number)
    # An infinity minus itself is a NaN, but its fraction is 0.
    is_whole = site.compare(FloatPredicate.OEQ, number, whole)
    rest = site.select(is_whole, site.body.null(type), site.binary(BinaryOp.SUB, number, whole))
    return site.struct(site.type, [site.intrinsic("llvm.copysign", type, rest, number), whole])


def _selects(least: bool, keeps_nan: bool) -> Lowering:
    return Lowering("compares and selects", partial(_extremum, least, keeps_nan))


LOWERINGS = {
    "llvm.minimum": _selects(least=True, keeps_nan=True),
    "llvm.maximum": _selects(least=False, keeps_nan=True),
    "llvm.minimumnum": _selects(least=True, keeps_nan=False),
    "llvm.maximumnum": _selects(least=False, keeps_nan=False),
    "llvm.vector.reduce.fminimum": _selects(least=True, keeps_nan=True),
    "llvm.vector.reduce.fmaximum": _selects(least=False, keeps_nan=True),
    "llvm.sincos": Lowering("llvm.sin and llvm.cos", _sine_and_cosine),
    "llvm.modf": Lowering("llvm.trunc and a subtraction", _fraction_and_whole),
}
