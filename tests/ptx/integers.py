"""PTX's instructions on integers and predicates."""

import operator
import re
from fractions import Fraction

_COMPARES = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_COMPARES |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}
_PLAIN = {
    **{name: getattr(operator, name) for name in ("add", "sub", "xor", "neg", "abs")},
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "min": min,
    "max": max,
    "div": lambda a, b: int(Fraction(a, b)),
    "rem": lambda a, b: a - b * int(Fraction(a, b)),
    "popc": int.bit_count,
}


def width_of(type):
    scalar, _, lanes = type.partition("x")
    return 1 if type == "pred" else int(scalar.lstrip("busf")) * int(lanes or 1)


def typed(type, bits):
    """The number that a register's bits are to an instruction of this type."""
    width = width_of(type)
    bits %= 1 << width
    return bits - (bits >> width - 1 << width) * (type[0] == "s")


class Unit:
    """It keeps the carry from one instruction to the next."""

    carry = 0

    def compute(self, name, modifiers, values):
        if modifiers[-1].endswith("16x2"):
            halves = ([value >> at for value in values] for at in (0, 16))
            low, high = (self.scalar(name, [], [modifiers[-1][:3]], half) for half in halves)
            return high << 16 | low % 2**16
        types = [word for word in modifiers if re.fullmatch(r"pred|[busf]\d+", word)]
        return self.scalar(name, modifiers, types, values)

    def scalar(self, name, modifiers, types, values):
        """Bits beyond the result's width are left for its users to cut off."""
        type, width = types[-1], width_of(types[-1])
        a, b, *_ = numbers = [*(typed(type, value) for value in values), 0]
        if name == "cvt":
            return typed(types[0], a)
        if name == "setp":
            return int(_COMPARES[modifiers[0]](a, b))
        if name == "selp":
            return a if values[2] & 1 else b
        if name in ("mul", "mad"):
            return (a * b >> width * ("hi" in modifiers)) + sum(values[2:])
        if name in ("shl", "shr"):
            count = min(typed("u32", values[1]), width)
            return a << count if name == "shl" else a >> count
        if name == "shf":
            count = numbers[2] % 32 if "wrap" in modifiers else min(numbers[2], 32)
            return (b << 32 | a) >> (32 - count if "l" in modifiers else count)
        if name == "bfe":
            return typed(f"{type[0]}{values[2]}", a >> values[1])
        if name == "bfi":
            mask = (1 << values[3]) - 1 << values[2]
            return b & ~mask | a << values[2] & mask
        if name == "prmt" and "f4e" in modifiers:
            return (b << 32 | a) >> 8 * (values[2] & 3)
        if name == "prmt":
            return sum(_byte(b << 32 | a, values[2] >> 4 * at) << 8 * at for at in range(4))
        if name in ("dp4a", "dp2a"):
            step, skipped = 32 // int(name[2]), 16 * ("hi" in modifiers)
            return values[2] + sum(
                typed(f"{types[0][0]}{step}", values[0] >> step * at)
                * typed(f"{type[0]}8", values[1] >> skipped + 8 * at)
                for at in range(int(name[2]))
            )
        if name == "clz":
            return width - a.bit_length()
        if name == "brev":
            return int(f"{a:0{width}b}"[::-1], 2)
        if "cc" in modifiers or name in ("addc", "subc"):
            return self.with_carry(name, width, a, b)
        return _PLAIN[name](*numbers[:-1])

    def with_carry(self, name, width, a, b):
        a, b = a % (1 << width), b % (1 << width) + self.carry * name.endswith("c")
        total = a + b if name.startswith("add") else a - b
        self.carry = not 0 <= total < 1 << width
        return total


def _byte(word, selector):
    """With the selector's fourth bit, it is the byte's sign eight times."""
    byte = word >> 8 * (selector & 7) & 0xFF
    return 0xFF * (byte >> 7) if selector & 8 else byte
