"""Floating-point numbers of each type, computed exactly."""

import math
from fractions import Fraction

# The bits of the exponent and of the fraction.
FLOATS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52)}


def value(type, bits):
    """As a float, which holds any of them exactly."""
    exponent_bits, fraction_bits = FLOATS[type]
    top, bias = (1 << exponent_bits) - 1, (1 << exponent_bits - 1) - 1
    field, fraction = bits >> fraction_bits & top, bits % (1 << fraction_bits)
    if field == top:
        size = math.nan if fraction else math.inf
    else:
        whole = fraction + (bool(field) << fraction_bits)
        size = math.ldexp(whole, max(field, 1) - bias - fraction_bits)
    return -size if bits >> exponent_bits + fraction_bits & 1 else size


def rounded(type, number, whole=round):
    """An exact number as the type has it: by default the nearest, or of two the even one."""
    if isinstance(number, float) and (not math.isfinite(number) or not number):
        return number
    exponent_bits, fraction_bits = FLOATS[type]
    size, bias = abs(Fraction(number)), (1 << exponent_bits - 1) - 1
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, 1 - bias) - fraction_bits)
    size = abs(whole(Fraction(number) / step)) * step
    result = math.inf if size >= 2 ** (bias + 1) else float(size)
    return -result if number < 0 else result


def bits_of(type, number):
    """The reverse of `value`. Every NaN has all but the sign set, as a GPU makes it."""
    exponent_bits, fraction_bits = FLOATS[type]
    sign, bias = 1 << exponent_bits + fraction_bits, (1 << exponent_bits - 1) - 1
    if math.isnan(number):
        return sign - 1
    if math.isinf(number):
        size = sign - (1 << fraction_bits)
    else:
        field = max(math.frexp(number)[1] - 1 + bias, 1) if number else 1
        whole = math.ldexp(abs(number), fraction_bits + bias - field)
        size = (field - 1 << fraction_bits) + int(whole)
    return size | sign * (math.copysign(1, number) < 0)


def same(got, wanted):
    """Tells the zeros apart, and no two NaNs."""
    return repr(got) == repr(wanted)


def samples(type, chance, count=60):
    """Bits of the edge cases, and of random numbers."""
    exponent_bits, fraction_bits = FLOATS[type]
    unit, sign = 1 << fraction_bits, 1 << exponent_bits + fraction_bits
    one, infinity = (sign >> 1) - unit, sign - unit
    edges = [0, 1, unit - 1, unit, one, one + 1, infinity - 1, infinity, infinity + 1, sign - 1]
    near_one = [one + chance.randrange(-4 * unit, 9 * unit) for _ in range(count // 2)]
    others = [chance.randrange(2 * sign) for _ in range(count // 2)]
    return [*edges, *(bits | sign for bits in edges), *near_one, *others]
