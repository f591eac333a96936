"""New intrinsics for old instructions, judged by the machine code that ptxas makes of them."""

import re
from functools import cache
from pathlib import Path

import pytest

from rules.downgrade.intrinsics.nvvm_instructions import OLD_INSTRUCTIONS
from rules.libnvvm import table
from tests.llvm import NVPTX, assemble
from tests.rules.downgrade.gpu import down, llc, refusal
from tests.rules.libnvvm.compilers import installed
from tests.tools import run, sample, tool
from tools.probes import spelled


def kernel(name, signature):
    """Each operand has a place of its own in memory, so a wrong order gives other code."""
    result, *parameters = (spelled(type, typed=False) for type in signature.split(":"))
    lines = [
        f"%p{n} = getelementptr i64, ptr addrspace(1) %p, i64 {n}\n"
        f"%a{n} = load {type}, ptr addrspace(1) %p{n}, align 8"
        for n, type in enumerate(parameters)
    ]
    call = f"call {result} @{name}({', '.join(f'{t} %a{n}' for n, t in enumerate(parameters))})"
    if result == "void":
        lines.append(call)
    elif result.startswith("{"):
        first = result[1:].partition(",")[0]
        lines += [f"%r = {call}", *(f"%r{n} = extractvalue {result} %r, {n}" for n in (0, 1))]
        lines += [f"%s = select i1 %r1, {first} %r0, {first} zeroinitializer"]
        lines += [f"store {first} %s, ptr addrspace(1) %p, align 8"]
    else:
        lines += [f"%r = {call}", f"store {result} %r, ptr addrspace(1) %p, align 8"]
    head = f"define ptx_kernel void @{name.replace('.', '_')}(ptr addrspace(1) %p)"
    return "\n".join([f"{head} {{", *lines, "ret void\n}\n"])


@cache
def kernels(release):
    lines = (line.split(" ") for line in Path(table.PATH).read_text().splitlines())
    signatures = {f"llvm.{stem}": signature for stem, signature, *_ in lines}
    names = [name for name, since in OLD_INSTRUCTIONS.items() if since <= release]
    return names, assemble(NVPTX + "".join(kernel(name, signatures[name]) for name in names), 22)


def machine_code(text, names, folder):
    run(installed("12.9", "ptxas"), "-arch=sm_70", "-", "-o", folder / "cubin", stdin=text.encode())
    dump = (tool("llvm-readelf", 22), folder / "cubin")
    return {name: run(*dump, "-x", f".text.{name.replace('.', '_')}") for name in names}


@pytest.mark.parametrize("release", [7, 8, *sample(range(14, 22), 5)])
def test_each_gives_the_code_of_llvm_22s_intrinsic(release, tmp_path):
    names, data = kernels(release)
    version = "6.0" if release == 7 else "6.3"
    old = llc(down(data, release).data, release, "-mcpu=sm_70", f"-mattr=+ptx{version[::2]}")
    assert re.search(rf"\.version {version}", old)
    expected = machine_code(llc(data, 22, "-mcpu=sm_70", "-mattr=+ptx63"), names, tmp_path)
    found = machine_code(old, names, tmp_path)
    assert all(b"0x00000000" in code for code in found.values())
    assert [name for name in names if found[name] != expected[name]] == []


def test_llvm_7_writes_no_ptx_that_has_activemask():
    assert "llvm.nvvm.activemask in @llvm_nvvm_activemask" in refusal(kernels(8)[1], 7)
