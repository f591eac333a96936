"""NVVM's intrinsics and atomics, judged by each release's backend and by ptxas."""

import operator
import re
from collections import Counter
from functools import cache

import pytest

from tests.llvm import assemble, case, dis, ptx, ptxas
from tests.producers import produce
from tests.rules.downgrade.gpu import (
    CUDA,
    SOME_TARGETS,
    TARGETS,
    clang,
    down,
    llc,
    refusal,
    warning_names,
)
from tests.tools import SOURCES

HEAD = """
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
"""
BARRIERS = [
    ("void", "sync.aligned.all(i32 0)", r"bar\.sync\s+0;"),
    ("void", "sync.aligned.all(i32 5)", r"bar\.sync\s+5;"),
    ("void", "sync.aligned.all(i32 %n)", r"bar\.sync\s+%r\d+;"),
    ("void", "sync.aligned.count(i32 1, i32 64)", r"bar\.sync\s+\S+, \S+;"),
    ("void", "sync.all(i32 2)", r"barrier\.sync\s+2;"),
    ("void", "sync.count(i32 3, i32 %n)", r"barrier\.sync\s+3, %r\d+;"),
    ("void", "arrive.aligned.count(i32 4, i32 %n)", r"bar\.arrive\s+\S+, %r\d+;"),
    ("void", "arrive.count(i32 4, i32 %n)", r"barrier\.arrive\s+\S+, %r\d+;"),
    *(
        (type, f"red.{operation}.{call}", rf"{opcode}\.red\.{operation}\S+\s+{operands};")
        for type, operation in (("i32", "popc"), ("i1", "and"), ("i1", "or"))
        for call, opcode, operands in (
            ("aligned.all(i32 0, i1 %c)", "bar", r"\S+ 0, \S+"),
            ("aligned.all(i32 %n, i1 %c)", "bar", r"\S+ %r\d+, \S+"),
            ("aligned.count(i32 1, i32 %n, i1 %c)", "bar", r"\S+ \S+ %r\d+, \S+"),
            ("all(i32 0, i1 %c)", "barrier", r"\S+ \S+ \S+"),
            ("count(i32 1, i32 %n, i1 %c)", "barrier", r"\S+ \S+ %r\d+, \S+"),
        )
    ),
]
MATH = [
    ("float", "ex2.approx.f32(float %x)", r"ex2\.approx\.f32"),
    ("float", "ex2.approx.ftz.f32(float %x)", r"ex2\.approx\.ftz\.f32"),
    ("half", "ex2.approx.f16(half %x)", r"ex2\.approx\.f16\s"),
    ("<2 x half>", "ex2.approx.v2f16(<2 x half> %x)", r"ex2\.approx\.f16x2"),
    ("float", "fabs.f32(float %x)", r"abs\.f32"),
    ("float", "fabs.ftz.f32(float %x)", r"abs\.ftz\.f32"),
    ("double", "fabs.f64(double %x)", r"abs\.f64"),
    ("half", "fabs.f16(half %x)", r"abs\.f|and\.b"),
    ("bfloat", "fabs.bf16(bfloat %x)", r"abs\.bf16\s"),
    ("<2 x bfloat>", "fabs.v2bf16(<2 x bfloat> %x)", r"abs\.bf16x2"),
    ("bfloat", "fmax.bf16(bfloat %x, bfloat %x)", r"max\.bf16\s"),
    ("bfloat", "f2bf16.rn(float %f)", r"cvt\.rn\.bf16\.f32"),
    ("<2 x bfloat>", "ff2bf16x2.rn(float %f, float %f)", r"cvt\.rn\.bf16x2\.f32"),
]
CALLS = [*((type, f"barrier.cta.{call}", code) for type, call, code in BARRIERS), *MATH]


def kernels(bodies, version):
    parameters = "ptr %p, ptr addrspace(1) %g, i32 %n, float %f"
    start = "%c = icmp eq i32 %n, 7"
    kernels = (
        f"define ptx_kernel void @k{number}({parameters}) {{\n{start}\n{body}\nret void\n}}\n"
        for number, body in enumerate(bodies)
    )
    return assemble(HEAD + "".join(kernels), version)


