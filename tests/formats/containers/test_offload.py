import pytest

from formats.containers import rewrite
from formats.containers.bundle import entry_name
from formats.errors import Refusal
from tests.formats.containers import samples
from tests.formats.containers.helpers import Swap, kept, swapped, unbundled, unpacked
from tests.formats.containers.samples import fresh, saved
from tests.tools import attempt, tool


@pytest.mark.parametrize("align", [1, 8, 4096])
def test_bundle(align, old, new, other, tmp_path):
    def made(module):
        return samples.bundle({"gfx90a": module, "gfx1030": other}, tmp_path, align=align)

    result, visitor = swapped(made(old))
    assert visitor.seen == ["[gfx90a]", "[gfx1030]"]
    assert not visitor.warned
    assert unbundled(result, "gfx90a", tmp_path) == new
    assert unbundled(result, "gfx1030", tmp_path) == other
    assert result.index(other) % align == 0


@pytest.mark.parametrize(
    ("method", "version"), [("zstd", 2), ("zstd", 3), ("zlib", 1), ("zlib", 2), ("zlib", 3)]
)
def test_compressed_bundle(method, version, old, new, other, tmp_path):
    images = {"gfx90a": old, "gfx1030": other}
    if method == "zstd":
        data = samples.bundle(images, tmp_path, compressed=version)
    else:
        data = samples.zlib_bundle(samples.bundle(images, tmp_path), version)
    result, _ = swapped(data)
    assert result[:8] == data[:8]
    assert unbundled(result, "gfx90a", tmp_path) == new
    options = ("--unbundle", "--verbose", "--type=bc", f"--targets={samples.device_id('gfx1030')}")
    files = (f"--input={saved(result, tmp_path)}", f"--output={fresh(tmp_path)}")
    log = attempt(tool("clang-offload-bundler", 22), *options, *files).stderr.decode()
    assert "Hashes match: Yes" in log
    assert version == 1 or f"(from header): {len(result):,} bytes" in log


def test_bundles_end_to_end_keep_their_alignment(old, new, tmp_path):
    plain = samples.bundle({"gfx90a": old}, tmp_path)
    bundles = [samples.zlib_bundle(plain, 1), plain, samples.zlib_bundle(plain, 3)]
    result, visitor = swapped(b"".join(bundle.ljust(4096, b"\0") for bundle in bundles))
    assert visitor.seen == ["[gfx90a]", "[gfx90a#2]", "[gfx90a#3]"]
    for start in (4096, 8192):
        assert unbundled(result[start:], "gfx90a", tmp_path) == new


def test_refuses_a_later_compressed_version(old, tmp_path):
    data = samples.bundle({"gfx90a": old}, tmp_path, compressed=3)
    with pytest.raises(Refusal, match="version 4"):
        rewrite(data[:4] + b"\4" + data[5:], Swap())


@pytest.mark.parametrize("build", [samples.bundle, samples.offload_binary])
def test_warns_of_a_native_image_only_beside_a_change(build, old, other, tmp_path):
    native = samples.native(tmp_path)
    _, visitor = swapped(build({"gfx90a": old, "gfx1030": native}, tmp_path))
    assert (visitor.warned, visitor.foreign_members) == ([""], ["[gfx1030]"])
    assert not kept(build({"gfx90a": other, "gfx1030": native}, tmp_path)).warned


def test_tells_the_hosts_code_from_other_native_code(old, tmp_path):
    def only_host(data):
        return swapped(data)[1].only_host

    native = samples.native(tmp_path)
    mixed = samples.offload_binary({"gfx90a": old, "gfx1030": native}, tmp_path)
    binary = samples.offload_binary({"gfx90a": old}, tmp_path)
    assert only_host(samples.elf(".llvm.offloading", binary, tmp_path)) == [True]
    assert only_host(samples.bundle({"gfx90a": old}, tmp_path, host=native)) == [True]
    assert only_host(samples.elf(".llvm.offloading", mixed, tmp_path)) == [False]
    assert only_host(samples.elf(".llvmbc", old, tmp_path)) == [False]


def test_offload_binaries(old, new, other, tmp_path):
    def made(module):
        return samples.offload_binary(
            {"gfx90a": module, "sm_70": other, "generic": module}, tmp_path
        )

    result, visitor = swapped(made(old))
    assert visitor.seen == ["[gfx90a]", "[sm_70]", f"[{samples.DEVICE}]"]
    assert result == made(new)
    assert rewrite(result, Swap(back=True)).data == made(old)
    assert unpacked(result, "gfx90a", tmp_path) == new


def test_offload_binary_version_2(old, new, other, tmp_path):
    def images(module):
        inner = samples.offload_binary_2({"gfx906": module})
        return {"gfx90a": module, "none": b"", "odd": b"PTX", "sm_70": other, "generic": inner}

    before, after = (samples.offload_binary_2(images(module)) for module in (old, new))
    assert before[4] == 2
    result, visitor = swapped(before)
    assert visitor.seen == ["[gfx90a]", "[sm_70]", f"[{samples.DEVICE}][gfx906]"]
    assert result == after
    assert rewrite(after, Swap(back=True)).data == before


def test_llvm_23_reads_a_section_with_both_versions(old, new, other, tmp_path):
    binaries = [
        samples.offload_binary_2({"gfx90a": old, "gfx906": other}),
        samples.offload_binary({"sm_70": old}, tmp_path),
        samples.offload_binary_2({"sm_80": old}),
    ]
    objects = [
        samples.elf(".llvm.offloading", binary, tmp_path, function=f"f{number}")
        for number, binary in enumerate(binaries)
    ]
    result, _ = swapped(samples.archive([("a.o", samples.linked(objects, tmp_path))], tmp_path))
    images = samples.llvm23("read", result).decode().split()
    assert list(map(bytes.fromhex, images)) == [new, other, new, new]


def test_names_a_later_offload_binary(old, tmp_path):
    data = samples.offload_binary({"gfx90a": old}, tmp_path)
    assert kept(data[:4] + b"\3" + data[5:]).unsupported_kinds == {"": "offload binary version 3"}


def test_names_bitcode_in_bytes_that_follow_a_bundle(other, tmp_path):
    visitor = kept(samples.bundle({"gfx90a": other}, tmp_path) + b"what is this" + other)
    assert visitor.unsupported_kinds == {"[appended]": "data of unknown layout"}


@pytest.mark.parametrize(
    ("entry_id", "name"),
    [
        (b"hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", b"gfx90a:xnack-"),
        (b"hip-amdgcn-amd-amdhsa-gfx906", b"gfx906"),
        (b"hip-amdgcn-amd-amdhsa--gfx9-generic", b"gfx9-generic"),
        (b"hip-spirv64-amd-amdhsa--amdgcnspirv", b"amdgcnspirv"),
        (b"openmp-nvptx64-nvidia-cuda-sm_70", b"sm_70"),
        (b"sycl-spir64-unknown-unknown", b"spir64-unknown-unknown"),
        (b"host-x86_64-unknown-linux-gnu-", b"x86_64-unknown-linux-gnu"),
    ],
)
def test_entry_name(entry_id, name):
    assert entry_name(entry_id) == name
