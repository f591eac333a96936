import hashlib
import json
import os
import subprocess
import sys

import pytest

from migrate import upgrade
from migrate.cli import syntax
from migrate.cli.typer_app import parse_and_run
from tests import llvm
from tests.migrate.helpers import audited, error, on_terminal, snapshot
from tests.tools import BCMIGRATE, CORPUS, FROZEN, bcmigrate, frozen, run, tool


def test_one_file_that_succeeds_prints_nothing(here):
    for name in ("old.bc", "new.bc"):
        done = bcmigrate("upgrade", name, "-o", "out.bc")
        assert done.stdout == done.stderr == b""
        assert (here / "out.bc").read_bytes() == upgrade((here / name).read_bytes()).data
    assert (here / "out.bc").read_bytes() == (here / "new.bc").read_bytes()


def test_audit_names_each_change_writes_nothing_and_has_three_statuses(here):
    (here / "bad.bc").write_bytes(b"BC\xc0\xde" + b"\xff" * 40)
    before = snapshot(here)
    assert bcmigrate("audit", "new.bc").stdout == b""
    lines = (
        bcmigrate("audit", "old.bc", "tree/llvm-4/typed.bc", status=1).stdout.decode().splitlines()
    )
    assert lines[0] == 'old.bc: nvvm-launch-bounds: @k: maxntid: none -> "nvvm.maxntid"="64,2,3"'
    assert (
        "tree/llvm-4/typed.bc: address-spaces: address map: private-zero -> generic-zero "
        "(needs LLVM 8 or later)"
    ) in lines
    assert b"old.bc" in bcmigrate("audit", "bad.bc", "old.bc", status=2).stdout
    assert snapshot(here) == before


def test_audit_reports_exactly_what_upgrade_does(here):
    (here / "tree/notes.txt").write_text("not bitcode")
    audit = audited("tree")
    bcmigrate("upgrade", "tree", "--out-dir", "out", "--report", "report.json")
    report = json.loads((here / "report.json").read_text())
    assert report["schema_version"] == 1
    assert report["summary"] == {
        "changed": len(FROZEN) - 1,
        "unchanged": 1,
        "skipped": 1,
        "failed": 0,
    }
    assert {**report, "files": [{**file, "output": None} for file in report["files"]]} == audit
    for file in report["files"][:-1]:
        for path, digest in (("path", "sha256_before"), ("output", "sha256_after")):
            assert hashlib.sha256((here / file[path]).read_bytes()).hexdigest() == file[digest]
    assert not (here / "out/notes.txt").exists()


def test_a_run_that_remaps_says_once_how_to_go_back(here):
    said = bcmigrate("upgrade", "tree", "--out-dir", "out").stderr.decode()
    assert said.count("--address-map private-zero") == 1
    assert "\x1b" not in said
    assert bcmigrate("upgrade", "tree", "--out-dir", "out", "-q").stderr == b""


def test_bytes_and_order_do_not_depend_on_the_processes(here):
    results = []
    for jobs in ("-j1", "-j2", "-j7"):
        done = bcmigrate("upgrade", "tree", "--out-dir", "out", "--report", "-", "-v", jobs)
        results.append((done.stdout, done.stderr, snapshot(here / "out")))
    assert results[0] == results[1] == results[2]


