"""Flags, triples and processors, judged by the target's clang, linker and backend."""

import re

import pytest

from formats.ir import BitcodeFile
from rules.downgrade import processors
from tests.llvm import assemble, case, dis
from tests.rules.downgrade.gpu import (
    CUDA,
    HIP,
    OLD_TARGETS,
    SOME_TARGETS,
    TARGETS,
    clang,
    down,
    llc,
    refusal,
    warning_names,
)
from tests.tools import SOURCES, attempt, tool

CALLER = "int g(int); int f(int x) { return g(x) + 1; }"
KERNEL = "__attribute__((global)) void f(int *p) { *p = 1; }"
PROTECTED = "--target=aarch64-linux-gnu -mbranch-protection=standard"


def flags(data, release):
    return set(re.findall(r'!\{i32 (\d, !"[^"]*", .*)\}', dis(data, release)))


def with_flag(flag, triple="x86_64-unknown-linux-gnu"):
    return assemble(
        f'target triple = "{triple}"\n!llvm.module.flags = !{{!0}}\n!0 = !{{{flag}}}', 23
    )


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (CALLER, "--target=x86_64-linux-gnu -fcf-protection"),
        (CALLER, PROTECTED),
        (CALLER, "--target=armv7-linux-gnueabihf"),
        (CALLER, "--target=riscv64-linux-gnu"),
        (KERNEL, CUDA),
        (KERNEL, f"{HIP} -mcode-object-version=4"),
    ],
    ids=["x86-64", "aarch64", "arm", "riscv", "cuda", "hip"],
)
def test_the_result_links_with_the_targets_own_output(source, options, tmp_path):
    for release in SOME_TARGETS:
        result = down(clang(source, 23, options), release)
        assert not warning_names(result)
        (tmp_path / "ours.bc").write_bytes(result.data)
        own = clang("", release, options + " -cuid=own" * (source is KERNEL))
        (tmp_path / "own.bc").write_bytes(own)
        done = attempt(tool("llvm-link", release), "-S", "own.bc", "ours.bc", cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, b""), release


def test_control_flow_protection_takes_clang_14s_behaviour():
    options = "--target=x86_64-linux-gnu -fcf-protection -fprofile-instr-generate"
    result = down(clang(CALLER, 22, options), 14)
    assert not warning_names(result)
    own = {flag for flag in flags(clang(CALLER, 14, options), 14) if "cf-protection" in flag}
    assert len(own) == 2
    assert own <= flags(result.data, 14)
    assert "endbr64" in llc(result.data, 14)


@pytest.mark.parametrize("release", [15, 18, 21])
def test_branch_protection_and_frame_pointers_stay(release):
    data = down(clang(f"{CALLER} int leaf(void) {{ return 0; }}", 23, PROTECTED), release).data
    own = flags(clang("", release, PROTECTED), release)
    assert {flag for flag in own if "wchar_size" not in flag} <= flags(data, release)
    assert "pauth" not in str(flags(data, release))
    assembly = llc(data, release)
    assert re.search(r"hint\s+#34|bti\s+c", assembly)
    assert re.search(r"hint\s+#25|paciasp", assembly)


def test_the_code_object_version():
    data = case("downgrade/amdgpu-kernel.ll", 22)
    assert ".amdhsa_code_object_version 6" in llc(down(data, 19).data, 19, "-mcpu=gfx906")
    assert '"amdhsa_code_object_version" = 600 (needs LLVM 19)' in refusal(data, 18)
    data = assemble((SOURCES / "downgrade/amdgpu-kernel.ll").read_text().replace("600", "500"), 22)
    for release in range(15, 19):
        result = down(data, release)
        assert warning_names(result) == ({"code-object-version"} if release < 17 else set())
        option = ["--amdhsa-code-object-version=5"] * (release < 17)
        assembly = llc(result.data, release, "-mcpu=gfx906", *option)
        assert re.search(r"amdhsa.version:\s+- 1\s+- 2", assembly)
        assert "v_readfirstlane_b32" in assembly


