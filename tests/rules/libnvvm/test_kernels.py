"""What real compilers write, compiled by each libNVVM."""

import re
import sys
from functools import cache
from importlib.util import find_spec

import pytest

from migrate import Options, upgrade
from tests import llvm, producers
from tests.rules.libnvvm import compilers
from tests.rules.libnvvm.compilers import RELEASES, TARGETS, Entry
from tests.tools import ROOT, SOURCES, missing, run, sample, tool

FOLDER = SOURCES / "libnvvm"
CLANGS = (14, 19, 22, 23)
LEVELS = {"O0": "-O0", "O2": "-O2", "g": "-O0 -g", "O2-g": "-O2 -g --cuda-noopt-device-debug"}
BUILDS = [
    (version, level, target, release)
    for version in CLANGS
    for level in LEVELS
    for target in TARGETS
    for release in RELEASES[target]
]
ENTRIES = {
    "_Z8multiplyIfLi16EEvPKT_S2_PS0_i": Entry([8, 8, 8, 4], {"maxntid": 256, "minnctapersm": 2}),
    "_Z8multiplyIlLi8EEvPKT_S2_PS0_i": Entry([8, 8, 8, 4], {"maxntid": 64, "minnctapersm": 2}),
    "softmax": Entry([8, 8], {"maxntid": 32}),
    "warps": Entry([8, 8], {}),
    "histogram": Entry([8, 8, 8, 8], {}),
    "handoff": Entry([8, 8, 8], {}),
    "structs": Entry([24, 1, 32, 4, 8], {}),
    "math": Entry([8, 8, 8, 8], {}),
    "report": Entry([4], {}),
    "blur": Entry([8, 8], {}),
    "pipeline": Entry([8, 8], {}),
}
INSTRUCTIONS = (
    *(r"bar(rier)?\.sync\s+0", r"barrier\.sync\s+\S+, \S+;", r"bar\.warp\.sync", r"bar\.red\.popc"),
    *(r"shfl\.sync\.bfly", r"vote\.sync\.ballot", r"redux\.sync\.add", r"match\.any\.sync\.b64"),
    *(
        r"atom\S*\.inc\S*\.u32",
        r"atom\S*\.add\S*\.f64",
        r"atom\S*\.cas\S*\.b64",
    ),
    *(r"ld\.global\.nc", r"tex\.2d\.v4\.f32", r"suld\.b\.2d", r"sust\.b\.2d", "vprintf"),
    *(r"cp\.async\.ca\.shared\.global", r"cp\.async\.wait_group\s+0"),
    *(r"\.align 32 \.b8 structs_param_2", r"\.extern \.shared .* bins\[\]", r"\.const .* weights"),
)
_CUDA = (
    "--target=x86_64-linux-gnu -std=c++17 --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc "
    "-nocudalib --cuda-path=/nonexistent -Xclang -target-feature -Xclang +ptx75 -c -emit-llvm"
)


@cache
def cuda(name, version, level):
    options = [*_CUDA.split(), *LEVELS[level].split()]
    return run(tool("clang", version), *options, name, "-o", "-", cwd=FOLDER)


@cache
def migrated(data, target):
    return llvm.migrated(data, target=target).data


@pytest.mark.parametrize(("version", "level", "target", "release"), sample(BUILDS, 7))
def test_cuda_keeps_its_entries_bounds_parameters_and_operations(version, level, target, release):
    data = migrated(cuda("kernels.cu", version, level), target)
    text = compilers.ptx(data, target, release, *["-g", "-opt=0"] * (level == "g"))
    assert compilers.entries(text) == ENTRIES
    assert [pattern for pattern in INSTRUCTIONS if not re.search(pattern, text)] == []
    if "g" in level:
        lines = {int(line) for line in re.findall(r"\.loc\s+\d+ (\d+)", text)}
        source = (FOLDER / "kernels.cu").read_text().splitlines()
        assert next(n for n, line in enumerate(source, 1) if "printf(" in line) in lines
    if level == "g":
        assert ".debug_info" in text


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("name", "version"),
    sample([(n, v) for n in ("fabs", "local", "saxpy", "sync") for v in CLANGS], 5),
)
def test_small_kernels_need_no_warning(name, version, target):
    options = Options(target=target, strict=True, verify=True)
    data = upgrade(cuda(f"{name}.cu", version, "O2"), options).data
    for release in RELEASES[target]:
        found = compilers.entries(compilers.ptx(data, target, release, external=["use"]))
        if name == "saxpy":
            assert found == {"saxpy": Entry([4, 8, 8], {"maxntid": 128, "minnctapersm": 2})}
        else:
            assert found == {"k": Entry([8] * (name != "local"), {})}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("version", sample(CLANGS, 2))
