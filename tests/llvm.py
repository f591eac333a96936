"""LLVM as the oracle, and the checks that every migration in a test gets."""

import re
import sys
import tempfile
from pathlib import Path

from llvmlite import binding

from migrate import Options, upgrade
from tests.tools import SOURCES, attempt, find, from_nvidia, run, tool

_STANDARDS = {".c": [], ".cpp": [], ".cl": ["-cl-std=CL2.0"], ".clcpp": ["-cl-std=clc++"]}
NVPTX = 'target triple = "nvptx64-nvidia-cuda"\n'
SPIR = 'target triple = "spir64-unknown-unknown"\n'
# The release of which only clang and the library are packaged.
LIBRARY_ONLY = 23


def library(version):
    return Path(tool("clang", version)).resolve().parent.parent / f"lib/libLLVM-{version}.so"


def command(name, version):
    """llvm-as, llvm-dis or opt, from standard input to standard output."""
    if version != LIBRARY_ONLY:
        return [tool(name, version), "-o", "-"]
    options = ["-S", "-disable-verify"] if name == "llvm-dis" else []
    return [
        sys.executable,
        "-IS",
        Path(__file__).with_name("libllvm.py"),
        library(version),
        *options,
    ]


def assemble(text, version=19, *options):
    return run(*command("llvm-as", version), *options, stdin=text.encode())


def case(name, version=19):
    return assemble((SOURCES / name).read_text(), version)


def compile_spir(path, version, *options, target="spir64"):
    clang = [tool("clang", version), f"--target={target}", *_STANDARDS[path.suffix], "-O0"]
    return run(*clang, *options, "-c", "-emit-llvm", path, "-o", "-")


def dis(data, version=19):
    return run(*command("llvm-dis", version), stdin=data).decode(errors="surrogateescape")


def opt(data, version, *options):
    return run(*command("opt", version), *options, stdin=data)


def verify(data, version=22):
    """llvm-dis does not verify. Broken debug info is only a warning, and LLVM then drops it."""
    passes = "-passes=verify" if version >= 13 else "-verify"
    done = attempt(*command("opt", version), passes, "-disable-output", stdin=data)
    assert done.returncode == 0, done.stderr.decode()
    assert b"invalid debug info" not in done.stderr, done.stderr.decode()


def link(modules, version, tmp_path):
    paths = [tmp_path / f"link-{number}.bc" for number in range(len(modules))]
    for path, data in zip(paths, modules, strict=True):
        path.write_bytes(data)
    return run(tool("llvm-link", version), *paths, "-o", "-")


def load(data):
    """As LLVM 22's verified text, without a process or a system LLVM. Only for trusted input."""
    module = binding.parse_bitcode(data, binding.create_context())
    module.verify()
    return str(module)


def ptx(data, version, isa=80):
    if version == LIBRARY_ONLY:
        # Like llc, this runs the backend at -O2 and no optimiser before it.
        gpu = [
            "-triple",
            "nvptx64-nvidia-cuda",
            "-target-cpu",
            "sm_90",
            "-target-feature",
            f"+ptx{isa}",
        ]
        options = [*gpu, "-O2", "-disable-llvm-passes", "-S", "-x", "ir", "-", "-o", "-"]
        return run(tool("clang", version), "-cc1", *options, stdin=data).decode()
    gpu = ["-mcpu=sm_90", f"-mattr=+ptx{isa}"] if version >= 17 else ["-mcpu=sm_60"]
    return run(tool("llc", version), *gpu, "-o", "-", stdin=data).decode()


def ptxas(text):
    """What NVIDIA's assembler has against this PTX: nothing, if it accepts it."""
    program = find("ptxas") or from_nvidia("*/bin/ptxas", "nvidia-cuda-nvcc")
    with tempfile.TemporaryDirectory() as scratch:
        done = attempt(program, "-arch=sm_90", "-", "-o", Path(scratch, "out"), stdin=text.encode())
    return done.stderr.decode() or "it failed" if done.returncode else ""


def migrated(data, **options):
    """The result of an upgrade that a second run leaves alone, and that reports what it changes."""
    result = upgrade(data, Options(**options))
    again = upgrade(result.data, Options(**options))
    assert again.data == result.data
    assert not again.changed
    assert result.changed == (result.data != data)
    return result


def warnings(result):
    return [f"@{f.symbol}: {f.message}" for f in result.findings if f.kind == "warning"]


def annotations(data, version=19):
    """The nodes of !nvvm.annotations, as an LLVM that does not upgrade them prints them."""
    text = dis(data, version)
    listed = re.search(r"^!nvvm.annotations = !\{(.*)\}", text, re.MULTILINE)
    nodes = dict(re.findall(r"^(!\d+) = !\{(.*)\}", text, re.MULTILINE))
    flat = (nodes[name] for name in (listed[1].split(", ") if listed else ()))
    return [re.sub(r"!\d+", lambda inner: f"!{{{nodes[inner[0]]}}}", node) for node in flat]


def lower_mlir(name):
    steps = ("scf-to-cf", "vector-to-llvm", "memref-to-llvm", "arith-to-llvm", "func-to-llvm")
    passes = [*(f"--convert-{step}" for step in steps), "--reconcile-unrealized-casts"]
    lowered = run(tool("mlir-opt", 16), SOURCES / name, *passes)
    return assemble(run(tool("mlir-translate", 16), "--mlir-to-llvmir", stdin=lowered).decode(), 16)
