import struct

import pytest

from formats.containers import Rewritten, rewrite
from formats.errors import Refusal
from tests.formats.containers import samples
from tests.formats.containers.helpers import (
    LONG,
    RENAMES,
    Swap,
    armap,
    kept,
    section,
    swapped,
    unbundled,
    unpacked,
)
from tests.formats.containers.samples import HOST, assembled, fresh, saved
from tests.tools import attempt, run, tool

TRIPLES = [HOST, "i386-linux-gnu", "powerpc-linux-gnu", "powerpc64-linux-gnu"]
HIP = ("-xhip", "-nogpulib", "-nogpuinc", "--offload-arch=gfx90a", "-fgpu-rdc")


def assert_well_formed(data, tmp):
    done = attempt(tool("readelf"), "--all", "--wide", saved(data, tmp))
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("triple", TRIPLES)
@pytest.mark.parametrize("name", [".llvmbc", ".llvm.lto"])
def test_gives_the_object_that_the_assembler_makes(name, triple, old, new, tmp_path):
    before, after = (samples.elf(name, module, tmp_path, triple) for module in (old, new))
    result, visitor = swapped(before)
    assert result == after
    assert rewrite(after, Swap(back=True)).data == before
    assert (visitor.seen, visitor.warned) == ([f"[{name}]"], [""])


@pytest.mark.parametrize(
    ("options", "member", "extract"),
    [
        (("-xc", "-fembed-bitcode=all"), "[.llvmbc]", section),
        (("-xc", "-flto", "-ffat-lto-objects"), "[.llvm.lto]", section),
        ((*HIP, "--offload-new-driver"), "[gfx90a]", unpacked),
        ((*HIP, "--no-offload-new-driver"), "[gfx90a]", lambda *a: unbundled(*a, kind="o")),
    ],
)
def test_what_clang_makes(options, member, extract, new, tmp_path):
    path, source = fresh(tmp_path), saved(b"int f(void) { return 1; }", tmp_path)
    run(tool("clang", 22), f"--target={HOST}", "-c", *options, source, "-o", path)
    visitor = Swap()
    visitor.bitcode = lambda data, at: Rewritten(new if at == member else data, {})
    result = rewrite(path.read_bytes(), visitor).data
    assert extract(result, member[1:-1], tmp_path) == new
    assert_well_formed(result, tmp_path)
    for linker in (tool("ld"), tool("ld.lld", 22)):
        assert samples.linked([result], tmp_path, linker=linker)


@pytest.mark.parametrize("marker", [b"", b"\0"])
def test_a_marker_is_no_bitcode(marker, tmp_path):
    assert kept(samples.elf(".llvmbc", marker, tmp_path)).foreign_members == [""]


def test_several_files_after_a_relocatable_link(old, new, other, tmp_path):
    contents = {"f": old, "g": b"\0", "h": other, "i": old}
    objects = [samples.elf(".llvmbc", contents[f], tmp_path, function=f) for f in contents]
    result, visitor = swapped(samples.linked(objects, tmp_path))
    assert visitor.seen == ["[.llvmbc]", "[.llvmbc#2]", "[.llvmbc#3]"]
    assert section(result, ".llvmbc", tmp_path) == new + b"\0" + other + new
    assert_well_formed(result, tmp_path)


def test_extended_section_numbers(old, new, tmp_path):
    source = ".macro s\n.section .s\\@\n.endm\n.rept 65300\ns\n.endr\n"
    source += ".section .llvmbc\nfirst: {module}\n.size first, . - first\n"
    before, after = (assembled(source, tmp_path, module=module) for module in (old, new))
    assert rewrite(before, Swap()).data == after


@pytest.mark.parametrize("triple", [HOST, "powerpc-linux-gnu", "mips64el-linux-gnuabi64"])
def test_references_to_whole_files_move_with_them(triple, old, new, tmp_path):
    source = """
        .section .llvmbc,"a"
        first: {module}
        .size first, . - first
        .Lsecond: {module}
        .globl third
        third: {module}
        .size third, . - third
        .Lend:
        .data
        .long first, .Lsecond, third, .Lend
    """
    before, after = (assembled(source, tmp_path, triple, module=module) for module in (old, new))
    assert swapped(before)[0] == after


