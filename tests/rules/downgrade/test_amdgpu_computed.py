"""What AMDGPU's code computes, when one lane of it is run."""

import ctypes
import struct

import pytest

from tests import gcn, llvm, random_code, random_floats
from tests.rules.downgrade.computed import AMDGPU, module
from tests.rules.downgrade.gpu import HIP, clang, down, llc
from tests.tools import real_inputs, run, sample, tool

MISCOMPILED, INTRINSICS = "downgrade-miscompiled", "downgrade-intrinsics"
TARGETS = range(8, 22)


def kernel(code, name="k"):
    """Its operands differ between lanes, as far as the backend knows."""
    code = code.replace("align 32", "addrspace(5)").replace("ptr %slot", "ptr addrspace(5) %slot")
    return f"""define amdgpu_kernel void @{name}(ptr addrspace(1) %out, i32 %first, i32 %second) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %a = add i32 %first, %lane\n%b = xor i32 %second, %lane
        {code}\nstore i32 %r, ptr addrspace(1) %out\nret void }}\n"""


def compiled(data, target, optimised=False, **options):
    data = down(data, target, **options).data
    data = llvm.opt(data, target, "-O2") if optimised else data
    return gcn.Module(llc(data, target, "-mcpu=gfx900"))


def hip(body, level="-O2", outside=""):
    source = (
        f'{outside}\nextern "C" __attribute__((global)) void k(int *r, int a, int b) {{{body}}}'
    )
    return clang(source, 22, f"{HIP.replace('906', '900')} -mcode-object-version=4 {level}")


def check(data, target, rule, arguments, wanted):
    """It also shows the fault itself, and that a second run has nothing to do."""
    wanted = ctypes.c_int32(wanted).value
    for optimised in (False, True):
        assert gcn.result("k", compiled(data, target, optimised), *arguments) == wanted
    assert gcn.result("k", compiled(data, target, ignore=[rule]), *arguments) != wanted
    assert not down(down(data, target).data, target).changed


@pytest.mark.parametrize(
    ("body", "targets", "arguments", "wanted"),
    [
        ("*r = (long)a / (long)(short)b;", [11, 14, 18], (1505919583, 15), 100394638),
        ("*r = (long)a % 15;", [11, 18], (2147483647, 0), 7),
        ("*r = (unsigned)(short)a / ((b & 14) | 1);", [7, 15, 19], (-3, 7), 613566756),
        ("*r = (unsigned long)a % ((b & 14) | 1);", [11, 19], (-3, 11), 2),
        ("*r = 2281519707UL / (b | 1);", [7, 8], (0, 15), 152101313),
    ],
)
def test_clangs_divisions_are_exact(body, targets, arguments, wanted):
    data = hip(body, "-O2 -Xclang -disable-llvm-passes")
    for target in targets:
        check(data, target, MISCOMPILED, arguments, wanted)


@pytest.mark.parametrize("type", ["i64", "i48", "<2 x i64>"])
def test_a_module_from_before_the_fault_has_each_division_mended_once(type, tmp_path):
    """The two divisions are alike, but for what an earlier run did to the first."""
    rest = f"({type} %x, {type} %y) {{\n%r = urem {type} %x, %y\nret {type} %r }}"
    first, second = (down(module(AMDGPU, f"define {type} @{name}{rest}"), 10) for name in "fg")
    both = llvm.link([down(first.data, 15).data, second.data], 10, tmp_path)
    assert llvm.dis(down(both, 15).data, 15).count("s_mov_b64") == 2


def test_a_division_that_the_backend_has_a_better_way_for_stays():
    result = down(hip("*r = (unsigned)a / 1000 + (long)b / 1024;", "-O0"), 15)
    assert MISCOMPILED not in {finding.rule for finding in result.findings}


BITS = """%x = trunc i32 %a to i16\n%y = mul i16 %x, 14\n%wide = zext i16 %y to i64
    %both = or i64 %wide, -81985529216499712\n%product = mul i64 %both, 31
    %upper = lshr i64 %product, 32\n%z = xor i64 %product, %upper\n%r = trunc i64 %z to i32"""
