"""What an old LLVM wrote, and a later one does not load."""

import re

import pytest

from tests import gcn, llvm
from tests.rules.downgrade.gpu import clang, llc
from tests.rules.newer.readers import AMDGPU, X86, assembly, function, mended, migrate, refused
from tests.tools import attempt, tool

GLOBALS = f"{X86}@g = global i8 0\n@h = global i8 0\n"
G, H = (f"ptrtoint (i8* @{name} to i64)" for name in "gh")
REAL, LESS = f"bitcast (i64 {G} to double)", f"icmp ult (i64 {G}, i64 {H})"
EXPRESSIONS = [
    *((15, f"i64 {name} (i64 {G}, i64 3)") for name in ("udiv", "sdiv", "urem", "srem")),
    *((15, f"double {name} (double {REAL}, double 3.0)") for name in ("fadd", "fmul", "fdiv")),
    (16, f"double fneg (double {REAL})"),
    (17, f"i8 select (i1 trunc (i64 {G} to i1), i8 1, i8 2)"),
    *((18, f"i64 {name} (i64 {G}, i64 3)") for name in ("and", "or", "lshr", "ashr")),
    *((18, f"i128 {name} (i64 {G} to i128)") for name in ("zext", "sext")),
    *((18, f"float {name} (i64 {G} to float)") for name in ("uitofp", "sitofp")),
    *((18, f"i32 {name} (double {REAL} to i32)") for name in ("fptoui", "fptosi")),
    (18, f"float fptrunc (double {REAL} to float)"),
    (18, f"fp128 fpext (double {REAL} to fp128)"),
    (19, f"i64 shl (i64 {G}, i64 3)"),
    (19, f"i1 {LESS}"),
    (21, f"i64 mul (i64 {G}, i64 3)"),
]
ROUNDED = f"i8* inttoptr (i64 and (i64 {G}, i64 -16) to i8*)"


@pytest.mark.parametrize(("since", "value"), EXPRESSIONS)
def test_an_initialiser_with_an_expression_that_is_gone_is_refused(since, value):
    assert "in @x" in refused(llvm.assemble(f"{GLOBALS}@x = global {value}", 14), since)


@pytest.mark.parametrize("symbol", [f"global [1 x i8*] [{ROUNDED}]", f"alias i8, {ROUNDED}"])
def test_the_expression_is_found_at_any_depth(symbol):
    assert "expression and" in refused(llvm.assemble(f"{GLOBALS}@x = {symbol}", 14), 18)


def test_the_expressions_that_stay_and_those_of_functions_and_metadata_pass():
    kept = "".join(f"@{op} = global i64 {op} (i64 {G}, i64 {H})\n" for op in ("add", "sub", "xor"))
    code = function(f"store {ROUNDED}, i8** %p", "i8** %p")
    data = llvm.assemble(f"{GLOBALS}{kept}{code}!n = !{{!0}}\n!0 = !{{{ROUNDED}}}", 14)
    assert migrate(data, 23).data == data
    llvm.verify(data, 23)


def masked(align):
    return "declare void @llvm.masked.store.v1i8.p0v1i8(<1 x i8>, <1 x i8>*, i32, <1 x i1>)\n" + (
        function(
            "call void @llvm.masked.store.v1i8.p0v1i8"
            f"(<1 x i8> undef, <1 x i8>* %p, i32 {align}, <1 x i1> %m)",
            "<1 x i8>* %p, <1 x i1> %m",
        )
    )


def masking(width):
    name = f"i8 addrspace(3)* @llvm.ptrmask.p3i8.i{width}"
    call = function(f"call {name}(i8 addrspace(3)* undef, i{width} -4)")
    return (
        f'target datalayout = "p3:64:64:64:32"\ndeclare {name}(i8 addrspace(3)*, i{width})\n{call}'
    )


def starting(dots):
    call = function("call void @llvm.va_start(i8* %p)", f"i8* %p{dots}")
    return f"declare void @llvm.va_start(i8*)\n{call}"


def naked(operand):
    return function(f'call void asm sideeffect "", "r"(i32 {operand})', "i32 %a", tail="naked")


def resolved(head, body=""):
    return f"{head} void ()* @r(){body}\n@i = ifunc void (), void ()* ()* @r"


def ending(code):
    return f"declare i1 @llvm.coro.end(i8*, i1)\n{function(code)}"


