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


@pytest.mark.parametrize("release", sample(range(15, 22), 7))
@pytest.mark.parametrize("name", LIBRARIES)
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
    (tmp_path / "user.bc").write_bytes(assemble(user, release))
    (tmp_path / "library.bc").write_bytes(upgrade(data, Options(target=f"llvm-{release}")).data)
    link = [tool("llvm-link", release), "--only-needed", "user.bc", "library.bc", "-o", "-"]
    assembly = llc(run(*link, cwd=tmp_path), release, *LIBRARIES[name])
    assert all(n in assembly for n in names)
    if "nvptx" in name:
        assert not ptxas(assembly)
