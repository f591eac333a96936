"""Containers, end to end. tests/formats/containers has their variants."""

import pytest

from migrate import Options, upgrade
from tests import llvm
from tests.formats.containers import samples
from tests.migrate.helpers import audited, error, snapshot
from tests.tools import bcmigrate, frozen, run, tool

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
    change, warning = audited("lib.a")["files"][0]["findings"]
    assert (change["file"], change["rule"]) == ("lib.a(member.o)[gfx90a]", "nvvm-repair")
    assert "native code" in warning["message"]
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
