"""Output is whole or the status is 2, and an open stream is written to where it stands."""

import json
import os
import resource
import subprocess

import pytest

from migrate import upgrade
from tests.migrate.helpers import error
from tests.tools import BCMIGRATE, attempt


def shell(line, **options):
    done = attempt("sh", "-c", line.replace("bcmigrate", '"$0"'), BCMIGRATE, **options)
    assert b"Traceback" not in done.stderr
    assert b"crashed" not in done.stderr
    return done


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments",
    [
        "upgrade old.bc -o -",
        "upgrade old.bc -o /dev/stdout",
        "upgrade old.bc -o /dev/null --report -",
        "upgrade old.bc -o /dev/null --depfile -",
        "audit old.bc",
        "audit old.bc --format json",
        "inspect old.bc",
        "rules nvvm-images",
        "--version",
        "--help",
    ],
)
def test_output_that_lacks_its_last_byte_is_an_error(here, monkeypatch, arguments, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    size = len(shell(f"bcmigrate {arguments}").stdout) - 1
    done = shell(
        f"bcmigrate {arguments} > cut",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert (here / "cut").stat().st_size == size
    assert done.returncode == 2
    assert b"File too large" in done.stderr


@pytest.mark.parametrize("option", ["-o", "-o out.bc --report", "-o out.bc --depfile"])
@pytest.mark.parametrize(
    "stream",
    [
        "/dev/stdout >> log",
        "/dev/stderr 2>> log",
        "/dev/fd/5 5>> log",
        "/proc/self/fd/1 >> log",
        "link >> log",
    ],
)
def test_a_log_behind_a_stream_is_added_to(here, option, stream):
    (here / "link").symlink_to("/dev/stdout")
    (here / "log").write_bytes(b"earlier\n")
    wanted = shell(f"bcmigrate upgrade old.bc {option} -").stdout
    assert wanted
    assert shell(f"bcmigrate upgrade old.bc {option} {stream}").returncode == 0
    assert (here / "log").read_bytes() == b"earlier\n" + wanted


def test_a_stream_keeps_its_place_between_other_writers(here):
    result = upgrade((here / "old.bc").read_bytes()).data
    command = "bcmigrate upgrade old.bc -o /dev/stdout --write-if-changed"
    shell(f"({command}; {command}; echo end) > log")
    assert (here / "log").read_bytes() == result * 2 + b"end\n"


def test_another_process_s_stream_is_added_to(here):
    with (here / "log").open("ab", buffering=0) as log:
        log.write(b"earlier\n")
        shell(f"bcmigrate upgrade old.bc -o x --depfile /proc/{os.getpid()}/fd/{log.fileno()}")
    assert (here / "log").read_bytes() == b"earlier\nx: old.bc\n"


@pytest.mark.parametrize("options", ["", "--format json"])
def test_every_name_of_standard_output_counts_as_it(here, options):
    report = shell(f"bcmigrate audit old.bc --report /dev/stdout {options}").stdout
    assert json.loads(report)["summary"]["changed"] == 1
    assert "only one of" in error("upgrade", "old.bc", "-o", "/dev/stdout", "--report", "-")


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_that_is_not_needed_is_not_missed(here, closed):
    assert shell(f"bcmigrate upgrade tree --out-dir out -v --verify {closed}").returncode == 0
    name = "llvm-19/mangle.bc"
    assert (here / "out" / name).read_bytes() == upgrade((here / "tree" / name).read_bytes()).data


@pytest.mark.parametrize(
    "arguments",
    [
        "audit - <&-",
        "audit old.bc >&-",
        "audit old.bc --format json >&-",
        "inspect old.bc >&-",
        "--version >&-",
        "upgrade old.bc -o - >&-",
        "upgrade old.bc -o /dev/stdout >&-",
        "upgrade old.bc -o /dev/fd/9 9>&-",
    ],
)
def test_a_closed_stream_that_is_needed_is_an_error(here, arguments):
    done = shell(f"bcmigrate {arguments}")
    assert done.returncode == 2
    assert b"Bad file descriptor" in done.stderr


@pytest.mark.parametrize("stderr", ["2>&-", "2>/dev/full"])
@pytest.mark.parametrize("arguments", ["audit absent.bc", "audit --no-such-flag"])
def test_an_error_that_cannot_be_told_is_still_status_2(here, arguments, stderr):
    done = shell(f"bcmigrate {arguments} {stderr}")
    assert (done.returncode, done.stdout) == (2, b"")


def test_a_non_blocking_input_is_not_taken_for_a_short_one(here):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.write(writer, b'target triple = "spir"\n')
    done = subprocess.run([BCMIGRATE, "upgrade", "-", "-o", "x"], stdin=reader, check=False)
    os.close(reader)
    os.close(writer)
    assert done.returncode == 2
    assert not (here / "x").exists()
