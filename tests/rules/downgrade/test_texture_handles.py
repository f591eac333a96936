"""Handles that NVPTX cannot trace in LLVM 20 and 21."""

import re

import pytest

from tests import llvm
from tests.rules.downgrade.computed import NVPTX, module
from tests.rules.downgrade.gpu import down
from tests.tools import CORPUS, attempt, run, tool

RULE = "downgrade-texture-handles"
FOUR = "{ float, float, float, float }"
USES = {
    "tex": f"%v = call {FOUR} @llvm.nvvm.tex.unified.1d.v4f32.s32(i64 %h, i32 7)\n"
    f"store {FOUR} %v, ptr %p",
    "txq": "%v = call i32 @llvm.nvvm.txq.width(i64 %h)\nstore i32 %v, ptr %p",
    "sust": "call void @llvm.nvvm.sust.b.1d.i64.trap(i64 %h, i32 8, i64 %second)",
}
HANDLES = {
    "select": "select i1 %c, i64 %first, i64 %second",
    "load": "load i64, ptr %p",
    "sum": "add i64 %first, 1",
}


def kernel(code):
    text = f"""@texture = addrspace(1) global i64 undef
        define ptx_kernel void @k(ptr %p, i1 %c, i64 %first, i64 %second) {{\n{code}\nret void }}
        !nvvm.annotations = !{{!0}}\n!0 = !{{ptr addrspace(1) @texture, !"texture", i32 1}}"""
    return module(NVPTX, text)


def is_right(data, release):
    """Whether the backend gives each such instruction a register that holds a handle."""
    ptx = attempt(tool("llc", release), "-mcpu=sm_70", stdin=data).stdout.decode()
    handles = re.findall(r"^\s*(?:tex|txq|sust|suld)\.[^\[]*\[([^,\]]*)", ptx, re.MULTILINE)
    are_registers = all(re.search(rf"\.[bu]64\s+{handle},", ptx) for handle in handles)
    return bool(handles) and are_registers and not llvm.ptxas(ptx)


def changes(result):
    return [finding for finding in result.findings if finding.rule == RULE]


@pytest.mark.parametrize("release", [20, 21])
@pytest.mark.parametrize("handle", HANDLES)
@pytest.mark.parametrize("use", USES)
def test_a_computed_handle_reaches_its_instruction(use, handle, release):
    result = down(kernel(f"%h = {HANDLES[handle]}\n{USES[use]}"), release)
    assert changes(result)
    assert is_right(result.data, release)
    assert is_right(llvm.opt(result.data, release, "-O3"), release)


@pytest.mark.parametrize("release", [19, 20, 21, 22])
def test_only_those_releases_need_it(release):
    data = kernel(f"%h = {HANDLES['select']}\n{USES['tex']}")
    is_faulty = not is_right(down(data, release, ignore=[RULE]).data, release)
    assert bool(changes(down(data, release))) == is_faulty == (release in (20, 21))


def test_a_kernels_parameter_and_a_variable_stay():
    variable = "%h = call i64 @llvm.nvvm.texsurf.handle.internal(ptr addrspace(1) @texture)\n"
    for code in (variable + USES["tex"], USES["tex"].replace("%h", "%first")):
        result = down(kernel(code), 21)
        assert not changes(result)
        assert re.search(r"tex\.1d.*\[(%rd\d+|texture),", llvm.ptx(result.data, 21))


@pytest.mark.parametrize("release", [20, 21])
def test_a_handle_that_only_inlining_computes(release):
    text = f"""define internal void @use(ptr %p, i64 %h) {{\n{USES["tex"]}\nret void }}
        define ptx_kernel void @k(ptr %p, i1 %c, i64 %first, i64 %second) {{
        %h = {HANDLES["select"]}\ncall void @use(ptr %p, i64 %h)\nret void }}"""
    result = down(module(NVPTX, text), release)
    assert is_right(llvm.opt(result.data, release, "-O3"), release)


@pytest.mark.parametrize("release", [20, 21])
@pytest.mark.parametrize("producer", [14, 19, 22])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_clangs_array_of_surfaces(level, producer, release):
    source = b"""#include "cuda.h"
        extern "C" __global__ void k(cudaSurfaceObject_t *all, cudaSurfaceObject_t one, int *p) {
          *p = surf2Dread(*p > 0 ? all[threadIdx.x] : one, 4, 2);
        }"""
    device = (
        "-x",
        "cuda",
        "--cuda-device-only",
        "-nocudainc",
        "-nocudalib",
        "--cuda-gpu-arch=sm_70",
    )
    options = (f"-I{CORPUS / 'sources/libnvvm'}", level, "-emit-llvm", "-c", "-", "-o", "-")
    data = run(tool("clang", producer), *device, *options, stdin=source)
    result = llvm.migrated(data, target=f"llvm-{release}")
    assert is_right(result.data, release)
