"""Each program's bitcode, and what it prints when its own producer finishes it.

A program is named PROGRAM-PRODUCER-LEVEL, such as `lua-clang22-O2`.
"""

import hashlib
import os
import pickle
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.programs import csmith
from tests.tools import SOURCES, missing, run, tool

FOLDER = SOURCES / "programs"
CLANGS = ("clang14", "clang22", "clang23")
# clang's -O0 forbids optimising. `raw` has all of -O2's attributes, and leaves the work to `opt`.
LEVELS = {"O2": ["-O2", "-g"], "O0": ["-O0"], "raw": ["-O2", "-Xclang", "-disable-llvm-passes"]}
# conda-forge's clang finds the system's headers only under the system's triple.
_HOST = ["--target=x86_64-linux-gnu", "-fPIE", "-w"]
_SECONDS = 120


class Program(NamedTuple):
    bitcode: bytes
    libraries: list[str]
    runs: list[list[str]]
    """The arguments of each run."""
    debug_info: bool
    outputs: tuple[bytes, ...] = ()


def names(program, seeds=200):
    """Every producer and level of lua, sqlite, c++, rust or csmith."""
    if program == "csmith":
        levels = [*LEVELS]
        batches = range(-(-seeds // csmith.SEEDS))
        return [f"csmith{n}-{clang}-{levels[n % len(levels)]}" for n in batches for clang in CLANGS]
    producers = ["rustc"] if program == "rust" else CLANGS
    return [f"{program}-{producer}-{level}" for producer in producers for level in ("O0", "O2")]


def older(name, targets):
    """Those that are older than a build's clang."""
    producer = name.split("-")[1]
    return [t for t in targets if not producer.startswith("clang") or t < int(producer[-2:])]


def outputs(program, object_file):
    """Links an object of the program, and runs it."""
    executable = object_file.with_suffix("")
    run(tool("cc"), object_file, *program.libraries, "-lm", "-pthread", "-o", executable)
    return tuple(run(executable, *words, cwd=FOLDER, timeout=_SECONDS) for words in program.runs)


def build(name):
    """It is kept in $BCMIGRATE_PROGRAMS/built until its compiler, options or sources change."""
    program, producer, level = name.split("-")
    compiler = tool("rustc") if producer == "rustc" else tool("clang", int(producer[-2:]))

    def make(scratch):
        if program == "rust":
            return _rust(compiler, level, scratch)
        return _clang(compiler, program, level, scratch)

    sources = [path.read_bytes() for path in sorted(FOLDER.glob(f"{program}.*"))]
    return _cached(
        name, [run(compiler, "--version"), LEVELS[level], sources or csmith.OPTIONS], make
    )


def _cached(name, inputs, make):
    root = os.environ.get("BCMIGRATE_PROGRAMS")
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
    path = root and Path(root, "built", f"{name}.{digest}")
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        made = make(Path(scratch))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{os.getpid()}")
        partial.write_bytes(pickle.dumps(made))
        partial.replace(path)
    return made


def _debian(package):
    root = os.environ.get("BCMIGRATE_PROGRAMS")
    if not root or not Path(root, package).is_dir():
        missing(f"the sources of {package}: run .ci/get-programs $BCMIGRATE_PROGRAMS")
    return Path(root, package).resolve()


def _clang(clang, name, level, scratch):
    libraries, runs = [], [[]]
    if name == "lua":
        source, runs = ["lua.c", f"-I{_debian('lua5.4')}/src"], [["lua.lua"]]
    elif name == "sqlite":
        source, runs = ["sqlite.c", f"-I{_debian('sqlite3')}"], [["sqlite.sql"]]
    elif name == "c++":
        source, libraries = ["c++.cpp", "-std=c++20"], ["-lstdc++"]
    else:
        number = int(name.removeprefix("csmith"))
        seeds, text = _cached(name, csmith.OPTIONS, lambda folder: csmith.batch(number, folder))
        (scratch / "seeds.c").write_text(text)
        source, runs = [scratch / "seeds.c", csmith.INCLUDE], [[str(seed)] for seed in seeds]
    bitcode, native = scratch / "own.bc", scratch / "own.o"
    run(clang, *_HOST, *source, *LEVELS[level], "-c", "-emit-llvm", "-o", bitcode, cwd=FOLDER)
    run(clang, *_HOST, "-c", bitcode, "-o", native)
    program = Program(bitcode.read_bytes(), libraries, runs, "-g" in LEVELS[level])
    return program._replace(outputs=outputs(program, native))


def _rust(rustc, level, scratch):
    """At -O2 the module holds the standard library too. At -O0 that is a shared library."""
    folder = Path(run(rustc, "--print", "target-libdir").decode().strip())
    options, libraries = ["-O", "-Clto=fat"], [*folder.glob("libcompiler_builtins-*.rlib")]
    if level == "O0":
        options = ["-Cprefer-dynamic", f"-Clink-arg=-Wl,-rpath,{folder}"]
        libraries += [*folder.glob("libstd-*.so"), f"-Wl,-rpath,{folder}"]
    options += ["-g", "--edition=2021", "-Ccodegen-units=1", "--emit=llvm-bc,link"]
    run(rustc, "rust.rs", *options, "--out-dir", scratch, cwd=FOLDER)
    bitcode, printed = (scratch / "rust.bc").read_bytes(), run(scratch / "rust")
    return Program(bitcode, [*map(str, libraries)], [[]], True, (printed,))
