"""LLVM as the oracle, and the checks that every migration in a test gets."""

import re

from llvmlite import binding

from migrate import Options, upgrade
from tests.tools import SOURCES, attempt, run, tool

_STANDARDS = {".c": [], ".cl": ["-cl-std=CL2.0"], ".clcpp": ["-cl-std=clc++"]}
NVPTX = 'target triple = "nvptx64-nvidia-cuda"\n'
SPIR = 'target triple = "spir64-unknown-unknown"\n'


def assemble(text, version=19, *options):
    return run(tool("llvm-as", version), *options, "-o", "-", stdin=text.encode())


def case(name, version=19):
    return assemble((SOURCES / name).read_text(), version)


def compile_spir(path, version, *options, target="spir64"):
    command = [tool("clang", version), f"--target={target}", *_STANDARDS[path.suffix], "-O0"]
    return run(*command, *options, "-c", "-emit-llvm", path, "-o", "-")


def dis(data, version=19):
    return run(tool("llvm-dis", version), "-o", "-", stdin=data).decode(errors="surrogateescape")


def opt(data, version, *options):
    return run(tool("opt", version), *options, "-o", "-", stdin=data)


def verify(data, version=22):
    """llvm-dis does not verify. Broken debug info is only a warning, and LLVM then drops it."""
    passes = "-passes=verify" if version >= 13 else "-verify"
    done = attempt(tool("opt", version), passes, "-disable-output", stdin=data)
    assert done.returncode == 0, done.stderr.decode()
    assert b"invalid debug info" not in done.stderr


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


def ptx(data, version):
    gpu = ["-mcpu=sm_90", "-mattr=+ptx80"] if version >= 17 else ["-mcpu=sm_60"]
    return run(tool("llc", version), *gpu, "-o", "-", stdin=data).decode()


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
