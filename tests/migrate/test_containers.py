"""Containers, end to end. tests/formats/containers has their variants."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib

import pytest
import zstandard

from formats.errors import FormatError
from migrate import Options, upgrade
from tests import llvm
from tests.formats.containers import samples
from tests.formats.containers.helpers import section
from tests.migrate.helpers import audited, error, snapshot
from tests.tools import attempt, bcmigrate, frozen, run, tool

MEMBERS = [("mangle.o", frozen("llvm-19/mangle")), ("same.o", frozen("llvm-22/new_attrs"))]


def index(path):
    listing = run(tool("llvm-nm", 22), "--print-armap", path).decode()
    return sorted(line for line in listing.splitlines() if " in " in line)


@pytest.mark.parametrize("kind", ["gnu", "bsd", "darwin", "coff"])
def test_an_archive_equals_one_made_of_the_migrated_members(tmp_path, kind):
    members = [*MEMBERS, ("native.o", samples.native(tmp_path)), MEMBERS[0]]
    result = llvm.migrated(samples.archive(members, tmp_path, kind))
    assert [module.member for module in result.modules] == [
        "(mangle.o)",
        "(same.o)",
        "(mangle.o#2)",
    ]
    expected = samples.archive(
        [(name, upgrade(data).data) for name, data in members], tmp_path, kind
    )
    assert index(samples.saved(result.data, tmp_path)) == index(samples.saved(expected, tmp_path))
    shown = run(tool("llvm-ar", 22), "p", samples.saved(result.data, tmp_path), "mangle.o")
    assert "@_Z1aPU3AS4iS0_" in llvm.dis(shown)


def test_findings_and_errors_name_the_innermost_member(here):
    def nested(module):
        bundle = samples.bundle({"gfx90a": module}, here, compressed=3)
        return samples.archive([("member.o", samples.elf(".hip_fatbin", bundle, here))], here)

    (here / "lib.a").write_bytes(nested(llvm.case("nvvm/amdgpu_cc.ll")))
    change, note = audited("lib.a")["files"][0]["findings"]
    assert (change["file"], change["rule"]) == ("lib.a(member.o)[gfx90a]", "nvvm-repair")
    assert (note["kind"], "native code" in note["message"]) == ("note", True)
    (here / "lib.a").write_bytes(nested(frozen("llvm-19/bounds")[:400]))
    assert error("audit", "lib.a").startswith("lib.a(member.o)[gfx90a]: error: offset 0x")


def test_what_cannot_be_rewritten_is_never_passed_over(here):
    (here / "tree/lto.o").write_bytes(b"\xed\x43\x4e\x7f" + bytes(60))
    assert "nvcc LTO-IR is recognised" in error("upgrade", "tree/lto.o", "-o", "x")
    entry = audited("tree")["files"][-1]
    assert entry["status"] == "skipped"
    assert "nvcc LTO-IR" in entry["findings"][0]["message"]


@pytest.fixture
def thin(here):
    (here / "lib").mkdir()
    (here / "lib/thin.a").write_bytes(samples.thin_archive(MEMBERS, here / "lib"))
    return here / "lib/thin.a"


def test_a_thin_archive_is_followed_by_audit_and_refused_elsewhere(here, thin):
    before = snapshot(here)
    assert audited("lib/thin.a")["files"][0]["findings"][0]["file"] == "lib/thin.a(mangle.o)"
    assert "--in-place" in error("upgrade", "lib/thin.a", "-o", "out.a")
    assert "--in-place" in error("link", "--", "true", "lib/thin.a")
    assert snapshot(here) == before


@pytest.mark.parametrize("runs", [["lib/thin.a"], ["lib"], ["lib/mangle.o", "lib/thin.a"]])
def test_a_thin_archives_index_is_true_however_its_members_were_migrated(here, thin, runs):
    for path in runs:
        bcmigrate("upgrade", path, "--in-place")
    assert (here / "lib/mangle.o").read_bytes() == upgrade(MEMBERS[0][1]).data
    assert "_Z1aPU3AS4iS0_ in" in "".join(index(thin))
    assert "_Z1aPiS0_" not in "".join(index(thin))
    bcmigrate("audit", "lib")


def test_a_thin_archive_cannot_steer_a_write_out_of_the_inputs(here, thin):
    run(tool("llvm-ar", 22), "rcT", "lib/outside.a", "old.bc")
    before = snapshot(here)
    assert "lies outside the inputs" in error(
        "upgrade", "outside.a", "--in-place", cwd=here / "lib"
    )
    assert snapshot(here) == before
    bcmigrate("upgrade", "lib/outside.a", "--in-place")
    assert b"nvvm.maxntid" in llvm.load((here / "old.bc").read_bytes()).encode()


def test_an_archive_with_nothing_to_change_keeps_its_bytes(tmp_path):
    data = samples.archive([MEMBERS[1], ("native.o", samples.native(tmp_path))], tmp_path)
    assert upgrade(data, Options(verify=True)).data == data


@pytest.mark.parametrize("gap", [b"", b"\0", b"\0" * 12, b"\n"])
def test_each_of_several_files_end_to_end_is_migrated(gap):
    parts = [frozen(name) for name in ("llvm-19/bounds", "llvm-22/new_attrs", "llvm-4/typed")]
    result = upgrade(gap.join([*parts, b""]))
    assert [m.member for m in result.modules] == ["[bitcode]", "[bitcode#2]", "[bitcode#3]"]
    rest = result.data
    for part in parts:
        before, found, rest = rest.partition(upgrade(part).data)
        assert found
        assert not before.strip(b"\0\n")
    assert not upgrade(result.data).changed


def test_a_dumped_section_is_migrated_as_inside_its_object(tmp_path):
    objects = [
        samples.elf(".llvmbc", data, tmp_path, function=f"f{number}")
        for number, data in enumerate([MEMBERS[0][1], b"\0", MEMBERS[1][1], MEMBERS[0][1]])
    ]
    linked = samples.linked(objects, tmp_path)
    dumped = upgrade(section(linked, ".llvmbc", tmp_path))
    inside = section(upgrade(linked).data, ".llvmbc", tmp_path)
    assert dumped.changed
    assert dumped.data.replace(b"\0", b"") == inside.replace(b"\0", b"")


def test_what_follows_wrapped_bitcode_is_migrated():
    wrapped, raw = samples.module("f", triple="x86_64-apple-macosx11"), frozen("llvm-19/bounds")
    assert upgrade(2 * wrapped + raw).data == 2 * wrapped + upgrade(raw).data
    assert upgrade(raw + wrapped).data == upgrade(raw).data + wrapped
    assert not upgrade(wrapped + b"LLVM ignores this...").findings


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    "tail", [b"hello world\n", b"a" * 12, b"\1" + bytes(11), b"!\x0c\1\0" * 3, b"\xff" * 1001]
)
def test_trailing_bytes_are_an_error(here, tail, copies):
    data = copies * frozen("llvm-19/bounds")
    (here / "k.bc").write_bytes(data + tail)
    assert f"offset {len(data):#x}: {len(tail)} trailing bytes" in error("audit", "k.bc")


@pytest.mark.parametrize("tail", [b"\n", b"\r\n", b"abcd", b"abcdefgh", bytes(8), bytes(12)])
def test_padding_is_kept_and_named_where_llvm_rejects_it(tail):
    data = frozen("llvm-19/bounds")
    result = upgrade(data + tail)
    assert result.data == upgrade(data).data + tail
    rejected = attempt(tool("llvm-dis", 22), stdin=result.data).returncode != 0
    named = [f for f in result.findings if f"{len(tail)} trailing byte" in f.message]
    assert len(named) == rejected


def test_a_file_that_is_cut_short_has_no_trailing_bytes():
    data = frozen("llvm-19/bounds")
    for size in range(5, len(data), 7):
        with pytest.raises(FormatError) as caught:
            upgrade(data[:size])
        assert "trailing" not in caught.value.cause


def zipped(data):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("k.bc", data)
    return stream.getvalue()


COMPRESSORS = {
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "bzip2": bz2.compress,
    "zstd": zstandard.compress,
    "zlib": zlib.compress,
    "zip": zipped,
}


@pytest.mark.parametrize("method", COMPRESSORS)
def test_compression_is_named(here, method):
    packed = COMPRESSORS[method](frozen("llvm-19/bounds"))
    (here / "in").mkdir()
    for name in ("k.bc", "k.BC.packed", "manual.1.packed"):
        (here / "in" / name).write_bytes(packed)
    (here / "in/lib.a").write_bytes(samples.archive([MEMBERS[1], ("k.o", packed)], here))
    assert f"compressed with {method}:" in error("audit", "in/k.bc")
    findings = [f for file in audited("in", status=0)["files"] for f in file["findings"]]
    assert [f["file"] for f in findings] == ["in/k.BC.packed", "in/k.bc", "in/lib.a(k.o)"]
    assert all(f["message"].startswith(f"{method}-compressed") for f in findings)
    assert f"in/k.bc: {method}-compressed".encode() in bcmigrate("inspect", "in").stdout
    (here / "in/lib.a").unlink()
    assert b"in/k.bc: error" in bcmigrate("audit", "--strict", "in", "new.bc", status=2).stderr
