"""Bitcode with debug info from real compilers, unoptimised and optimised.

`python -m tests.producers DIRECTORY` writes it all, as NAME.llvm-JUDGE.bc.
"""

import re
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.tools import SOURCES, run, tool, zig

FOLDER = SOURCES / "producers"
CLANGS = range(14, 24)
# conda-forge's clang finds the system's headers only under the system's triple.
_HOST = "--target=x86_64-linux-gnu"
_CUDA = "--cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib --cuda-path=/nonexistent"
_CLANG = {
    "c": f"instructions.c {_HOST}",
    "c++": f"library.cpp {_HOST} -std=c++20",
    "cuda": f"kernels.cu {_HOST} {_CUDA} -Xclang -target-feature -Xclang +ptx75",
    "opencl": "kernels.cl --target=spir64 -cl-std=CL2.0",
}
_ZIG = {
    "host": "program.zig -target x86_64-linux-gnu -lc",
    "cuda": "kernels.zig -target nvptx64-cuda -mcpu sm_80",
}
_COMPILERS = [
    *(f"clang-{version}-{language}" for version in CLANGS for language in _CLANG),
    "rustc",
    *(f"zig-{target}" for target in _ZIG),
]
PRODUCERS = [f"{compiler}-O{level}" for compiler in _COMPILERS for level in (0, 2)]


class Produced(NamedTuple):
    data: bytes
    judge: int
    """The LLVM release that the producer is built on, for the functions of `tests.llvm`."""


@cache
def produce(name):
    """What one of `PRODUCERS` writes."""
    compiler, *details, level = name.split("-")
    return {"clang": _clang, "rustc": _rustc, "zig": _zig}[compiler](*details, level)


def _clang(version, language, level):
    options = [*_CLANG[language].split(), f"-{level}", "-g"]
    if language == "cuda":
        options.append("--cuda-noopt-device-debug")  # Otherwise -O2 leaves only line tables.
    data = run(tool("clang", int(version)), *options, "-c", "-emit-llvm", "-o", "-", cwd=FOLDER)
    return Produced(data, int(version))


def _rustc(level):
    judge = int(re.search(rb"LLVM version: (\d+)", run(tool("rustc"), "-vV"))[1])
    options = ["--crate-type=lib", "--edition=2021", "-g", f"-Copt-level={level[1]}"]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "out.bc")
        run(tool("rustc"), "program.rs", *options, "--emit=llvm-bc", "-o", path, cwd=FOLDER)
        return Produced(path.read_bytes(), judge)


def _zig(target, level):
    mode = "Debug" if level == "O0" else "ReleaseFast"
    return compile_zig(*_ZIG[target].split(), "-O", mode, "-fno-strip")


def compile_zig(*arguments):
    """The bitcode of Zig's own writer, which is not LLVM's."""
    judge = int(re.search(rb"clang version (\d+)", run(*zig(), "cc", "--version"))[1])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "out.bc")
        options = ["-fllvm", "-fno-emit-bin", f"-femit-llvm-bc={path}", "--cache-dir", scratch]
        run(*zig(), "build-obj", *arguments, *options, cwd=FOLDER)
        return Produced(path.read_bytes(), judge)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or PRODUCERS:
        data, judge = produce(name)
        (directory / f"{name}.llvm-{judge}.bc").write_bytes(data)