def test_hidden_arguments_without_a_version_get_a_warning():
    text = 'target triple = "amdgcn-amd-amdhsa"\n'
    data = assemble(text + "declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()", 22)
    assert not warning_names(down(data, 18))
    assert warning_names(down(data, 17)) == {"code-object-version"}


@pytest.mark.parametrize(
    ("flag", "oldest"),
    [
        ('i32 1, !"amdgpu_printf_kind", !"buffered"', 17),
        ('i32 1, !"ptrauth-elf-got", i32 1', 20),
        ('i32 4, !"kcfi-arity", i32 1', 21),
        ('i32 1, !"float-abi", !"hard"', 23),
    ],
)
def test_a_flag_that_changes_an_abi_is_refused(flag, oldest):
    data = with_flag(flag, "armv7-unknown-linux-gnueabi")
    down(data, oldest)
    assert f"(needs LLVM {oldest})" in refusal(data, oldest - 1)


def test_an_unknown_flag_is_kept_with_a_warning():
    result = down(with_flag('i32 1, !"mine", i64 3'), 20)
    assert warning_names(result) == {"unknown-module-flag"}
    assert '1, !"mine", i64 3' in flags(result.data, 20)


@pytest.mark.parametrize(
    ("architecture", "gpu"),
    [("amdgpu9.06", "gfx906"), ("amdgpu9.0a", "gfx90a"), ("amdgpu10.3", "gfx10-3-generic")],
)
def test_llvm_23s_amdgpu_triples(architecture, gpu):
    text = f'target triple = "{architecture}-amd-amdhsa"\ndefine void @f() {{ ret void }}'
    data = down(assemble(text, 23), 22).data
    assert BitcodeFile(data).modules[0].triple == "amdgcn-amd-amdhsa"
    assert f'"target-cpu"="{gpu}"' in dis(data, 22)


@pytest.mark.parametrize(
    ("triple", "oldest"), [("x86_64-unknown-uefi", 18), ("riscv64be-unknown-elf", 22)]
)
def test_a_triple_that_the_target_lacks_is_refused(triple, oldest):
    data = assemble(f'target triple = "{triple}"', 22)
    down(data, oldest)
    assert f"triple {triple} (needs LLVM {oldest})" in refusal(data, oldest - 1)


@pytest.mark.parametrize("release", [*OLD_TARGETS, *TARGETS])
def test_the_tables_have_each_backends_processors(release):
    def listed(table):
        return {
            name for since, names in table.items() if since <= release for name in names.split()
        }

    def helped(triple):
        text = attempt(tool("llc", release), f"-mtriple={triple}", "-mcpu=help", stdin=b"").stderr
        return set(re.findall(r"Select the (\S+) processor", text.decode())), text.decode()

    gpus, text = helped("nvptx64")
    assert gpus == listed(processors.NVIDIA_GPUS)
    assert max(map(int, re.findall(r"ptx(\d+)", text))) == processors.NEWEST_PTX[release]
    removed = {"gfx940", "gfx941"} if release >= 21 else set()
    assert helped("amdgcn")[0] == listed(processors.AMD_GPUS) - removed
    later = set(" ".join(processors.X86_CPUS.values()).split())
    assert helped("x86_64")[0] & later == listed(processors.X86_CPUS)


def test_unknown_processors():
    hip = clang(KERNEL, 22, HIP.replace("gfx906", "gfx950"))
    assert "processor gfx950 in @_Z1fPi (needs LLVM 20)" in refusal(hip, 19)
    cuda = clang(KERNEL, 23, CUDA.replace("sm_80", "sm_100").replace("ptx75", "ptx87"))
    assert not warning_names(down(cuda, 20))
    doubts = [f.message for f in down(cuda, 19).findings if f.warning_name == "unknown-processor"]
    assert ["sm_100" in doubts[0], "PTX 8.7" in doubts[1]] == [True, True]
    source = "typedef int v __attribute__((vector_size(32))); v f(v a) { return a + a; }"
    host = clang(source, 22, "--target=x86_64-linux-gnu -march=znver5")
    assert "%ymm0" in llc(down(host, 18).data, 18)
