"""Intrinsics that a newer reader has with other types, judged by its backend."""

import re

import pytest

from migrate import Options, upgrade
from tests import llvm
from tests.rules.downgrade.gpu import down as migrate
from tests.rules.downgrade.gpu import llc
from tests.rules.newer.readers import AMDGPU, assembly, function, mended


def storing(type, name, *parameters):
    arguments = ", ".join(f"{parameter} %a{at}" for at, parameter in enumerate(parameters))
    code = f"%r = call {type} @llvm.nvvm.{name}({arguments})\nstore {type} %r, {type}* %out"
    declared = f"declare {type} @llvm.nvvm.{name}({', '.join(parameters)})\n"
    return llvm.assemble(llvm.NVPTX + declared + function(code, f"{type}* %out, {arguments}"), 14)


@pytest.mark.parametrize(
    ("type", "name"), [("i64", "match.any.sync.i64"), ("{ i64, i1 }", "match.all.sync.i64p")]
)
def test_a_mask_of_lanes_is_widened(type, name):
    data = storing(type, name, "i32", "i64")
    assert "zext i32" in mended(data, 15)
    ptx = llvm.ptx(migrate(data, 22).data, 22)
    assert not llvm.ptxas(ptx)
    mask = re.search(r"match\.a..\.sync\.b64\s+(%r\d+)", ptx)[1]
    stored = dict(re.findall(r"st\.b32\s+\[%rd1(\+4)?\], (\S+);", ptx))
    assert stored == {"": mask, "+4": "0"}


@pytest.mark.parametrize(
    ("type", "name", "count", "instruction"),
    [
        ("i16", "f2bf16.rz", 1, r"cvt\.rz\.bf16\.f32"),
        ("i32", "ff2bf16x2.rn.relu", 2, r"cvt\.rn\.relu\.bf16x2\.f32"),
    ],
)
def test_a_conversion_to_bfloat_keeps_its_bits(type, name, count, instruction):
    data = storing(type, name, *["float"] * count)
    assert "bitcast" in mended(data, 17)
    for release in (17, 22):
        ptx = llc(migrate(data, release).data, release, "-mcpu=sm_80", "-mattr=+ptx70")
        result = re.search(rf"{instruction}\s+(%\w+)", ptx)[1]
        assert re.search(rf"st\.[bu]{type[1:]}\s+\S+, {result};", ptx)


def with_resource(producer):
    suffix = "p1" if producer < 21 else "p8.p1"
    make = f"ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.{suffix}"
    store = "void @llvm.amdgcn.raw.ptr.buffer.store.i32"
    code = f"""%r = call {make}(ptr addrspace(1) %p, i16 0, i32 -2, i32 159744)
    call {store}(i32 7, ptr addrspace(8) %r, i32 40, i32 0, i32 0)"""
    declared = f"""declare {make}(ptr addrspace(1), i16, i32, i32)
    declare {store}(i32, ptr addrspace(8), i32, i32, i32)\n"""
    layout = 'target datalayout = "e-p5:32:32-p8:128:128-A5"\n'
    kernel = function(code, "ptr addrspace(1) %p", "amdgpu_kernel")
    return llvm.assemble(layout + AMDGPU + declared + kernel, producer)


@pytest.mark.parametrize("producer", [17, 20, 21])
def test_a_buffer_keeps_its_size(producer):
    data = with_resource(producer)
    assert "zext i32 -2 to i64" in mended(data, 22)
    for release in (22, 23):
        code = assembly(migrate(data, release).data, release)
        last = int(re.search(r"buffer_store_dword v\d+, off, s\[\d+:(\d+)\]", code)[1])
        assert f"s{last - 1}, -2" in code
        assert f"s{last}, 0x27000" in code


def test_the_report_says_which_llvm_the_module_now_needs():
    (finding,) = upgrade(with_resource(21), Options(target="llvm-23")).findings
    assert (finding.rule, finding.needs_llvm) == ("newer-signatures", 22)
