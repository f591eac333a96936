"""Shifts that older NVPTX backends get wrong. Each test also shows the fault itself."""

import pytest

from tests import llvm
from tests.rules.downgrade.computed import NVPTX, computed, function, module
from tests.rules.downgrade.gpu import down


def check(code, release, a, b, wanted, rule="downgrade-miscompiled"):
    assert computed(code, release, a, b) == wanted
    assert computed(code, release, a, b, ignore=[rule]) != wanted


@pytest.mark.parametrize("release", [7, 12, 16])
@pytest.mark.parametrize(("count", "mask"), [(52, 2**40 - 1), (63, 0xFFFFF), (40, 2**32 - 1)])
def test_a_mask_keeps_the_sign_that_a_long_shift_copies(count, mask, release):
    code = f"""%x = sext i32 %a to i64\n%y = zext i32 %b to i64\n%long = shl i64 %x, %y
        %shifted = ashr i64 %long, {count}\n%masked = and i64 %shifted, {mask}
        %part = lshr i64 %masked, %y\n%r = trunc i64 %part to i32"""
    wanted = ((-5 << 12 >> count) & mask) >> 12
    check(code, release, -5, 12, wanted)


@pytest.mark.parametrize("release", [7, 12, 16])
@pytest.mark.parametrize("count", ["add i64 50, 2", "select i1 true, i64 52, i64 %y"])
def test_a_mask_keeps_the_sign_where_the_backend_works_the_count_out(count, release):
    code = f"""%x = sext i32 %a to i64\n%y = zext i32 %b to i64\n%long = shl i64 %x, %y
        %count = {count}\n%shifted = ashr i64 %long, %count
        %masked = and i64 %shifted, {2**40 - 1}
        %part = lshr i64 %masked, %y\n%r = trunc i64 %part to i32"""
    check(code, release, -5, 12, 0xFFFFFFF)


@pytest.mark.parametrize("release", [7, 12, 16])
@pytest.mark.parametrize("counts", ["splat (i64 52)", "<i64 3, i64 52>", "%built"])
def test_a_mask_keeps_the_sign_in_a_lane_too(counts, release):
    code = f"""%x = sext i32 %a to i64\n%y = zext i32 %b to i64\n%long = shl i64 %x, %y
        %built = insertelement <2 x i64> splat (i64 52), i64 %y, i32 0
        %pair = insertelement <2 x i64> zeroinitializer, i64 %long, i32 1
        %shifted = ashr <2 x i64> %pair, {counts}
        %masked = and <2 x i64> %shifted, splat (i64 {2**40 - 1})
        %lane = extractelement <2 x i64> %masked, i32 1
        %part = lshr i64 %lane, %y\n%r = trunc i64 %part to i32"""
    check(code, release, -5, 12, 0xFFFFFFF)


@pytest.mark.parametrize("release", [7, 16])
@pytest.mark.parametrize("width", [48, 128])
def test_a_mask_keeps_the_sign_at_other_widths(width, release):
    code = f"""%x = sext i32 %a to i{width}\n%y = zext i32 %b to i{width}
        %long = shl i{width} %x, %y\n%shifted = ashr i{width} %long, {width - 3}
        %masked = and i{width} %shifted, {2**24 - 1}\n%part = lshr i{width} %masked, %y
        %r = trunc i{width} %part to i32"""
    check(code, release, -5, 12, 4095)


@pytest.mark.parametrize("release", [7, 16])
def test_a_mask_keeps_the_sign_of_an_odd_width(release):
    code = """%x = zext i32 %a to i64\n%y = zext i32 %b to i64\n%long = shl i64 %x, %y
        %few = trunc i64 %long to i5\n%signed = sext i5 %few to i33\n%wide = zext i33 %signed to i64
        %part = lshr i64 %wide, %y\n%r = trunc i64 %part to i32"""
    check(code, release, -1, 2, 2**31 - 1)


@pytest.mark.parametrize("release", [8, 9])
def test_a_saturating_difference_of_33_bits(release):
    code = """%x = zext i32 %b to i33\n%y = sext i32 %b to i33
        %less = call i33 @llvm.usub.sat(i33 %x, i33 %y)\n%r = trunc i33 %less to i32"""
    check(code, release, 0, -5, 0, "downgrade-intrinsics")


@pytest.mark.parametrize("release", [12, 15])
@pytest.mark.parametrize("name", ["sshl", "ushl"])
def test_a_saturating_shift_of_33_bits(name, release):
    code = f"""%sum = add i32 %a, %b\n%x = sext i32 %sum to i33\n%n = zext i32 %a to i33
        %more = call i33 @llvm.{name}.sat(i33 %x, i33 %n)
        %high = lshr i33 %more, 16\n%r = trunc i33 %high to i32"""
    check(code, release, 2, 1 << 20, 64, "downgrade-intrinsics")


@pytest.mark.parametrize("release", [7, 16])
def test_a_mask_keeps_the_sign_of_a_quotient(release):
    code = f"""%x = sext i32 %a to i64\n%y = zext i32 %b to i64\n%big = shl i64 {2**40}, %y
        %long = mul i64 %x, %big
        %quotient = sdiv i64 %long, {2**52}\n%masked = and i64 %quotient, {2**40 - 1}
        %part = lshr i64 %masked, %y\n%r = trunc i64 %part to i32"""
    check(code, release, -5, 12, 0xFFFFFFF)


@pytest.mark.parametrize("release", [7, 15])
@pytest.mark.parametrize("product", ["shl i64 %x, 31", f"mul i64 %x, {2**31}"])
def test_a_word_times_two_to_the_31_keeps_its_sign(product, release):
    code = f"""%word = mul i32 %a, %a\n%x = sext i32 %word to i64
        %long = {product}\n%y = zext i32 %b to i64
        %part = lshr i64 %long, %y\n%r = trunc i64 %part to i32"""
    check(code, release, -6, 32, 18)


@pytest.mark.parametrize("release", [7, 10])
@pytest.mark.parametrize("type", ["i32", "i64"])
@pytest.mark.parametrize(("use", "wanted"), [("ashr {} %high, 8", -20), ("sdiv {} %high, 512", -9)])
def test_a_number_that_was_rounded_down_keeps_its_sign(use, wanted, type, release):
    there, back = ("sext", "trunc") if type == "i64" else ("bitcast", "bitcast")
    code = f"""%y = {there} i32 %a to {type}\n%z = {there} i32 %b to {type}
        %x = shl {type} %y, %z\n%high = and {type} %x, -16\n%part = {use.format(type)}
        %same = icmp eq {type} %part, {wanted}\n%picked = select i1 %same, {type} %high, {type} 0
        %r = {back} {type} %picked to i32"""
    check(code, release, -5001, 0, -5008)


@pytest.mark.parametrize(
    ("type", "code"),
    [
        ("i32", "and i32 %x, -13"),
        ("i32", "and i32 %x, 65520"),
        ("i32", "shl i32 %x, 31"),
        ("i64", "ashr i64 %x, 32"),
        ("i64", "sdiv i64 %x, 1024"),
        ("i64", "mul i64 %x, 4294967296"),
        ("double", "fdiv double %x, 2.0"),
        ("<2 x double>", "fdiv <2 x double> %x, <double 2.0, double 0x80000000>"),
        ("<2 x double>", "fmul <2 x double> %x, <double 2.0, double 0x80000000>"),
    ],
)
def test_what_the_backend_gets_right_stays(type, code):
    data = module(NVPTX, function([type], type, f"%r = {code}"))
    assert " asm " not in llvm.dis(down(data, 9).data, 9)