PRODUCT = (-81985529216499712 | 70) * 31
HALF_LIKE = "%x = trunc i32 %a to i16\n%y = add i16 %x, 15360\n%r = zext i16 %y to i32"
ROUNDED = """%x = bitcast i32 %a to float\n%y = call float @llvm.round(float %x)
    %r = bitcast float %y to i32"""
ZEROS = """%x = bitcast i32 %a to <4 x i8>\n%y = call <4 x i8> @llvm.ctlz(<4 x i8> %x, i1 0)
    %r = bitcast <4 x i8> %y to i32"""
CLAMPED = """%x = zext i32 %a to i64\n%y = call i64 @llvm.smax(i64 %x, i64 10)
    %z = call i64 @llvm.smin(i64 %y, i64 39)\n%r = trunc i64 %z to i32"""
INSERTED = """%x = bitcast i32 %a to <{0} x {1}>\n%y = insertelement <{0} x {1}> %x, {1} 7, i32 %b
    %r = bitcast <{0} x {1}> %y to i32"""
MINUS_A_QUARTER = 0xBE800000


@pytest.mark.parametrize(
    ("code", "targets", "rule", "arguments", "wanted"),
    [
        (BITS, [7, 13], MISCOMPILED, (5, 0), PRODUCT ^ PRODUCT >> 32),
        (HALF_LIKE, [7, 10], MISCOMPILED, (5, 0), 15365),
        (ROUNDED, [11, 17], INTRINSICS, (MINUS_A_QUARTER, 0), -(2**31)),
        (ZEROS, [18], INTRINSICS, (0x00018000, 0), 0x08070008),
        (CLAMPED, [12], INTRINSICS, (-5, 0), 39),
        (INSERTED.format(4, "i8"), [8, 15], "downgrade-lanes", (0x01020304, 1), 0x01020704),
        (INSERTED.format(2, "i16"), [8], "downgrade-lanes", (0x01020304, 1), 0x00070304),
    ],
    ids=["or", "i16", "round", "ctlz", "clamp", "byte lanes", "short lanes"],
)
def test_what_a_backend_gets_wrong_by_itself(code, targets, rule, arguments, wanted):
    for target in targets:
        check(module(AMDGPU, kernel(code)), target, rule, arguments, wanted)


@pytest.mark.parametrize("target", [11, 18])
def test_clangs_copy_of_constants_takes_each_byte(target):
    outside = '__attribute__((constant)) char text[64] = "abcdefgh";'
    data = hip("*r = 0; __builtin_memcpy(r, text, a);", outside=outside)
    check(data, target, INTRINSICS, (3, 0), int.from_bytes(b"abc", "little"))


@pytest.mark.parametrize("target", [14, 18])
def test_a_copy_under_os_calls_no_library(target):
    outside = """struct S { char c[9]; }; __attribute__((device)) S s[2] = {{1, 2, 3}};
        __attribute__((device, noinline)) void copy(S *to, S *from) { *to = *from; }"""
    data = hip("copy((S *)r, s + a);", "-Os", outside)
    assert gcn.result("k", compiled(data, target), 0, 0) == 0x030201
    with pytest.raises(AssertionError, match="libcall"):
        compiled(data, target, ignore=["downgrade-size-hints"])


ATOMICS = """#define STEP(operation, value) \\
        sum = sum * 31 + (int)__atomic_fetch_##operation(cell, value, __ATOMIC_RELAXED);
    for (int i = 0; i < 4; i++) cells[i] = 100 + i;
    auto *cell = cells + b; unsigned sum = 0;
    STEP(add, a) STEP(max, 120) STEP(sub, 7) STEP(min, a) STEP(add, 1)
    *r = sum + (int)(cells[0] + cells[1] * 3 + cells[2] * 5);"""


