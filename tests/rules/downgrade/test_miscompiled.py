"""Code that a GPU backend gets wrong. Where they can, the tests also show the fault itself."""

import itertools
import math
import operator
import random
import re
import struct

import pytest

from migrate import Refusal
from tests import llvm
from tests.floats import same, samples, value
from tests.rules.downgrade.computed import (
    AMDGPU,
    NVPTX,
    compiled,
    computed,
    function,
    module,
    runner,
)
from tests.rules.downgrade.gpu import down, llc, warning_names


def with_and_without(data, release, rule="downgrade-miscompiled"):
    """The PTX that the release's backend writes."""
    results = (down(data, release, ignore=ignore) for ignore in ([], [rule]))
    return [llc(result.data, release, "-mcpu=sm_70") for result in results]


def single(number):
    return int.from_bytes(struct.pack("<f", number), "little")


@pytest.mark.parametrize(("release", "fault"), [(7, "cvt.rmi"), (12, "cvt.rmi"), (20, "sub.f32")])
def test_a_remainder_has_the_dividends_sign(release, fault):
    data = module(NVPTX, function(("float", "float"), "float", "%r = frem float %x, %y"))
    mended, plain = with_and_without(data, release, "downgrade-remainders")
    assert fault in plain
    assert fault not in mended
    assert re.search(r"cvt\.rzi.*fma\.rn", mended, re.DOTALL)
    run = runner(data, release)
    for x, y in ((7.5, 2), (-7.5, 2), (7.5, -2), (-3, math.inf), (2**24 - 1, 4099)):
        assert same(value("float", run("f", single(x), single(y))), math.fmod(x, y))


@pytest.mark.parametrize("release", [7, 19])
def test_a_signed_boolean_is_minus_one(release):
    code = "%c = trunc i32 %x to i1\n%r = sitofp i1 %c to float"
    data = module(NVPTX, function(["i32"], "float", code))
    mended, plain = with_and_without(data, release)
    assert "0fBF800000" in mended
    assert re.search(r"selp\S+\s+%\w+, 1, 0", plain)
    run = runner(data, release)
    assert [value("float", run("f", x)) for x in (5, 4)] == [-1, 0]


@pytest.mark.parametrize("producer", [14, 19, 22])
def test_llvm_21_converts_a_pair_of_floats_before_it_stores_them(producer):
    text = """define void @f(<2 x float>* %p, <2 x half>* %out) {
      %x = load <2 x float>, <2 x float>* %p
      %r = fptrunc <2 x float> %x to <2 x half>
      store <2 x half> %r, <2 x half>* %out
      ret void
    }"""
    text = re.sub(r"<2 x \w+>\*", "ptr", text) if producer > 14 else text
    data = module(NVPTX, text, producer)
    results = (down(data, 21, ignore=ignore) for ignore in ([], ["downgrade-miscompiled"]))
    assert ["cvt.rn" in llvm.ptx(result.data, 21) for result in results] == [True, False]


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge"])
def test_llvm_21_compares_the_bytes_of_a_word_with_their_signs(name):
    code = f"""%x = bitcast i32 %a to <4 x i8>\n%y = bitcast i32 %b to <4 x i8>
        %c = icmp s{name} <4 x i8> %x, %y
        %bytes = zext <4 x i1> %c to <4 x i8>\n%r = bitcast <4 x i8> %bytes to i32"""
    xs, ys = (-128, 127, -1, 5), (127, -128, 0, 5)
    rows = (xs, ys, map(getattr(operator, name), xs, ys))
    x, y, wanted = (int.from_bytes(struct.pack("4b", *lanes), "little") for lanes in rows)
    assert computed(code, 21, x, y) == computed(code, 21, x, y, optimised=True) == wanted
    assert computed(code, 21, x, y, ignore=["downgrade-miscompiled"]) != wanted


@pytest.mark.parametrize(("name", "wanted"), [("uge", 7), ("sge", 7), ("ult", 5)])
def test_llvm_18_compares_only_the_byte_of_a_word(name, wanted):
    code = f"""%xs = insertelement <4 x i32> splat (i32 1), i32 %a, i32 1
        %ys = insertelement <4 x i32> splat (i32 2), i32 %b, i32 1
        %x = trunc <4 x i32> %xs to <4 x i8>\n%y = trunc <4 x i32> %ys to <4 x i8>
        %c = icmp {name} <4 x i8> %x, %y\n%s = select <4 x i1> %c, <4 x i8> %x, <4 x i8> %y
        %lane = extractelement <4 x i8> %s, i32 1\n%r = zext i8 %lane to i32"""
    assert computed(code, 18, 0x105, 7) == computed(code, 18, 0x105, 7, optimised=True) == wanted
    assert computed(code, 18, 0x105, 7, ignore=["downgrade-miscompiled"]) != wanted


