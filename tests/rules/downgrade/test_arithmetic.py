"""Wide integers and exponents for the backends that stop at them, against exact arithmetic."""

import math
import random
from fractions import Fraction
from functools import cache

import pytest

from tests import llvm, random_code, tools
from tests.floats import rounded, same, samples, value
from tests.rules.downgrade.computed import AMDGPU, NVPTX, compiled, function, module, runner
from tests.rules.downgrade.gpu import down

WIDTHS, FLOATS = (72, 128, 256), ("half", "float", "double")
DIVISIONS = ("udiv", "sdiv", "urem", "srem")


def cases():
    for width in WIDTHS:
        T = f"i{width}"
        for name in DIVISIONS:
            yield function((T, T), T, f"%r = {name} {T} %x, %y", f"{name}_{T}")
        for sign in "su":
            product = f"""%p = call {{{T}, i1}} @llvm.{sign}mul.with.overflow({T} %x, {T} %y)
                %f = extractvalue {{{T}, i1}} %p, 1\n%r = zext i1 %f to i8"""
            yield function((T, T), "i8", product, f"{sign}mul_{T}")
            for F in FLOATS:
                yield function([T], F, f"%r = {sign}itofp {T} %x to {F}", f"{sign}_{T}_{F}")
                yield function([F], T, f"%r = fpto{sign}i {F} %x to {T}", f"{sign}_{F}_{T}")
    pair = "<2 x i128>"
    yield function((pair, pair), pair, f"%r = udiv {pair} %x, %y", "pair")
    twice = "%a = udiv i128 %x, %y\n%r = udiv i128 %a, %y"
    yield function(("i128", "i128"), "i128", twice, "twice")
    for F in FLOATS:
        yield function((F, "i32"), F, f"%r = call {F} @llvm.ldexp({F} %x, i32 %y)", f"ldexp_{F}")
        for at, type in enumerate((F, "i32")):
            split = f"""%p = call {{{F}, i32}} @llvm.frexp({F} %x)
                %r = extractvalue {{{F}, i32}} %p, {at}"""
            yield function([F], type, split, f"frexp_{F}_{at}")


@cache
def everything(triple):
    return module(triple, "".join(cases()))


@pytest.fixture(scope="module")
def run():
    return runner(everything(NVPTX), 14)


def integers(width):
    chance = random.Random(width)
    near_powers = [(1 << at) + by for at in (1, 53, 63, 64, width - 1) for by in (-1, 0, 1)]
    sizes = [chance.getrandbits(chance.randint(1, width)) for _ in range(20)]
    return [n % (1 << width) for size in (0, *near_powers, *sizes) for n in (size, -size)]


def signed(bits, width, sign="s"):
    return bits - (bits >> width - 1 << width) if sign == "s" else bits


@pytest.mark.parametrize("triple", [NVPTX, AMDGPU])
@pytest.mark.parametrize("release", [18, 14, 10])
def test_the_backend_compiles_them(triple, release):
    assert "twice" in compiled(everything(triple), triple, release)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", DIVISIONS)
def test_division(run, name, width):
    for x in integers(width):
        for y in filter(None, integers(width)[::3]):
            a, b = (signed(bits, width, name[0]) for bits in (x, y))
            quotient = int(Fraction(a, b))
            wanted = quotient if "div" in name else a - quotient * b
            assert run(f"{name}_i{width}", x, y) == wanted % (1 << width), (a, b)


def test_each_lane_and_each_repetition_has_its_own_loop(run):
    assert run("pair", 10**30 | 77 << 128, 10**9 | 7 << 128) == 10**21 | 11 << 128
    assert run("twice", 10**30, 10**9) == 10**12


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("sign", "su")
def test_products_overflow(run, sign, width):
    for x in integers(width):
        for y in integers(width)[::3]:
            exact = signed(x, width, sign) * signed(y, width, sign)
            fits = exact == signed(exact % (1 << width), width, sign)
            assert run(f"{sign}mul_i{width}", x, y) == (not fits), (x, y)


@pytest.mark.parametrize("type", FLOATS)
@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("sign", "su")
def test_conversions(run, sign, width, type):
    # Halfway between two numbers, and past that by a bit that is far below.
    ties = [
        (1 << top) + (1 << top - bits) + last
        for top in range(56, width - 1, 3)
        for bits in (24, 53)
        for last in (0, 1)
    ]
    for x in (*integers(width), *ties):
        wanted = rounded(type, signed(x, width, sign))
        assert same(value(type, run(f"{sign}_i{width}_{type}", x)), wanted), hex(x)
    chance = random.Random(1)
    large = [run(f"{sign}_i{width}_{type}", x) for x in integers(width)]
    for x in (*samples(type, chance), *large):
        number = value(type, x)
        if math.isfinite(number) and int(number) == signed(int(number) % 2**width, width, sign):
            assert run(f"{sign}_{type}_i{width}", x) == int(number) % 2**width, number


