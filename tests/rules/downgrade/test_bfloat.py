"""`bfloat` for the backends that lack it, against exact arithmetic."""

import ctypes
import math
import operator
import random
import re
from fractions import Fraction
from functools import cache

import pytest

from tests import llvm
from tests.floats import rounded, same, samples, value
from tests.rules.downgrade.computed import AMDGPU, NVPTX, compiled, function, module, runner
from tests.rules.downgrade.gpu import down, refusal
from tests.rules.downgrade.lowered import compile_with
from tests.tools import run as execute

B, PAIR, X86 = "bfloat", "<2 x bfloat>", "x86_64-linux-gnu"
READERS = [(NVPTX, 16), (NVPTX, 14), (NVPTX, 7), (AMDGPU, 18), (AMDGPU, 15), (AMDGPU, 10)]
BINARY = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
}
CODE = {
    **{name: ((B, B), B, f"%r = {name} bfloat %x, %y") for name in BINARY},
    "fneg": ((B,), B, "%r = fneg bfloat %x"),
    "less": ((B, B), "i8", "%c = fcmp nsz olt bfloat %x, %y\n%r = zext i1 %c to i8"),
    "to_double": ((B,), "double", "%r = fpext bfloat %x to double"),
    "to_i32": ((B,), "i32", "%r = call i32 @llvm.fptosi.sat(bfloat %x)"),
    "from_float": (("float",), B, "%r = fptrunc float %x to bfloat"),
    "from_double": (("double",), B, "%r = fptrunc double %x to bfloat"),
    "from_i16": (("i16",), B, "%r = sitofp i16 %x to bfloat"),
    "copysign": ((B, B), B, "%r = call bfloat @llvm.copysign(bfloat %x, bfloat %y)"),
    "root": ((B,), B, "%r = call nsz bfloat @llvm.sqrt(bfloat %x)"),
    "signals": (
        (B,),
        "i8",
        "%c = call i1 @llvm.is.fpclass(bfloat %x, i32 1)\n%r = zext i1 %c to i8",
    ),
    "fraction": (
        (B,),
        B,
        "%p = call {bfloat, i32} @llvm.frexp(bfloat %x)\n%r = extractvalue {bfloat, i32} %p, 0",
    ),
    "pairs": ((PAIR,), PAIR, f"%r = fmul {PAIR} %x, <bfloat -1.5, bfloat 3.0>"),
    "halves": ((PAIR,), PAIR, f"%r = fmul {PAIR} %x, splat (bfloat -0.5)"),
    "total": ((PAIR,), B, f"%r = call bfloat @llvm.vector.reduce.fadd(bfloat 1.0, {PAIR} %x)"),
    "atomic": (
        (B, B),
        B,
        'atomicrmw fadd ptr %x.p, bfloat %y syncscope("singlethread") monotonic\n'
        "%r = load atomic bfloat, ptr %x.p monotonic, align 2",
    ),
}
# The type in each place where a value only passes.
PASSING = """
@table = addrspace(1) constant {bfloat, [2 x bfloat]} {bfloat -2.0, [2 x bfloat] [bfloat 1.0, bfloat 3.0]}
define [1 x bfloat] @wrapped(bfloat nofpclass(nan) %x, i16 %other) noinline {
  %r = insertvalue [1 x bfloat] poison, bfloat %x, 0
  ret [1 x bfloat] %r
}
define bfloat @first(i1 %c) noinline {
  %own = load bfloat, ptr addrspace(1) @table
  %r = select nnan i1 %c, bfloat %own, bfloat -7.0
  ret bfloat %r
}
define void @passing(ptr %p, ptr %q, ptr %out) {
start:
  %c = load i1, ptr %p
  %x = call nnan bfloat @first(i1 %c)
  br i1 %c, label %more, label %end
more:
  %array = call nnan [1 x bfloat] @wrapped(bfloat %x, i16 1)
  %y = extractvalue [1 x bfloat] %array, 0
  br label %end
end:
  %r = phi nnan bfloat [%x, %start], [%y, %more]
  store bfloat %r, ptr %out
  ret void
}
"""  # noqa: E501


@cache
def everything(triple):
    return module(triple, "".join(function(*code, name) for name, code in CODE.items()) + PASSING)


