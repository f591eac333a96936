"""Whatever happens, every file is whole: old or new."""

import errno
import io
import itertools
import json
import os
import resource
import signal
import subprocess
import sys
import time

import pytest

from migrate import Options, upgrade
from migrate.batch.job import Worker
from migrate.outcome import Job
from migrate.output import files
from tests import llvm
from tests.formats.containers import samples
from tests.migrate.helpers import audited, error, snapshot
from tests.tools import BCMIGRATE, FROZEN, bcmigrate, frozen, run, tool

PLUGIN = """
import os, signal, time
from rules import rule

@rule("trouble")
def trouble(module, options):
    if module.producer.startswith("LLVM5") and module.triple.startswith("spir64-"):
        {}
    yield from ()
"""


def migrated_tree(tree):
    return {name: upgrade(data).data for name, data in tree.items()}


def test_in_place_keeps_modes_and_links_and_leaves_unchanged_files(here):
    (here / "old.bc").chmod(0o451)
    (here / "link.bc").symlink_to("old.bc")
    (here / "tree/loop").symlink_to("..")
    untouched, data = (here / "new.bc").stat(), (here / "old.bc").read_bytes()
    done = bcmigrate("upgrade", "link.bc", ".", "--in-place", "--report", "-")
    assert json.loads(done.stdout)["summary"]["changed"] == len(FROZEN)
    assert (here / "link.bc").is_symlink()
    assert (here / "old.bc").read_bytes() == upgrade(data).data
    assert (here / "old.bc").stat().st_mode & 0o777 == 0o451
    now = (here / "new.bc").stat()
    assert (now.st_ino, now.st_mtime_ns) == (untouched.st_ino, untouched.st_mtime_ns)


class Faults:
    """Fails the nth file operation, half way through if it is a write."""

    def __init__(self, monkeypatch, n, fault):
        self.left, self.fault = n, fault
        for name in ("stat", "fchown", "fchmod", "fsync", "dup", "replace"):
            monkeypatch.setattr(os, name, self.wrap(getattr(os, name)))
        monkeypatch.setattr(files, "open", self.wrap(self.open), raising=False)

    def tick(self):
        self.left -= 1
        if self.left == -1:
            raise self.fault

    def wrap(self, function):
        def wrapped(*arguments, **options):
            self.tick()
            return function(*arguments, **options)

        return wrapped

    def open(self, path, mode, buffering=-1, **options):
        faults = self

        class File(io.FileIO):
            def write(self, data):
                super().write(data[:100])
                faults.tick()
                return 100 + super().write(data[100:])

        return File(path, mode, **options)


@pytest.mark.parametrize(
    "fault", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()], ids=repr
)
@pytest.mark.parametrize("thin", [False, True])
def test_failing_each_file_operation_in_turn_loses_and_tears_nothing(
    tmp_path, monkeypatch, fault, thin
):
    members = [("a.o", frozen("llvm-19/mangle")), ("b.o", frozen("llvm-19/classes"))]
    (tmp_path / "input").write_bytes(
        samples.thin_archive(members, tmp_path) if thin else members[0][1]
    )
    job, worker = Job(*[str(tmp_path / "input")] * 2, True), Worker(Options())
    old = snapshot(tmp_path)
    worker.run(job)
    new, failures = snapshot(tmp_path), 0
    for n in itertools.count():
        for name, data in old.items():
            (tmp_path / name).write_bytes(data)
        with monkeypatch.context() as patch:
            faults = Faults(patch, n, fault)
            try:
                failed = worker.run(job).status == "failed"
            except KeyboardInterrupt:
                failed = True
        if faults.left >= 0:
            break
        now, failures = snapshot(tmp_path), failures + failed
        assert now.keys() == old.keys()
        assert all(data in (old[name], new[name]) for name, data in now.items())
        assert failed or now == new
        worker.run(job)
        assert snapshot(tmp_path) == new
    assert failures >= 7


