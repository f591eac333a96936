"""Seeded code on floating-point numbers and their vectors, with exactly one right result.

LLVM 22's constant folder is its oracle, so no backend and no library of this machine is.
"""

import re
from typing import NamedTuple

from tests import llvm
from tests.floats import FLOATS, samples
from tests.random_code import Lines, Value

# With the constants that the code adds to them, these reach the edge cases of each type.
INPUTS = [(0, 0), (1, -1), (-(2**31), 2), (77, 1), (-3, 255), (1505919583, 588245967)]
_ROUNDINGS = ("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven")
_EXTREMES = ("minimum", "maximum", "minimumnum", "maximumnum")
_PREDICATES = ("oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "ule", "une", "uno")


class Type(NamedTuple):
    scalar: str
    lanes: int = 0

    def __str__(self):
        return f"<{self.lanes} x {self.scalar}>" if self.lanes else self.scalar

    @property
    def width(self):
        return 1 + sum(FLOATS[self.scalar])

    def of(self, scalar):
        return Type(scalar, self.lanes)

    def splat(self, constant):
        return f"splat ({self.scalar} {constant})" if self.lanes else constant


class _Chain(Lines):
    def __init__(self, seed):
        super().__init__(seed)
        self.values = []

    def cast(self, opcode, x, scalar):
        return self.add(x.type.of(scalar), f"{opcode} {x} to {x.type.of(scalar)}")

    def call(self, name, type, *arguments):
        return self.add(type, f"call {type} @llvm.{name}({', '.join(map(str, arguments))})")

    def quiet(self, x):
        """The sign and the payload of a NaN are not defined."""
        is_nan = self.add(x.type.of("i1"), f"fcmp uno {x}, zeroinitializer")
        nan = Value(x.type, x.type.splat("0x7FF8000000000000"))
        return self.add(x.type, f"select {is_nan}, {nan}, {x}")

    def integer(self, type, lane):
        """One of the inputs, in the type's width."""
        word, width = Value(Type("i32"), self.chance.choice(["%a", "%b"])), int(type.scalar[1:])
        if width != 32:
            word = self.cast("trunc" if width < 32 else "sext", word, type.scalar)
        return self.add(word.type, f"add {word}, {lane}")

    def joined(self, type, lanes):
        whole = Value(type, "poison")
        for at, lane in enumerate(lanes if type.lanes else ()):
            whole = self.add(type, f"insertelement {whole}, {lane}, i32 {at}")
        return whole if type.lanes else lanes[0]

    def integers(self, type, width):
        type = type.of(f"i{width}")
        choices = [0, 0, 1, 2**23, 2**24 + 1, 2**31, 2**53 + 1, 2**63, 257, 2049, 65519]
        numbers = (self.chance.choice(choices) % 2**width for _ in range(type.lanes or 1))
        return self.joined(type, [self.integer(type, number) for number in numbers])

    def fresh(self, type):
        word, edges = type.of(f"i{type.width}"), samples(type.scalar, self.chance, 30)
        halves = [
            edges[4] - (1 << FLOATS[type.scalar][1]),
            edges[4] + (1 << FLOATS[type.scalar][1] - 1),
        ]
        lanes = [
            self.integer(word, self.chance.choice(edges + 3 * halves))
            for _ in range(type.lanes or 1)
        ]
        return self.quiet(self.cast("bitcast", self.joined(word, lanes), type.scalar))

    def lanes(self, x):
        indices = range(x.type.lanes)
        lanes = [self.add(Type(x.type.scalar), f"extractelement {x}, i32 {at}") for at in indices]
        return lanes or [x]

    def converted(self, x, type):
        if x.type.lanes != type.lanes:
            lanes = self.chance.choices(self.lanes(x), k=type.lanes or 1)
            x = self.joined(type.of(x.type.scalar), lanes)
        if x.type != type and x.type.width == type.width:
            x = self.cast("fpext", x, "float")
        opcode = "fptrunc" if x.type.width > type.width else "fpext"
        return x if x.type == type else self.quiet(self.cast(opcode, x, type.scalar))

    def other(self, type):
        is_fresh = not self.values or self.chance.random() < 0.6
        return (
            self.fresh(type) if is_fresh else self.converted(self.chance.choice(self.values), type)
        )

    def step(self):
        type = Type(self.chance.choice([*FLOATS]), self.chance.choice([0, 0, 2, 4]))
        kinds = [
            self.arithmetic,
            self.sign,
            self.rounding,
            self.rounding,
            self.extreme,
            self.choice,
        ]
        kinds += [self.in_class, self.scaled, self.split, self.saturated, self.from_integer]
        kinds += [self.reduction] * bool(type.lanes)
        self.values.append(self.quiet(self.chance.choice(kinds)(self.other(type))))

    def arithmetic(self, x):
        name, y = (
            self.chance.choice(["fadd", "fsub", "fmul", "fdiv", "fma"]),
            self.other(x.type),
        )
        if name == "fma":
            return self.call(name, x.type, x, y, self.other(x.type))
        return self.add(x.type, f"{name} {x}, {y.name}")

    def sign(self, x):
        name = self.chance.choice(["fneg", "fabs", "copysign"])
        if name == "fneg":
            return self.add(x.type, f"fneg {x}")
        return self.call(name, x.type, x, *[self.other(x.type)] * (name == "copysign"))

    def rounding(self, x):
        return self.call(self.chance.choice(_ROUNDINGS), x.type, x)

    def without_negative_zero(self, x):
        return self.add(x.type, f"fadd {x}, zeroinitializer")

    def extreme(self, x):
        name = self.chance.choice([*_EXTREMES, "minnum", "maxnum"])
        result = self.call(name, x.type, x, self.other(x.type))
        return result if name in _EXTREMES else self.without_negative_zero(result)

    def reduction(self, x):
        name, type = (
            self.chance.choice(["fminimum", "fmaximum", "fmin", "fmax", "fadd", "fmul"]),
            Type(x.type.scalar),
        )
        start = [self.other(type)] * (name in ("fadd", "fmul"))
        result = self.call(f"vector.reduce.{name}", type, *start, x)
        return self.without_negative_zero(result) if name in ("fmin", "fmax") else result

    def choice(self, x):
        y = self.other(x.type)
        test = self.add(x.type.of("i1"), f"fcmp {self.chance.choice(_PREDICATES)} {x}, {y.name}")
        return self.add(x.type, f"select {test}, {x}, {y}")

    def in_class(self, x):
        classes = self.chance.choice([3, 0]) | self.chance.getrandbits(8) << 2
        test = self.call("is.fpclass", x.type.of("i1"), x, f"i32 {classes}")
        return self.add(x.type, f"select {test}, {x}, {self.other(x.type)}")

    def scaled(self, x):
        counts = self.integers(x.type, 32)
        limit = counts.type.splat(self.chance.choice([30, 200, 2000]))
        return self.call("ldexp", x.type, x, self.add(counts.type, f"srem {counts}, {limit}"))

    def split(self, x):
        is_finite = self.call("is.fpclass", x.type.of("i1"), x, "i32 504")
        x = self.add(x.type, f"select {is_finite}, {x}, {x.type} zeroinitializer")
        both = self.call("frexp", f"{{{x.type}, {x.type.of('i32')}}}", x)
        if self.chance.random() < 0.5:
            return self.add(x.type, f"extractvalue {both}, 0")
        exponent = self.add(x.type.of("i32"), f"extractvalue {both}, 1")
        return self.cast("sitofp", exponent, x.type.scalar)

    def saturated(self, x):
        sign, width = self.chance.choice("su"), self.chance.choice([8, 16, 32, 64])
        whole = self.call(f"fpto{sign}i.sat", x.type.of(f"i{width}"), x)
        return self.cast(f"{sign}itofp", whole, "double")

    def from_integer(self, x):
        whole = self.integers(x.type, self.chance.choice([1, 8, 16, 32, 64]))
        return self.cast(f"{self.chance.choice('su')}itofp", whole, x.type.scalar)


def code(seed, steps=2):
    """Instructions that make `i32 %r` of `i32 %a` and `i32 %b`."""
    chain = _Chain(seed)
    for _ in range(steps):
        chain.step()
    total = Value(Type("i64"), "0")
    for lane in [lane for value in chain.values for lane in chain.lanes(value)]:
        word = chain.cast("bitcast", lane, f"i{lane.type.width}")
        word = word if lane.type.width == 64 else chain.cast("zext", word, "i64")
        total = chain.add(
            total.type, f"add {chain.add(total.type, f'mul {total}, 31')}, {word.name}"
        )
    folded = chain.add(
        total.type, f"xor {total}, {chain.add(total.type, f'lshr {total}, 32').name}"
    )
    return "\n".join([*chain.lines, f"%r = trunc {folded} to i32"])


def folded(codes):
    """For each of `INPUTS`, what each makes of it. None where LLVM folds no such code."""
    starts = (f"%a = add i32 {a}, 0\n%b = add i32 {b}, 0" for a, b in INPUTS)
    bodies = (f"{start}\n{body}\nret i32 %r" for start in starts for body in codes)
    text = "\n".join(f"define i32 @f{n}() {{\n{body} }}" for n, body in enumerate(bodies))
    data = llvm.opt(llvm.assemble(text, 22), 22, "-passes=scalarizer,instsimplify")
    results = re.findall(r"ret i32 (\S+)", llvm.dis(data, 22))
    return [None if result[0] == "%" else int(result) for result in results]
