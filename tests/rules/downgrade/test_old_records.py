"""Records, attributes and flags for LLVM 14 to 7, from producers with typed and opaque pointers."""

import re

import pytest

from tests import llvm
from tests.rules.downgrade.gpu import OLD_TARGETS, SOME_OLD_TARGETS, clang, warning_names
from tests.rules.downgrade.test_records import HOST, RUNNING, case, down, refusal, status, text
from tests.tools import SOURCES, attempt, run, tool

BOTH = pytest.mark.parametrize("producer", [14, 22])
CASES = [*RUNNING, "module-level", "typed-pointers", "atomic-loops", "layout-i128"]
CASES += ["intrinsic-expansions", "intrinsic-signatures"]


@pytest.mark.parametrize("target", SOME_OLD_TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_main_returns_0(name, target, tmp_path):
    assert status(down(case(name), target), target, tmp_path) == 0


@pytest.mark.parametrize("target", SOME_OLD_TARGETS)
def test_every_case_loads_or_is_refused_as_it_says(target):
    for path in sorted(SOURCES.glob("downgrade/*.ll")):
        source = path.read_text()
        oldest = int(re.match(r"; Reaches LLVM (\d+)", source)[1])
        if target < oldest and path.stem not in CASES:
            assert f"(needs LLVM {oldest})" in refusal(source, target), path.name
        elif path.stem not in CASES:
            down(source, target)


OF_FUNCTIONS = (
    "willreturn nofree nosync sanitize_memtag nomerge mustprogress nocallback hot noprofile "
    "vscale_range(1,2) nosanitize_coverage disable_sanitizer_instrumentation null_pointer_is_valid"
)
ATTRIBUTES = f"""{HOST}%S = type {{ i64, i64, i64 }}
declare void @f(%S* sret(%S) "mine", %S* byval(%S) "mine", i8* nofree noundef) {OF_FUNCTIONS}
declare void @g(%S* inalloca(%S))
declare void @h(i8* nonnull, i8* noundef nonnull, i8* align 1073741824)
define void @assembly(i32* %p) {{
  call void asm "incl $0", "=*m"(i32* elementtype(i32) %p)
  ret void
}}"""


@BOTH
@pytest.mark.parametrize("target", OLD_TARGETS)
def test_attributes_keep_what_they_say(producer, target):
    older = text(ATTRIBUTES, target, producer)
    assert re.search(r"@f\(%S\* sret.*, %S\* byval", older)
    assert "@g(%S* inalloca" in older
    assert re.search(r"null.pointer.is.valid", older)
    assert ("willreturn" in older, "mustprogress" in older) == (target >= 9, target >= 12)
    assert older.count("nonnull") == (2 if target >= 12 else 1)
    assert f"align {1 << (30 if target == 14 else 29)}" in older
    assert 'asm "incl $0", "=*m"(i32* ' in older


@pytest.mark.parametrize("kind", ["all", "non-leaf", "none"])
def test_llvm_7_keeps_the_same_frame_pointers(kind):
    source = f"""{HOST}define void @leaf() "frame-pointer"="{kind}" {{ ret void }}
        define void @f(void ()* %g) "frame-pointer"="{kind}" {{ call void %g()\n ret void }}"""
    assembly = run(tool("llc", 7), stdin=down(source, 7, 14)).decode()
    assert assembly.count("movq\t%rsp, %rbp") == ["none", "non-leaf", "all"].index(kind)


@pytest.mark.parametrize(
    ("code", "since", "words"),
    [
        ('define void @f() "probe-stack"="inline-asm" { ret void }', 11, "stack probes"),
        ('define void @f() "patchable-function-entry"="2" { ret void }', 10, "patchable"),
        ("define i8 @f(i8 %a) { %r = freeze i8 %a\n ret i8 %r }", 10, "no freeze: 1 value"),
        ("@h = global half 1.0", 15, "may compute half"),
    ],
)
def test_what_is_not_exact_is_a_warning(code, since, words):
    data = llvm.assemble(HOST + code, 22)
    assert not llvm.warnings(llvm.migrated(data, target=f"llvm-{since}"))
    result = llvm.migrated(data, target=f"llvm-{since - 1}")
    assert warning_names(result) == {"inexact"}
    assert words in llvm.warnings(result)[0]
    assert "inline-asm" not in llvm.dis(result.data, since - 1)


def test_a_frozen_undef_is_one_value():
    data = llvm.assemble("define i8 @f() { %r = freeze i8 undef\n ret i8 %r }", 14)
    assert "ret i8 0" in llvm.dis(llvm.migrated(data, target="llvm-9", strict=True).data, 9)


def function(code):
    return f"define void @f(i32* %p) {{\n{code}\nret void\n}}"


@BOTH
@pytest.mark.parametrize(
    ("source", "oldest", "cause"),
    [
        (function("atomicrmw add i32* %p, i32 1 seq_cst, align 2"), 13, "natural alignment"),
        (function("cmpxchg i32* %p, i32 1, i32 2 seq_cst seq_cst, align 1"), 13, "natural"),
        (function('call void asm unwind "", ""()'), 13, "assembly that may unwind"),
        (function("alloca i8, align 1073741824"), 14, "above 512 MiB in @f"),
        ("@g = global i8 0, align 1073741824", 14, "above 512 MiB in @g"),
        ("declare void @f(i32* byref(i32))", 12, "byref in @f"),
        ("declare void @f(i8* swiftasync)", 13, "swiftasync in @f"),
        ("declare void @f() speculative_load_hardening", 8, "hardening in @f"),
        ("declare swifttailcc void @f()", 13, "swifttailcc in @f"),
        ("declare tailcc void @f()", 10, "tailcc"),
        ("declare void @f(bfloat)", 11, "bfloat in @f"),
        ("declare void @f(<vscale x 4 x i32>)", 12, "scalable vector in @f"),
        ("declare void @f() addrspace(1)", 8, "address_space of FUNCTION in @f"),
        ('@g = global i8 0, partition "p"', 9, "partition_size of GLOBALVAR in @g"),
        (function("call void no_cfi @f(i32* %p)"), 14, "NO_CFI_VALUE"),
        (
            '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"override-stack-alignment", i32 32}',
            13,
            "ov",
        ),
    ],
)
def test_refusals(source, oldest, cause, producer):
    assert re.search(f"{cause}[^;]*needs LLVM {oldest}", refusal(source, oldest - 1, producer))
    down(source, oldest, producer)


@BOTH
@pytest.mark.parametrize("target", [11, 7])
def test_a_check_that_ends_in_an_endless_loop_stays(producer, target):
    source = """define internal void @panic() noinline noreturn nounwind readnone {
          br label %again
        again: br label %again }
        define void @check(i1 %bad) noinline nounwind readnone {
          br i1 %bad, label %fail, label %fine
        fail: call void @panic()
          unreachable
        fine: ret void }
        define void @f(i1 %bad) { call void @check(i1 %bad)\n ret void }"""
    optimised = llvm.dis(llvm.opt(down(source, target, producer), target, "-O2"), target)
    assert re.findall(r"call .*@(panic|check)", optimised) == ["panic", "check"]


def test_a_summary_that_the_target_cannot_read_is_dropped(tmp_path):
    data = clang("int main(void) { return 0; }", 22, "--target=x86_64-linux-gnu -O1 -flto=thin")
    (tmp_path / "main.bc").write_bytes(down(data, 9))
    run(tool("llvm-lto2", 9), "run", "main.bc", "-r=main.bc,main,plx", "-o=out", cwd=tmp_path)
    assert b"T main" in run(tool("nm"), tmp_path / "out.0")


@pytest.mark.parametrize(
    "text",
    [
        "declare void @f(half)",
        "declare { half, half } @f()",
        "@callback = global ptr @f\ndefine internal void @f(half) {\nret void\n}",
        "declare void @g(...)\ndefine void @f() {\ncall void (...) @g(half 1.0)\nret void\n}",
    ],
)
def test_half_is_not_passed_to_other_modules_on_x86(text):
    assert "type half, which would be passed elsewhere in @f" in refusal(HOST + text, 14)


@pytest.mark.parametrize("target", [12, 11, 7])
def test_alias_scopes_go_with_their_declaration(target):
    source = """declare void @llvm.experimental.noalias.scope.decl(metadata)
        define void @f(i32* %p, i32* %q) {
          call void @llvm.experimental.noalias.scope.decl(metadata !0)
          store i32 0, i32* %p, !alias.scope !0
          store i32 0, i32* %q, !noalias !0, !nontemporal !{i32 1}
          ret void }
        !0 = !{!1}
        !1 = distinct !{!1, !2}
        !2 = distinct !{!2}"""
    kinds = re.findall(r", !([a-z.]+)", text(source, target, 14))
    assert kinds == ["alias.scope", "noalias"] * (target == 12) + ["nontemporal"]


@pytest.mark.parametrize("target", SOME_OLD_TARGETS)
def test_hints_that_an_older_verifier_rejects(target):
    source = """declare void @g()
        declare i32 @personality(...)
        declare [2 x float] @pair()
        declare void @llvm.assume(i1)
        declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1)
        define void @f(i64 %n, <2 x i8*> align 8 %v) personality i32 (...)* @personality {
          %p = inttoptr i64 %n to i8*, !dereferenceable !{i64 4}
          %a = call nnan [2 x float] @pair()
          %b = load i8, i8* null, align 4294967296
          call void @llvm.assume(i1 true) [ "align"(i8* %p, i64 8, i64 2), "noundef"(i64 %n) ]
          invoke void @g() to label %on unwind label %off, !prof !{!"branch_weights", i32 9, i32 1}
        on: ret void
        off: landingpad { i8*, i32 } cleanup
          ret void }"""
    assert "invoke void @g()" in text(source, target, 14)


def test_a_cmpxchg_succeeds_at_least_as_strongly_as_it_fails():
    orderings = ("monotonic acquire", "release acquire", "acquire seq_cst", "release monotonic")
    source = function("\n".join(f"cmpxchg i32* %p, i32 0, i32 1 {pair}" for pair in orderings))
    assert re.findall(r"i32 1 (\w+)", text(source, 12, 14)) == [
        *("acquire", "acq_rel", "seq_cst", "release")
    ]


@pytest.mark.parametrize("producer", [12, 10])
def test_the_older_atomic_records_are_lowered_too(producer, tmp_path):
    source = f"""{HOST}@x = global float 1.0
        define i32 @main() {{
          atomicrmw fadd float* @x, float 2.0 seq_cst
          %old = atomicrmw xchg float* @x, float 0.0 seq_cst
          %r = fptosi float %old to i32
          ret i32 %r }}"""
    assert status(down(source, 8, producer), 8, tmp_path) == 3


@pytest.mark.parametrize(
    "options", ["--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu -mbranch-protection=bti"]
)
def test_the_result_links_with_clang_14s(options, tmp_path):
    options += " -g -fPIC"
    (tmp_path / "ours.bc").write_bytes(down(clang("int f(void) { return 1; }", 22, options), 14))
    (tmp_path / "own.bc").write_bytes(clang("int g(void) { return 2; }", 14, options))
    done = attempt(tool("llvm-link", 14), "-S", "own.bc", "ours.bc", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_chain_of_fneg_computes_the_same(tmp_path):
    steps = "".join(
        f"%n{n} = fneg float %v{n}\n%v{n + 1} = fadd float %n{n}, {n * n}.0\n" for n in range(9)
    )
    source = f"""{HOST}define i32 @main(i32 %count) {{
        %v0 = sitofp i32 %count to float
        {steps}%r = fptosi float %v9 to i32
        ret i32 %r }}"""
    assert status(down(source, 7), 7, tmp_path) == 64 - 49 + 36 - 25 + 16 - 9 + 4 - 1 - 1


def test_each_fneg_and_freeze_of_a_long_chain_keeps_its_own_operand_and_flags():
    """One is lowered, and its likes follow that recipe."""
    flags = ["", "nnan ", "fast "] * 8
    steps = "".join(
        f"%n{n} = fneg {flag}float %v{n}, !fpmath !{{float 2.5}}\n%f{n} = freeze float %n{n}\n"
        f"%v{n + 1} = fadd float %f{n}, %v0\n"
        for n, flag in enumerate(flags)
    )
    source = f"{HOST}define float @f(float %v0) {{\n{steps}ret float %v{len(flags)}\n}}"
    found = re.findall(r"%\w+ = .*", llvm.dis(down(source, 7), 7))
    assert found == [
        line
        for n, flag in enumerate(flags)
        for line in (
            f"%n{n} = fsub {flag}float -0.000000e+00, %v{n}",
            f"%v{n + 1} = fadd float %n{n}, %v0",
        )
    ]