@pytest.fixture(scope="module", params=[16, 7])
def run(request):
    return runner(everything(NVPTX), request.param)


def numbers(type=B):
    return samples(type, random.Random(type))


@pytest.mark.parametrize(("triple", "release"), READERS)
def test_the_backend_compiles_it_all_and_takes_none_for_half(triple, release):
    assert not re.search(r"f16|bf16", compiled(everything(triple), triple, release))


@pytest.mark.parametrize("name", BINARY)
def test_arithmetic_rounds_to_the_nearest_even(run, name):
    for x in numbers():
        for y in numbers()[::3]:
            a, b = value(B, x), value(B, y)
            if name != "fdiv" or b:
                # A double has more than twice the bits, so it may be rounded again.
                assert same(value(B, run(name, x, y)), rounded(B, BINARY[name](a, b))), (x, y)


@pytest.mark.parametrize("type", ["float", "double"])
def test_a_conversion_rounds_once(run, type):
    shift = {"float": 16, "double": 45}[type]
    ties = [
        (bits >> shift << shift | 1 << shift - 1) + by
        for bits in numbers(type)
        for by in (-1, 0, 1)
    ]
    for x in (*numbers(type), *ties):
        assert same(value(B, run(f"from_{type}", x)), rounded(B, value(type, x))), hex(x)


def test_signs_classes_and_compares_see_the_same_bits(run):
    for x, y in zip(numbers(), numbers()[::-1], strict=True):
        a = value(B, x)
        assert run("fneg", x) == x ^ 0x8000
        assert run("copysign", x, y) == x & 0x7FFF | y & 0x8000
        assert run("signals", x) == (math.isnan(a) and not x & 0x40)
        assert run("less", x, y) == (a < value(B, y))
        assert same(value("double", run("to_double", x)), a)


def test_intrinsics_and_integers(run):
    for x in numbers():
        a = value(B, x)
        assert same(value(B, run("root", x)), rounded(B, math.sqrt(a)) if a >= 0 else math.nan)
        assert same(value(B, run("fraction", x)), math.frexp(a)[0])
        whole = 0 if math.isnan(a) else int(min(max(a, -(2**31)), 2**31 - 1))
        assert run("to_i32", x) == whole % 2**32
        assert value(B, run("from_i16", x)) == rounded(B, x - (x >> 15 << 16))


def test_vectors_and_atomics_round_each_step(run):
    for x, y in zip(numbers(), numbers()[::-1], strict=True):
        a, b = value(B, x), value(B, y)
        for name, factors in (("pairs", (-1.5, 3)), ("halves", (-0.5, -0.5))):
            pair = run(name, x | y << 16)
            assert same(value(B, pair & 0xFFFF), rounded(B, a * factors[0]))
            assert same(value(B, pair >> 16), rounded(B, b * factors[1]))
        assert same(value(B, run("total", x | y << 16)), rounded(B, rounded(B, 1 + a) + b))
        assert same(value(B, run("atomic", x, y)), rounded(B, a + b))


def test_constants_and_arguments_keep_their_bits(run):
    assert [value(B, run("passing", flag)) for flag in (1, 0)] == [-2, -7]


def test_the_reference_rounds_ties_to_even():
    assert [rounded(B, 1 + Fraction(n, 256)) for n in (1, 3)] == [1, 1 + 4 / 256]


def test_amdgpu_16_to_18_keep_the_type_and_no_longer_cut_bits_off():
    data = module(AMDGPU, function(*CODE["from_float"]))
    assert "store bfloat" in llvm.dis(down(data, 18).data, 18)
    assert "0x7fff" in compiled(data, AMDGPU, 18)


@pytest.mark.parametrize(
    ("triple", "producer", "release"),
    [(NVPTX, 22, 17), (AMDGPU, 22, 19), (AMDGPU, 18, 16), (X86, 22, 16)],
)
def test_a_backend_that_does_as_the_modules_own_keeps_the_instruction(triple, producer, release):
    data = module(triple, function(*CODE["fadd"]), producer)
    assert "fadd bfloat" in llvm.dis(down(data, release).data, release)


