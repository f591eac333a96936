"""A large file is mapped into memory, and its unchanged parts go from there to the output."""

import hashlib
import json
from functools import cache

import pytest

from migrate import Options, upgrade
from tests import llvm
from tests.tools import bcmigrate, run, tool

COUNT = 2500


@cache
def large():
    """With a hash, and one body in the middle that a downgrade has to edit."""
    steps = "".join(f"%v{n + 1} = mul i32 %v{n}, %v0\n" for n in range(60))
    text = 'target triple = "spir64"\n' + "".join(
        f"define i32 @f{n}(ptr %p, i32 %v0) {{\n{steps}store i32 {n}, ptr %p\n"
        + "%s = call i32 @llvm.scmp.i32.i32(i32 %v60, i32 0)\n" * (n == COUNT // 2)
        + "ret i32 %v60\n}\n"
        for n in range(COUNT)
    )
    data = llvm.opt(llvm.assemble(text, 22), 22, "-module-summary", "-module-hash")
    assert len(data) > 1 << 20
    return data


@pytest.fixture
def saved(here):
    (here / "large.bc").write_bytes(large())
    return here / "large.bc"


@pytest.mark.parametrize("target", [None, "llvm-15", "llvm-22"])
@pytest.mark.parametrize("tail", [b"", b"\0" * 4, b"\0" * 20], ids=len)
def test_it_gives_what_reading_gives(saved, target, tail):
    saved.write_bytes(data := large() + tail)
    expected = upgrade(data, Options(target=target)).data
    options = ["--target", target] * bool(target)
    printed = bcmigrate("upgrade", saved, "--in-place", "--report", "-", *options).stdout
    (file,) = json.loads(printed)["files"]
    is_same = saved.read_bytes() == expected
    assert is_same
    assert file["status"] == ("unchanged" if target == "llvm-22" else "changed")
    assert file["sha256_before"] == hashlib.sha256(data).hexdigest()
    assert file["sha256_after"] == hashlib.sha256(expected).hexdigest()


@pytest.mark.parametrize(("options", "version"), [([], 22), (["--target", "llvm-15"], 15)])
def test_llvm_finds_a_body_by_its_offset(saved, options, version):
    bcmigrate("upgrade", saved, "-o", "out.bc", *options)
    for n in (0, COUNT // 2 + 1, COUNT - 1):
        text = run(tool("llvm-extract", version), f"-func=f{n}", "-S", "out.bc", "-o", "-")
        assert f"store i32 {n}, ptr".encode() in text


def test_an_output_that_is_right_is_left(saved, here):
    bcmigrate("upgrade", saved, "-o", "out.bc")
    before = (here / "out.bc").stat()
    bcmigrate("upgrade", saved, "-o", "out.bc", "--write-if-changed")
    assert (here / "out.bc").stat().st_ino == before.st_ino


def test_a_file_that_is_written_to_meanwhile_is_refused(saved, here):
    (here / "writes.py").write_text("""
import os
from rules import rule

@rule("writes")
def writes(module, options):
    with open("large.bc", "r+b") as file:
        file.write(b"BC")
    os.utime("large.bc", (0, 0))
    yield from ()
""")
    done = bcmigrate("upgrade", saved, "-o", "out.bc", "--plugin", "writes.py", status=2)
    assert b"was written to while it was being migrated" in done.stderr
    assert not (here / "out.bc").exists()