def test_a_bad_file_gets_one_line_and_stops_no_other(here):
    (here / "tree/llvm-14/cut.o").write_bytes(frozen("llvm-14/typed")[:999])
    lines = bcmigrate("upgrade", "tree", "absent.bc", "--out-dir", "out", "-q", status=2).stderr
    assert lines.decode().splitlines() == [
        f"tree/llvm-14/cut.o: {error('audit', 'tree/llvm-14/cut.o').partition(': ')[2]}",
        "absent.bc: error: No such file or directory",
    ]
    assert len(snapshot(here / "out")) == len(FROZEN)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("upgrade old.bc", "say where the result goes"),
        ("upgrade old.bc -o x --in-place", "say where the result goes"),
        ("upgrade old.bc new.bc -o x", "-o takes one input"),
        ("upgrade - --in-place", "standard input needs -o"),
        ("upgrade tree/llvm-4 tree/llvm-5 --out-dir out", "would both be written to out/bounds.bc"),
        ("upgrade old.bc -o x --report old.bc", "would be overwritten"),
        ("upgrade old.bc -o nowhere/x", "nowhere/x: No such file"),
        ("upgrade empty --in-place", "no bitcode found in empty"),
        ("audit empty/README", "neither LLVM bitcode nor a container"),
        ("audit old.bc --target llvm-6", "use llvm-7 to llvm-23"),
        ("audit old.bc --address-map 0:4,0:5", "two numbers"),
        ("audit old.bc --ignore nvvm", "'nvvm' is no rule"),
        ("audit old.bc --format xml", "no format"),
        ("audit old.bc -0", "goes with --format files"),
        ("audit old.bc --format diff --report -", "cannot both use standard output"),
        ("audit @absent", "@absent: No such file"),
        ("inspect empty", "no bitcode found"),
        ("link -- no-such-linker old.bc", "cannot run no-such-linker"),
    ],
)
def test_mistakes(here, arguments, cause):
    (here / "empty").mkdir()
    (here / "empty/README").write_text("words")
    before = snapshot(here)
    assert cause in error(*arguments.split())
    assert snapshot(here) == before


def test_an_output_may_not_replace_another_input(here):
    (here / "tree/old.bc").write_bytes(frozen("llvm-4/typed"))
    (here / "tree/tree").mkdir()
    (here / "tree/tree/old.bc").write_bytes(frozen("llvm-5/typed"))
    assert "would be written over the input tree/old.bc" in error(
        "upgrade", "tree", "--out-dir", "."
    )


def test_an_output_directory_inside_the_input_is_not_searched(here):
    for _ in range(2):
        bcmigrate("upgrade", "tree", "--out-dir", "tree/out")
    assert len(snapshot(here / "tree/out")) == len(FROZEN)


def test_select_ignore_and_strict(here):
    (here / "called.bc").write_bytes(llvm.case("nvvm/callsite.ll"))
    assert (
        audited("old.bc", "--ignore", "NVVM-Launch-Bounds", status=0)["summary"]["unchanged"] == 1
    )
    rules = {
        f["rule"]
        for file in audited("tree", "--select", "nvvm-images,address-spaces")["files"]
        for f in file["findings"]
    }
    assert rules - {None} == {"nvvm-images", "address-spaces"}
    assert (
        b"warning: @k: this kernel is called" in bcmigrate("upgrade", "called.bc", "-o", "a").stderr
    )
    assert b"--strict" in bcmigrate("upgrade", "called.bc", "-o", "b", "--strict", status=2).stderr
    assert not (here / "b").exists()


def test_standard_streams(here):
    data = (here / "old.bc").read_bytes()
    assert bcmigrate("upgrade", "-", "-o", "-", stdin=data).stdout == upgrade(data).data
    assert bcmigrate("audit", "-", stdin=data, status=1).stdout.startswith(b"<stdin>: ")
    bcmigrate("upgrade", "old.bc", "-o", os.devnull)
    assert not os.path.isfile(os.devnull)


