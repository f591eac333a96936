"""Functions of libclc, linked from the downgraded library by the target's own tools."""

import re

import pytest

from formats.ir import BitcodeFile
from migrate import Options, upgrade
from tests.llvm import assemble, ptxas
from tests.rules.downgrade.gpu import llc
from tests.tools import real_inputs, run, sample, tool

# They use what the rules lower: ldexp, exp2, minimumnum, barriers and each kind of atomic.
FUNCTIONS = (
    r"_Z\d+(ldexpDv2_|native_(exp2|sin)(Dv2_)?f|f(max|min)Dv2_|barrier|get_global_id|atomic_(inc|dec)PU3AS1V"
    r"|atomic_(load|store|compare_exchange_strong|fetch_add)PU3AS1.*Atomici)"
)
LIBRARIES = {
    "amdgcn-amd-amdhsa": ["-mcpu=gfx906"],
    "nvptx64--nvidiacl": ["-mcpu=sm_80", "-mattr=+ptx75"],
}


# The library for HSA reads the hidden arguments of code object version 5, which came with LLVM 14.
CASES = [(name, release) for name in LIBRARIES for release in sample(range(15, 22), 7)]
CASES += [("nvptx64--nvidiacl", release) for release in sample(range(7, 15), 8)]


@pytest.mark.parametrize(("name", "release"), CASES)
def test_a_sample_compiles(name, release, tmp_path):
    data = next(path for path in real_inputs("libclc-22") if name in path.name).read_bytes()
    module = BitcodeFile(data).modules[0]
    names = [f.name for f in module.symbols.definitions() if re.match(FUNCTIONS, f.name)]
    # For NVPTX it calls libdevice.
    names = [n for n in names if not ("ldexp" in n and "nvptx" in name)]
    assert len(names) > 10
    pointers = ", ".join(f"ptr @{n}" for n in names)
    user = f'target triple = "{module.triple}"\n'
    user += f"@used = addrspace(1) global [{len(names)} x ptr] [{pointers}]\n"
    user += "".join(f"declare void @{n}()\n" for n in names)
    user = upgrade(assemble(user, 22), Options(target=f"llvm-{release}")).data
    (tmp_path / "user.bc").write_bytes(user)
    (tmp_path / "library.bc").write_bytes(upgrade(data, Options(target=f"llvm-{release}")).data)
    link = [tool("llvm-link", release), "--only-needed", "user.bc", "library.bc", "-o", "-"]
    options = LIBRARIES[name] if release >= 15 else ["-mcpu=sm_70", "-mattr=+ptx61"]
    assembly = llc(run(*link, cwd=tmp_path), release, *options)
    assert all(n in assembly for n in names)
    if "nvptx" in name:
        assert not ptxas(assembly)
