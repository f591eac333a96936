import sys

import pytest

from formats.containers import HEAD_BYTES, identify, rewrite
from formats.errors import FormatError, Refusal
from tests.formats.containers import samples
from tests.formats.containers.helpers import RENAMES, Swap, kept, swapped, unpacked
from tests.formats.containers.samples import fresh, saved
from tests.tools import ROOT, run, tool

DARWIN = "x86_64-apple-macosx11"


def test_raw_bitcode_goes_straight_to_the_visitor(old, new):
    assert rewrite(old, Swap()) == (new, RENAMES)


def test_raw_bitcode_loads_no_layout_library():
    program = """if True:
        import sys, types
        from formats.containers import Rewritten, rewrite
        visitor = types.SimpleNamespace(bitcode=lambda data, member: Rewritten(data, {}))
        rewrite(b"BC\\xc0\\xde", visitor)
        print({"construct", "zstandard"} & set(sys.modules))
    """
    assert run(sys.executable, "-c", program, cwd=ROOT).strip() == b"set()"


@pytest.mark.parametrize("length", [1, 5, 9, 13])
def test_wrapper(length):
    before, after = (samples.module(name, triple=DARWIN) for name in ("old", "n" * length))
    visitor = Swap()
    visitor.old, visitor.new = (
        data[20 : 20 + int.from_bytes(data[12:16], "little")] for data in (before, after)
    )
    assert identify(before) == "wrapper"
    assert rewrite(before, visitor) == (after, RENAMES)
    assert rewrite(after, visitor).data is after


def library(module, tmp):
    binary = samples.offload_binary({"gfx90a": module}, tmp)
    return samples.archive([("member.o", samples.elf(".llvm.offloading", binary, tmp))], tmp)


def test_nesting(old, new, tmp_path):
    result, visitor = swapped(library(old, tmp_path))
    assert (visitor.seen, visitor.warned) == (["(member.o)[gfx90a]"], ["(member.o)"])
    assert unpacked(result, "gfx90a", tmp_path) == new


def test_the_visitors_error_names_the_innermost_member(old, tmp_path):
    def refuse(data, member):
        raise Refusal("no", 12)

    visitor = Swap()
    visitor.bitcode = refuse
    with pytest.raises(Refusal) as caught:
        rewrite(library(old, tmp_path), visitor)
    assert (caught.value.member, caught.value.offset) == ("(member.o)[gfx90a]", 12)


def test_an_errors_offset_counts_from_the_member_it_names(old, tmp_path):
    binary = samples.offload_binary({"gfx90a": old}, tmp_path)
    data = samples.elf(".llvm.offloading", binary + binary[:100], tmp_path)
    with pytest.raises(FormatError) as caught:
        rewrite(samples.archive([("a.o", data)], tmp_path), Swap())
    assert (caught.value.member, caught.value.offset) == ("(a.o)", data.index(binary) + len(binary))


@pytest.mark.parametrize(
    ("triple", "name", "kind"),
    [(DARWIN, "__LLVM,__bitcode", "Mach-O"), ("x86_64-windows-msvc", ".llvmbc", "COFF")],
)
def test_other_object_formats_are_named(triple, name, kind, old, tmp_path):
    plain = samples.native(tmp_path, triple=triple)
    carrier = samples.assembled(f".section {name}\n{{module}}", tmp_path, triple, module=old)
    assert kept(plain).unsupported_kinds == {"": kind}
    visitor = kept(samples.archive([("p.o", plain), ("c.o", carrier)], tmp_path, index=False))
    assert (visitor.unsupported_kinds, visitor.foreign_members) == ({"(c.o)": kind}, ["(p.o)"])


def test_other_containers_are_named(old, tmp_path):
    universal, thin = fresh(tmp_path), saved(samples.module("f", triple=DARWIN), tmp_path)
    run(tool("llvm-lipo", 22), "-create", thin, "-output", universal)
    for kind, data in {
        "universal Mach-O": universal.read_bytes(),
        "AIX big archive": samples.archive([("a.o", old)], tmp_path, "bigarchive"),
        "nvcc LTO-IR": b"\xed\x43\x4e\x7f" + bytes(60),
    }.items():
        assert identify(data[:HEAD_BYTES]) == kind
        assert kept(data).unsupported_kinds == {"": kind}


@pytest.mark.parametrize("data", [b"", b"BC", b"plain text", b"\xca\xfe\xba\xbe\0\0\0\x34"])
def test_anything_else_is_foreign(data):
    assert identify(data) is None
    assert kept(data).foreign_members == [""]