def test_fat_binaries_after_a_relocatable_link(old, new, tmp_path):
    source = '.section .hip_fatbin,"a"\n.p2align 12\n.Lfat: {bundle}\n.data\n.quad .Lfat\n'

    def program(data):
        return samples.linked([data], tmp_path, "-e0", linker=tool("ld.lld", 22))

    visitor = Swap()
    visitor.new = new + bytes(5000)
    one = assembled(source, tmp_path, bundle=samples.bundle({"gfx90a": old}, tmp_path, align=4096))
    result = program(rewrite(samples.linked([one, one], tmp_path), visitor).data)
    first, second = struct.unpack("<QQ", section(result, ".data", tmp_path))
    assert second - first == 3 * 4096
    fat = section(result, ".hip_fatbin", tmp_path)
    assert unbundled(fat[second - first :], "gfx90a", tmp_path) == visitor.new


@pytest.mark.parametrize(
    ("tail", "options", "cause"),
    [
        ("inside = .Lstart + 8", (HOST,), "points inside it, at 0x8"),
        (".data\n.quad .Lstart + 8", (HOST,), "points inside it, at 0x8"),
        (".quad elsewhere", (HOST,), "relocations apply"),
        (".data\n.long .Lstart", ("i386-linux-gnu",), "implicit addend"),
        (".data\n.quad .Lstart", (HOST, "--crel"), "CREL"),
    ],
)
def test_refuses_references_that_cannot_be_followed(tail, options, cause, old, other, tmp_path):
    source = '.section .llvmbc,"a"\n.Lstart: {module}\n' + tail
    with pytest.raises(Refusal, match=cause):
        rewrite(assembled(source, tmp_path, *options, module=old), Swap())
    assert kept(assembled(source, tmp_path, *options, module=other)).seen == ["[.llvmbc]"]


def test_an_index_keeps_the_names_of_native_code(old, tmp_path):
    data = samples.elf(".llvmbc", old, tmp_path, function="old")
    assert rewrite(data, Swap()).renames == {k: v for k, v in RENAMES.items() if k != b"old"}
    result, _ = swapped(samples.archive([("a.o", data)], tmp_path))
    assert armap(result, tmp_path) == ["old in a.o"]


def test_device_names_do_not_reach_the_index(old, tmp_path):
    data = samples.bundle({"gfx90a": old}, tmp_path, host=samples.native(tmp_path))
    result = rewrite(data, Swap())
    assert LONG.encode() in result.data
    assert not result.renames


def test_a_linked_file_is_named_only_if_it_holds_bitcode(old, tmp_path):
    def visited(image):
        data = samples.elf(".hip_fatbin", samples.bundle({"gfx90a": image}, tmp_path), tmp_path)
        return kept(samples.linked([data], tmp_path, "-e0"))

    with_bitcode, without = visited(old), visited(samples.native(tmp_path))
    assert (with_bitcode.unsupported_kinds, with_bitcode.seen) == ({"": "linked ELF"}, [])
    assert (without.unsupported_kinds, without.foreign_members) == ({}, [""])


def test_names_a_compressed_section(old, tmp_path):
    path = saved(samples.elf(".llvmbc", old, tmp_path), tmp_path)
    run(tool("llvm-objcopy", 22), "--compress-sections=.llvmbc=zlib", path)
    assert kept(path.read_bytes()).unsupported_kinds == {"[.llvmbc]": "compressed ELF section"}


@pytest.mark.parametrize(("kind", "named"), [(1, {}), (8, {"[.nv_fatbin]": "nvcc LTO-IR"})])
def test_a_cuda_fat_binary_is_named_if_it_holds_lto_ir(kind, named, tmp_path):
    entries = b"".join(struct.pack("<HHIQ", k, 0x101, 64, 8).ljust(72, b"\0") for k in (2, kind))
    fat = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    assert kept(samples.elf(".nv_fatbin", fat, tmp_path)).unsupported_kinds == named