def compiled(data, release):
    text = llc(data, release, "-mcpu=sm_80", "-mattr=+ptx75")
    assert not ptxas(text)
    return text


def entries(text):
    return text.split(".entry")[1:]


def kept(type, instruction):
    if type == "void":
        return instruction
    return f"%x = load {type}, ptr %p\n%r = {instruction}\nstore volatile {type} %r, ptr %p"


@cache
def calls():
    return kernels([kept(type, f"call {type} @llvm.nvvm.{call}") for type, call, _ in CALLS], 22)


@pytest.mark.parametrize("release", TARGETS)
def test_each_intrinsic_gives_its_instruction(release):
    text = compiled(down(calls(), release).data, release)
    for (_, call, code), entry in zip(CALLS, entries(text), strict=True):
        assert re.search(code, entry), call


@pytest.mark.parametrize("release", [15, 19, 20, 21])
def test_approximate_math_gives_llvm_22s_instructions(release):
    calls = [
        ("float", "afn float @llvm.sin"),
        ("<2 x float>", "afn <2 x float> @llvm.cos"),
        ("half", "afn half @llvm.sin"),
        ("float", "float @llvm.exp2"),
        ("float", "afn float @llvm.tanh"),
    ]
    data = kernels([kept(type, f"call {call}({type} %x)") for type, call in calls], 22)
    texts = compiled(data, 22), compiled(down(data, release).data, release)
    expected, found = (re.findall(r"\w+\.approx\S*", text) for text in texts)
    assert found == expected
    assert len(found) == 6


def test_a_vector_of_one_element_was_that_element():
    body = """%t = load ptr addrspace(6), ptr %p
    %v = call <1 x i32> @llvm.nvvm.tcgen05.ld.32x32b.x1(ptr addrspace(6) %t, i1 false)
    call void @llvm.nvvm.tcgen05.st.32x32b.x1(ptr addrspace(6) %t, <1 x i32> %v, i1 false)"""
    text = llc(down(kernels([body], 23), 21).data, 21, "-mcpu=sm_100a", "-mattr=+ptx86")
    assert re.search(r"tcgen05.ld\S+ \{(%r\d+)\}.*tcgen05.st[^;]*\{\1\}", text, re.DOTALL)


ATOMICS = [
    ("i32", "atomicrmw add ptr %p, i32 %n monotonic", "atom.add.sys.u32"),
    ("i64", "atomicrmw umax ptr addrspace(1) %g, i64 %x monotonic", "atom.global.max.sys.u64"),
    ("i32", "atomicrmw min ptr %p, i32 %n release", "membar.sys atom.min.sys.s32"),
    ("i32", "atomicrmw sub ptr %p, i32 %n acquire", "neg.s32 atom.add.sys.u32 membar.sys"),
    ("ptr", "atomicrmw xchg ptr %p, ptr %x monotonic", "atom.exch.sys.b64"),
    ("double", "atomicrmw fadd ptr %p, double %x monotonic", "atom.add.sys.f64"),
    ("i32", "atomicrmw udec_wrap ptr %p, i32 %n monotonic", "atom.dec.sys.u32"),
    ("i32", 'atomicrmw uinc_wrap ptr %p, i32 %n syncscope("device") monotonic', "atom.inc.u32"),
    (
        "i32",
        'atomicrmw or ptr %p, i32 %n syncscope("block") seq_cst',
        "membar.cta atom.or.b32 membar.cta",
    ),
    (
        "{ i32, i1 }",
        "cmpxchg ptr %p, i32 %n, i32 1 release acquire",
        "membar.sys atom.cas.sys.b32 membar.sys",
    ),
    ("i32", 'load atomic i32, ptr %p syncscope("device") acquire, align 4', "membar.gl"),
    ("void", "store atomic i32 %n, ptr %p seq_cst, align 4", "membar.sys"),
    ("void", 'fence syncscope("block") acquire', "membar.cta"),
    ("void", 'fence syncscope("singlethread") seq_cst', ""),
]


