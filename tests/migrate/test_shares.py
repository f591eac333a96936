"""One archive in several processes."""

import copy
import json
import os
import subprocess

import pytest

from migrate.batch import forking, turns
from tests.formats.containers import samples
from tests.tools import FROZEN, bcmigrate

GOOD = [(f"{path.parent.name}-{path.name}", path.read_bytes()) for path in FROZEN]


def outcome(archive, jobs, *options, status=0):
    output = archive.with_name("out.a")
    output.unlink(missing_ok=True)
    words = ("upgrade", archive, "-o", output, "--report", "-", f"-j{jobs}", *options)
    done = bcmigrate(*words, status=status)
    return json.loads(done.stdout), done.stderr, output.exists() and output.read_bytes()


def saved(members, tmp_path):
    (tmp_path / "in.a").write_bytes(samples.archive(members, tmp_path))
    return tmp_path / "in.a"


def test_bytes_and_findings_do_not_depend_on_the_processes(tmp_path):
    archive = saved(GOOD, tmp_path)
    alone = outcome(archive, 1)
    assert len(alone[0]["files"][0]["modules"]) == len(GOOD)
    assert archive.stat().st_size > turns.TURN_BYTES
    assert alone[2] != archive.read_bytes()
    assert outcome(archive, 2) == outcome(archive, 3) == outcome(archive, 50) == alone


@pytest.mark.parametrize("at", range(1, len(GOOD), 6))
def test_a_damaged_member_is_the_same_error_whoever_meets_it(at, tmp_path):
    archive = saved(GOOD, tmp_path)
    data = archive.read_bytes()
    start = data.index(GOOD[at][1])
    archive.write_bytes(data[: start + 8] + b"\xff" * 4 + data[start + 12 :])
    alone = outcome(archive, 1, status=2)
    assert GOOD[at][0].encode() in alone[1]
    assert outcome(archive, 3, status=2) == alone


def test_the_work_is_shared_and_a_helper_that_dies_costs_nothing(tmp_path):
    plugin = tmp_path / "plugin.py"
    plugin.write_text(f"""
import os, time
from rules import rule

FIRST, DIED, met = os.getpid(), {str(tmp_path / "died")!r}, []

@rule("dies")
def dies(module, options):
    if os.getpid() != FIRST:
        open(DIED, "w").close()
        os.kill(os.getpid(), 9)
    # Otherwise the first process might take every turn.
    met.append(module)
    deadline = time.monotonic() + 60
    while len(met) > 1 and not os.path.exists(DIED) and time.monotonic() < deadline:
        time.sleep(0.01)
    yield from ()
""")
    archive = saved(GOOD, tmp_path)
    assert outcome(archive, 2, "--plugin", plugin) == outcome(archive, 1)
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize("cores", [1, 2])
def test_a_helper_that_is_moved_aside_may_still_use_every_core(cores):
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed := set(sorted(before)[:cores]))
    try:
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
            forking.move_aside(child.pid)
            assert os.sched_getaffinity(child.pid) == allowed
    finally:
        os.sched_setaffinity(0, before)


def test_a_helper_leaves_the_nearest_turns_to_the_first_process():
    helper = turns.Turns(1 << 30, 2)
    first = copy.copy(helper)

    def owners(process, number, count):
        for _ in range(count):
            process.meet(turns.TURN_BYTES, number)
            yield process.owner

    assert list(owners(helper, 2, 5)) == [0, 0, 2, 2, 2]
    assert list(owners(first, turns.FIRST, 7)) == [1, 1, 2, 2, 2, 1, 1]
    assert list(owners(helper, 2, 5)) == [1, 1, 0, 0, 2]


def test_turns_that_several_take_are_used_once(tmp_path):
    plugin = tmp_path / "plugin.py"
    plugin.write_text("""
from migrate.batch.turns import FIRST, Turns
from rules import rule

idle = rule("idle")(lambda module, options: iter(()))
Turns._claim = lambda self, process: self.number % 3 + 1 if process == FIRST else process
""")
    archive = saved(GOOD, tmp_path)
    assert outcome(archive, 3, "--plugin", plugin) == outcome(archive, 1)