@pytest.mark.parametrize(("name", "a", "wanted"), [("eq", 0x107, 0x10E), ("slt", 0x105, 0x10C)])
def test_llvm_18_compares_bytes_of_words_that_have_other_uses(name, a, wanted):
    code = f"""%s = add i32 %a, %b\n%t = mul i32 %b, 2
        %x = trunc i32 %s to i8\n%y = trunc i32 %t to i8
        %c = icmp {name} i8 %x, %y\n%r = select i1 %c, i32 %s, i32 %t"""
    assert computed(code, 18, a, 7) == computed(code, 18, a, 7, optimised=True) == wanted
    assert computed(code, 18, a, 7, ignore=["downgrade-miscompiled"]) != wanted


@pytest.mark.parametrize("name", ["scmp", "ucmp"])
def test_llvm_18_compares_only_bytes_in_what_a_lowering_adds(name):
    code = f"""%s = add i32 %a, %b\n%t = mul i32 %b, 2
        %x = trunc i32 %s to i8\n%y = trunc i32 %t to i8
        %order = call i32 @llvm.{name}(i8 %x, i8 %y)\n%both = add i32 %s, %t
        %r = mul i32 %both, %order"""
    assert computed(code, 18, 0x105, 7) == -0x11A
    assert computed(code, 18, 0x105, 7, ignore=["downgrade-miscompiled"]) != -0x11A


@pytest.mark.parametrize("release", [18, 19, 20])
@pytest.mark.parametrize("type", ["<2 x i8>", "{i16, <2 x i8>}"])
def test_a_kernel_gets_both_bytes_of_a_pair(type, release):
    promise = "range(i8 0, 9)" * (type == "<2 x i8>")
    text = f"""define ptx_kernel void @k(ptr %out, {type} {promise} %x) {{
      store {type} %x, ptr %out
      ret void
    }}"""
    assembly = compiled(module(NVPTX, text), NVPTX, release)
    # The fault is a load of two 16-bit lanes from these two bytes.
    end = 2 * len(type.split(","))
    assert f".param .align 2 .b8 k_param_1[{end}]" in assembly
    loads = re.findall(r"ld\.param\.(?:v(\d)\.)?[bu](\d+).*k_param_1", assembly)
    assert sum(int(lanes or 1) * int(bits) for lanes, bits in loads) == 8 * end


def test_a_pair_is_used_as_it_was_passed():
    text = """define ptx_kernel void @k(ptr %out, <2 x i8> %x) {
      store <2 x i8> %x, ptr %out
      ret void
    }"""
    data = module(NVPTX, text)
    cast_back = r"(%\w+) = bitcast <1 x i16> %x to <2 x i8>\s+store <2 x i8> \1"
    assert re.search(cast_back, llvm.dis(down(data, 19).data))
    for release in (17, 21):
        assert "<1 x i16>" not in llvm.dis(down(data, release).data, release)


def test_a_called_kernel_that_takes_a_pair_is_refused():
    text = """define void @k(<2 x i8> %x) {\nret void\n}
    define void @caller() {\ncall void @k(<2 x i8> zeroinitializer)\nret void\n}
    !nvvm.annotations = !{!0}\n!0 = !{ptr @k, !"kernel", i32 1}"""
    with pytest.raises(Refusal, match="of a kernel that takes <2 x i8> in @caller"):
        down(module(NVPTX, text, 16), 18)


def test_vectors_of_bytes_get_a_warning_for_llvm_21_alone():
    def warnings(type, release):
        data = module(NVPTX, function((type, type), type, f"%r = xor {type} %x, %y"))
        return warning_names(down(data, release))

    assert warnings("<4 x i8>", 21) == warnings("<3 x i8>", 21) == {"miscompiled"}
    assert not warnings("<4 x i8>", 20)
    assert not warnings("<4 x i16>", 21)


@pytest.mark.parametrize("release", [7, 18])
@pytest.mark.parametrize("side", "lr")
def test_a_rotation_of_64_bits_takes_its_count_modulo_64(side, release):
    code = f"""%x = zext i32 %a to i64\n%count = zext i32 %b to i64
        %turned = call i64 @llvm.fsh{side}(i64 %x, i64 %x, i64 %count)
        %r = trunc i64 %turned to i32"""
    wanted = {"l": 0x8100, "r": 0x81}[side]
    assert computed(code, release, 0x810, 68) == wanted
    assert computed(code, release, 0x810, 68, ignore=["downgrade-intrinsics"]) != wanted


