import json
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from migrate import upgrade
from tests import llvm
from tests.formats.containers import samples
from tests.formats.containers.helpers import section
from tests.migrate.helpers import error, snapshot
from tests.tools import BCMIGRATE, attempt, bcmigrate, frozen, run, tool

# Prints each argument, or for an input whether it was migrated.
SPY = """
import json, os, shlex, sys
words = [w for a in sys.argv[1:] for w in (shlex.split(open(a[1:]).read()) if a[0] == "@" else [a])]
print(json.dumps([os.path.basename(w) + "*" if "bcmigrate-" in w else w for w in words]))
"""


def test_llvm_link(here):
    (here / "lib.a").write_bytes(samples.archive([("a.o", frozen("llvm-19/mangle"))], here))
    (here / "more args").write_text("lib.a 'tree/llvm-19/pointers.bc'")
    before = snapshot(here)
    text = bcmigrate("link", "--", tool("llvm-link", 19), "-S", "@more args").stdout.decode()
    assert "@_Z1aPU3AS4iS0_(ptr addrspace(4)" in text
    assert "@_Z5fractfPf(" in text
    assert snapshot(here) == before


def test_lld_gets_a_kernel_that_is_still_a_kernel(here):
    text = (llvm.SOURCES / "nvvm/amdgpu_cc.ll").read_text()
    layout = llvm.dis(llvm.opt(llvm.assemble(text.split("define")[0], 22), 22), 22).split("\n")[2]
    (here / "libk.a").write_bytes(
        samples.archive([("k.o", llvm.assemble(f"{layout}\n{text}"))], here)
    )
    command = [tool("ld.lld", 22), "-shared", "-m", "elf64_amdgpu", "-plugin-opt=mcpu=gfx90a"]
    command += ["-L.", "--whole-archive", "-lk", "-o", "k.so", "--save-temps"]
    for wrapper, convention in (
        (run, "ptx_kernel"),
        (partial(bcmigrate, "link", "--"), "amdgpu_kernel"),
    ):
        wrapper(*command)
        assert f"{convention} void @k" in llvm.dis((here / "k.so.0.0.preopt.bc").read_bytes(), 22)
    assert b"k.kd" in run(tool("llvm-nm", 22), "k.so")


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_clang_links_remapped_host_modules_that_still_run(here, lto):
    sources = {
        "main": "int twice(int *); int main() { int x = 21; return twice(&x); }",
        "twice": "int twice(int *p) { return 2 * *p; }",
    }
    for name, source in sources.items():
        run(
            tool("clang", 22),
            lto,
            "-O1",
            "-c",
            "-xc++",
            "-",
            "-o",
            f"{name}.o",
            stdin=source.encode(),
        )
    run(tool("llvm-ar", 22), "rc", "tree/libtwice.a", "twice.o")
    command = [
        tool("clang", 22),
        lto,
        "-fuse-ld=lld",
        "main.o",
        "-L",
        "tree",
        "-ltwice",
        "-o",
        "a.out",
    ]
    done = bcmigrate("link", "--from-map", "private-zero", "-v", "--", *command)
    assert b"tree/libtwice.a(twice.o): mangled-names: @_Z5twicePi" in done.stderr
    assert attempt("./a.out").returncode == 42


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        ("old.bc new.bc absent.bc -o old.bc", "old.bc* new.bc absent.bc -o old.bc"),
        ("-lx -Ltree -lc", "libx.a* -Ltree -lc"),
        ("-L tree -l x --library=:libx.a", "-L tree libx.a* libx.a*"),
        (
            "-Ltree -lboth -Bstatic -lboth -Bdynamic -lboth",
            "-Ltree -lboth -Bstatic libboth.a* -Bdynamic -lboth",
        ),
        ("-Ltree -lboth -static", "-Ltree libboth.a* -static"),
        ("-Wl,-Ltree -Xlinker -l -Xlinker x", "-Wl,-Ltree -Xlinker libx.a*"),
        ("-Wl,--whole-archive,tree/libx.a", "libx.a*"),
        ("--override=old.bc", "old.bc*"),
    ],
)
def test_which_arguments_are_inputs(here, given, passed):
    for name in ("libx.a", "libboth.a", "libboth.so"):
        (here / "tree" / name).write_bytes(frozen("llvm-19/bounds"))
    (here / "spy").write_text(f"#!{sys.executable}{SPY}")
    (here / "spy").chmod(0o755)
    (here / "arguments").write_text(given)
    for arguments in (given.split(), ["@arguments"]):
        assert json.loads(bcmigrate("link", "--", "./spy", *arguments).stdout) == passed.split()


