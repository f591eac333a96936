"""Seeded sources full of overloads that differ in their address spaces."""

import random

SPACES = ("private", "private", "generic", "generic", "global", "local", "constant")
QUALIFIERS = ("", "", "", "const", "volatile", "const volatile")
VALUES = ("int", "int", "float", "uchar", "float4", "float4", "int2", "S", "E", "clk_event_t")
PRELUDE = """\
typedef struct S { int a[9]; } S;
typedef enum E { E0 } E;
"""
CXX_PRELUDE = """\
template <class T> struct Box { T held; int rest[9]; };
namespace outer { namespace inner { struct Deep { int a[9]; }; } }
"""


class Writer:
    def __init__(self, seed, cxx):
        self.random = random.Random(seed)
        self.cxx = cxx
        self.lines = [PRELUDE, CXX_PRELUDE if cxx else ""]

    def define(self, pattern):
        """Typedefs keep the declarators simple, and leave no trace in a name."""
        name = f"t{len(self.lines)}"
        self.lines.append(f"typedef {pattern.format(name)};")
        return name

    def value(self, depth):
        if self.cxx and depth and self.random.random() < 0.15:
            return f"Box<{self.pointer(depth - 1)}>"
        return self.random.choice(VALUES + ("outer::inner::Deep",) * self.cxx)

    def pointer(self, depth, sign="*"):
        roll = self.random.random()
        if roll < 0.2 and depth:
            pointee = self.pointer(depth - 1)
        elif roll < 0.3:
            pointee = self.random.choice(("atomic_int", "void" if sign == "*" else "half"))
        else:
            pointee = self.value(depth)
        qualified = f"{pointee} {self.random.choice(QUALIFIERS)} __{self.random.choice(SPACES)}"
        if pointee != "void" and self.random.random() < 0.1:
            return self.define(f"{qualified} ({sign}{{}})[2]")
        return self.define(f"{qualified} {sign}{{}}")

    def parameters(self):
        chosen = []
        for _ in range(self.random.randint(1, 6)):
            roll = self.random.random()
            if chosen and roll < 0.3:
                chosen.append(self.random.choice(chosen))
            elif roll < 0.5:
                chosen.append(self.value(1))
            else:
                chosen.append(self.pointer(2, self.random.choice("**&" if self.cxx else "*")))
        return ", ".join(f"{type_} p{number}" for number, type_ in enumerate(chosen))

    def function(self, number):
        return f"__attribute__((overloadable)) void f{number}({self.parameters()}) {{}}"

    def in_namespace(self, number):
        return f"namespace outer {{ void f{number}({self.parameters()}) {{}} }}"

    def methods(self, number):
        """One method for `this` in each of three spaces."""
        name = self.random.choice(("m", "operator()", f"C{number}"))
        is_constructor = name[0] == "C"
        result = "" if is_constructor else "void"
        head = f"{name}({self.parameters()}) {'' if is_constructor else self.const()}"
        spaces = ("__private", "__generic", "__global")
        inside = " ".join(f"{result} {head} {space};" for space in spaces)
        outside = " ".join(f"{result} C{number}::{head} {space} {{}}" for space in spaces)
        return f"struct C{number} {{ {inside} }}; {outside}"

    def const(self):
        return self.random.choice(("", "const"))

    def template(self, number):
        first, second, rest = self.pointer(1), self.pointer(1), self.parameters()
        return (
            f"template <class T, class... U> void f{number}(T, {rest}, T, U...) {{}}\n"
            f"template void f{number}({first}, {rest}, {first}, {second}, int, {first});"
        )

    def deduced(self, number):
        """The space is in the template argument, and the parameter does not show it."""
        pointee, sign = self.value(0), self.random.choice("*&")
        return f"template <class T> void f{number}(T {sign}, T {sign}) {{}}\n" + "".join(
            f"template void f{number}(__{space} {pointee} {sign}, __{space} {pointee} {sign});"
            for space in ("private", "generic", "local")
        )

    def with_locals(self, number):
        return (
            f"void f{number}({self.parameters()}) {{ static __global int count; "
            f"[]({self.pointer(1)} p) {{ count++; }}(0); }}"
        )


def overloads(seed, cxx=False, count=40):
    """OpenCL C 2.0, or C++ for OpenCL, that defines at least `count` functions."""
    writer = Writer(seed, cxx)
    kinds = [writer.function]
    if cxx:
        kinds += writer.in_namespace, writer.methods, writer.template
        kinds += writer.deduced, writer.with_locals
    for number in range(count):
        definition = writer.random.choice(kinds)(number)
        writer.lines.append(definition)
    return "\n".join(writer.lines) + "\n"
