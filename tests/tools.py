"""Finds and runs the programs that serve as oracles."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / "corpus"
SOURCES = CORPUS / "sources"
BCMIGRATE = Path(sys.executable).with_name("bcmigrate")
FROZEN = sorted(CORPUS.glob("bitcode/*/*.bc"))
NO_REAL_INPUTS = "needs real inputs: set BCMIGRATE_REAL_INPUTS"


def missing(what):
    """Skips on a developer's machine; in CI, conftest.py makes that a failure."""
    pytest.skip(f"needs {what}")


def find(name, version=None):
    """`name-version` on PATH, or either spelling in $BCMIGRATE_LLVM/llvm-version/bin, or None."""
    if version is None:
        return shutil.which(name)
    found = shutil.which(f"{name}-{version}")
    if not found and (root := os.environ.get("BCMIGRATE_LLVM")):
        folder = f"{root}/llvm-{version}/bin"
        found = shutil.which(name, path=folder) or shutil.which(f"{name}-{version}", path=folder)
    return found


def tool(name, version=None):
    if found := find(name, version):
        return found
    return missing(name if version is None else f"{name}-{version}")


def zig():
    """The command that runs the Zig of PyPI's `ziglang`."""
    return [sys.executable, "-m", "ziglang"] if find_spec("ziglang") else missing("ziglang")


def from_nvidia(pattern, package):
    """A file of one of NVIDIA's wheels."""
    return next(Path(sysconfig.get_path("purelib"), "nvidia").glob(pattern), None) or missing(
        package
    )


def attempt(*command, stdin=None, **options):
    return subprocess.run(
        [str(word) for word in command], input=stdin, capture_output=True, check=False, **options
    )


def run(*command, stdin=None, **options):
    """The standard output, as bytes, of a command that must succeed."""
    done = attempt(*command, stdin=stdin, **options)
    assert done.returncode == 0, f"{command}: {done.stderr.decode(errors='replace')[:3000]}"
    return done.stdout


def real_inputs(group):
    """Other people's bitcode, from $BCMIGRATE_REAL_INPUTS/group."""
    root = os.environ.get("BCMIGRATE_REAL_INPUTS")
    if not root:
        pytest.skip(NO_REAL_INPUTS)
    if not Path(root, group).is_dir():
        missing(f"the real inputs '{group}'")
    return sorted(Path(root, group).iterdir())


def sample(paths, every):
    """Some of a slow test's inputs, or all of them with BCMIGRATE_EXHAUSTIVE set."""
    return paths if os.environ.get("BCMIGRATE_EXHAUSTIVE") else paths[::every]


def frozen(name):
    return (CORPUS / "bitcode" / f"{name}.bc").read_bytes()


def bcmigrate(*arguments, status=0, **options):
    """Runs the command, which must end with `status` and without a traceback."""
    done = attempt(BCMIGRATE, *arguments, **options)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert done.returncode == status, done.stderr.decode(errors="replace")
    return done