def test_an_intrinsic_that_only_moves_them_follows_the_type():
    load = f"%r = call {PAIR} @llvm.masked.load(ptr align 4 %y.p, <2 x i1> <i1 0, i1 1>, {PAIR} %x)"
    run = runner(module(NVPTX, function([PAIR], PAIR, load)), 14)
    assert run("f", 0x1111_2222, 0x3333_4444) == 0x3333_2222


def test_what_has_no_integer_form_is_refused():
    modes = 'metadata !"round.upward", metadata !"fpexcept.ignore"'
    add = f"%r = call bfloat @llvm.experimental.constrained.fadd(bfloat %x, bfloat %y, {modes})"
    assert "constrained.fadd" in refusal(module(NVPTX, function((B, B), B, add)), 16)
    operands = f"{PAIR} %x, <1 x bfloat> %y, i32 2, i32 1, i32 1"
    product = f"%r = call {PAIR} @llvm.matrix.multiply({operands})"
    matrices = module(NVPTX, function((PAIR, "<1 x bfloat>"), PAIR, product))
    assert re.search(r"matrix\.multiply\S+ in @f \(needs LLVM 17\)$", refusal(matrices, 16))
    cut = function(["fp128"], B, "%r = fptrunc fp128 %x to bfloat")
    assert "wider than double" in refusal(module(AMDGPU, cut), 18)


def on_x86(data, release, folder, x, y=0):
    """The 16 bits that `@f` gives, as the release's own backend compiles it."""
    library = folder / f"{len([*folder.iterdir()])}.so"
    execute("cc", "-shared", compile_with(data, release, folder, "-O0"), "-o", library)
    x, y, result = map(ctypes.c_uint16, (x, y, 0))
    ctypes.CDLL(library).f(*map(ctypes.byref, (x, y, result)))
    return result.value


@pytest.mark.parametrize("release", [7, 11, 14, 15])
@pytest.mark.parametrize("triple", [X86, "amd64-linux-gnu"])
def test_x86_rounds_a_product_before_it_is_added_to(release, triple, tmp_path):
    code = "%t = fmul bfloat %x, %x\n%r = fadd bfloat %t, %y"
    data = down(module(triple, function((B, B), B, code)), release).data
    # 1 + 2^-7 squared is 1 + 2^-6 + 2^-14. Unrounded, its last part would be left.
    assert on_x86(data, release, tmp_path, 0x3F81, 0xBF82) == 0


@pytest.mark.parametrize("release", [15, 16, 19, 22])
def test_x86_sees_the_sign(release, tmp_path):
    code = "%bits = bitcast bfloat %x to i16\n%r = and i16 %bits, -32768"
    text = function([B], "i16", code)
    assert on_x86(module(X86, text, release), release, tmp_path, 0xBF80) == 0
    assert on_x86(down(module(X86, text, 23), release).data, release, tmp_path, 0xBF80) == 0x8000


@pytest.mark.parametrize(
    "text",
    [
        "declare void @f(bfloat)",
        "declare { float, <2 x bfloat> } @f()",
        "define void @f(ptr %g) {\ncall void %g(bfloat 1.0)\nret void\n}",
        "@table = global ptr @f\ndefine internal void @f(bfloat) {\nret void\n}",
        "@g = alias void (bfloat), ptr @f\ndefine private void @f(bfloat) {\nret void\n}",
        "define ptr @g() {\nret ptr @f\n}\ndefine internal bfloat @f() {\nret bfloat 1.0\n}",
    ],
)
@pytest.mark.parametrize("triple", [X86, "amd64-unknown-freebsd", "i686-linux-gnu"])
def test_on_x86_it_is_not_passed_to_other_modules_as_an_integer(text, triple):
    cause = "of type bfloat, which would be passed elsewhere in @f (needs LLVM 16)"
    assert refusal(module(triple, text), 15).endswith(cause)


def test_on_x86_the_modules_own_functions_may_take_it(tmp_path):
    own = "define internal bfloat @second(bfloat %x, bfloat %y) noinline {\nret bfloat %y\n}\n"
    code = function((B, B), B, "%r = call bfloat @second(bfloat %x, bfloat %y)")
    assert on_x86(down(module(X86, own + code), 14).data, 14, tmp_path, 1, 0xBF80) == 0xBF80
