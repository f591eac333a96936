"""`inspect`. The backends' own output is the oracle for what a module states."""

import json
import re

import pytest

from migrate import Options, upgrade
from tests import llvm
from tests.formats.containers import samples
from tests.migrate.helpers import error
from tests.tools import ROOT, SOURCES, bcmigrate, frozen, real_inputs, run, tool

OPENCL = b"""typedef read_only image2d_t picture;
__attribute__((reqd_work_group_size(8, 4, 1)))
kernel void k(picture a, global int *p, write_only image2d_t b) { *p = 1; }
void helper(void) {}"""


def inspected(data):
    """One module's facts, and its lines."""
    (file,) = json.loads(bcmigrate("inspect", "-", "--format=json", stdin=data).stdout)["files"]
    (module,) = file["modules"]
    return module, bcmigrate("inspect", "-", stdin=data).stdout.decode()


def opencl(version, *options):
    command = (tool("clang", version), "-x", "cl", "-nogpulib", *options, "-c", "-emit-llvm")
    return run(*command, "-", "-o", "-", stdin=OPENCL)


@pytest.mark.parametrize("version", [14, 19, 22])
def test_cuda(version):
    options = ["--cuda-device-only", "--cuda-gpu-arch=sm_80", "-nocudainc", "-nocudalib"]
    options += ["--cuda-path=/nonexistent", "-Xclang", "-target-feature", "-Xclang", "+ptx75"]
    source = SOURCES / "nvvm/kernels.cu"
    data = run(tool("clang", version), *options, "-c", "-emit-llvm", source, "-o", "-")
    module, shown = inspected(data)
    assert (module["gpu_architectures"], module["ptx_versions"]) == (["sm_80"], ["7.5"])
    assert module["kernels"][0]["bounds"] == {"maxntid": [128], "minctasm": [2]}
    entries = re.findall(r"\.entry (\w+)", llvm.ptx(data, version))
    assert [kernel["name"] for kernel in module["kernels"]] == entries
    for line in ("GPU +sm_80", "PTX +7.5", "kernel +@k: maxntid 128; minctasm 2"):
        assert re.search(f"\n  {line}\n", shown)


@pytest.mark.parametrize(("version", "code_object"), [(15, 5), (16, 4), (19, 4), (22, 6)])
def test_amdgpu(version, code_object):
    target = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", f"-mcode-object-version={code_object}")
    module, shown = inspected(opencl(version, *target))
    assert (module["gpu_architectures"], module["code_object_version"]) == (["gfx90a"], code_object)
    (kernel,) = module["kernels"]
    assert kernel["bounds"]["amdgpu-flat-work-group-size"] == [32, 32]
    assert f"code object version {code_object}\n" in shown


@pytest.mark.parametrize("target", ["spir64", "nvptx64-nvidia-nvcl", "amdgcn-amd-amdhsa"])
@pytest.mark.parametrize("version", [14, 19, 22])
def test_opencl_attaches_its_sizes_and_images_to_the_kernel(version, target):
    (kernel,) = inspected(opencl(version, f"--target={target}"))[0]["kernels"]
    assert kernel["bounds"]["reqd_work_group_size"] == [8, 4, 1]
    assert kernel["images"] == [
        {"parameter": 0, "access": "readonly"},
        {"parameter": 2, "access": "writeonly"},
    ]


@pytest.mark.parametrize("target", [None, "llvm-19", "llvm-22"])
@pytest.mark.parametrize("name", ["llvm-4/bounds", "llvm-19/bounds", "llvm-22/new_attrs"])
def test_bounds_are_those_of_the_ptx_in_whatever_form(name, target):
    module, _ = inspected(upgrade(frozen(name), Options(target=target)).data)
    ptx = llvm.ptx(frozen(name), 22).replace("minnctapersm", "minctasm")
    directives = re.findall(r"(?m)^\.(maxntid|reqntid|minctasm|maxnreg|maxclusterrank) (.*)", ptx)
    assert directives
    (kernel,) = module["kernels"]
    assert kernel["bounds"] == {key: json.loads(f"[{value}]") for key, value in directives}
    assert module["nvvmir_versions"] == ["2.0"]


@pytest.mark.parametrize("form", ["both", "attribute", "annotation", "enum"])
def test_images_are_the_same_in_every_form(form):
    module, shown = inspected(
        upgrade(frozen("llvm-19/image_ann_nvcl"), Options(image_form=form)).data
    )
    source = (SOURCES / "nvvm/image_ann_nvcl.ll").read_text()
    access = {"rdo": "readonly", "wro": "writeonly", "rdwr": "readwrite"}
    wanted = sorted(
        (int(i), access[key]) for key, i in re.findall(r'"(\w+)image", i32 (\d)', source)
    )
    assert [tuple(image.values()) for image in module["kernels"][0]["images"]] == wanted
    assert "parameter 0 is a readonly image" in shown


def test_an_entry_wins_over_an_attribute_and_odd_values_are_shown():
    module, shown = inspected(
        llvm.assemble(f"""{llvm.NVPTX}
        define void @k() "nvvm.maxntid"="0x10,2" "nvvm.maxnreg"="many" {{ ret void }}
        define void @no_kernel() "target-cpu"="sm_70" "target-features"="+ptx60" {{ ret void }}
        declare ptx_kernel void @d() "target-cpu"="sm_90" "target-features"="+ptx80,+ptx42"
        !nvvm.annotations = !{{!0}}
        !0 = !{{ptr @k, !"kernel", i32 1, !"maxntidy", i32 7, !"cluster_max_blocks", i32 3}}""")
    )
    assert '@k: maxntid 16,7; maxnreg "many"; maxclusterrank 3\n' in shown
    assert "@d: only declared\n" in shown
    assert len(module["kernels"]) == 2
    assert module["gpu_architectures"] == ["sm_70", "sm_90"]
    assert module["ptx_versions"] == ["6.0", "8.0"]


def test_a_host_s_processor_is_no_gpu():
    data = run(tool("clang", 19), "-xc", "-c", "-emit-llvm", "-", "-o", "-", stdin=b"void f(){}")
    assert "target-cpu" in llvm.dis(data)
    assert inspected(data)[0]["gpu_architectures"] == []


def test_spir_1_2_lists_its_images_in_metadata():
    path = next(path for path in real_inputs("opencl-cts-spir") if "image_d" in path.name)
    module, _ = inspected(path.read_bytes())
    qualifiers = re.search('"kernel_arg_access_qual", (.*)', llvm.dis(path.read_bytes(), 14))[1]
    wanted = [word + "only" for word in re.findall(r'"(read|write)_only"', qualifiers)]
    assert [image["access"] for image in module["kernels"][0]["images"]] == wanted != []


def test_json_has_members_and_errors_and_every_field_is_documented(here):
    members = [("a.o", frozen("llvm-14/pointers")), ("notes", b"words")]
    (here / "lib.a").write_bytes(samples.archive(members, here))
    done = bcmigrate("inspect", "lib.a", "absent", "--format", "json", status=2)
    archive, absent = json.loads(done.stdout)["files"]
    (module,) = archive["modules"]
    assert (module["member"], module["address_map"]["name"]) == ("(a.o)", "private-zero")
    assert archive["other_members"] == [{"member": "(notes)", "kind": "no bitcode"}]
    assert absent["error"]["cause"] == "No such file or directory"
    page = (ROOT / "docs/report.md").read_text()
    fields = [*archive, *module, *module["address_map"], *module["kernels"][0]]
    assert [field for field in fields if f"`{field}`" not in page] == []
    assert "only text" in error("inspect", "lib.a", "--records", "--format", "json")
