"""Atomic operations on 8 and 16 bits, compiled by old GPU backends and run on this CPU."""

import itertools
from functools import cache

import pytest

from tests import llvm
from tests.rules.downgrade.gpu import down, llc
from tests.rules.host import assert_same_memory

GPUS = {
    "nvptx64-nvidia-cuda": ("device", "-mcpu=sm_70", "-mattr=+ptx61"),
    "amdgcn-amd-amdhsa": ("agent", "-mcpu=gfx906"),
}
SIZES = {"i8": 1, "i16": 2, "half": 2}
CASES = [
    *itertools.product(("i8", "i16"), ("xchg", "add", "nand", "min", "uinc_wrap", "cmpxchg")),
    *itertools.product(["half"], ("xchg", "fadd", "fmax")),
    *itertools.product(SIZES, ("load", "store")),
]


def instructions(type, operation, scope):
    if operation == "load":
        return f"%old = load atomic {type}, ptr %p {scope} acquire, align {SIZES[type]}"
    if operation == "store":
        store = f"store atomic {type} %v, ptr %p {scope} release, align {SIZES[type]}"
        return f"{store}\n%old = bitcast {type} %v to {type}"
    if operation == "cmpxchg":
        pair = f"%pair = cmpxchg ptr %p, {type} %v, {type} 77 {scope} monotonic monotonic"
        return f"{pair}\n%old = extractvalue {{{type}, i1}} %pair, 0"
    return f"%old = atomicrmw {operation} ptr %p, {type} %v {scope} monotonic"


@cache
def module(triple):
    scope = f'syncscope("{GPUS[triple][0]}")'
    functions = (
        f"define void @f{number}(ptr %p, ptr %q) {{\n%v = load {type}, ptr %q\n"
        f"{instructions(type, operation, scope)}\nstore {type} %old, ptr %q\nret void\n}}\n"
        for number, (type, operation) in enumerate(CASES)
    )
    layout = 'target datalayout = "e-p5:32:32-A5-G1"\n' * triple.startswith("amdgcn")
    return llvm.assemble(f'{layout}target triple = "{triple}"\n{"".join(functions)}', 22)


@pytest.mark.parametrize("triple", GPUS)
@pytest.mark.parametrize("release", [8, 12, 14, 15, 16])
def test_the_targets_backend_compiles_them(triple, release):
    assembly = llc(down(module(triple), release).data, release, *GPUS[triple][1:])
    assert "__atomic" not in assembly
    assert "cmpswap" in assembly or ".cas." in assembly


@pytest.mark.parametrize("triple", GPUS)
def test_each_does_what_it_did_and_spares_its_neighbours(triple):
    result = down(module(triple), 14).data
    assert "atomicrmw" not in llvm.dis(result, 14)
    assert_same_memory(module(triple), result, [SIZES[type] for type, _ in CASES])


def test_one_that_may_straddle_two_words_stays():
    text = "define void @f(ptr %p) { atomicrmw add ptr %p, i16 1 monotonic, align 1\nret void }"
    assert "atomicrmw add" in llvm.dis(down(llvm.assemble(llvm.NVPTX + text, 22), 14).data, 14)