def promising(promise):
    call = f"call token @llvm.coro.id(i32 0, i8* {promise}, i8* null, i8* null)"
    code = function(f"%byte = alloca i8\n%cast = bitcast i8* %byte to i8*\n{call}")
    return f"declare token @llvm.coro.id(i32, i8*, i8*, i8*)\n{code}"


END = "call i1 @llvm.coro.end(i8* null, i1 0)"
BYVAL = "{i32, i32} addrspace(5)* byval %p"
# The first release that rejects it, its producer, a word of the cause, and its sound twin.
REJECTED = [
    (9, 8, "alignment 0", masked(0), masked(1)),
    (12, 7, "byval", function("", BYVAL, "amdgpu_kernel"), function("", BYVAL)),
    (15, 14, "resolver", resolved("declare"), resolved("define", "{\nret void ()* null\n}")),
    (16, 14, "hidden", "@g = hidden dllexport global i8 0", "@g = dllexport global i8 0"),
    (18, 14, "ptrmask", masking(64), masking(32)),
    (19, 14, "va_start", starting(""), starting(", ...")),
    (20, 14, "naked", naked("%a"), naked("1")),
    (21, 14, "alloca", AMDGPU + function("alloca i32"), X86 + function("alloca i32")),
    (22, 14, "coro.end", ending(f"%r = {END}"), ending(END)),
    (22, 14, "a use", ending(f"%1 = {END}\nzext i1 %1 to i8"), ending(END)),
    (23, 14, "promise", promising("%cast"), promising("%byte")),
]


@pytest.mark.parametrize(
    ("since", "producer", "word", "text", "twin"), REJECTED, ids=[row[2] for row in REJECTED]
)
def test_what_a_later_verifier_rejects_is_refused(since, producer, word, text, twin):
    assert word in refused(llvm.assemble(text, producer), since)
    llvm.verify(migrate(llvm.assemble(twin, producer), 23).data, 23)


ADDRESS = "ptr @llvm.threadlocal.address.p0"
ADDRESSES = f"declare {ADDRESS}(ptr)\n@plain = global i32 0\n@own = thread_local global i32 0\n"
ADDRESSES += function(
    "".join(
        f"%{n} = call {ADDRESS}(ptr {operand})\nstore i32 {n}, ptr %{n}\n"
        for n, operand in enumerate(("@plain", "@own", "%p"), 1)
    ),
    "ptr %p",
)
ASSUMPTIONS = "declare void @llvm.assume(i1)\n" + function(
    'call void @llvm.assume(i1 %c) ["nonnull"(i8* %p)]\n'
    'call void @llvm.assume(i1 true) ["align"(i8* %p, i64 8)]\ncall void @llvm.assume(i1 %c)',
    "i1 %c, i8* %p",
)


def test_only_a_thread_local_variable_keeps_the_call_for_its_address():
    text = mended(llvm.assemble(ADDRESSES, 16), 19)
    for line in ("store i32 1, ptr @plain", "address.p0(ptr @own)", "store i32 3, ptr %p"):
        assert line in text


def test_only_an_assumption_with_a_condition_and_bundles_goes():
    text = mended(llvm.assemble(ASSUMPTIONS, 14), 22)
    assert text.count("call void @llvm.assume") == 2
    assert '"nonnull"' not in text


@pytest.mark.parametrize(
    ("since", "name", "before", "after"),
    [
        (13, "less-precise-fpmad", "1", '="false"'),
        (13, "no-jump-tables", "0", '="false"'),
        (22, "target-features", ",+sse2,,-avx,", '="+sse2,-avx"'),
        (22, "target-features", ",", " }"),
    ],
)
def test_a_string_attribute_is_respelled(since, name, before, after):
    data = llvm.assemble(function("", tail=f'"{name}"="{before}"'), 11)
    assert f'"{name}"{after}' in mended(data, since)


def test_a_feature_without_a_sign_is_refused():
    data = llvm.assemble(function("", tail='"target-features"="+sse2,avx"'), 14)
    assert "the feature avx without a sign" in refused(data, 22)


SCOPES = """!0 = !{!1}\n!1 = distinct !{!1, !2, !"scope"}\n!2 = !{!"domain"}\n!3 = !{}\n"""