def test_tensor_cores(version, target):
    data = cuda("matrices.cu", version, "O2")
    for text in compilers.each_ptx(data, target, verify=target == compilers.MODERN):
        found = re.findall(
            r"wmma\.(load\.\w|mma|store\.d)\.sync\.aligned\.(row\.col|row|col)", text
        )
        assert found == [
            ("load.a", "row"),
            ("load.b", "col"),
            ("mma", "row.col"),
            ("store.d", "row"),
        ]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("options", ["-O", "-g"])
def test_a_kernel_of_rustc(options, target, tmp_path, monkeypatch):
    monkeypatch.setenv("RUSTC_BOOTSTRAP", "1")
    output = ["--crate-type=lib", "--emit=llvm-bc", "-o", tmp_path / "k.bc"]
    output += ["--cfg=three_sizes"] * (int(run(tool("rustc"), "-V").split(b".")[1]) >= 89)
    run(tool("rustc"), FOLDER / "kernel.rs", "--target=nvptx64-nvidia-cuda", options, *output)
    for text in compilers.each_ptx((tmp_path / "k.bc").read_bytes(), target):
        assert compilers.entries(text) == {"put": Entry([8, 4], {})}
        assert any(line.startswith("st.global") for line in compilers.body(text, "put"))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_kernel_of_zig_has_the_name_that_it_exports(level, target):
    for text in compilers.each_ptx(producers.produce(f"zig-cuda-{level}").data, target):
        assert compilers.entries(text) == {"reduce": Entry([8, 8, 4, 4], {})}
        assert re.search(r"\.visible \.entry reduce.*bar\.sync 0.*atom\S*\.f32", text, re.DOTALL)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("version", [7, 14, 22])
def test_an_old_version_of_nvvm_ir_is_raised(version, target):
    for text in compilers.each_ptx(llvm.case("libnvvm/old_version.ll", version), target):
        assert compilers.entries(text) == {"k": Entry([8], {})}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("version", [14, 22])
def test_images_and_samplers_stay_handles(version, target):
    for text in compilers.each_ptx(
        llvm.case("nvvm/image_ann_nvcl.ll", version), target, verify=False
    ):
        kinds = re.findall(r"\.param .*?\.(\w+)ref", text)
        assert kinds == ["tex", "sampler", "surf", "surf"]


@pytest.mark.parametrize("target", TARGETS)
def test_libdevice_needs_no_warning_and_still_serves_a_kernel(target, tmp_path):
    release = RELEASES[target][0]
    original = compilers.installed(release, "libdevice.10.bc")
    library = llvm.migrated(original.read_bytes(), target=target, strict=True).data
    (tmp_path / "libdevice.bc").write_bytes(library)
    kernel = migrated(cuda("kernels.cu", 22, "O2"), target)
    script = [
        sys.executable,
        ROOT / "tools/libnvvm.py",
        compilers.installed(release, "libnvvm.so*"),
    ]
    gpu = f"-arch=compute_{compilers.GPUS[target]}"
    text = run(*script, gpu, tmp_path / "libdevice.bc", stdin=kernel).decode()
    assert "__nv_" not in "".join(re.findall(r"\.extern .*", text))
    assert compilers.entries(text) == ENTRIES


def test_the_readmes_example_hands_bitcode_to_libnvvm():
    if not find_spec("cuda"):
        missing("cuda-core and cuda-bindings")
    (example,) = re.findall(
        r"```python\n(import migrate\nfrom cuda.*?)```", (ROOT / "README.md").read_text(), re.DOTALL
    )
    program = f"import sys\ndata = sys.stdin.buffer.read()\n{example}print(ptx.decode())"
    text = run(sys.executable, "-c", program, stdin=cuda("kernels.cu", 22, "O2")).decode()
    assert compilers.entries(text) == ENTRIES
    assert not re.search(r"\.extern .*(__nv_|llvm)", text)
