"""One module's bodies in several processes."""

import resource
import signal
from functools import partial

import pytest

from tests import llvm
from tests.benchmarks.shapes import described_functions
from tests.tools import bcmigrate, real_inputs

COUNT = 60
# Each body is a batch. The log gets `+` for one that a helper has done, and else `-`.
PLUGIN = """
import os
from formats.ir.write import batches
from migrate.batch import helpers
from rules import rule

idle = rule("idle")(lambda module, options: iter(()))
batches.BATCH_BYTES = batches.BATCHES_EACH = 1
usual = helpers.share

def share(processes, turns, ahead, take):
    def take_and_log(turn, done):
        with open("log", "a") as log:
            log.write("-" if done is None else "+")
        take(turn, done)

    def ahead_or_die(turn):
        if turn >= int(os.environ.get("DIES_AT", turns)):
            os.kill(os.getpid(), 9)
        return ahead(turn)

    usual(processes, turns, ahead_or_die, take_and_log)

helpers.share = share
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plugin.py").write_text(PLUGIN)
    return tmp_path


def write(here, extra=lambda number: ""):
    text = "".join(
        f"define i64 @f{number}(i32 %v) {{\n%w = zext nneg i32 %v to i64\n"
        f"{extra(number)}\n%r = or disjoint i64 %w, {number}\nret i64 %r\n}}\n"
        for number in range(COUNT)
    )
    (here / "in.bc").write_bytes(llvm.assemble(text, 22))


def outcome(here, jobs, target="llvm-15", **options):
    """What was said, what was written, and the log."""
    paths = here / "out.bc", here / "log"
    for path in paths:
        path.write_bytes(b"")
    words = ("in.bc", "-o", "out.bc", "--target", target, "-v", "--plugin", "plugin.py")
    done = bcmigrate("upgrade", *words, f"-j{jobs}", **options)
    return done.stdout + done.stderr, paths[0].read_bytes(), paths[1].read_text()


def test_bytes_and_counts_do_not_depend_on_the_processes(here):
    write(here, lambda number: "call i32 @llvm.scmp.i32.i32(i32 %v, i32 1)" * (number % 7 == 0))
    said, written, log = outcome(here, 1)
    assert f"zext nneg ({COUNT})".encode() in said
    assert (llvm.dis(written, 15).count(" = or i64 "), log) == (COUNT, "")
    assert outcome(here, 2) == (said, written, "-+" * (COUNT // 2))
    assert outcome(here, 3) == (said, written, "-++" * (COUNT // 3))


def test_a_body_that_brings_a_type_is_left_to_the_first_process(here):
    """Its lowering casts to a vector of integers."""
    call = "call <{0} x float> @llvm.minimumnum.v{0}f32(<{0} x float> poison, <{0} x float> poison)"
    write(here, lambda number: call.format(number) * (number in (21, 23)))
    said, written, _ = outcome(here, 1)
    assert "<23 x i32>" in llvm.dis(written, 15)
    log = "".join("+" if number % 2 and number not in (21, 23) else "-" for number in range(COUNT))
    assert outcome(here, 2) == (said, written, log)


def test_typed_pointers_are_shared_once_a_sample_has_brought_their_types(here):
    """A helper has bodies 11 and 15. The sample has one that is like the first of them."""
    loaded = {0: "i16", 11: "i16", 15: "half"}
    load = "%p = alloca i64\n%x = load {}, ptr %p"
    write(here, lambda number: load.format(loaded.get(number, "i32")))
    said, written, _ = outcome(here, 1, "llvm-14")
    assert f"with {COUNT} cast(s)".encode() in said
    assert "load half, half* " in llvm.dis(written, 14)
    others = [number for number in range(COUNT) if number % 8]
    log = "".join("+" if turn % 2 and number != 15 else "-" for turn, number in enumerate(others))
    assert outcome(here, 2, "llvm-14") == (said, written, log)


def test_debug_records_are_counted_in_every_process(here):
    text = described_functions(0.01)
    (here / "in.bc").write_bytes(llvm.assemble(text, 22))
    said, written, _ = outcome(here, 1, "llvm-18")
    count = text.count("#dbg_declare")
    assert f"#dbg_declare ({count})".encode() in said
    assert llvm.dis(written, 18).count("call void @llvm.dbg.declare") == count
    *result, log = outcome(here, 2, "llvm-18")
    assert (result, log.count("+")) == ([said, written], count // 2)


def test_a_refusal_is_the_same_whoever_meets_its_cause(here):
    write(here, lambda number: "call preserve_nonecc i64 @f0(i32 %v)" * (number in (31, 40)))
    said, written, _ = outcome(here, 1, status=2)
    assert b"@f31" in said
    assert outcome(here, 2, status=2) == (said, written, "-+" * 15 + "-" * 30)


def test_a_helper_that_dies_costs_nothing(here, monkeypatch):
    write(here)
    said, written, _ = outcome(here, 1)
    monkeypatch.setenv("DIES_AT", "10")
    assert outcome(here, 2) == (said, written, "-+" * 5 + "-" * (COUNT - 10))


def test_it_runs_under_a_program_that_ignores_its_children(here):
    write(here)
    ignoring = partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    assert outcome(here, 2, preexec_fn=ignoring) == outcome(here, 2)


def test_it_makes_do_with_the_pipes_that_it_can_open(here):
    write(here)
    limited = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (100, 100))
    (here / "plugin.py").write_text(f"{PLUGIN}\nheld = [os.dup(0) for _ in range(88)]")
    *result, log = outcome(here, 30, preexec_fn=limited)
    assert result == [*outcome(here, 1)[:2]]
    assert 0 < log.count("+") < COUNT // 2


@pytest.mark.parametrize("release", [15, 14])
def test_a_real_library_is_the_same_too(here, release):
    (source,) = (path for path in real_inputs("libclc-22") if "amdgcn-amd-amdhsa" in path.name)
    words = ("upgrade", source, "-o", "-", "--target", f"llvm-{release}", "-v")
    one, several = (bcmigrate(*words, f"-j{jobs}") for jobs in (1, 3))
    assert (one.stdout, one.stderr) == (several.stdout, several.stderr)
    llvm.verify(several.stdout, release)
