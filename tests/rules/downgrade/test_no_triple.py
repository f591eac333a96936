"""A GPU's module without a triple, as Triton writes them, gets what it would get with one."""

import re

import pytest

from formats.ir import BitcodeFile
from tests import llvm
from tests.rules.downgrade.test_records import down
from tests.tools import run, tool

KERNEL = """define {} void @k(ptr addrspace(1) %p, half %h, float %f) #0 {{
  %a = atomicrmw add ptr addrspace(1) %p, i32 1 acq_rel
  %b = atomicrmw fadd ptr addrspace(1) %p, half %h monotonic
  %c = atomicrmw xchg ptr addrspace(1) %p, i8 1 monotonic
  %r = call float @llvm.roundeven.f32(float %f)
  %s = call float @llvm.round.f32(float %r)
  store float %s, ptr addrspace(1) %p
  ret void
}}
attributes #0 = {{ "denormal-fp-math-f32"="preserve-sign,preserve-sign" }}
"""
GPUS = {"ptx_kernel": "nvptx64-nvidia-cuda", "amdgpu_kernel": "amdgcn--"}


def code(source, target):
    printed = llvm.dis(down(source, target), 22)
    return re.findall(r"(?m)^  .*", printed), re.findall(r"(?m)^attributes .*", printed)


@pytest.mark.parametrize("target", [8, 14])
@pytest.mark.parametrize("convention", GPUS)
def test_the_backends_gaps_are_filled(convention, target):
    source = KERNEL.format(convention)
    with_triple = code(f'target triple = "{GPUS[convention]}"\n{source}', target)
    assert code(source, target) == with_triple
    assert code(KERNEL.format(""), target)[0] != with_triple[0]


def test_the_ptx_is_the_same_as_with_a_triple():
    def ptx(source):
        backend = ["-mtriple", GPUS["ptx_kernel"], "-mcpu=sm_70", "-o", "-"]
        return run(tool("llc", 14), *backend, stdin=down(source, 14)).decode()

    source = KERNEL.format("ptx_kernel")
    compiled = ptx(source)
    assert compiled == ptx(f'target triple = "{GPUS["ptx_kernel"]}"\n{source}')
    assert ".cas." in compiled


@pytest.mark.parametrize(
    ("source", "backend"),
    [
        ("declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()", "nvptx64"),
        ("declare float @__nv_sinf(float)", "nvptx64"),
        (
            '@t = global i64 0\n!nvvm.annotations = !{!0}\n!0 = !{ptr @t, !"texture", i32 1}',
            "nvptx64",
        ),
        ('target datalayout = "e-p:32:32-i64:64-v16:16-v32:32-n16:32:64"', "nvptx"),
        ("declare i32 @llvm.amdgcn.workitem.id.x()", "amdgcn"),
        ("declare void @f()", ""),
        ('target triple = "x86_64"\ndeclare float @__nv_sinf(float)', "x86_64"),
    ],
)
def test_what_shows_the_gpu(source, backend):
    assert BitcodeFile(llvm.assemble(source, 22)).modules[0].backend == backend
