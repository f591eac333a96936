"""`llvm.ldexp` and `llvm.frexp` from the bits of a number, where no library has them."""

from formats.ir import BinaryOp, Cast, Predicate, Type, Value
from formats.ir.schema import TypeCode
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.intrinsics.floats import Format
from rules.downgrade.intrinsics.integers import pick
from rules.downgrade.intrinsics.lowering import Lowering, Site

# Beyond the distance between any two exponents of a double.
_FARTHEST = 1 << 20


def widened(code: Code, value: Value) -> Value:
    """Not every GPU has 16-bit instructions. A float holds each such value, and all its scales."""
    type = value.type
    if type.scalar.code in (TypeCode.HALF, TypeCode.BFLOAT):
        return code.cast(Cast.FPEXT, value, type.with_scalar(code.types.get(TypeCode.FLOAT)))
    if type.scalar.code not in (TypeCode.FLOAT, TypeCode.DOUBLE):
        raise NoLowering("on this type")
    return value


def narrowed(code: Code, value: Value, type: Type) -> Value:
    return value if value.type is type else code.cast(Cast.FPTRUNC, value, type)


def _clamped(code: Code, value: Value, least: int, most: int) -> Value:
    value = pick("smin", code, value, code.integer(value.type, most))
    return pick("smax", code, value, code.integer(value.type, least))


def as_i32(code: Code, exponent: Value) -> Value:
    if (exponent.type.scalar.width or 0) > 32:
        exponent = _clamped(code, exponent, -_FARTHEST, _FARTHEST)
    return code.resize(exponent, code.integer_type(exponent.type, 32), signed=True)


def _scaled(site: Site) -> Value:
    """A step down stays clear of the denormals, so that only the last product is rounded."""
    value, exponent = widened(site, site.arguments[0]), as_i32(site, site.arguments[1])
    form, type = Format(value.type), value.type
    least, most = 1 - form.bias, form.bias

    def times(number: Value, power: Value) -> Value:
        field = site.binary(BinaryOp.ADD, power, form.bias)
        word = site.resize(field, site.integer_type(type, form.width))
        factor = site.bitcast(site.binary(BinaryOp.SHL, word, form.fraction), type)
        return site.binary(BinaryOp.MUL, number, factor)

    for _ in range(2):
        down = site.integer(exponent.type, least + form.fraction + 1)
        step = site.select(site.compare(Predicate.SLT, exponent, least), down, 0)
        step = site.select(site.compare(Predicate.SLE, exponent, most), step, most)
        value, exponent = times(value, step), site.binary(BinaryOp.SUB, exponent, step)
    return narrowed(site, times(value, _clamped(site, exponent, least, most)), site.type)


def _split(site: Site) -> Value:
    value = widened(site, site.arguments[0])
    form, type = Format(value.type), value.type
    word, lift = site.integer_type(type, form.width), form.fraction + 1
    size = site.both(site.bitcast(value, word), form.sign - 1)
    is_denormal = site.compare(Predicate.ULT, size, form.least_normal)
    lifted = site.binary(BinaryOp.MUL, value, site.number(type, form.power(lift)))
    bits = site.bitcast(site.select(is_denormal, lifted, value), word)
    field = site.binary(BinaryOp.LSHR, site.both(bits, form.infinity), form.fraction)
    # Zero, infinity and NaN stay. So does a denormal that the GPU takes for zero.
    is_plain = site.compare(Predicate.ULT, site.binary(BinaryOp.SUB, field, 1), 2 * form.bias)
    fraction = site.bitcast(site.either(site.both(bits, ~form.infinity), form.power(-1)), type)
    offset = site.select(is_denormal, site.integer(word, form.bias - 1 + lift), form.bias - 1)
    exponent = site.select(is_plain, site.binary(BinaryOp.SUB, field, offset), 0)
    types = site.type.parts
    fraction = narrowed(site, site.select(is_plain, fraction, value), types[0])
    return site.struct(site.type, [fraction, site.resize(exponent, types[1], signed=True)])


LOWERINGS = {
    "llvm.ldexp": Lowering("products with powers of two", _scaled),
    "llvm.frexp": Lowering("masks and shifts", _split),
}
