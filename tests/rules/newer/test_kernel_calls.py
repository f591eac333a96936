"""OpenCL lets a kernel call another, and LLVM 21 does not."""

import pytest

from tests import gcn, llvm
from tests.rules.downgrade.gpu import clang, llc
from tests.rules.newer.readers import AMDGPU, function, mended, migrate, refused

KERNELS = """
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void inner(global int *r, int a, int b) { *r += a * b; }
kernel void outer(global int *r, int a, int b) { *r = a; inner(r, b, 3); inner(r, a, a); }
"""
OPENCL = "-x cl -cl-std=CL2.0 -Xclang -disable-llvm-passes -O2"
GFX900 = "--target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -mcode-object-version=4"


@pytest.mark.parametrize("debug", ["", "-g"])
@pytest.mark.parametrize("producer", [14, 19])
def test_both_of_clangs_kernels_keep_their_metadata(producer, debug):
    text = mended(clang(KERNELS, producer, f"{OPENCL} --target=spir64 {debug}"), 21)
    heads = {line.split("@")[1].split("(")[0]: line for line in text.split("\ndefine")[1:]}
    heads = {name: head.partition("\n")[0] for name, head in heads.items()}
    assert "internal spir_func" in heads["inner.body"]
    assert "!reqd_work_group_size" not in heads["inner.body"]
    for word in ("spir_kernel", "!reqd_work_group_size", "!kernel_arg_type"):
        assert word in heads["inner"]
    assert text.count("call spir_func void @inner.body(") == 3


@pytest.mark.parametrize("optimised", [False, True])
@pytest.mark.parametrize("target", [21, 22])
def test_both_kernels_compute_on_amdgpu(target, optimised):
    data = clang(KERNELS, 19, f"{OPENCL} {GFX900}")
    assert "define internal void @inner.body(" in mended(data, 21)
    assert "define protected amdgpu_kernel void @inner(" in mended(data, 21)
    data = migrate(data, target).data
    data = llvm.opt(data, target, "-O2") if optimised else data
    code = gcn.Module(llc(data, target, "-mcpu=gfx900"))
    assert gcn.result("inner", code, 5, 7) == 35
    assert gcn.result("outer", code, 5, 7) == 5 + 21 + 25


SEGMENT = "i8 addrspace(4)* @llvm.amdgcn.kernarg.segment.ptr()"


def calling(convention, code=""):
    callee = f"define {convention} void @k() {{\n{code}\nret void\n}}\n"
    return callee + function(f"call {convention} void @k()")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (calling("amdgpu_ps"), "a shader"),
        ("declare spir_kernel void @k()\n" + function("call spir_kernel void @k()"), "another"),
        (calling("spir_kernel") + "@table = global void ()* @k", "address"),
        (calling("amdgpu_kernel", f"call {SEGMENT}") + f"declare {SEGMENT}", "from memory"),
    ],
    ids=["shader", "declared", "address", "segment"],
)
def test_a_call_that_no_body_can_serve_is_refused(text, why):
    cause = refused(llvm.assemble(AMDGPU + text, 14), 21)
    assert why in cause
    assert "to @k" in cause
    assert "in @f" in cause