def test_the_status_is_the_linkers_unless_an_input_fails(here):
    bcmigrate("link", "sh", "-c", "exit 7", "old.bc", status=7)
    bcmigrate("link", "--", "sh", "-c", "kill $$", status=143)
    (here / "bad.bc").write_bytes(frozen("llvm-19/bounds")[:300])
    assert bcmigrate("link", "--", "echo", "bad.bc", status=2).stdout == b""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def eventually(condition):
    for _ in range(2000):
        if condition():
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT, signal.SIGUSR1])
def test_a_signal_stops_the_linker_below_a_driver_and_removes_the_copies(here, number):
    (here / "temporary").mkdir()
    (here / "ld").write_text("#!/bin/sh\necho $$ > pid.new\nmv pid.new pid\nexec sleep 60\n")
    (here / "ld").chmod(0o755)
    command = [BCMIGRATE, "link", "--", tool("clang", 22), "--ld-path=./ld", "-Wl,old.bc"]
    process = subprocess.Popen(
        command,
        env={**os.environ, "TMPDIR": str(here / "temporary")},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert eventually((here / "pid").exists)
    assert list(here.glob("temporary/bcmigrate-*/0/old.bc"))
    process.send_signal(number)
    assert process.wait() == 2
    assert eventually(lambda: not is_running(int((here / "pid").read_text())))
    assert not list(here.glob("temporary/*"))


def test_nohup_still_shields_the_link(here):
    run(tool("nohup"), BCMIGRATE, "link", "--", "sh", "-c", "kill -HUP $PPID $$", "old.bc")


@pytest.mark.parametrize("linker", [("ld.bfd",), ("ld.lld", 22)])
def test_the_linkers_own_depfile_names_the_inputs_and_not_the_copies(here, linker):
    (here / "tree/k.o").write_bytes(samples.elf(".llvmbc", frozen("llvm-19/bounds"), here))
    command = [tool(*linker), "-r", "tree/k.o", "-o", "out.o", "--dependency-file=out.d"]
    run(*command)
    plain, linked = (here / "out.d").read_text(), (here / "out.o").read_bytes()
    bcmigrate("link", "--", *command)
    assert (here / "out.o").read_bytes() != linked
    assert (here / "out.d").read_text() == plain


def test_thinlto_indexes_are_not_lost_with_the_copies(here):
    command = ("link", "--", tool("ld.lld", 22), "--thinlto-index-only", "old.bc")
    assert "--thinlto-index-only writes files beside" in error(*command)


@pytest.mark.parametrize("dashes", [["--"], []])
@pytest.mark.parametrize("driver", [("gcc",), ("clang", 22)])
def test_a_runpath_as_cmake_quotes_it(here, driver, dashes):
    (here / "flags").write_text('-shared -nostdlib -Wl,-rpath,"\\$ORIGIN/../lib" k.o')
    (here / "k.o").write_bytes(
        samples.assembled('.section .llvmbc,""\n{m}', here, m=frozen("llvm-19/bounds"))
    )
    bcmigrate("link", "-j", "1", *dashes, tool(*driver), "@flags", "-o", "k.so")
    assert b"[$ORIGIN/../lib]" in run(tool("readelf"), "-d", "k.so")
    assert (
        section(Path("k.so").read_bytes(), ".llvmbc", here)
        == upgrade(frozen("llvm-19/bounds")).data
    )