@pytest.mark.parametrize("release", [15, 17, 19])
def test_atomics_keep_their_ordering_and_scope(release):
    result = down(kernels([kept(type, code) for type, code, _ in ATOMICS], 23), release)
    assert not warning_names(result)
    text = re.sub(r"(atom.*)\.global(.*\.[bu]32)", r"\1\2", compiled(result.data, release))
    for (_, code, expected), entry in zip(ATOMICS, entries(text), strict=True):
        assert re.findall(r"\b(?:atom|membar|neg)\.[\w.]+", entry) == expected.split(), code


def ordering_in(entry):
    """Whether the one atomic access releases, acquires, and is a change on the whole system."""
    # A loop starts with a load, which is not what counts.
    entry = re.sub(r"ld\.(volatile|relaxed)", "ld", entry) if "atom" in entry else entry
    before, access, after = re.split(r"((?:atom|(?:ld|st)\.(?:vol|rel|acq))\S*)", entry, maxsplit=1)
    return (
        bool(re.search("membar|fence", before) or re.search("release|acq_rel", access)),
        bool(re.search("membar|fence", after) or re.search("acquire|acq_rel", access)),
        access.startswith("atom") and ".sys" in access,
    )


@pytest.mark.parametrize(
    ("producer", "release"), [(23, 22), (23, 21), (23, 20), (22, 21), (22, 20), (21, 20), (20, 19)]
)
def test_no_atomic_is_weaker_than_in_its_own_backend(producer, release):
    orderings = ("acquire", "release", "acq_rel", "seq_cst")
    steps = [
        (type, code.format(f"{scope} {ordering}"))
        for type, code, allowed in (
            ("i32", "atomicrmw add ptr %p, i32 %n {}", orderings),
            ("{ i32, i1 }", "cmpxchg ptr %p, i32 %n, i32 1 {} monotonic", orderings),
            ("i32", "load atomic i32, ptr %p {}, align 4", ["acquire"]),
            ("void", "store atomic i32 %n, ptr %p {}, align 4", ["release"]),
        )
        for scope in ("", 'syncscope("device")')
        for ordering in allowed
    ]
    steps += [
        (type, f"atomicrmw {operation} ptr %p, {type} %x {scope} acq_rel")
        for type, operation in (("i32", "nand"), ("i8", "add"), ("float", "fmax"))
        for scope in ("", 'syncscope("device")')
    ]
    data = kernels([kept(*step) for step in steps], producer)
    own, older = entries(ptx(data, producer)), entries(ptx(down(data, release).data, release))
    for (_, code), wanted, got in zip(steps, own, older, strict=True):
        assert all(map(operator.le, ordering_in(wanted), ordering_in(got))), code


def test_a_change_of_128_bits_needs_llvm_22():
    data = kernels([kept("i128", "atomicrmw xchg ptr %p, i128 %x monotonic")], 22)
    assert "atomicrmw on 128 bits in @k0 (needs LLVM 22)" in refusal(data, 21)


def test_a_licence_that_its_own_backend_ignores_is_not_given_to_an_older_one():
    source = """define float @f(float %a) "unsafe-fp-math"="true" {
      %r = fdiv float 3.0, %a
      ret float %r
    }"""
    for producer, division in ((22, "div.rn.f32"), (21, "div.approx.f32")):
        data = assemble(HEAD + source, producer)
        assert division in ptx(data, producer)
        assert division in ptx(down(data, 19).data, 19)


@pytest.mark.parametrize("release", SOME_TARGETS)
def test_clang_23s_atomics_on_the_system_stay_so(release):
    source = """__attribute__((global)) void k(int *p) {
      __nvvm_atom_sys_add_gen_i(p, __nvvm_atom_sys_cas_gen_i(p, 3, 4)); }"""
    data = clang(source, 23, f"{CUDA} -O1")
    for text in (ptx(data, 23), compiled(down(data, release).data, release)):
        assert Counter("sys" in atom for atom in re.findall(r"atom\.\S+", text)) == {True: 2}


