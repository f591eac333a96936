"""What instructions compute. Those that only approximate give the nearest number."""

import math
import operator
from fractions import Fraction

from tests.floats import FLOATS, bits_of, rounded, value
from tests.ptx import floats
from tests.ptx.integers import typed

FLOAT_NAMES = {"f16": "half", "f32": "float", "f64": "double"}
_INTEGER_TESTS = {
    "eq": "eq",
    "lg": "ne",
    "ne": "ne",
    "lt": "lt",
    "le": "le",
    "gt": "gt",
    "ge": "ge",
}
_FLOAT_TESTS = {
    "lg": "ne",
    "o": "num",
    "u": "nan",
    "neq": "neu",
    "nlg": "equ",
    "nlt": "geu",
    "nle": "gtu",
    "ngt": "leu",
    "nge": "ltu",
}
_ROUNDINGS = {"floor": "rmi", "ceil": "rpi", "trunc": "rzi", "rndne": "rni"}
_APPROXIMATE = {
    "rsq": lambda x: 1 / math.sqrt(x) if x else math.copysign(math.inf, x),
    "exp": lambda x: 2.0**x if x < 1024 or math.isnan(x) else math.inf,
    "log": lambda x: math.log2(x) if x else -math.inf,
    "sin": lambda x: math.sin(x * math.tau),
    "cos": lambda x: math.cos(x * math.tau),
}
_INTEGERS = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "abs")},
    **dict.fromkeys(("mov", "sext", "cvt"), lambda a: a),
    **dict.fromkeys(("min", "min3"), min),
    **dict.fromkeys(("max", "max3"), max),
    "mul_lo": operator.mul,
    "mad": lambda a, b, c: a * b + c,
    "med3": lambda *three: sorted(three)[1],
    "add3": lambda *three: sum(three),
    "add_co": operator.add,
    "sub_co": operator.sub,
    **dict.fromkeys(("addc", "addc_co"), lambda a, b, carry: a + b + (carry & 1)),
    **dict.fromkeys(("subb", "subb_co"), lambda a, b, carry: a - b - (carry & 1)),
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "or3": lambda a, b, c: a | b | c,
    "and_or": lambda a, b, c: a & b | c,
    "xad": lambda a, b, c: (a ^ b) + c,
    "lshl_or": lambda a, b, c: a << b % 32 | c,
    "lshl_add": lambda a, b, c: (a << b % 32) + c,
    "add_lshl": lambda a, b, c: a + b << c % 32,
    "alignbit": lambda a, b, c: (a << 32 | b) >> c % 32,
    "alignbyte": lambda a, b, c: (a << 32 | b) >> c % 4 * 8,
    "bfi": lambda mask, a, b: mask & a | ~mask & b,
    "sad": lambda a, b, c: abs(a - b) + c,
    "absdiff": lambda a, b: abs(typed("s32", a - b)),
    "cndmask": lambda a, b, mask: b if mask & 1 else a,
    "cselect": lambda a, b, flag: a if flag else b,
    "bcnt": lambda a, b: a.bit_count() + b,
    **dict.fromkeys(("mbcnt_lo", "mbcnt_hi"), lambda _, count: count),
    "bcnt1": int.bit_count,
    **dict.fromkeys(("ffbl", "ff1"), lambda a: (a & -a).bit_length() - 1),
    **{f"bitcmp{bit}": lambda a, n, bit=bit: int(a >> n % 64 & 1 == bit) for bit in (0, 1)},
    "bitset0": lambda n, a: a & ~(1 << n % 32),
    "bitset1": lambda n, a: a | 1 << n % 32,
    **dict.fromkeys(("pack", "pack_ll"), lambda a, b: b % 2**16 << 16 | a % 2**16),
    "pack_lh": lambda a, b: b >> 16 << 16 | a % 2**16,
    "pack_hh": lambda a, b: b >> 16 << 16 | a >> 16,
    **{f"lshl{n}_add": lambda a, b, n=n: (a << n) + b for n in range(1, 5)},
}


def width_of(type):
    return int(type[1:])


def number_of(type, bits):
    return value(FLOAT_NAMES[type], bits) if type in FLOAT_NAMES else typed(type, bits)


def compute(name, result, types, given, flushes=False):
    """The result's bits. An integer is not cut to its width. Scalar names start with `s_`."""
    is_scalar, name = name.startswith("s_"), name.removeprefix("s_")
    if "rev" in name and name not in ("brev", "bfrev"):
        name, given, types = (
            name.replace("rev", ""),
            given[1::-1] + given[2:],
            [*types[1::-1], *types[2:]],
        )
    if name.startswith("cvt_ubyte"):
        name, given = "cvt", [given[0] >> 8 * int(name[-1]) & 0xFF]
    if name != "pack" and FLOAT_NAMES.keys() & {result, types[0]}:
        return _of_floats(name, result, types, given, flushes or name[:3] in ("mad", "mac"))
    numbers = [typed(type, bits) for type, bits in zip(types, given, strict=False)]
    return _of_integers(name, width_of(types[0]), types[0][0] == "s", is_scalar, numbers)


