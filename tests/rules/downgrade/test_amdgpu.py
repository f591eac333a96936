"""AMDGPU's intrinsics, judged by each release's backend and constant folder."""

import re
from functools import cache

import pytest

from tests.llvm import assemble, dis, opt
from tests.rules.downgrade.gpu import HIP, SOME_TARGETS, clang, down, llc, refusal, warning_names

HEAD = """
target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-A5-G1"
target triple = "amdgcn-amd-amdhsa"
"""
# Each type, and its 32-bit words.
TYPES = {
    "i32": 1,
    "float": 1,
    "i16": 1,
    "half": 1,
    "<2 x half>": 1,
    "ptr addrspace(3)": 1,
    "i64": 2,
    "double": 2,
    "ptr": 2,
    "<4 x i16>": 2,
    "<3 x float>": 3,
    "<2 x ptr>": 4,
}
LANE_OPERATIONS = {
    "readfirstlane(T %x)": "v_readfirstlane_b32",
    "readlane(T %x, i32 3)": "v_readlane_b32",
    "writelane(T %y, i32 3, T %x)": "v_writelane_b32",
    "permlane16(T %x, T %y, i32 1, i32 2, i1 false, i1 false)": "v_permlane16_b32",
    "permlanex16(T %x, T %y, i32 1, i32 2, i1 false, i1 false)": "v_permlanex16_b32",
    "permlane64(T %x)": "v_permlane64_b32",
    "update.dpp(T %x, T %y, i32 1, i32 1, i32 1, i1 false)": "v_mov_b32_dpp",
    "mov.dpp8(T %x, i32 1)": "v_mov_b32_dpp",
}
LANE_CASES = [(type, call) for type in TYPES for call in LANE_OPERATIONS]


def function(number, type, call, result=None):
    result = result or type
    body = f"%r = call {result} @llvm.{call.replace('T ', type + ' ')}\nret {result} %r"
    return f"define {result} @f{number}({type} %x, {type} %y) {{\n{body}\n}}\n"


def functions(assembly):
    return re.split(r"^f\d+:", assembly, flags=re.MULTILINE)[1:]


@cache
def lane_operations():
    cases = (function(n, type, f"amdgcn.{call}") for n, (type, call) in enumerate(LANE_CASES))
    return assemble(HEAD + "".join(cases), 22)


@pytest.mark.parametrize("release", [15, 17, 18, 19, 20])
def test_a_lane_operation_moves_each_word(release):
    assembly = llc(down(lane_operations(), release).data, release, "-mcpu=gfx1100")
    for (type, call), code in zip(LANE_CASES, functions(assembly), strict=True):
        assert code.count(LANE_OPERATIONS[call]) >= TYPES[type], (type, call)


def folded(data, release):
    text = dis(opt(data, release, "-passes=instcombine"), release)
    return re.findall(r"^  ret (.*)", text, re.MULTILINE)


@pytest.mark.parametrize("release", [15, 17, 19])
def test_rounding_that_the_backend_cannot_select_keeps_its_value(release):
    calls = [
        ("i64", "lround(T %x)", "i64 -3"),
        ("i64", "llround(T %x)", "i64 -3"),
        ("i32", "lrint(T %x)", "i32 -2"),
        ("half", "nearbyint(T %x)", "half 0xHC000"),
    ]
    text = HEAD + "".join(
        function(n, "half", call, type) for n, (type, call, _) in enumerate(calls)
    )
    assert (
        llc(down(assemble(text, 22), release).data, release, "-mcpu=gfx906").count("v_rndne") >= 2
    )
    constant = assemble(text.replace("(half %x)", "(half -2.5)"), 22)
    assert folded(down(constant, release).data, release) == [value for *_, value in calls]


def test_the_words_come_back_in_their_order():
    values = {"i16": "-2", "double": "1.1", "<3 x i16>": "<i16 1, i16 2, i16 3>", "i1": "true"}
    calls = ((type, f"amdgcn.readfirstlane(T {value})") for type, value in values.items())
    data = assemble(HEAD + "".join(function(n, *call) for n, call in enumerate(calls)), 22)
    assert folded(down(data, 18).data, 18) == folded(data, 22)