@pytest.mark.parametrize("triple", [NVPTX, AMDGPU])
def test_counts_of_one_bit(triple):
    calls = {"ctpop": "i1 %c", "ctlz": "i1 %c, i1 0", "cttz": "i1 %c, i1 0"}
    code = "%c = trunc i8 %x to i1\n%n = call i1 @llvm.{}({})\n%r = zext i1 %n to i8"
    functions = (function(["i8"], "i8", code.format(*call), call[0]) for call in calls.items())
    data = module(triple, "".join(functions))
    compiled(data, triple, 11)
    run = runner(data, 11)
    assert [run(name, bit) for name in calls for bit in (0, 1)] == [0, 1, 1, 0, 1, 0]


def test_llvm_7_picks_a_boolean_lane_with_selects():
    code = """%other = xor i32 %y, 1\n%v = trunc <4 x i16> %x to <4 x i1>
        %w = insertelement <4 x i1> %v, i1 true, i32 %other
        %c = extractelement <4 x i1> %w, i32 %y\n%r = zext i1 %c to i8"""
    data = module(NVPTX, function(("<4 x i16>", "i32"), "i8", code))
    assert [llvm.dis(down(data, n).data, n).count("= select") for n in (7, 8)] == [7, 0]
    run = runner(data, 7)
    assert [run("f", 0x0002_00FF_0004_0007, lane) for lane in range(4)] == [1, 0, 1, 0]


def test_a_module_of_the_targets_own_release_stays():
    code = function(("i8", "i8"), "i1", "%r = icmp slt i8 %x, %y")
    assert "icmp slt" in llvm.dis(down(module(NVPTX, code, 21), 21).data, 21)


@pytest.mark.parametrize("type", ["half", "float", "double"])
def test_a_remainder_on_amdgpu_stays_exact(type):
    data = module(AMDGPU, function((type, type), type, f"%r = frem {type} %x, %y"))
    for release in (21, 14, 9):
        assert "v_div" not in compiled(data, AMDGPU, release)
    run, numbers = runner(data, 21), samples(type, random.Random(type), 30)
    for x, y in itertools.product(numbers, repeat=2):
        a, b = value(type, x), value(type, y)
        wanted = math.nan if math.isinf(a) or not b else math.fmod(a, b)
        assert same(value(type, run("f", x, y)), wanted), (a, b)


def test_each_lane_of_a_remainder_has_its_loops():
    data = module(
        AMDGPU, function(["<2 x float>"] * 2, "<2 x float>", "%r = frem <2 x float> %x, %y")
    )
    x, y = single(2.0**100) | single(-7.5) << 32, single(7) | single(2) << 32
    assert runner(data, 18)("f", x, y) == single(2**100 % 7) | single(-1.5) << 32


def test_a_remainder_that_comes_again_gets_loops_of_its_own():
    code = "%first = frem float %x, %y\n%more = fadd float %first, %x\n%r = frem float %more, %y"
    data = module(AMDGPU, function(("float", "float"), "float", code))
    assert runner(data, 18)("f", single(12), single(7)) == single((12 % 7 + 12) % 7)


def test_a_kernel_that_goes_to_spirv_gets_no_ptx():
    code = "%s = ashr i64 %x, 40\n%r = call i64 @llvm.fshl(i64 %s, i64 %s, i64 %y)"
    data = module(NVPTX, function(("i64", "i64"), "i64", code))
    result = llvm.migrated(data, target="llvm-spirv-15", from_map="flat")
    assert "ashr i64 %x, 40" in llvm.dis(result.data, 15)


@pytest.mark.parametrize(("flag", "producer"), [("afn", 22), ("", 21)])
def test_a_remainder_that_was_approximate_stays(flag, producer):
    code = function(("float", "float"), "float", f"%r = frem {flag} float %x, %y")
    assert "= frem" in llvm.dis(down(module(AMDGPU, code, producer), 19).data)


def test_amdgpu_11_gets_a_remainder_of_halves():
    data = module(AMDGPU, function(("half", "half"), "half", "%r = frem half %x, %y"), 19)
    compiled(data, AMDGPU, 11)
    assert value("half", runner(data, 11)("f", 0x4780, 0x4000)) == 7.5 % 2


def test_llvm_19_compresses_a_pair_on_nvptx():
    code = """%pair = bitcast i32 %b to <2 x i16>\n%bits = trunc i32 %a to i2
        %mask = bitcast i2 %bits to <2 x i1>
        %kept = call <2 x i16> @llvm.experimental.vector.compress(
            <2 x i16> %pair, <2 x i1> %mask, <2 x i16> zeroinitializer)
        %r = bitcast <2 x i16> %kept to i32"""
    assert [computed(code, 19, mask, 7 << 16 | 5) for mask in range(4)] == [0, 5, 7, 7 << 16 | 5]
    with pytest.raises(AssertionError, match="Do not know how to split"):
        computed(code, 19, 0, 0, ignore=["downgrade-intrinsics"])
