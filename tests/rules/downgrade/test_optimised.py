"""What the code computes once the target's own optimiser has had it."""

from ctypes import c_int8, c_int32

import pytest

from tests import llvm, ptx, random_code
from tests.rules.downgrade.computed import NVPTX, computed, module
from tests.rules.downgrade.gpu import clang, down, llc, refusal
from tests.tools import sample

INPUTS, USUAL_WIDTHS, TARGETS = random_code.INPUTS, (8, 16, 32, 64), range(7, 22)


def printed(codes, target, tmp_path, **options):
    data = down(random_code.program(codes), target, **options).data
    return random_code.printed(llvm.opt(data, target, "-O2"), target, tmp_path)


def check(code, wanted, target, tmp_path, rule):
    """It also shows the fault itself."""
    assert printed([code], target, tmp_path) == wanted
    assert printed([code], target, tmp_path, ignore=[rule]) != wanted


def wider_codes(target):
    return [random_code.code(f"{target} {n}", widths=USUAL_WIDTHS, wider=True) for n in range(150)]


@pytest.mark.parametrize("target", sample(TARGETS, 2))
def test_random_code_computes_the_same(target, tmp_path):
    codes = [random_code.code(f"optimised {target} {n}") for n in range(150)] + wider_codes(target)
    wanted = random_code.printed(random_code.program(codes), 22, tmp_path)
    assert printed(codes, target, tmp_path) == wanted


# LLVM 21 has faults on vectors of bytes, and 18 one on comparing them, which lowerings meet.
@pytest.mark.parametrize("target", sorted({18, *sample(TARGETS[:-1], 2)}))
def test_random_code_computes_the_same_as_ptx(target, tmp_path):
    codes = wider_codes(target)
    text = "".join(random_code.kernel(code, f"k{n}") for n, code in enumerate(codes))
    data = llvm.opt(down(module(NVPTX, text), target).data, target, "-O2")
    kernels = ptx.kernels(llc(data, target, "-mcpu=sm_70")).items()
    results = [ptx.result(*kernel, *row) for row in INPUTS for kernel in kernels]
    assert results == random_code.printed(random_code.program(codes), 22, tmp_path)


def indexed(narrow, cast):
    """Lanes 1 and 3 are `%b`, and the others 0."""
    return f"""%x = sext i32 %b to i64\n%part = trunc i64 %x to {narrow}
        %one = insertelement <4 x {narrow}> zeroinitializer, {narrow} %part, i32 1
        %packed = insertelement <4 x {narrow}> %one, {narrow} %part, i32 3
        %words = {cast} <4 x {narrow}> %packed to <4 x i32>
        %at = and i32 %a, 3\n%r = extractelement <4 x i32> %words, i32 %at"""


@pytest.mark.parametrize("target", [7, 12, 16])
def test_a_variable_index_into_a_cast_of_packed_lanes(target, tmp_path):
    wanted = [(a & 1) * b for a, b in INPUTS]
    check(indexed("i33", "trunc"), wanted, target, tmp_path, "downgrade-lanes")


def test_a_variable_index_into_a_cast_of_booleans_as_llvm_7s_ptx():
    code = indexed("i1", "sext")
    assert computed(code, 7, 3, 1, optimised=True) == -1
    assert computed(code, 7, 3, 1, optimised=True, ignore=["downgrade-lanes"]) != -1


def funnel(high):
    return f"""%high = insertelement <2 x i32> splat (i32 5), i32 %a, i32 1
        %low = insertelement <2 x i32> splat (i32 7), i32 %b, i32 1
        %both = call <2 x i32> @llvm.fshr(
            <2 x i32> {high}, <2 x i32> %low, <2 x i32> <i32 1, i32 0>)
        %first = extractelement <2 x i32> %both, i32 0
        %second = extractelement <2 x i32> %both, i32 1
        %r = xor i32 %first, %second"""


@pytest.mark.parametrize("target", [9, 14, 18])
def test_a_funnel_shift_by_0_in_one_lane_gives_the_low_half(target, tmp_path):
    wanted = [b ^ (-(2**31) + 3) for _, b in INPUTS]
    check(funnel("%high"), wanted, target, tmp_path, "downgrade-intrinsics")


@pytest.mark.parametrize(("high", "target"), [("%high", 19), ("%low", 18)])
def test_a_later_release_and_a_rotation_keep_the_funnel_shift(high, target, tmp_path):
    assert "@llvm.fshr" in llvm.dis(down(random_code.program([funnel(high)]), target).data, target)
    assert printed([funnel(high)], target, tmp_path) == [b ^ (-(2**31) + 3) for _, b in INPUTS]


@pytest.mark.parametrize("target", [14, 18])
@pytest.mark.parametrize("count", [0, 32])
def test_a_scalable_funnel_shift_by_0_gives_the_low_half(count, target):
    vector = "<vscale x 4 x i32>"
    text = f"""define {vector} @f({vector} %high, {vector} %low) {{
        %one = insertelement {vector} poison, i32 {count}, i32 0
        %count = shufflevector {vector} %one, {vector} poison, {vector} zeroinitializer
        %r = call {vector} @llvm.fshr({vector} %high, {vector} %low, {vector} %count)
        ret {vector} %r }}"""
    data = down(module("aarch64-linux-gnu", text), target).data
    assert f"ret {vector} %low" in llvm.dis(llvm.opt(data, target, "-O2"), target)


@pytest.mark.parametrize(
    ("vector", "why"),
    [("<vscale x 2 x i32>", "on a scalable vector"), ("<8192 x i32>", "on more than")],
)
def test_a_variable_index_that_cannot_become_selects_is_refused(vector, why):
    text = f"""define i32 @f({vector} %v, i32 %at, <2 x i33> %packed) {{
        %r = extractelement {vector} %v, i32 %at
        ret i32 %r }}"""
    cause = refusal(module("aarch64-linux-gnu", text), 18)
    assert f"extractelement by a variable index {why}" in cause
    down(module("aarch64-linux-gnu", text.replace("i33", "i32")), 18)


CLANGS = """
typedef unsigned uint2 __attribute__((ext_vector_type(2)));
typedef signed char char2 __attribute__((ext_vector_type(2)));
__attribute__((device_kernel)) void k(int *out, int a, int b) {
  uint2 both = __builtin_elementwise_fshr((uint2){5, a}, (uint2){a, b}, (uint2){1, 0});
  char2 low = {a, b}, high = {b >> 8, a >> 24};
  __auto_type less = low < high;
  *out = (both.x ^ both.y) + 2 * less.x + 4 * less.y + ((signed char)a < (signed char)b);
}
"""


@pytest.mark.parametrize("target", [7, 12, 18, 21])
def test_clangs_funnel_shift_and_comparisons_of_bytes_as_ptx(target):
    def wanted(a, b):
        low, high, *bytes_ = (c_int8(n).value for n in (a, b, b >> 8, a >> 24))
        both = (5 << 31 | a % 2**32 >> 1) ^ b
        return c_int32(both - 2 * (low < bytes_[0]) - 4 * (high < bytes_[1]) + (low < high)).value

    data = down(clang(CLANGS, 22, f"--target={NVPTX} -march=sm_70 -O1"), target).data
    (kernel,) = ptx.kernels(llc(llvm.opt(data, target, "-O2"), target, "-mcpu=sm_70")).items()
    assert [ptx.result(*kernel, *row) for row in INPUTS] == [wanted(*row) for row in INPUTS]
