"""Searching directories, and what a replaced file keeps."""

import os
import struct
from pathlib import Path

import pytest

from migrate import upgrade
from migrate.output import files
from tests.migrate.helpers import audited, snapshot
from tests.tools import bcmigrate, frozen, run

BOUNDS = frozen("llvm-19/bounds")
TREE = ["a.bc", "old/b.bc", "old/x/c.a", "x/old/d.a", "y/old"]
REPLACING = [["old.bc", "--in-place"], ["new.bc", "-o", "old.bc"], ["y/old.bc", "--out-dir", "."]]


@pytest.fixture
def vendor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in TREE:
        (tmp_path / "vendor" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "vendor" / name).write_bytes(BOUNDS)
    return tmp_path / "vendor"


@pytest.mark.parametrize(
    ("globs", "left_out"),
    [
        ("*.a", "old/x/c.a x/old/d.a"),
        ("old", "old/b.bc old/x/c.a x/old/d.a y/old"),
        ("old/", "old/b.bc old/x/c.a x/old/d.a"),
        ("old/*.a", "old/x/c.a x/old/d.a"),
        ("*/old/*", "old/b.bc old/x/c.a x/old/d.a"),
        ("**/old/**/*.bc", "old/b.bc"),
        ("/old", "old/b.bc old/x/c.a"),
        ("./old", "old/b.bc old/x/c.a"),
        ("vendor/old", "old/b.bc old/x/c.a"),
        ("./vendor/old/*", "old/b.bc old/x/c.a"),
        ("{vendor}/x", "x/old/d.a"),
        ("[ab].bc y", "a.bc old/b.bc y/old"),
        ("*vendor* */vendor/* ld/* OLD", ""),
    ],
)
def test_exclude(vendor, globs, left_out):
    options = [f"--exclude={glob.format(vendor=vendor)}" for glob in globs.split()]
    for top in ("vendor", vendor):
        found = [os.path.relpath(file["path"], top) for file in audited(top, *options)["files"]]
        assert found == [name for name in TREE if name not in left_out.split()]


def test_what_is_excluded_is_neither_copied_nor_changed_unless_it_is_named(vendor):
    bcmigrate("upgrade", "vendor", "--exclude", "old", "--out-dir", "out")
    assert list(snapshot(Path("out"))) == ["a.bc"]
    assert b"old" not in bcmigrate("inspect", "vendor", "--exclude", "old").stdout
    bcmigrate("upgrade", "vendor", "vendor/y/old", "--exclude", "old", "--in-place")
    assert [name for name, data in snapshot(vendor).items() if data != BOUNDS] == ["a.bc", "y/old"]


@pytest.fixture
def bury(vendor):
    """Puts a module below many folders. Python's own tools would recurse, also to remove them."""

    def bury(folder, depth):
        os.chdir(vendor)
        for _ in range(depth):
            os.mkdir(folder)
            os.chdir(folder)
        Path("k" * 200).write_bytes(BOUNDS)
        os.chdir(vendor.parent)
        return Path(*[folder] * depth, "k" * 200)

    yield bury
    run("rm", "-rf", vendor, vendor.parent / "out")


def test_a_tree_deeper_than_python_s_stack_is_migrated(bury):
    deep = bury("d", 1100)
    bcmigrate("upgrade", "vendor", "--out-dir", "out")
    bcmigrate("upgrade", "vendor", "--in-place")
    for top in ("out", "vendor"):
        assert (top / deep).read_bytes() == Path(top, "y/old").read_bytes() == upgrade(BOUNDS).data


@pytest.mark.parametrize("depth", [40, 50], ids=["the file's path", "a folder's path"])
def test_a_path_that_is_too_long_is_an_error_that_stops_no_other(bury, depth):
    bury("d" * 100, depth)
    assert b"too long" in bcmigrate("upgrade", "vendor", "--in-place", status=2).stderr
    assert Path("vendor/y/old").read_bytes() == upgrade(BOUNDS).data


def test_a_long_chain_of_links_stops_nothing(vendor):
    for number in range(1100):
        Path(f"link{number}").symlink_to(f"link{number + 1}")
    (vendor / "chain").symlink_to("../link0")
    bcmigrate("upgrade", "vendor", "--in-place")
    assert Path("vendor/y/old").read_bytes() == upgrade(BOUNDS).data


def replace_old(arguments):
    Path("y").mkdir()
    Path("y/old.bc").write_bytes(BOUNDS)
    before = os.stat("old.bc")
    bcmigrate("upgrade", *arguments)
    after = os.stat("old.bc")
    assert after.st_ino != before.st_ino
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError as error:
        pytest.skip(f"needs a file system with {name}: {error}")


def acl(user):
    """Linux's form: the owner, one more user, the group, the mask and the others."""
    entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o2775], ids=oct)
@pytest.mark.parametrize("arguments", REPLACING, ids=" ".join)
def test_a_replaced_file_keeps_its_mode_and_owner(here, arguments, mode):
    if os.getuid() == 0:
        os.chown("old.bc", 12, 34)
    os.chmod("old.bc", mode)
    replace_old(arguments)


@pytest.mark.parametrize("arguments", REPLACING, ids=" ".join)
def test_a_replaced_file_keeps_its_attributes_and_acl(here, arguments):
    attributes = {"user.origin": b"vendor\0\xff", "system.posix_acl_access": acl(1234)}
    for name, value in attributes.items():
        set_attribute("old.bc", name, value)
    replace_old(arguments)
    assert {name: os.getxattr("old.bc", name) for name in attributes} == attributes


def test_a_replaced_file_gains_no_reader_from_its_directory_s_acl(here):
    set_attribute(".", "system.posix_acl_default", acl(1234))
    replace_old(REPLACING[0])
    assert "system.posix_acl_access" not in os.listxattr("old.bc")


def test_a_secret_file_is_never_readable_on_its_way(here):
    os.chmod("old.bc", 0o600)
    with files.replacing("old.bc") as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600


def test_a_new_file_follows_the_umask(here):
    bcmigrate("upgrade", "old.bc", "-o", "x", umask=0o027)
    assert os.stat("x").st_mode & 0o777 == 0o640
