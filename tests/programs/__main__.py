"""Takes whole programs down to each target, and runs them. It prints a line for each case."""

import argparse
import subprocess
import sys
import time

import pytest

from tests.programs.build import build, names, older
from tests.programs.check import TARGETS, check

PROGRAMS = ("c++", "rust", "lua", "csmith", "sqlite")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.programs", description=__doc__)
    parser.add_argument(
        "programs",
        nargs="*",
        default=PROGRAMS,
        help=f"{', '.join(PROGRAMS)} (default: all), or one build, such as lua-clang23-O2",
    )
    parser.add_argument("--targets", nargs="+", type=int, default=TARGETS, metavar="MAJOR")
    parser.add_argument("--seeds", type=int, default=200, help="how many of csmith's (200)")
    parser.add_argument("--build-only", action="store_true", help="fill the cache, and stop")
    given = parser.parse_args()
    for word in given.programs:
        if word not in PROGRAMS and all(word not in names(p, given.seeds) for p in PROGRAMS):
            parser.error(f"'{word}' is no program")
    passed = failed = 0
    for word in given.programs:
        for name in names(word, given.seeds) if word in PROGRAMS else [word]:
            program = build(name)
            for target in () if given.build_only else older(name, given.targets):
                start, fault = time.monotonic(), None
                try:
                    check(program, target)
                except (AssertionError, subprocess.TimeoutExpired) as error:
                    fault = " ".join(str(error).split())[:600]
                passed, failed = passed + (fault is None), failed + (fault is not None)
                verdict = "ok" if fault is None else f"FAILED {fault}"
                seconds = time.monotonic() - start
                print(f"{name:<22} llvm-{target} {seconds:6.1f} s  {verdict}", flush=True)
    print(f"{passed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except pytest.skip.Exception as missing:
        sys.exit(f"tests.programs {missing.msg}")
