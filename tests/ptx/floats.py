"""PTX's instructions on floating-point numbers. Those that only approximate are not here."""

import math
import operator
import re
from fractions import Fraction

from tests.floats import FLOATS, bits_of, rounded, value
from tests.ptx.integers import typed, width_of

_TYPES = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}
_WAYS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
_EXACT = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul")},
    "fma": lambda a, b, c: a * b + c,
    "div": operator.truediv,
    "rcp": lambda a: 1 / a,
}


def is_for(modifiers):
    return any(word.removesuffix("x2") in _TYPES for word in modifiers)


def compute(name, modifiers, operands):
    """The bits of each result."""
    assert {"approx", "full", "ftz", "relu"}.isdisjoint(modifiers), (name, modifiers)
    types = [word for word in modifiers if re.fullmatch(r"(bf|[busf])\d+(x2)?", word)]
    if not any(type.endswith("x2") for type in types):
        return [_scalar(name, modifiers, types, operands)]
    types = [type.removesuffix("x2") for type in types]
    width = width_of(types[0])
    lanes = [operands[1:], operands[:1]] if name == "cvt" else None
    lanes = lanes or [[bits >> shift for bits in operands] for shift in (0, width)]
    low, high = (_scalar(name, modifiers, types, lane) for lane in lanes)
    return [low, high] if name == "setp" else [high << width | low]


def _number(type, bits):
    return value(_TYPES[type], typed(type, bits)) if type in _TYPES else typed(type, bits)


def _scalar(name, modifiers, types, operands):
    type, sign = _TYPES.get(types[0]), 1 << width_of(types[-1]) - 1
    numbers = [_number(types[-1], bits) for bits in operands]
    if name in _EXACT:  # With two types, the last operand has that of the result.
        numbers[-1] = _number(types[0], operands[-1])
    way = next((_WAYS[word[:2]] for word in modifiers if word.rstrip("i") in _WAYS), round)
    if name == "cvt":
        return _converted(numbers[0], types[0], way, modifiers)
    if name == "setp":
        return int(_holds(modifiers[0], *numbers))
    if name == "testp":
        is_nan, is_infinite = math.isnan(numbers[0]), math.isinf(numbers[0])
        tests = {"notanumber": is_nan, "infinite": is_infinite}
        return int({**tests, "finite": not (is_nan or is_infinite)}[modifiers[0]])
    if name in ("neg", "abs", "copysign"):
        new_sign = {"neg": ~operands[0], "abs": 0, "copysign": operands[0]}[name] & sign
        return operands[-1] % sign | new_sign
    if name in ("min", "max"):
        return bits_of(type, _extreme({"min": min, "max": max}[name], numbers, "NaN" in modifiers))
    if name == "sqrt":
        # A double has over twice the digits of the other types, so rounding it again does no harm.
        root = math.sqrt(numbers[0]) if numbers[0] >= 0 else math.nan
        return bits_of(type, rounded(type, root))
    return bits_of(type, _rounded(type, _arithmetic(name, numbers, way), way))


def _rounded(type, number, way):
    """Only rounding away from zero reaches an infinity."""
    result = rounded(type, number, way)
    if math.isinf(result) and result != number and abs(way(math.copysign(0.9, result))) == 0:
        largest = value(type, (1 << sum(FLOATS[type])) - (1 << FLOATS[type][1]) - 1)
        return math.copysign(largest, result)
    return result


def _arithmetic(name, numbers, way):
    """Exact, unless it is a zero, an infinity or a NaN."""
    if name in ("div", "rcp") and not numbers[-1]:
        return math.copysign(math.inf, numbers[-1]) * (numbers[0] if name == "div" else 1)
    if not all(map(math.isfinite, numbers)):
        # A finite product must not overflow beside an infinite addend.
        small = (math.copysign(bool(n), n) if math.isfinite(n) else n for n in numbers)
        return _EXACT[name](*small)
    if exact := _EXACT[name](*map(Fraction, numbers)):
        return exact
    if name in ("mul", "div"):
        return _EXACT[name](*numbers)
    terms = [numbers[0] * numbers[1], numbers[2]] if name == "fma" else numbers
    signs = [math.copysign(1, terms[0]), math.copysign(1, terms[1]) * (-1 if name == "sub" else 1)]
    return 0.0 * (min(signs) if way is math.floor else max(signs))


def _converted(number, target, way, modifiers):
    if target not in _TYPES:
        width = width_of(target)
        low = -(1 << width - 1) * (target[0] == "s")
        clamped = 0 if math.isnan(number) else min(max(number, low), low + (1 << width) - 1)
        return way(clamped)
    if any(word[:-1] in _WAYS for word in modifiers) and math.isfinite(number):
        number = math.copysign(way(number), number)
    number = _rounded(_TYPES[target], number or float(number), way)
    if "sat" in modifiers:
        number = min(number, 1.0) if number > 0 else 0.0
    return bits_of(_TYPES[target], number)


def _holds(test, a, b):
    if math.isnan(a) or math.isnan(b):
        return test == "nan" or test[2:] == "u"
    return test == "num" if test in ("nan", "num") else getattr(operator, test[:2])(a, b)


def _extreme(pick, numbers, keeps_nan):
    others = [number for number in numbers if not math.isnan(number)]
    if not others or (keeps_nan and len(others) < len(numbers)):
        return math.nan
    return pick(others, key=lambda number: (number, math.copysign(1, number)))