def test_ldexp_and_frexp_give_the_same_numbers():
    cases = [
        ("float", "ldexp(T 1.5, i32 4)", None),
        ("double", "ldexp(T -3.0, i16 -2)", None),
        ("half", "ldexp(T 1.5, i32 -24)", None),
        ("<2 x float>", "ldexp(T <float 1.0, float 3.0>, <2 x i32> <i32 1, i32 -1>)", None),
        ("float", "frexp(T 12.0)", "{ float, i32 }"),
        ("half", "frexp(T 0xH0003)", "{ half, i16 }"),
        ("<2 x double>", "frexp(T <double 0.0, double -0.1>)", "{ <2 x double>, <2 x i32> }"),
    ]
    data = assemble(HEAD + "".join(function(n, *case) for n, case in enumerate(cases)), 22)
    assert folded(down(data, 16).data, 16) == folded(data, 22)
    huge = assemble(HEAD + function(0, "double", f"ldexp(T 1.0, i64 {1 << 32})"), 22)
    assert folded(down(huge, 16).data, 16) == ["double 0x7FF0000000000000"]


@pytest.mark.parametrize("release", [15, 16, 18, 21])
def test_other_intrinsics_give_their_instructions(release):
    cases = [
        ("<2 x half>", "ldexp(T %x, <2 x i32> <i32 1, i32 2>)", None, "v_ldexp_f"),
        ("double", "frexp(T %x)", "{ double, i32 }", "v_frexp_mant_f64"),
        ("float", "amdgcn.exp2(T %x)", None, "v_exp_f32"),
        ("float", "amdgcn.log(T %x)", None, "v_log_f32"),
        ("i32", "amdgcn.mul.i24(T %x, T %y)", None, "v_mul_i32_i24"),
        ("<2 x bfloat>", "amdgcn.fdot2.f32.bf16(T %x, T %y, float 0.0, i1 0)", "float", "v_dot2"),
        (
            "ptr",
            "amdgcn.make.buffer.rsrc(T %x, i16 0, i64 1234, i32 0)",
            "ptr addrspace(8)",
            "0x4d2",
        ),
    ][: {15: 5, 16: 6}.get(release)]
    head = HEAD.replace("-A5", "-p8:128:128-A5" if release > 16 else "-A5")
    data = assemble(head + "".join(function(n, *case[:3]) for n, case in enumerate(cases)), 22)
    assembly = llc(down(data, release).data, release, "-mcpu=gfx1100")
    for case, code in zip(cases, functions(assembly), strict=True):
        assert case[3] in code, case


def test_a_lane_operation_on_a_struct_is_refused():
    data = assemble(HEAD + function(0, "{ i32, i32 }", "amdgcn.readfirstlane(T %x)"), 22)
    assert "on this type in @f0 (needs LLVM 19)" in refusal(data, 18)


def test_a_less_accurate_root_gets_a_warning():
    data = assemble(HEAD + function(0, "float", "sqrt(T %x)"), 22)
    for release, names in ((18, set()), (17, {"less-accurate"})):
        result = down(data, release)
        assert warning_names(result) == names
        assert ("v_fma_f32" in llc(result.data, release, "-mcpu=gfx906")) == (not names)


KERNEL = """
__attribute__((global)) __attribute__((amdgpu_flat_work_group_size(1, 128)))
void k(float *p, unsigned *count) {
  __attribute__((shared)) float partial[128];
  int exponent, t = __builtin_amdgcn_workitem_id_x();
  partial[t] = __builtin_ldexpf(__builtin_frexpf(p[t], &exponent), t);
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  p[t] = __builtin_fmaxf(partial[127 - t], __builtin_amdgcn_readfirstlane(exponent));
  __builtin_amdgcn_atomic_inc32(count, 9, __ATOMIC_RELAXED, "agent");
  __atomic_fetch_add(p, 1.0f, __ATOMIC_RELAXED);
}
"""


@pytest.mark.parametrize("producer", [22, 23])
@pytest.mark.parametrize("release", SOME_TARGETS)
def test_a_hip_kernel(producer, release):
    data = clang(KERNEL, producer, f"{HIP} -O2 -mcode-object-version=4")
    assembly = llc(down(data, release).data, release, "-mcpu=gfx906", quiet=True)
    wanted = r"s_barrier v_ldexp_f32 v_frexp_mant v_readfirstlane max_flat_workgroup_size:\s128"
    assert [pattern for pattern in wanted.split() if not re.search(pattern, assembly)] == []


@pytest.mark.parametrize("release", [8, 14, 21])
@pytest.mark.parametrize("suffix", ["", "-one-as"])
def test_a_cluster_is_as_wide_as_an_agent(suffix, release):
    def compiled(scope):
        source = f"""target triple = "amdgcn-amd-amdhsa"
        define i32 @f(ptr addrspace(1) %p) {{
          %v = load atomic i32, ptr addrspace(1) %p syncscope("{scope}{suffix}") acquire, align 4
          ret i32 %v
        }}"""
        return llc(down(assemble(source, 22), release).data, release, "-mcpu=gfx900")

    assert compiled("cluster") == compiled("agent") != compiled("workgroup")
