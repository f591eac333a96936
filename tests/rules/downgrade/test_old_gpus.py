"""Kernels for LLVM 14 to 7, judged by each release's backend and by ptxas."""

import re

import pytest

from tests.llvm import assemble, ptxas
from tests.producers import produce
from tests.rules.downgrade.gpu import HIP, SOME_OLD_TARGETS, clang, down, llc, refusal
from tests.rules.downgrade.test_nvvm import ATOMICS, BARRIERS, entries, kept, kernels
from tests.tools import SOURCES

pytestmark = pytest.mark.parametrize("release", SOME_OLD_TARGETS)
AMDGPU = 'target datalayout = "e-p5:32:32-A5-G1"\ntarget triple = "amdgcn-amd-amdhsa"\n'


def compiled(data, release):
    """The GPU and the PTX version are LLVM 7's."""
    options = ["-mcpu=sm_70", "-mattr=+ptx61", *["-dwarf-directory=false"] * (release >= 13)]
    text = llc(down(data, release).data, release, *options)
    assert not ptxas(text)
    return text


def test_the_kernel_case(release):
    source = (SOURCES / "downgrade/nvvm-kernel.ll").read_text()
    source = re.sub(r"declare (void @__nv_sincosf.*)", r"define \1 { ret void }", source)
    text = compiled(assemble(source, 22), release)
    wanted = r"\.entry \.maxntid\s128 k_param_2\[8\] bar\.sync bar\.red add\.f32 inc\.u32 l\.nc"
    assert [pattern for pattern in wanted.split() if not re.search(pattern, text)] == []


@pytest.mark.parametrize("producer", ["clang-14-cuda-O2", "clang-22-cuda-O2", "clang-23-cuda-O0"])
def test_clangs_kernels(producer, release):
    text = compiled(produce(producer).data, release)
    assert len(entries(text)) == 2
    assert re.search(r"\.maxntid 128\b.*\.minnctapersm 2.*bar\.sync", text, re.DOTALL)


def test_each_nvvm_intrinsic_gives_its_instruction(release):
    calls = [(type, f"barrier.cta.{call}", code) for type, call, code in BARRIERS]
    calls.append(("i32", "match.any.sync.i64(i32 %n, i64 7)", r"match\.any\.sync\.b64 %r\d"))
    calls.append(("{i32, i1}", "match.all.sync.i64p(i32 %n, i64 7)", r"match\.all\.sync\.b64"))
    data = kernels([kept(type, f"call {type} @llvm.nvvm.{call}") for type, call, _ in calls], 22)
    for (_, call, code), entry in zip(calls, entries(compiled(data, release)), strict=True):
        assert re.search(code, entry), call


def test_atomics_keep_their_ordering_and_scope(release):
    text = compiled(kernels([kept(type, code) for type, code, _ in ATOMICS], 23), release)
    text = re.sub(r"(atom.*)\.global(.*\.[bu]32)", r"\1\2", text)
    for (_, code, expected), entry in zip(ATOMICS, entries(text), strict=True):
        assert re.findall(r"\b(?:atom|membar|neg)\.[\w.]+", entry) == expected.split(), code
        assert "atomic " not in code or re.search(r"(ld|st)\.volatile", entry)


def test_other_operations_on_nvptx(release):
    cases = [
        ("atomicrmw fmax ptr %p, float %f monotonic", r"ld\.volatile.*max\.f32.*atom\S*cas"),
        ("atomicrmw fsub ptr %p, float %f monotonic", r"sub\.rn\.f32.*atom\S*cas"),
        ("atomicrmw fadd ptr %p, float %f monotonic", r"atom\S*add\.f32"),
        ("call float @llvm.round(float %x)", r"cvt\.rzi"),
        ("call float @llvm.roundeven(float %x)", r"cvt\.rni"),
        ("fneg float %x", r"neg\.f32"),
    ]
    text = compiled(kernels([kept("float", code) for code, _ in cases], 22), release)
    for (code, expected), entry in zip(cases, entries(text), strict=True):
        assert re.search(expected, entry, re.DOTALL), code


@pytest.mark.parametrize(
    ("attributes", "mode", "instruction"),
    [
        ("", 240, "mul.rn.f32"),
        ("denormal_fpenv(float: preservesign)", 192, "mul.rn.ftz.f32"),
        ("denormal_fpenv(preservesign)", 0, "mul.rn.ftz.f32"),
    ],
)
def test_the_denormal_mode_stays(release, attributes, mode, instruction):
    body = "%x = fmul float %a, %a\nstore float %x, ptr addrspace(1) %p\nret void"
    kernel = f"void @k(ptr addrspace(1) %p, float %a) {attributes} {{ {body} }}"
    data = assemble(f"{AMDGPU}define amdgpu_kernel {kernel}", 23)
    assert f"FloatMode: {mode}\n" in llc(down(data, release).data, release, "-mcpu=gfx906")
    data = assemble(f'target triple = "nvptx64-nvidia-cuda"\ndefine ptx_kernel {kernel}', 23)
    assert instruction in compiled(data, release)


def test_an_amdgpu_kernel_keeps_its_defaults_and_operations(release):
    source = f"""{AMDGPU}define amdgpu_kernel void @k(ptr addrspace(1) %p, float %f) {{
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          %offset = load i32, ptr addrspace(4) %hidden
          %t = call i32 @llvm.amdgcn.workitem.id.x()
          %c = icmp ult i32 %t, %offset
          %votes = call i64 @llvm.amdgcn.ballot(i1 %c)
          store volatile i64 %votes, ptr addrspace(1) %p
          %root = call float @llvm.amdgcn.sqrt(float %f)
          atomicrmw fadd ptr addrspace(1) %p, float %root syncscope("agent-one-as") seq_cst
          %size = call i32 @llvm.amdgcn.wavefrontsize()
          store atomic i32 %size, ptr addrspace(1) %p syncscope("one-as") release, align 4
          ret void }}
        !llvm.module.flags = !{{!0}}
        !0 = !{{i32 1, !"amdhsa_code_object_version", i32 400}}"""
    text = llc(down(assemble(source, 22), release).data, release, "-mcpu=gfx906")
    wanted = r"v_cmp_\w+_u32 v_sqrt_f32 atomic_cmpswap (?i)flat_?work_?group_?size:\s+1024"
    assert [pattern for pattern in wanted.split() if not re.search(pattern, text)] == []
    assert re.search(r"(?i)hidden_?global_?offset_?x", text)
    later = assemble(source.replace("i32 400", "i32 500"), 22)
    assert "for code object version 5 (needs LLVM 14)" in refusal(later, min(release, 13))
    text = llc(down(later, 14).data, 14, "-mcpu=gfx906", "--amdhsa-code-object-version=5")
    assert "kernarg_segment_size: 272" in text


def test_a_hip_kernel(release):
    source = """__attribute__((global)) void k(float *p, int n) {
      __attribute__((shared)) float tile[64];
      int t = __builtin_amdgcn_workitem_id_x();
      tile[t] = -p[t < n ? t : n];
      __builtin_amdgcn_s_barrier();
      p[t] = tile[63 - t]; }"""
    data = clang(source, 22, f"{HIP} -O2 -mcode-object-version=4")
    assert "s_barrier" in llc(down(data, release).data, release, "-mcpu=gfx906", quiet=True)