def test_what_the_modules_own_backend_ignored_is_left():
    data = kernels(["atomicrmw add ptr %p, i32 1 seq_cst"], 22)
    assert "atomicrmw add ptr %p, i32 1 seq_cst" in dis(down(data, 15).data, 15)


def test_a_scope_that_cannot_be_kept_gets_a_warning():
    data = kernels([kept("i16", "atomicrmw add ptr %p, i16 %x monotonic, align 1")], 23)
    assert warning_names(down(data, 21)) == {"narrower-scope"}


@pytest.mark.parametrize("release", TARGETS)
def test_the_kernel_case(release):
    source = (SOURCES / "downgrade/nvvm-kernel.ll").read_text()
    # A stand-in for libdevice, since ptxas wants every function.
    source = re.sub(r"declare (void @__nv_sincosf.*)", r"define \1 { ret void }", source)
    text = compiled(down(assemble(source, 22), release).data, release)
    wanted = (
        r"\.entry \.maxntid\s128 k_param_2\[8\] bar\.sync bar\.red add\.f32 inc\.u32 global\.nc"
    )
    assert [pattern for pattern in wanted.split() if not re.search(pattern, text)] == []


@pytest.mark.parametrize("producer", ["clang-22-cuda-O2", "clang-23-cuda-O0"])
@pytest.mark.parametrize("release", SOME_TARGETS)
def test_clangs_kernels(producer, release):
    text = compiled(down(produce(producer).data, release).data, release)
    assert len(entries(text)) == 2
    assert re.search(r"\.maxntid 128\b.*\.minnctapersm 2.*bar\.sync", text, re.DOTALL)


def test_an_intrinsic_without_an_older_form_is_refused():
    data = case("downgrade/refuse-target-intrinsic.ll", 22)
    assert "griddepcontrol.wait" in llc(down(data, 20).data, 20, "-mcpu=sm_90", "-mattr=+ptx80")
    assert "llvm.nvvm.griddepcontrol.wait in @f (needs LLVM 20)" in refusal(data, 19)


@pytest.mark.parametrize("release", [7, 16, 18])
def test_local_names_are_those_that_the_backend_can_spell(release):
    source = """@"a-b" = internal global i32 1
    @a_$_b = internal global i32 2
    @only.dots = internal global i32 3
    define internal void @"fmt.Writer(u8)"() noinline {
      store volatile i32 0, ptr @"a-b"
      store volatile i32 0, ptr @a_$_b
      store volatile i32 0, ptr @only.dots
      ret void
    }
    define ptx_kernel void @k() {
      call void @"fmt.Writer(u8)"()
      ret void
    }"""
    result = down(assemble(HEAD + source, 22), release).data
    assert "@only.dots" in dis(result, release)
    text = llc(result, release, "-mcpu=sm_70")
    assert "fmt_$_Writer_$_u8_$_" in text
    assert "a_$_b1 = 1;" in text
    assert "a_$_b = 2;" in text


@pytest.mark.parametrize(
    ("call", "code", "oldest"),
    [
        ('i128 asm sideeffect "mov.b128 $0, {$1, $1};", "=q,l"(i64 1)', "q", 19),
        ('void asm sideeffect "", "*m"(ptr elementtype(i32) %p)', "m", 21),
    ],
)
def test_a_constraint_that_the_backend_lacks_is_refused(call, code, oldest):
    data = assemble(f"{HEAD}define void @f(ptr %p) {{\ncall {call}\nret void\n}}", 22)
    assert f"{code} of inline PTX in @f (needs LLVM {oldest})" in refusal(data, oldest - 1)
    assert "inline asm" in llc(down(data, oldest).data, oldest, "-mcpu=sm_70")
