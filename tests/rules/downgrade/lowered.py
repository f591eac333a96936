"""Runs small functions on edge cases: as LLVM 23 compiles them, and lowered, as an older one does.

A case is IR that computes `%r` from `%a`, `%b` and `%c`, and may use the memory at `%p`.
"""

import itertools
import math
import random
import re
import struct
from typing import NamedTuple

from tests.llvm import assemble, migrated
from tests.tools import run, tool

HOST = 'target triple = "x86_64-unknown-linux-gnu"\n'
SLOT = 64
_MOST_INPUTS = 256
_DRIVER = """
#include <stdio.h>
extern void (*cases[])(void *, void *, void *);
int main(void) {
  for (int number; fread(&number, sizeof number, 1, stdin);) {
    _Alignas(64) char in[3 * 64], out[3 * 64] = {0};
    if (!fread(in, sizeof in, 1, stdin)) return 1;
    cases[number](in, out, out + 128);
    fwrite(out, sizeof out, 1, stdout);
  }
}
"""
# The bits of the exponent, and those below it.
_FLOATS = {"half": (5, 10), "float": (8, 23), "double": (11, 52), "x86_fp80": (15, 64)}
_FLOATS["fp128"] = (15, 112)


class Case(NamedTuple):
    operands: tuple[str, ...]
    result: str
    code: str
    memory: str | None = None
    """The type of what it leaves at `%p`."""
    reference: str | None = None
    """The same in other words, where LLVM 23's backend cannot compile the code."""
    native_from: int = 24
    """The release from which the code is left as it is, to a backend that cannot compile it."""


def call(name, result, *operands, flags="", more=""):
    arguments = ", ".join(
        f"{type} %{letter}" for type, letter in zip(operands, "abc", strict=False)
    )
    return Case(operands, result, f"%r = call {flags} {result} @llvm.{name}({arguments}{more})")


def _lanes(type):
    match = re.fullmatch(r"<(\d+) x (.*)>", type)
    return (int(match[1]), match[2]) if match else (1, type)


def _width(scalar):
    return 1 + sum(_FLOATS[scalar]) if scalar in _FLOATS else int(scalar[1:])


def _edges(scalar):
    top = 1 << _width(scalar) - 1
    if scalar not in _FLOATS:
        numbers = (0, 1, 2, 5, -1, -3, top, top - 1, top // 2 + 3, 0x5DEECE66D * 0x9E3779B97F4A7C15)
        return sorted({number % (2 * top) for number in numbers})
    exponent, fraction = _FLOATS[scalar]
    # x86_fp80 states the leading 1.
    lead = 1 << 63 if scalar == "x86_fp80" else 0
    half, one = (lead or 1 << fraction) >> 1, (1 << exponent - 1) - 1
    pairs = ((one, 0), (one - 1, half), (one + 1, half >> 1), (2 * one, half), (2 * one + 1, 0))
    nans = ((2 * one + 1, half), (2 * one + 1, 1))
    positive = [0, 1, *(high << fraction | lead | low for high, low in (*pairs, *nans))]
    return positive + [top | number for number in positive[:-1]]


def _inputs(case):
    chance, choices = random.Random(0), []
    for type in case.operands:
        count, scalar = _lanes(type)
        edges, width = _edges(scalar), _width(scalar)
        mixed = (sum(chance.choice(edges) << width * at for at in range(count)) for _ in range(14))
        choices.append(edges if count == 1 else [0, *mixed])
    every = list(itertools.product(*choices))
    return chance.sample(every, min(len(every), _MOST_INPUTS))


def _fields(type):
    return type[1:-1].split(", ") if type.startswith("{") else [type]


def _values(type, data):
    """Which NaN an operation gives is not specified."""
    count, scalar = _lanes(type)
    width, whole = _width(scalar), int.from_bytes(data, "little")
    lanes = [whole >> width * at & (1 << width) - 1 for at in range(count)]
    if scalar not in _FLOATS:
        return lanes
    infinity = _edges(scalar)[6]
    return [math.nan if lane % (1 << width - 1) > infinity else hex(lane) for lane in lanes]


def source(cases):
    lines = [HOST]
    for number, case in enumerate(cases):
        lines.append(f"define void @case{number}(ptr %in, ptr %out, ptr %p) {{")
        for at, (type, name) in enumerate(zip(case.operands, "abc", strict=False)):
            lines.append(f"%in{at} = getelementptr i8, ptr %in, i64 {SLOT * at}")
            lines.append(f"%{name} = load {type}, ptr %in{at}")
        lines.append(case.code)
        for at, type in enumerate(_fields(case.result)):
            value = "%r" if type == case.result else f"%r.{at}"
            lines += [f"{value} = extractvalue {case.result} %r, {at}"] * (value != "%r")
            lines.append(f"%out{at} = getelementptr i8, ptr %out, i64 {32 * at}")
            lines.append(f"store {type} {value}, ptr %out{at}")
        lines.append("ret void\n}")
    table = ", ".join(f"ptr @case{number}" for number in range(len(cases)))
    return "\n".join([*lines, f"@cases = constant [{len(cases)} x ptr] [{table}]"])


def compile_with(data, release, folder, level="-O2"):
    """The path of an object, in which no intrinsic has become an external function."""
    path = folder / f"{release}.o"
    optimised = run(tool("opt", release), level, "-o", "-", stdin=data)
    options = ["-relocation-model=pic", "-filetype=obj", "-o", path]
    run(tool("llc", release), *options, stdin=optimised, timeout=120)
    assert b"llvm." not in run(tool("nm"), path)
    return path


class Suite:
    def __init__(self, cases, folder):
        self.cases, self.folder = cases, folder
        self.inputs = [(at, one) for at, case in enumerate(cases) for one in _inputs(case)]
        clang = [tool("clang", 23), "-c", "-fPIC", "-x", "ir", "-", "-o", folder / "23.o"]
        references = [case._replace(code=case.reference or case.code) for case in cases]
        run(*clang, stdin=source(references).encode())
        run(tool("cc"), "-c", "-xc", "-", "-o", folder / "driver.o", stdin=_DRIVER.encode())
        self.expected = self._run(folder / "23.o")

    def _run(self, path):
        program = path.with_suffix("")
        run(tool("cc"), self.folder / "driver.o", path, "-lm", "-o", program)
        records = (
            struct.pack("i", at)
            + b"".join(number.to_bytes(SLOT, "little") for number in one).ljust(3 * SLOT, b"\0")
            for at, one in self.inputs
        )
        output, results = run(program, stdin=b"".join(records), timeout=60), []
        assert len(output) == 3 * SLOT * len(self.inputs)
        for start, (at, _) in zip(itertools.count(0, 3 * SLOT), self.inputs, strict=False):
            case = self.cases[at]
            places = [(type, 32 * field) for field, type in enumerate(_fields(case.result))]
            places += [(case.memory, 2 * SLOT)] * bool(case.memory)
            results.append([_values(t, output[start + at : start + at + SLOT]) for t, at in places])
        return results

    def differences(self, release):
        """The first input on which each case goes wrong."""
        cases = [c if release < c.native_from else c._replace(code=c.reference) for c in self.cases]
        data = migrated(assemble(source(cases), 23), target=f"llvm-{release}").data
        results = self._run(compile_with(data, release, self.folder))
        wrong = {}
        for (at, one), expected, result in zip(self.inputs, self.expected, results, strict=True):
            if result != expected:
                found = f"{[*map(hex, one)]} gives {result}, not {expected}"
                wrong.setdefault(self.cases[at].code, found)
        return wrong
