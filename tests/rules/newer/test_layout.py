"""A later reader loads these, and puts their memory elsewhere."""

import re

import pytest

from tests import llvm
from tests.rules.downgrade.gpu import clang, llc, refusal
from tests.rules.newer.readers import AMDGPU, X86, function, mended, migrate
from tests.tools import run, tool

OLD_X86 = f'target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"\n{X86}'
OLD_NVPTX = f'target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"\n{llvm.NVPTX}'
OLD_SPACES = 'target datalayout = "e-p:32:32-p1:64:64-p2:64:64-p3:32:32-p4:64:64-p5:32:32"\n'


def field(type):
    return f"""define i8* @f({type}* %s) {{
        %at = getelementptr {type}, {type}* %s, i32 1, i32 1\nret i8* %at\n}}"""


@pytest.mark.parametrize(
    ("head", "type", "since", "before", "after"),
    [
        (OLD_X86, "{ i128, i8 }", 18, "40(%rdi)", "48(%rdi)"),
        (OLD_NVPTX, "{ i256, i8 }", 22, ", 80;", ", 96;"),
    ],
    ids=["x86", "nvptx"],
)
def test_a_field_that_would_move_is_refused(head, type, since, before, after):
    data = llvm.assemble(head + field(type), 14)
    assert before in llc(migrate(data, since - 1).data, since - 1)
    assert after in llc(data, since)
    assert f"LLVM {since} and later lay out in another way, in @f" in refusal(data, since)


def test_so_is_such_a_variable():
    assert "in @g" in refusal(llvm.assemble(f"{OLD_X86}@g = external global {{i8, i128}}", 14), 18)


def test_clangs_padding_and_a_pair_in_registers_pass():
    source = """struct S { char c; __int128 x; char d; } s[2];
        int f(int i, __int128 a) { return __builtin_add_overflow(s[i].x, a, &a) + s[i].d; }"""
    data = clang(source, 14, "--target=x86_64-linux-gnu")
    assert "{ i128, i1 }" in llvm.dis(data, 14)
    assert migrate(data, 22).data == data


@pytest.mark.parametrize("space", [0, 2, 4])
def test_amdgpus_old_address_spaces_are_refused(space):
    pointer = f"i32 addrspace({space})*"
    text = OLD_SPACES + AMDGPU + function(f"load volatile i32, {pointer} %p", f"{pointer} %p")
    assert f"address space {space}, which AMDGPU gave" in refusal(llvm.assemble(text, 5), 7)


def test_its_global_and_local_pointers_pass():
    copy = "%v = load i32, i32 addrspace(3)* %l\nstore i32 %v, i32 addrspace(1)* %g"
    kernel = function(copy, "i32 addrspace(1)* %g, i32 addrspace(3)* %l", "amdgpu_kernel")
    data = migrate(llvm.assemble(OLD_SPACES + AMDGPU + kernel, 5), 22).data
    assert "ds_read_b32" in llc(data, 22, "-mcpu=gfx900")


@pytest.mark.parametrize("producer", [9, 10, 11])
def test_amdgpus_layout_of_llvm_9_to_11_loads(producer):
    text = (AMDGPU + function("")).encode()
    mir = run(tool("llc", producer), "-stop-before=finalize-isel", stdin=text).decode()
    layout = re.search('target datalayout = ".*"', mir)[0]
    assert "-A5-G1-ni:7:8:9" in mended(llvm.assemble(f"{layout}\n{AMDGPU}", producer), 20)