@pytest.mark.parametrize("source", ["many", "many.a"])
def test_more_processes_are_asked_for_than_files_may_be_open(source, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

    (tmp_path / "many").mkdir()
    paths = [tmp_path / "many" / f"{number}.bc" for number in range(60)]
    for path in paths:
        path.write_bytes(frozen("llvm-19/pointers"))
    run(tool("llvm-ar", 19), "rc", tmp_path / "many.a", *paths)
    for jobs in ("1", "60"):
        bcmigrate("upgrade", source, "--out-dir", jobs, "-j", jobs, cwd=tmp_path, preexec_fn=limit)
    assert snapshot(tmp_path / "60") == snapshot(tmp_path / "1") != {}


def test_a_full_disk_leaves_the_old_files(here):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    old = snapshot(here / "tree")
    assert (
        b"File too large"
        in bcmigrate("upgrade", "tree", "--in-place", status=2, preexec_fn=limit).stderr
    )
    new, now = migrated_tree(old), snapshot(here / "tree")
    assert now == {name: data if len(data) <= 3000 else old[name] for name, data in new.items()}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_after_a_signal_a_rerun_finishes_the_job(here, number):
    (here / "slow.py").write_text(PLUGIN.format("open('reached', 'w').close(); time.sleep(60)"))
    old = snapshot(here / "tree")
    command = [BCMIGRATE, "upgrade", "tree", "--in-place", "--plugin", "slow.py"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell's background job ignores it, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (here / "reached").exists() and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, number)
        said = process.stderr.read()
    assert process.returncode == (-number if number == signal.SIGKILL else 2)
    assert b"Traceback" not in said
    new, now = migrated_tree(old), snapshot(here / "tree")
    assert now != new
    assert all(now[name] in (old[name], new[name]) for name in old)
    (here / "tree/llvm-5/.bcmigrate-0123.tmp").write_bytes(old["llvm-5/typed.bc"][:500])
    bcmigrate("upgrade", "tree", "--in-place")
    assert snapshot(here / "tree") == new


def test_leftovers_beside_what_an_output_links_to_are_swept(tmp_path):
    for folder in ("ours", "others"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / ".bcmigrate-0123.tmp").touch()
        (tmp_path / f"{folder}.bc").symlink_to(f"{folder}/file.bc")
    files.sweep({str(tmp_path / "ours.bc")})
    assert [path.parent.name for path in tmp_path.glob("*/.bcmigrate-*")] == ["others"]


def test_a_file_that_another_run_is_writing_is_not_swept(tmp_path):
    with files.replacing(str(tmp_path / "out")) as file:
        file.write(b"whole")
        files.sweep({str(tmp_path / "out")})
    assert snapshot(tmp_path) == {"out": b"whole"}


@pytest.mark.parametrize("jobs", ["-j1", "-j3"])
@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", "its worker died: Killed"),
        ("raise SystemExit(0)", "the rule trouble crashed: SystemExit(0)"),
        ("module.symbols.functions[0].convention = 9", "without reporting a change"),
    ],
)
def test_trouble_costs_one_file(here, jobs, trouble, cause):
    (here / "trouble.py").write_text(PLUGIN.format(trouble))
    line = error("upgrade", "tree", "--out-dir", "out", "--plugin", "trouble.py", "-q", jobs)
    assert line.startswith("tree/llvm-5/typed.bc: error: ")
    assert cause in line
    assert len(snapshot(here / "out")) == len(FROZEN) - 1


def test_names_from_an_input_stay_text_and_steer_nothing(here):
    text = (
        llvm.NVPTX
        + r"""define void @"a\1B[2J\0Ab\FF"(i64) { ret void }
        !nvvm.annotations = !{!0}
        !0 = !{ptr @"a\1B[2J\0Ab\FF", !"rdoimage", i32 0, !"wroimage", i32 7}"""
    )
    archive = samples.archive([("0123456789", llvm.assemble(text))], here)
    name = os.fsdecode(b"in\x1b\xff.a")
    (here / "tree" / name).write_bytes(archive.replace(b"0123456789/", b"..\\\x1b\xfe\x9b[31m/"))
    path = f"tree/{name}"
    for arguments, status in (
        (["audit"], 1),
        (["inspect"], 0),
        (["upgrade", "-v", "-o", "x.a"], 0),
    ):
        done = bcmigrate(*arguments, path, status=status)
        shown = (done.stdout + done.stderr).decode("ascii")
        assert "\x1b" not in shown
        assert r"a\x1b[2J\x0ab\xff" in shown
    finding = audited(path)["files"][0]["findings"][0]
    assert finding["symbol"] == "a\x1b[2J\nb\\xff"
    assert finding["file"] == "tree/in\x1b\\xff.a(..\\\x1b\\xfe\\x9b[31m)"
    assert "a depfile cannot spell" in error("upgrade", path, "-o", "y.a", "--depfile", "d")


def test_a_member_named_like_a_path_is_written_nowhere(here):
    archive = samples.archive([("0123456789", frozen("llvm-19/bounds"))], here, "bsd")
    (here / "tree/evil.a").write_bytes(archive.replace(b"0123456789", b"../../e.bc"))
    before = snapshot(here)
    bcmigrate("upgrade", "tree/evil.a", "--out-dir", "tree/out")
    assert snapshot(here).keys() - before.keys() == {"tree/out/evil.a"}


def test_a_worker_that_dies_among_small_files_costs_only_one(here):
    """They go to a worker in groups."""
    (here / "trouble.py").write_text(PLUGIN.format("os.kill(os.getpid(), signal.SIGKILL)"))
    (here / "many").mkdir()
    for number in range(200):
        source = "tree/llvm-5/typed.bc" if number == 101 else "old.bc"
        (here / f"many/{number:03}.bc").write_bytes((here / source).read_bytes())
    line = error("upgrade", "many", "--out-dir", "out", "--plugin", "trouble.py", "-q", "-j2")
    assert line.startswith("many/101.bc: error: its worker died")
    expected = upgrade((here / "old.bc").read_bytes()).data
    assert snapshot(here / "out") == {f"{n:03}.bc": expected for n in range(200) if n != 101}


STOPPED_AT_ONCE = """
import os, signal, sys
from migrate import Options
from migrate.batch.pool import Pool
from migrate.batch.shares import SharedMigration

signal.signal(signal.SIGTERM, signal.default_int_handler)
os.register_at_fork(after_in_child=lambda: signal.raise_signal(signal.SIGTERM))
{}
print("the parent")
"""


@pytest.mark.parametrize(
    "forking",
    [
        "assert list(Pool(str, lambda job, cause: -job, [1, 2], 2)) == [-1, -2]",
        "assert len(SharedMigration(Options(), 2).run(sys.stdin.buffer.read()).modules) == 2",
    ],
    ids=["worker", "helper"],
)
def test_a_process_that_is_stopped_as_it_starts_ends_quietly(forking):
    modules = frozen("llvm-19/mangle") + frozen("llvm-19/classes")
    command = [sys.executable, "-c", STOPPED_AT_ONCE.format(forking)]
    done = subprocess.run(command, input=modules, capture_output=True, check=False)
    assert (done.stdout, done.stderr) == (b"the parent\n", b"")