@pytest.mark.parametrize(
    "arguments", ["audit tree", "inspect tree --records", "upgrade old.bc -o -"]
)
def test_a_closed_pipe_is_a_quiet_error(here, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [BCMIGRATE, *arguments.split()], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert done.returncode == 2
    assert b"Traceback" not in done.stderr
    assert b"Exception" not in done.stderr


@pytest.mark.parametrize(
    "contents",
    [
        b"'a b'\\''c.bc' -o out.bc",
        b'\xef\xbb\xbf"a b\'c.bc"\r\n\r\n-o\r\nout.bc\r\n',
        b"a\\ b\\'c.bc\n@more",
    ],
)
def test_response_files(here, contents):
    (here / "old.bc").rename("a b'c.bc")
    (here / "arguments").write_bytes(contents)
    (here / "more").write_text("--output=out.bc")
    bcmigrate("upgrade", "@arguments")
    assert "nvvm.maxntid" in llvm.load((here / "out.bc").read_bytes())


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"@arguments", "nest more than"),
        (b"'open", "No closing"),
        ("old.bc".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_response_files(here, contents, cause):
    (here / "arguments").write_bytes(contents)
    assert cause in error("audit", "@arguments")


def test_inspect_and_rules(here):
    shown = bcmigrate("inspect", "old.bc", "tree/llvm-14/pointers.bc").stdout.decode()
    for fact in (
        "LLVM19.",
        "nvptx64-nvidia-cuda",
        '@k, !"maxntidx", i32 64',
        "private-zero: its data layout",
    ):
        assert fact in shown
    assert "INST_STORE 44: [" in bcmigrate("inspect", "old.bc", "--records").stdout.decode()
    assert b"nvvm-images " in bcmigrate("rules").stdout
    assert b"Before:" in bcmigrate("rules", "nvvm-images").stdout
    assert bcmigrate("--version").stdout.startswith(b"bcmigrate 0.")


def test_a_terminal_gets_a_bar_and_tables(here):
    screen = on_terminal("upgrade", "tree", "--out-dir", "out")
    for word in (
        f"/{len(FROZEN)}",
        "by rule",
        "nvvm-images",
        "by producer",
        "LLVM 14",
        "unchanged",
    ):
        assert word in screen


@pytest.mark.parametrize(
    "line",
    [
        "upgrade a -o b",
        "upgrade -j4 - a -ob --select x --select=y,z --in-place -q --target= --report --strict",
        "audit a -0 --null --exclude b --verify-with c --exclude=d",
        "audit a --format json -j 2 --plugin p --verbose b --image-form=enum --image-form both",
    ],
)
def test_a_plain_line_reads_as_typer_reads_it(line):
    seen = []
    with pytest.raises(SystemExit):
        parse_and_run(line.split(), lambda *parsed: seen.append(parsed) or 0)
    assert seen == [syntax.plain(line.split())]


@pytest.mark.parametrize(
    "line",
    [
        "audit a -qv",
        "audit -- -a",
        "audit a -j x",
        "audit a --help",
        "audit",
        "audit a --strict=1",
        "audit a -o b",
    ],
)
def test_other_lines_are_left_to_typer(line):
    assert syntax.plain(line.split()) is None


def test_a_plugins_thread_may_finish_after_the_run(here):
    (here / "late.py").write_text(
        "import os, threading\nfrom rules import rule\n"
        "idle = rule('idle')(lambda module, options: ())\n"
        "def late():\n    threading.main_thread().join()\n    os.mkdir('finished')\n"
        "threading.Thread(target=late).start()\n"
    )
    bcmigrate("upgrade", "old.bc", "-o", "x", "--plugin", "late.py")
    assert (here / "finished").is_dir()


def packages_loaded(*words):
    script = "from migrate.cli import script; script()"  # An older pip's own imports `re`.
    command = [sys.executable, "-X", "importtime", "-c", script, "upgrade", *words, "-o", "x"]
    lines = subprocess.run(command, capture_output=True, check=True).stderr.decode().splitlines()
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in lines}
    assert {"formats", "rules"} <= loaded
    return loaded


@pytest.mark.parametrize("target", ["llvm-18", "llvm-14"])
def test_a_usual_downgrade_compiles_no_pattern(target, here):
    source = CORPUS / "bitcode" / "llvm-22" / "image_ann_cuda.bc"
    assert not packages_loaded(source, "--target", target) & {"typing", "re", "enum"}


@pytest.mark.parametrize("name", ["old.bc", "old.a"])
def test_one_small_file_loads_nothing_heavy(name, here):
    run(tool("llvm-ar", 22), "qcs", "old.a", "old.bc")
    loaded = packages_loaded(name)
    assert not loaded & {"typer", "rich", "construct", "llvmlite", "multiprocessing", "json"}
    assert not loaded & {"typing", "re", "enum", "collections"}
    assert run(sys.executable, "-m", "migrate", "--version")