def _of_integers(name, width, is_signed, is_scalar, numbers):
    a, b, c = [*numbers, 0, 0][:3]
    if name.startswith("cmp_"):
        return int(getattr(operator, _INTEGER_TESTS[name[4:]])(a, b))
    if name in ("lshl", "lshr", "ashr"):
        return a << b % width if name == "lshl" else a >> b % width
    if name == "mul_hi":
        return a * b >> 32
    if name == "bfe":
        size = min(c, width) if is_scalar else c % 32
        return size and typed(f"{'us'[is_signed]}{size}", a >> b % width)
    if name == "bfm":
        return (1 << a % width) - 1 << b % width
    if name in ("brev", "bfrev"):
        return int(f"{a:0{width}b}"[::-1], 2)
    if name in ("ffbh", "flbit"):
        return width - max(a, ~a).bit_length() if max(a, ~a) else -1
    if name == "perm":
        return sum(_byte(a << 32 | b, c >> 8 * at & 0xFF) << 8 * at for at in range(4))
    return _INTEGERS[name](*numbers)


def _byte(word, selector):
    if selector < 8:
        return word >> 8 * selector & 0xFF
    return 0xFF * (word >> 16 * (selector - 8) + 15 & 1 if selector < 12 else selector > 12)


def _flushed(type, bits):
    return bits & 1 << 31 if type == "f32" and not bits & 0x7F800000 else bits


def _of_floats(name, result, types, given, flushes):
    if flushes and name != "cmp_class":
        given = [_flushed(type, bits) for type, bits in zip(types, given, strict=False)]
        bits = _of_floats(name, result, types, given, False)
        return bits if name.startswith("cmp") else _flushed(result, bits)
    type, numbers = types[0], [number_of(*pair) for pair in zip(types, given, strict=False)]

    def as_ptx(name, *operands, modifiers=()):
        return floats.compute(name, [*modifiers, type], list(operands))[0]

    if name == "cmp_class":
        return given[1] >> _class(type, given[0]) & 1
    if name.startswith("cmp_"):
        return as_ptx("setp", *given, modifiers=[_FLOAT_TESTS.get(name[4:], name[4:])])
    if name == "cvt" or name in _ROUNDINGS:
        way = _ROUNDINGS.get(name, "rn" if result in FLOAT_NAMES else "rzi")
        return as_ptx("cvt", *given, modifiers=[way, result])
    if name[:3] in ("mad", "mac"):
        return as_ptx("add", _flushed(type, as_ptx("mul", *given[:2])), given[2])
    if name in ("min", "max", "min3", "max3"):
        return _extreme(as_ptx, name[:3], type, given)
    if name == "med3":
        if any(map(math.isnan, numbers)):
            return _extreme(as_ptx, "min", type, given)
        return sorted(given, key=lambda bits: (number_of(type, bits), -bits))[1]
    # The steps of a division count for nothing, since its last one has both operands.
    if name in ("div_scale", "div_fmas"):
        return given[0]
    if name == "div_fixup":
        return as_ptx("div", given[2], given[1])
    if name in ("add", "sub", "mul", "fma", "sqrt", "rcp", "rcp_iflag"):
        return as_ptx(name.removesuffix("_iflag"), *given)
    number = _other(name, type, *numbers)
    return bits_of(FLOAT_NAMES[result], number) if result in FLOAT_NAMES else number


def _extreme(as_ptx, name, type, given):
    """A signalling NaN comes out as a quiet one."""
    first, *others = given
    for other in others:
        signals = 0 in (_class(type, first), _class(type, other))
        first = as_ptx(name, first, other, modifiers=["NaN"] * signals)
    return first


def _other(name, type, a, b=0):
    kind, is_plain = FLOAT_NAMES[type], a and math.isfinite(a)
    if name == "frexp_exp":
        return math.frexp(a)[1]
    if name == "frexp_mant":
        return math.frexp(a)[0]
    if name == "ldexp":
        return (
            rounded(kind, Fraction(a) * Fraction(2) ** min(max(b, -4096), 4096)) if is_plain else a
        )
    if name == "fract":
        below_one = 1 - 2.0 ** -(FLOATS[kind][1] + 1)
        return (
            min(rounded(kind, Fraction(a) % 1) + 0.0, below_one) if math.isfinite(a) else math.nan
        )
    try:
        return rounded(kind, _APPROXIMATE[name](a))
    except ValueError:
        return math.nan


def _class(type, bits):
    """Its bit in the mask of `v_cmp_class`."""
    exponent_bits, fraction_bits = FLOATS[FLOAT_NAMES[type]]
    number = number_of(type, bits)
    if math.isnan(number):
        return bits >> fraction_bits - 1 & 1
    size = (
        3
        if math.isinf(number)
        else bool(number) + bool(bits >> fraction_bits & 2**exponent_bits - 1)
    )
    return 5 - size if math.copysign(1, number) < 0 else 6 + size
