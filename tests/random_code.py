"""Seeded code on integers and their vectors. Unlike llvm-stress's, it has a defined result."""

import random
from typing import NamedTuple

from tests import llvm
from tests.tools import run, tool

INPUTS = [(0, 0), (1, -1), (-(2**31), -1), (2**31 - 1, 77), (-128, 255), (1505919583, 588245967)]
WIDTHS = (1, 8, 16, 32, 64, 5, 12, 24, 33, 48)
_PREDICATES = ("eq", "ne", "ult", "uge", "slt", "sge")
_DIVISIONS = ("udiv", "urem", "sdiv", "srem")
_OF_TWO = ("smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat")


class Type(NamedTuple):
    width: int
    lanes: int = 0

    def __str__(self):
        return f"<{self.lanes} x i{self.width}>" if self.lanes else f"i{self.width}"

    def constant(self, number):
        number %= 1 << self.width
        return f"splat (i{self.width} {number})" if self.lanes else str(number)


class Value(NamedTuple):
    type: Type
    name: str

    def __str__(self):
        return f"{self.type} {self.name}"


class Lines:
    """Instructions, with the chance that picks them."""

    def __init__(self, seed, *first):
        self.chance, self.lines = random.Random(seed), list(first)

    def add(self, type, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return Value(type, f"%v{len(self.lines) - 1}")


class _Chain(Lines):
    """Each step works on the result of the one before, and on any earlier value."""

    def __init__(self, seed, widths):
        super().__init__(seed, "%slot = alloca [4 x i64], align 32")
        self.widths, self.values = widths, [Value(Type(32), "%a"), Value(Type(32), "%b")]

    def binary(self, opcode, x, y):
        operand = x.type.constant(y) if isinstance(y, int) else y.name
        return self.add(x.type, f"{opcode} {x}, {operand}")

    def call(self, name, x, *others):
        arguments = ", ".join(map(str, (x, *others)))
        return self.add(x.type, f"call {x.type} @llvm.{name}({arguments})")

    def lane(self, x, index):
        return self.add(Type(x.type.width), f"extractelement {x}, {index}")

    def converted(self, x, type):
        if x.type.lanes and x.type.lanes != type.lanes:
            x = self.lane(x, f"i32 {self.chance.randrange(x.type.lanes)}")
        if x.type.lanes != type.lanes:
            vector = Type(x.type.width, type.lanes)
            element, x = x, Value(vector, vector.constant(self.chance.getrandbits(64)))
            for lane in range(1, type.lanes):
                x = self.add(vector, f"insertelement {x}, {element}, i32 {lane}")
        opcode = "trunc" if x.type.width > type.width else self.chance.choice(["sext", "zext"])
        return x if x.type == type else self.add(type, f"{opcode} {x} to {type}")

    def other(self, type):
        return self.converted(self.chance.choice(self.values), type)

    def kinds(self, type):
        kinds = [self.arithmetic, self.shift, self.division, self.choice, self.bits, self.funnel]
        kinds += [self.with_constant] * 3
        return [*kinds, self.variable_lane if type.lanes else self.through_memory]

    def step(self):
        type = Type(self.chance.choice(self.widths), self.chance.choice([0, 0, 2, 4]))
        x, y = self.converted(self.values[-1], type), self.other(type)
        self.values.append(self.chance.choice(self.kinds(type))(x, y))

    def arithmetic(self, x, y):
        name = self.chance.choice(["add", "sub", "mul", "or", "xor", *_OF_TWO])
        return self.call(name, x, y) if name in _OF_TWO else self.binary(name, x, y)

    def count(self, y):
        """A number below the width."""
        return self.binary("and", y, (1 << y.type.width.bit_length() - 1) - 1)

    def shift(self, x, y):
        count = self.count(y)
        return self.binary(self.chance.choice(["shl", "lshr", "ashr"]), x, count)

    def division(self, x, y):
        opcode = self.chance.choice(_DIVISIONS if x.type.width > 1 else _DIVISIONS[:2])
        return self.binary(opcode, x, self.binary("or", self.binary("and", y, 14), 1))

    def with_constant(self, x, y):
        """Backends have patterns of their own for masks and for powers of two."""
        width = x.type.width
        opcode = self.chance.choice(["and", "and", "or", "mul", "shl", "lshr", "ashr", *_DIVISIONS])
        if opcode in ("shl", "lshr", "ashr"):
            return self.binary(opcode, x, self.chance.randrange(width))
        power = 1 << self.chance.randrange(width)
        number = self.chance.choice([power, -power, power - 1, 255, 7 * power])
        if opcode in _DIVISIONS and (number + 1) % (1 << width) < 2:
            return self.division(x, y)
        return self.binary(opcode, x, number)

    def choice(self, x, y):
        test = f"icmp {self.chance.choice(_PREDICATES)} {x}, {y.name}"
        conditions = [self.add(Type(1, x.type.lanes), test), self.other(Type(1))]
        return self.add(x.type, f"select {self.chance.choice(conditions)}, {x}, {y}")

    def bits(self, x, _):
        name = self.chance.choice(["ctpop", "bitreverse", "abs", "ctlz", "cttz"])
        return self.call(name, x, *["i1 false"] * (name not in ("ctpop", "bitreverse")))

    def funnel(self, x, y):
        return self.call(self.chance.choice(["fshl", "fshr"]), x, y, self.other(x.type))

    def variable_lane(self, x, _):
        return self.lane(x, self.binary("and", self.other(Type(8)), x.type.lanes - 1))

    def through_memory(self, x, _):
        self.lines += ["store i64 -81985529216486896, ptr %slot", f"store {x}, ptr %slot"]
        # The bits that fill a part of a byte are not defined.
        type = x.type if x.type.width % 8 else Type(64)
        return self.add(type, f"load {type}, ptr %slot")


class _WiderChain(_Chain):
    """Most of its steps are intrinsics that an older release needs lowered."""

    def kinds(self, type):
        kinds = [self.overflow, self.three_way, self.saturating_shift, self.funnel_by_constants]
        kinds += [self.shuffle, self.reduction, self.variable_insert] * bool(type.lanes)
        return super().kinds(type) + 2 * kinds

    def overflow(self, x, y):
        name = self.chance.choice("su") + self.chance.choice(["add", "sub", "mul"])
        flags = Type(1, x.type.lanes)
        pair = f"{{{x.type}, {flags}}}"
        both = self.add(pair, f"call {pair} @llvm.{name}.with.overflow({x}, {y})")
        result = self.add(x.type, f"extractvalue {both}, 0")
        overflows = self.add(flags, f"extractvalue {both}, 1")
        return self.add(x.type, f"select {overflows}, {y}, {result}")

    def three_way(self, x, y):
        type = Type(self.chance.choice([8, 32]), x.type.lanes)
        return self.add(type, f"call {type} @llvm.{self.chance.choice('su')}cmp({x}, {y})")

    def saturating_shift(self, x, y):
        return self.call(f"{self.chance.choice('su')}shl.sat", x, self.count(y))

    def funnel_by_constants(self, x, y):
        width, lanes = x.type
        counts = [self.chance.choice([0, self.chance.randrange(width)]) for _ in range(lanes or 1)]
        listed = f"<{', '.join(f'i{width} {count}' for count in counts)}>" if lanes else counts[0]
        return self.call(self.chance.choice(["fshl", "fshr"]), x, y, Value(x.type, listed))

    def shuffle(self, x, y):
        lanes = self.chance.choice([2, 4, 8])
        mask = ", ".join(f"i32 {self.chance.randrange(2 * x.type.lanes)}" for _ in range(lanes))
        text = f"shufflevector {x}, {y}, <{lanes} x i32> <{mask}>"
        return self.add(Type(x.type.width, lanes), text)

    def reduction(self, x, _):
        name = self.chance.choice(["add", "mul", "and", "or", "xor", *_OF_TWO[:4]])
        type = Type(x.type.width)
        return self.add(type, f"call {type} @llvm.vector.reduce.{name}({x})")

    def variable_insert(self, x, _):
        index = self.binary("and", self.other(Type(8)), x.type.lanes - 1)
        return self.add(x.type, f"insertelement {x}, {self.other(Type(x.type.width))}, {index}")


def code(seed, steps=4, widths=WIDTHS, wider=False):
    """Instructions that make `i32 %r` of `i32 %a` and `i32 %b`."""
    chain = (_WiderChain if wider else _Chain)(seed, widths)
    for _ in range(steps):
        chain.step()
    total = Value(Type(64), "0")
    for value in chain.values[2:]:
        lanes = [chain.lane(value, f"i32 {lane}") for lane in range(value.type.lanes)]
        for lane in lanes or [value]:
            word = chain.converted(lane, Type(64))
            total = chain.binary("add", chain.binary("mul", total, 31), word)
    folded = chain.binary("xor", total, chain.binary("lshr", total, 32))
    return "\n".join([*chain.lines, f"%r = trunc {folded} to i32"])


def kernel(body, name):
    """One for NVPTX that stores the result."""
    head = f"define ptx_kernel void @{name}(ptr %out, i32 %a, i32 %b)"
    return f"{head} {{\n{body}\nstore i32 %r, ptr %out\nret void }}\n"


def program(codes):
    """Bitcode that prints what each makes of each of `INPUTS`."""
    lines = ['target triple = "x86_64-unknown-linux-gnu"']
    lines.append('@line = constant [4 x i8] c"%d\\0A\\00"')
    for n, body in enumerate(codes):
        lines.append(f"define i32 @f{n}(i32 %a, i32 %b) noinline {{\n{body}\nret i32 %r }}")
    lines += ["declare i32 @printf(ptr, ...)", "define i32 @main() {"]
    for row, (a, b) in enumerate(INPUTS):
        for n in range(len(codes)):
            lines.append(f"%r{row}.{n} = call i32 @f{n}(i32 {a}, i32 {b})")
            lines.append(f"call i32 (ptr, ...) @printf(ptr @line, i32 %r{row}.{n})")
    return llvm.assemble("\n".join([*lines, "ret i32 0 }"]), 22)


def printed(data, release, scratch, level="-O0"):
    backend = [level, "-relocation-model=pic", "-filetype=obj", "-o", scratch / "main.o"]
    run(tool("llc", release), *backend, stdin=data)
    run(tool("cc"), "main.o", "-o", "main", cwd=scratch)
    return [int(line) for line in run(scratch / "main").split()]