def loads(kind, wrong, sound):
    code = "".join(
        f"%{n} = load i8*, i8** %p, !{kind} {node}\n" for n, node in enumerate((wrong, sound), 1)
    )
    return function(code, "i8** %p") + SCOPES


@pytest.mark.parametrize(
    ("since", "kind", "wrong", "sound"),
    [
        (14, "noalias", '!{!{!"scope"}}', "!0"),
        (14, "alias.scope", "!1", "!0"),
        (14, "noalias", '!{!{!"scope", !{i32 1}}}', "!0"),
        (14, "noalias", '!{!1, !{!"scope", !2, i32 1}}', "!0"),
        (16, "nonnull", "!{i32 1}", "!3"),
    ],
)
def test_only_a_hint_of_a_wrong_form_goes(since, kind, wrong, sound):
    text = mended(llvm.assemble(loads(kind, wrong, sound), 11), since)
    assert [f"!{kind}" in line for line in text.splitlines() if " load " in line] == [False, True]


@pytest.mark.parametrize("kind", ["noundef", "invariant.load"])
def test_a_hint_for_loads_goes_from_other_instructions(kind):
    lines = (
        "load i32, ptr %p",
        "load atomic i32, ptr %p unordered, align 4",
        "call i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32> undef, i32 0, i32 0)",
        "call i32 @g()",
        "store i32 1, ptr %p",
    )
    declared = "declare i32 @g()\ndeclare i32 @llvm.amdgcn.s.buffer.load.i32(<4 x i32>, i32, i32)\n"
    code = function("\n".join(f"{line}, !{kind} !{{}}" for line in lines), "ptr %p")
    text = mended(llvm.assemble(declared + code, 16), 23)
    kept = [f"!{kind}" in line for line in text.splitlines() if line.startswith("  ")]
    assert kept == [True, True, kind == "invariant.load", False, False, False]


def test_clang_16_may_ask_for_a_work_items_id():
    source = "kernel void k(global int *p, int a) { *p = __builtin_amdgcn_workitem_id_x() + a; }"
    data = clang(source, 16, "-x cl --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2")
    assert "call i32 @llvm.amdgcn.workitem.id.x()" in mended(data, 23)
    assert gcn.result("k", gcn.Module(assembly(migrate(data, 23).data, 23)), 41) == 41


@pytest.mark.parametrize("type", ["%v4f", "<{ float, float, float, float }>"])
@pytest.mark.parametrize("target", [15, 17, 18])
def test_an_intrinsic_may_give_its_results_in_any_struct(target, type):
    fetch = f"{type} @llvm.nvvm.tex.unified.1d.v4f32.s32"
    code = f"%v = call {fetch}(i64 %t, i32 0)\n%z = extractvalue {type} %v, 2"
    text = f"{llvm.NVPTX}%v4f = type {{ float, float, float, float }}\ndeclare {fetch}(i64, i32)\n"
    text += function(f"{code}\nstore float %z, float* %p", "i64 %t, float* %p")
    data = llvm.assemble(text, 14)
    result = migrate(data, target)
    assert result.changed == bool(attempt(tool("llvm-dis", target), stdin=data).returncode)
    ptx = llc(result.data, target, "-mcpu=sm_70")
    third = re.search(r"tex\.1d\S+\s+\{\S+, \S+, (\S+),", ptx)[1]
    assert re.search(rf"st\.f32\s+\S+, {third};", ptx)


def requiring(head, sizes, attribute=""):
    tail = f"{attribute} !reqd_work_group_size !{{{', '.join(f'i32 {size}' for size in sizes)}}}"
    return head + function("", tail=tail)


@pytest.mark.parametrize("attribute", ["", '"amdgpu-flat-work-group-size"="1,256"'])
def test_a_required_size_is_also_amdgpus_flat_one(attribute):
    text = mended(llvm.assemble(requiring(AMDGPU, (8, 2, 3), attribute), 22), 23)
    assert '"amdgpu-flat-work-group-size"="48,48"' in text


@pytest.mark.parametrize(
    ("sizes", "whole"), [((8,), "8, i32 1, i32 1"), ((8, 2), "8, i32 2, i32 1")]
)
def test_a_required_size_gets_three_axes(sizes, whole):
    text = mended(llvm.assemble(requiring(llvm.SPIR, sizes), 14), 23)
    assert f"!{{i32 {whole}}}" in text
    assert "amdgpu" not in text
