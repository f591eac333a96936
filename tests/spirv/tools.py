"""SPIR-V's translators, its validator, and the OpenCL runtimes that `.ci/get-opencl` installs."""

import os
import pickle
import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from tests import llvm
from tests.tools import attempt, find, missing, run, tool

READERS = ("llvm-spirv-15", "llvm-spirv-19", "llc-spirv-22")
RUNTIMES = ("pocl", "intel")
SAMPLER = ("sampler",)
_ICD = {"pocl": "pocl/etc/OpenCL/vendors/pocl.icd", "intel": "intel/intel.icd"}


class Rejected(AssertionError):
    """A translator, the validator or a runtime turned a module down."""


def image(pixels):
    """A kernel's argument: rows of RGBA pixels."""
    return ("image", pixels)


def local(size):
    return ("local", size)


def _installed(path):
    found = Path(os.environ.get("BCMIGRATE_OPENCL", "/nonexistent"), path)
    return found if found.exists() else missing(f"{path} in BCMIGRATE_OPENCL")


def _output(*command, **options):
    done = attempt(*command, **options)
    if done.returncode:
        cause = done.stderr.decode(errors="replace")
        raise Rejected(f"{Path(command[0]).name}: {cause[:1000] + cause[1000:][-1000:]}")
    return done.stdout


def translate(bitcode, reader, *options, is_checked=True):
    """Valid SPIR-V, from the program that a target such as `llc-spirv-22` stands for."""
    program, _, release = reader.rpartition("-")
    if reader == f"llc-spirv-{llvm.LIBRARY_ONLY}":
        triple = re.search(r'triple = "(.*)"', llvm.dis(bitcode, llvm.LIBRARY_ONLY))[1]
        backend = ["-cc1", "-triple", triple, "-disable-llvm-passes", "-emit-obj", "-x", "ir"]
        command = [tool("clang", llvm.LIBRARY_ONLY), *backend]
    elif program == "llc-spirv":
        command = [tool("llc", int(release)), "-O0", "-filetype=obj"]
    else:
        command = [find(reader) or _installed(f"pocl/bin/{reader}")]
    spirv = _output(*command, *options, "-", "-o", "-", stdin=bitcode)
    if is_checked:
        _output(_installed("pocl/bin/spirv-val"), "-", stdin=spirv)
    return spirv


def spirv_for(bitcode, reader, *options):
    """The same, of a module that was migrated for the reader."""
    return translate(llvm.migrated(bitcode, target=reader).data, reader, *options)


def disassemble(spirv):
    return run(_installed("pocl/bin/spirv-dis"), "-", stdin=spirv).decode()


def link(*modules):
    """One module in which no function is left undefined."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.spv") for number in range(len(modules))]
        for path, spirv in zip(paths, modules, strict=True):
            path.write_bytes(spirv)
        return _output(_installed("pocl/bin/spirv-link"), *paths, "-o", "-")


def launch(spirv, kernel, *arguments, size, group=None, runtime="pocl"):
    """Runs a kernel on the CPU, and returns what its buffers and images hold afterwards."""
    if not find_spec("pyopencl"):
        missing("pyopencl")
    icd = _installed(_ICD[runtime])
    with tempfile.TemporaryDirectory() as scratch:
        environment = {
            **os.environ,
            "OCL_ICD_VENDORS": str(icd),
            "POCL_CACHE_DIR": scratch,
            "PYOPENCL_NO_CACHE": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        if runtime == "intel":
            environment["LD_LIBRARY_PATH"] = str(icd.with_name("lib"))
        job = pickle.dumps((spirv, kernel, arguments, size, group))
        result = Path(scratch, "result")
        host = Path(__file__).with_name("host.py")
        _output(sys.executable, "-P", host, result, stdin=job, env=environment, timeout=300)
        return pickle.loads(result.read_bytes())
