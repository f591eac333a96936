"""A later backend compiles these, to something else."""

import re

import pytest

from tests import llvm
from tests.rules.downgrade.gpu import clang, llc, refusal
from tests.rules.newer.readers import AMDGPU, assembly, migrate
from tests.tools import attempt, tool

HSA = "-x cl --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2"
HIDDEN = "((constant long *)__builtin_amdgcn_implicitarg_ptr())"
OFFSET = f"kernel void k(global long *r) {{ *r = {HIDDEN}[0]; }}"


def first_hidden_argument(data, release):
    return re.search(r"value_kind: +hidden_(\w+)", assembly(data, release))[1]


@pytest.mark.parametrize("target", [18, 19, 22, 23])
@pytest.mark.parametrize("producer", [14, 15])
def test_a_kernel_still_finds_its_global_offset(producer, target):
    data = clang(OFFSET, producer, HSA)
    assert first_hidden_argument(data, producer) == "global_offset_x"
    assert first_hidden_argument(data, target) == "block_count_x"
    assert first_hidden_argument(migrate(data, target).data, target) == "global_offset_x"


@pytest.mark.parametrize(
    ("source", "producer", "options", "target"),
    [
        (OFFSET, 14, HSA, 17),
        (OFFSET, 16, f"{HSA} -mcode-object-version=5", 22),
        (OFFSET, 14, HSA.replace("amd-amdhsa", "mesa-mesa3d"), 22),
        ("kernel void k(global long *r) { *r = 1; }", 14, HSA, 22),
        (
            "extern constant int __oclc_ABI_version;\n"
            f"long offset() {{ return {HIDDEN}[__oclc_ABI_version < 500 ? 0 : 5]; }}",
            *(14, HSA, 22),
        ),
    ],
    ids=["same default", "stated", "no HSA", "not read", "ROCm"],
)
def test_others_get_no_code_object_version(source, producer, options, target):
    assert not migrate(clang(source, producer, options), target).changed


def adding(head, attribute):
    code = "%r = fadd float %a, %a\nstore float %r, float addrspace(1)* %p\nret void"
    convention = "amdgpu_kernel" if head == AMDGPU else ""
    parameters = "float %a, float addrspace(1)* %p"
    return llvm.assemble(
        f"{head}define {convention} void @k({parameters}) {attribute} {{\n{code}\n}}", 10
    )


@pytest.mark.parametrize("target", [11, 22, 23])
@pytest.mark.parametrize("value", ["true", "false"])
def test_nvptx_flushes_as_before(value, target):
    data = adding(llvm.NVPTX, f'"nvptx-f32ftz"="{value}"')
    assert ".ftz" not in llvm.ptx(data, target)
    flushes = ".ftz" in llvm.ptx(data, 10)
    assert (".ftz" in llvm.ptx(migrate(data, target).data, target)) == flushes == (value == "true")


@pytest.mark.parametrize(("sign", "mode"), [("-", "0"), ("+", "3")])
def test_so_does_amdgpu(sign, mode):
    def float_mode(data, release):
        return re.search(r"float_denorm_mode_32 (\d)", assembly(data, release))[1]

    data = adding(AMDGPU, f'"target-features"="{sign}fp32-denormals"')
    assert float_mode(data, 22) == "3"
    assert float_mode(migrate(data, 22).data, 22) == float_mode(data, 10) == mode


def test_code_for_a_gpu_that_the_backend_has_lost_is_refused():
    data = clang(OFFSET, 19, HSA.replace("gfx900", "gfx940"))
    assert "gfx940" in llc(migrate(data, 20).data, 20, "-mcpu=gfx940", quiet=True)
    assert b"not a recognized processor" in attempt(tool("llc", 21), "-o", "-", stdin=data).stderr
    assert "the processor gfx940 or gfx941 (LLVM 20 was the last" in refusal(data, 21)
    assert not migrate(clang(OFFSET, 19, HSA.replace("gfx900", "gfx942")), 21).changed


@pytest.mark.parametrize("version", [2, 3])
def test_a_code_object_version_that_is_gone_is_refused(version):
    data = clang(OFFSET, 16, f"{HSA} -mcode-object-version={version}")
    assert "s_endpgm" in assembly(migrate(data, 17).data, 17)
    assert attempt(tool("llc", 18), stdin=data).returncode
    assert f"the code object version {version} (LLVM 17" in refusal(data, 18)