@pytest.mark.parametrize("type", FLOATS)
def test_exponents(run, type):
    chance = random.Random(type)
    for x in samples(type, chance):
        number = value(type, x)
        fraction, exponent = math.frexp(number)
        assert same(value(type, run(f"frexp_{type}_0", x)), fraction)
        assert signed(run(f"frexp_{type}_1", x), 32) == exponent
        # These end among the denormals of each type.
        tiny = [least - exponent + n for least in (-24, -149, -1074) for n in (-1, 0, 1, 2, 9)]
        for by in (0, 3, 200, -200, 2000, 2**31 - 1, -(2**31), *tiny):
            exact = number
            if number and math.isfinite(number):
                exact = Fraction(number) * Fraction(2) ** max(-5000, min(by, 5000))
            got = value(type, run(f"ldexp_{type}", x, by % 2**32))
            assert same(got, rounded(type, exact)), (number, by)


@pytest.mark.parametrize("release", [21, 14, 7])
def test_nvptx_canonicalizes_with_a_product(release):
    codes = [
        function([T], T, f"%r = call {T} @llvm.canonicalize({T} %x)", f"f{n}")
        for n, T in enumerate(["half", "<2 x float>", "double"])
    ]
    codes[0] = codes[0].replace(") {", ') "denormal-fp-math-f32"="preserve-sign" {')
    assembly = compiled(module(NVPTX, "".join(codes)), NVPTX, release)
    assert [assembly.count(f"mul.rn.{end}") for end in ("ftz.f32", "f32", "f64")] == [1, 2, 1]


def test_amdgpu_10_gets_a_checked_product_of_64_bits():
    product = "%r = call {i64, i1} @llvm.umul.with.overflow(i64 %x, i64 %y)"
    data = module(AMDGPU, function(("i64", "i64"), "{i64, i1}", product))
    compiled(data, AMDGPU, 10)
    assert runner(data, 10)("f", 2**40 + 1, 2**30) % 2**65 == 2**30 | 1 << 64


def test_a_cpu_before_16_divides_more_than_128_bits(tmp_path):
    code = """%x = sext i32 %a to i200\n%high = shl i200 %x, 150\n%y = zext i32 %b to i200
        %odd = or i200 %y, 1\n%rest = srem i200 %high, %odd\n%r = trunc i200 %rest to i32"""
    data = random_code.program([code, code.replace("200", "128").replace("150", "90")])
    older = down(data, 14).data
    assert random_code.printed(older, 14, tmp_path) == random_code.printed(data, 22, tmp_path)
    assert "srem i128" in llvm.dis(older, 14)


def test_nvptx_21_splits_each_lane_of_a_vector():
    pair = "{<2 x float>, <2 x i32>}"
    split = f"%r = call {pair} @llvm.frexp(<2 x float> %x)"
    data = module(NVPTX, function(["<2 x float>"], pair, split).replace("align 1", "align 8"))
    compiled(data, NVPTX, 21)
    # 12 and 0.25 are 0.75 * 2**4 and 0.5 * 2**-1.
    assert runner(data, 21)("f", 0x3E800000_41400000) == 0xFFFFFFFF_00000004_3F000000_3F400000


def test_a_minimum_of_halves_keeps_a_signalling_nan_on_x86_19():
    least = "%r = call <2 x half> @llvm.minimum(<2 x half> %x, <2 x half> %y)"
    data = module("x86_64-unknown-linux-gnu", function(["<2 x half>"] * 2, "<2 x half>", least))
    assert "llvm.minimum" not in llvm.dis(down(data, 19).data)
    lanes = runner(data, 19)("f", 0x8000_FC01, 0xC25C_8000)
    assert math.isnan(value("half", lanes & 0xFFFF))
    assert lanes >> 16 == 0xC25C


@pytest.mark.parametrize("triple", [NVPTX, AMDGPU, "x86_64-unknown-linux-gnu", "spir64"])
@pytest.mark.parametrize("release", [7, 9, 10])
def test_a_shuffled_quotient_outlasts_the_optimiser(release, triple):
    text = """define <2 x i16> @f(i16 %x) {
        %pair = insertelement <2 x i16> splat (i16 9), i16 %x, i32 1
        %quotients = udiv <2 x i16> %pair, <i16 11, i16 12>
        %r = shufflevector <2 x i16> %quotients, <2 x i16> poison, <2 x i32> <i32 1, i32 poison>
        ret <2 x i16> %r }"""

    def divides(**options):
        data = down(module(triple, text), release, **options).data
        return b"udiv" in tools.run(tools.tool("opt", release), "-O2", "-S", stdin=data)

    assert divides()
    assert divides(ignore=["downgrade-miscompiled"]) == (release == 10)
