"""Runs one thread of a PTX kernel that computes on integers, and whose branches lead ahead.

No GPU is at hand, and a backend that picks a wrong instruction still writes PTX that assembles.
"""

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
_STATEMENT = r"((?:\S+:\s+)*)[{\s]*(?:@(!?)(\S+)\s+)?(.*)"
# Every address space is this one memory, and each variable has so many bytes of it.
_ROOM = 256


def kernels(assembly):
    """By name, the statements of each."""
    text = re.sub(r"//.*|(?<!\w)\.(reg|local)\s[^;]*;", "", assembly)
    found = re.findall(r"\.entry (\w+)\([^{]*\{(.*?)\n\}", text, re.DOTALL)
    return {name: [line.strip("{} \t\n") for line in body.split(";")[:-1]] for name, body in found}


def result(name, statements, *arguments):
    """The `i32` that a kernel stores through its first parameter."""
    thread = _Thread()
    for index, argument in enumerate((thread.value("result"), *arguments)):
        thread.store(thread.value(f"{name}_param_{index}"), 64, argument)
    sought = None
    for statement in statements:
        labels, negated, guard, rest = re.fullmatch(_STATEMENT, statement, re.DOTALL).groups()
        sought = None if f"{sought}:" in labels.split() else sought
        if sought or (guard and thread.value(guard) & 1 == bool(negated)):
            continue
        if rest.startswith(("bra", "ret")):
            sought = rest.split()[-1]
        else:
            thread.run(rest)
    assert sought == "ret", f"a branch leads back to {sought}"
    return _signed(thread.load(thread.value("result"), 32), 32)


def _signed(bits, width):
    bits %= 1 << width
    return bits - (bits >> width - 1 << width)


def _width(type):
    return 1 if type == "pred" else int(type[1:])


def _as(type, bits):
    return _signed(bits, _width(type)) if type[0] == "s" else bits % (1 << _width(type))


class _Thread:
    def __init__(self):
        self.registers, self.places, self.carry = {}, {}, 0
        self.memory = bytearray(8 * _ROOM)

    def value(self, word):
        if re.match(r"-?\d", word):
            return int(word.removesuffix("U"), 0)
        if word in self.registers or word[0] == "%":
            return self.registers.get(word, 0)
        return self.places.setdefault(word, _ROOM * len(self.places))

    def load(self, at, width):
        return int.from_bytes(self.memory[at : at + width // 8], "little")

    def store(self, at, width, bits):
        self.memory[at : at + width // 8] = (bits % (1 << width)).to_bytes(width // 8, "little")

    def address(self, operand):
        return sum(map(self.value, operand.strip("[]").split("+"))) % 2**64

    def run(self, statement):
        opcode, rest = statement.split(None, 1)
        name, *modifiers = opcode.split(".")
        types = [word for word in modifiers if re.fullmatch(r"pred|[bus]\d+", word)]
        # Each operand is a list, since those in braces are several.
        found = re.findall(r"\{([^}]*)\}?|([^\s,]+)", rest)
        operands = [(several or one).replace(",", " ").split() for several, one in found]
        if name == "ld":
            at, width = self.address(operands[1][0]), _width(types[0])
            for lane, register in enumerate(operands[0]):
                self.registers[register] = _as(types[0], self.load(at + lane * width // 8, width))
        elif name == "st":
            at, width = self.address(operands[0][0]), _width(types[0])
            for lane, word in enumerate(operands[1]):
                self.store(at + lane * width // 8, width, self.value(word))
        elif name in ("mov", "cvta"):
            self.move(_width(types[0]), *operands)
        else:
            values = [self.value(word) for (word,) in operands[1:]]
            compute = self.in_halves if modifiers[-1].endswith("16x2") else self.compute
            self.registers[operands[0][0]] = compute(name, modifiers, types, values)

    def in_halves(self, name, modifiers, _, values):
        low, high = (
            self.compute(name, [], [modifiers[-1][:3]], [value >> at for value in values])
            for at in (0, 16)
        )
        return high << 16 | low % 2**16

    def move(self, width, targets, sources):
        step = width // len(sources)
        bits = sum(self.value(word) % (1 << step) << step * at for at, word in enumerate(sources))
        step = width // len(targets)
        for at, register in enumerate(targets):
            self.registers[register] = (bits >> step * at) % (1 << step)

    def compute(self, name, modifiers, types, values):
        """Bits beyond the result's width are left for its users to cut off."""
        type, width = types[-1], _width(types[-1])
        a, b, *_ = numbers = [*(_as(type, value) for value in values), 0]
        if name == "cvt":
            return _as(types[0], a)
        if name == "setp":
            return int(_COMPARES[modifiers[0]](a, b))
        if name == "selp":
            return a if values[2] & 1 else b
        if name in ("mul", "mad"):
            return (a * b >> width * ("hi" in modifiers)) + sum(values[2:])
        if name in ("shl", "shr"):
            count = min(_as("u32", values[1]), width)
            return a << count if name == "shl" else a >> count
        if name == "shf":
            count = numbers[2] % 32 if "wrap" in modifiers else min(numbers[2], 32)
            return (b << 32 | a) >> (32 - count if "l" in modifiers else count)
        if name == "bfe":
            return _as(f"{type[0]}{values[2]}", a >> values[1])
        if name == "bfi":
            mask = (1 << values[3]) - 1 << values[2]
            return b & ~mask | a << values[2] & mask
        if name == "prmt" and "f4e" in modifiers:
            return (b << 32 | a) >> 8 * (values[2] & 3)
        if name == "prmt":
            return sum(_byte(b << 32 | a, values[2] >> 4 * at) << 8 * at for at in range(4))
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