@pytest.mark.parametrize("space", ["device", "shared"])
@pytest.mark.parametrize("type", ["int", "unsigned long", "float"])
@pytest.mark.parametrize("target", sample([9, 12, 14, 15, 17, 19, 21], 2))
def test_clangs_atomics_give_the_old_value_and_leave_the_new(target, type, space):
    data = hip(f"\n{ATOMICS}", outside=f"__attribute__(({space})) {type} cells[4];")
    olds = (101, 110, 120, 113, 9)
    wanted = sum(old * 31**n for n, old in enumerate(reversed(olds))) + 100 + 10 * 3 + 102 * 5
    assert gcn.result("k", compiled(data, target), 9, 1) == wanted


def results(codes, inputs, target, optimised):
    text = "".join(kernel(code, f"k{n}") for n, code in enumerate(codes))
    code = compiled(module(AMDGPU, text), target, optimised)
    return [gcn.result(f"k{n}", code, *row) for row in inputs for n in range(len(codes))]


# 19 and 20 stop at some conversions to `bfloat`.
@pytest.mark.parametrize("target", sample([8, 9, 10, 11, 12, 15, 16, 17, 18, 21], 3))
def test_random_floats_compute_the_same(target):
    codes = [random_floats.code(f"amdgpu {target} {n}") for n in range(40)]
    pairs = zip(
        results(codes, random_floats.INPUTS, target, target % 2),
        random_floats.folded(codes),
        strict=True,
    )
    assert all(wanted in (got, None) for got, wanted in pairs)


# The others have faults that such code meets, and that no other form avoids.
@pytest.mark.parametrize("target", sample([13, 15, 16, 17, 18, 19, 20, 21], 3))
def test_random_integers_compute_the_same(target, tmp_path):
    codes = [random_code.code(f"amdgpu {n}", 2, (8, 16, 32, 64), wider=True) for n in range(40)]
    wanted = random_code.printed(random_code.program(codes), 22, tmp_path)
    assert results(codes, random_code.INPUTS, target, target % 2) == wanted


@pytest.mark.parametrize("target", sample([13, 15, 16, 17, 18, 19, 20, 21, 22], 3))
def test_an_old_module_computes_the_same_for_a_newer_reader_and_settles(target, tmp_path):
    codes = [random_code.code(f"amdgpu {n}", 2, (8, 16, 32, 64), wider=True) for n in range(40)]
    text = "".join(kernel(code, f"k{n}") for n, code in enumerate(codes))
    code = compiled(down(module(AMDGPU, text), 10).data, target)
    got = [gcn.result(f"k{n}", code, *row) for row in random_code.INPUTS for n in range(len(codes))]
    assert got == random_code.printed(random_code.program(codes), 22, tmp_path)


LIBRARY = """%x = bitcast i32 %a to float\n%y = call float @{}(float %x)
    %r = bitcast float %y to i32"""
FUNCTIONS = {
    "_Z5roundf": (-0.25, -0.0),
    "_Z4cbrtf": (-27, -3),
    "_Z4log2f": (0.125, -3),
    "_Z5exp10f": (2, 100),
    "_Z6tgammaf": (1, 1),
}


@pytest.mark.parametrize("target", sample(TARGETS, 3))
def test_libclc_computes_its_functions(target, tmp_path):
    [library] = [path for path in real_inputs("libclc-22") if "amdhsa" in path.name]
    names = [f"--func={name}" for name in FUNCTIONS]
    part = run(tool("llvm-extract", 22), "--recursive", "--rglob=.*", *names, library, "-o", "-")
    text = "".join(
        f"declare float @{name}(float)\n{kernel(LIBRARY.format(name), f'k{name}')}"
        for name in FUNCTIONS
    )
    (tmp_path / "kernels.bc").write_bytes(module(AMDGPU, text))
    data = run(tool("llvm-link", 22), "-", tmp_path / "kernels.bc", "-o", "-", stdin=part)
    code = compiled(data, target)
    for name, pair in FUNCTIONS.items():
        given, wanted = struct.unpack("2i", struct.pack("2f", *pair))
        assert gcn.result(f"k{name}", code, given, 0) == wanted, name
