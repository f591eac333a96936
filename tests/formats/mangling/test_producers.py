"""Names straight from the producers. For OpenCL, clang's own names for amdgcn are the oracle."""

from pathlib import Path

import pytest

from tests.formats.mangling.overloads import overloads
from tests.formats.mangling.symbols import (
    AMDGPU,
    GENERIC_ZERO,
    PRIVATE_ZERO,
    compiled,
    exceptions,
    opencl,
    renamed,
    symbols,
)
from tests.tools import SOURCES, real_inputs, run, tool

OWN = Path(__file__).parent / "sources"
CASES = [*sorted((SOURCES / "spir").glob("*.cl*")), OWN / "names.clcpp", OWN / "builtins.cl"]
AMDGCN = "amdgcn-amd-amdhsa"
TARGETS = (GENERIC_ZERO, AMDGPU, (4, 3, 1, 2, 0), (12, 1, 2, 3, 0))
SYCL = ("-x", "c++", "-fsycl", "-fsycl-device-only", "-DDEVICE=[[clang::sycl_external]]")
HIP = ("-x", "hip", "--offload=spirv64", "--cuda-device-only", "-nogpulib", "-nogpuinc")


def check_against_amdgcn(source, language):
    spir, amdgcn = (opencl(source, language, target) for target in ("spir64", AMDGCN))
    assert sorted(renamed(spir, PRIVATE_ZERO, AMDGPU)) == sorted(amdgcn)
    for target in TARGETS:
        assert exceptions(spir, PRIVATE_ZERO, target) == []
    return spir, amdgcn


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name)
def test_sources(path):
    spir, amdgcn = check_against_amdgcn(path.read_text(), path.suffix[1:])
    assert sorted(renamed(amdgcn, AMDGPU, PRIVATE_ZERO)) == sorted(spir)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("language", ["cl", "clcpp"])
def test_generated_overloads(language, seed):
    spir, amdgcn = check_against_amdgcn(overloads(seed, language == "clcpp", 80), language)
    assert len(spir) >= 80
    # amdgcn flattens a struct, so one that starts with a pointer can pass for `this`.
    back = renamed(amdgcn, AMDGPU, PRIVATE_ZERO)
    assert all(name in spir or name.startswith("_ZNU3AS45outer") for name in back)


@pytest.mark.parametrize("language", ["cl", "clcpp"])
def test_typed_and_opaque_pointers_agree(language):
    source = overloads(99, language == "clcpp", 80)
    typed, opaque = (opencl(source, language, "spir64", version=v) for v in (14, 22))
    typed = {name: typed[name] for name in opaque if name in typed}
    opaque = {name: opaque[name] for name in typed}
    assert len(typed) >= 80
    assert renamed(typed, PRIVATE_ZERO, GENERIC_ZERO) == renamed(opaque, PRIVATE_ZERO, GENERIC_ZERO)


@pytest.mark.parametrize(
    "options", [SYCL, (*HIP, "-DDEVICE=__attribute__((device))")], ids=["sycl", "hip"]
)
def test_sycl_and_hip(options):
    module = compiled((OWN / "sycl.cpp").read_text(), *options)
    assert len(module) >= 10
    expected = [name.replace("U3AS0", "U3AS4") for name in module]
    assert renamed(module, PRIVATE_ZERO, GENERIC_ZERO) == expected
    # These end up spelled as OpenCL's names are, with the same signatures.
    assert sorted(exceptions(module, PRIVATE_ZERO, GENERIC_ZERO)) == [
        "_Z3onePi",
        "_Z3ownPU3AS0i",
        "_Z5mixedPU3AS0iS0_PiPU3AS1iPU3AS2i",
        "_ZN7Counter3addEPU3AS0iPi",
        "_ZN7Counter5resetEv",
    ]


@pytest.mark.parametrize("environment", ["CL2.0", "SPV-IR"])
def test_llvm_spirv(environment, tmp_path):
    translator = tool("llvm-spirv", 15)
    options = ("-cl-std=CL2.0", "-target", "spir64", "-O0", "-c", "-emit-llvm", "-o", "-")
    bitcode = run(tool("clang", 14), *options, OWN / "builtins.cl")
    spirv = tmp_path / "builtins.spv"
    run(translator, "-", "-o", spirv, stdin=bitcode)
    bitcode = run(translator, "-r", f"--spirv-target-env={environment}", "-o", "-", spirv)
    module = symbols(run(tool("llvm-dis", 15), stdin=bitcode))
    assert len(module) >= 10
    for target in (GENERIC_ZERO, AMDGPU):
        # With its qualifier, the repeated pointer has the slot that clang gives it.
        ambiguous = ["_Z23__spirv_BuildNDRange_2DPlS_S_"] * (environment == "SPV-IR")
        assert exceptions(module, PRIVATE_ZERO, target) == ambiguous


@pytest.mark.parametrize(("group", "step"), [("opencl-cts-spir", 20), ("libigc1", 1)])
def test_real_inputs(group, step):
    count = 0
    for path in real_inputs(group)[::step]:
        if path.stat().st_size < 1 << 20:
            text = run(tool("llvm-dis", 15), path, "-o", "-")
            module = symbols(text) if b'target triple = "spir' in text else {}
            count += len(module)
            assert exceptions(module, PRIVATE_ZERO, GENERIC_ZERO) == []
            assert exceptions(module, PRIVATE_ZERO, AMDGPU) == []
    assert count > 50
