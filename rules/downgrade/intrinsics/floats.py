"""Expands intrinsics on floating-point numbers that need no library, for any target."""

from formats.intrinsics.matching import bits
from formats.ir import AttrKind, BinaryOp, Cast, Predicate, Type, Value
from formats.ir.schema import TypeCode
from formats.light import partial, reduce
from rules.downgrade.intrinsics.code import Code, FloatPredicate, NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

# Fast-math flags.
_NO_NANS, _NO_SIGNED_ZEROS, APPROXIMATE_FUNCTIONS = 1 << 1, 1 << 3, 1 << 6
# The bits below the exponent. Those of x86_fp80 include the leading 1.
_FRACTION_BITS: dict[int, int] = {
    TypeCode.HALF: 10,
    TypeCode.BFLOAT: 7,
    TypeCode.FLOAT: 23,
    TypeCode.DOUBLE: 52,
    TypeCode.X86_FP80: 64,
    TypeCode.FP128: 112,
}
_CLASS_BITS = ((6, 7, 8, 9, 0, 1), (5, 4, 3, 2, 0, 1))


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


class Format:
    """The encodings of a floating-point type's positive numbers, which are ordered as those are."""

    def __init__(self, type: Type) -> None:
        if type.scalar.code not in _FRACTION_BITS:
            raise NoLowering("on ppc_fp128")
        self.width, self.fraction = bits(type.scalar), _FRACTION_BITS[type.scalar.code]
        self.sign = 1 << self.width - 1
        self._lead = 1 << 63 if type.scalar.code == TypeCode.X86_FP80 else 0
        self.bias = (self.sign >> self.fraction + 1) - 1
        self.least_normal, self.infinity = map(self.power, (1 - self.bias, self.bias + 1))
        self.least_quiet = self.infinity | (self._lead or 1 << self.fraction) >> 1

    def power(self, exponent: int) -> int:
        """Of two, or infinity if that is too great."""
        return min(exponent, self.bias + 1) + self.bias << self.fraction | self._lead


def _in_class(site: Site) -> Value:
    """Tests of the bits raise no exception, and see denormals in any mode."""
    value, mask = site.arguments[0], site.immediate(1) or 0
    form = Format(value.type)
    word = site.bitcast(value, site.integer_type(value.type, form.width))
    # Zero, subnormal, normal, infinite, signalling and quiet, and the mask's bit for each.
    starts = (
        0,
        1,
        form.least_normal,
        form.infinity,
        form.infinity + 1,
        form.least_quiet,
        form.sign,
    )
    positive, negative = ([mask >> at & 1 for at in ats] for ats in _CLASS_BITS)
    if positive == negative:
        word, negative = site.both(word, form.sign - 1), []
    spans: list[tuple[int, int]] = []
    for sign, chosen in ((0, positive), (form.sign, negative)):
        for at in (at for at, is_chosen in enumerate(chosen) if is_chosen):
            start, end = sign + starts[at], sign + starts[at + 1]
            spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
    tests = [
        site.compare(
            Predicate.ULE,
            site.binary(BinaryOp.SUB, word, start) if start else word,
            end - start - 1,
        )
        for start, end in spans
    ]
    return reduce(site.either, tests) if tests else site.integer(site.type, 0)


def _saturated(signed: bool, site: Site) -> Value:
    (value,) = site.arguments
    form, type = Format(value.type), site.type
    magnitude = (type.scalar.width or 1) - signed
    limit = form.power(magnitude)
    low = site.number(value.type, form.sign | limit if signed else 0)
    is_low = site.compare(FloatPredicate.OLE, value, low)
    is_high = site.compare(FloatPredicate.OGE, value, site.number(value.type, limit))
    # Older optimisers let poison through a select, so only what fits is converted.
    is_outside = site.either(is_low, is_high)
    is_outside = site.either(is_outside, site.compare(FloatPredicate.UNO, value, value))
    inside = site.select(is_outside, site.body.null(value.type), value)
    result: Value = site.cast(Cast.FPTOSI if signed else Cast.FPTOUI, inside, type)
    if signed:
        result = site.select(is_low, site.integer(type, 1 << magnitude), result)
    return site.select(is_high, site.integer(type, (1 << magnitude) - 1), result)


def _round_to_even(site: Site) -> Value:
    if site.old.caller.attributes.slots(AttrKind.STRICT_FP):
        raise NoLowering("where the rounding mode may be another")
    return site.forward("llvm.rint", *site.arguments)


def round_away(site: Site) -> Value:
    """`llvm.round`, from the fraction that `llvm.trunc` leaves."""
    (value,) = site.arguments
    form, type = Format(site.type), site.type
    whole = site.intrinsic("llvm.trunc", type, value)
    rest = site.intrinsic("llvm.fabs", type, site.binary(BinaryOp.SUB, value, whole))
    one = site.intrinsic("llvm.copysign", type, site.number(type, form.power(0)), value)
    goes_up = site.compare(FloatPredicate.OGE, rest, site.number(type, form.power(-1)))
    return site.select(goes_up, site.binary(BinaryOp.ADD, whole, one), whole)


def _to_integer(rounding: str, site: Site) -> Value:
    (value,) = site.arguments
    return site.cast(Cast.FPTOSI, site.with_fast_math(rounding, value.type, value), site.type)


def _selects(least: bool, keeps_nan: bool) -> Lowering:
    return Lowering("compares and selects", partial(_extremum, least, keeps_nan))


LOWERINGS = {
    "llvm.is.fpclass": Lowering("tests of the bits", _in_class),
    "llvm.fptosi.sat": Lowering("compares and selects", partial(_saturated, True)),
    "llvm.fptoui.sat": Lowering("compares and selects", partial(_saturated, False)),
    "llvm.roundeven": Lowering("llvm.rint", _round_to_even),
    **{
        f"llvm.{prefix}{name}": Lowering(
            f"llvm.{name} and fptosi", partial(_to_integer, f"llvm.{name}")
        )
        for name in ("round", "rint")
        for prefix in ("l", "ll")
    },
    "llvm.minimum": _selects(least=True, keeps_nan=True),
    "llvm.maximum": _selects(least=False, keeps_nan=True),
    "llvm.minimumnum": _selects(least=True, keeps_nan=False),
    "llvm.maximumnum": _selects(least=False, keeps_nan=False),
    "llvm.vector.reduce.fminimum": _selects(least=True, keeps_nan=True),
    "llvm.vector.reduce.fmaximum": _selects(least=False, keeps_nan=True),
    "llvm.sincos": Lowering("llvm.sin and llvm.cos", _sine_and_cosine),
    "llvm.modf": Lowering("llvm.trunc and a subtraction", _fraction_and_whole),
}
