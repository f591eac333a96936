"""Finds and runs the programs that serve as oracles."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / "corpus"
SOURCES = CORPUS / "sources"
BCMIGRATE = Path(sys.executable).with_name("bcmigrate")
FROZEN = sorted(CORPUS.glob("bitcode/*/*.bc"))
CI_VERSIONS = (14, 15, 16, 19, 22)


def missing(what):
    """Skips on a developer's machine; in CI a missing oracle is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI is set")
    pytest.skip(f"needs {what}")


def find(name, version=None):
    """`name-version` on PATH, or $BCMIGRATE_LLVM/llvm-version/bin/name, or None."""
    if version is None:
        return shutil.which(name)
    found = shutil.which(f"{name}-{version}")
    if not found and (root := os.environ.get("BCMIGRATE_LLVM")):
        found = shutil.which(name, path=f"{root}/llvm-{version}/bin")
    return found


def tool(name, version=None):
    if found := find(name, version):
        return found
    if version not in (None, *CI_VERSIONS):
        pytest.skip(f"needs {name} from LLVM {version}: set BCMIGRATE_LLVM")
    return missing(name if version is None else f"{name}-{version}")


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
        pytest.skip("needs real inputs: set BCMIGRATE_REAL_INPUTS")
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
