"""What the tests of layouts, flags and GPU intrinsics share."""

from functools import cache

import pytest

from formats.errors import Refusal
from migrate import Options, upgrade
from tests.llvm import migrated
from tests.tools import attempt, run, sample, tool

TARGETS = range(15, 23)
SOME_TARGETS = sample(TARGETS, 3)
# Those with typed pointers. By default: 7, 10 and 13.
OLD_TARGETS = range(7, 15)
SOME_OLD_TARGETS = sample(OLD_TARGETS, 3)
CUDA = (
    "--target=x86_64-linux-gnu -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc "
    "-nocudalib --cuda-path=/nonexistent -Xclang -target-feature -Xclang +ptx75"
)
HIP = (
    "--target=x86_64-linux-gnu -x hip --cuda-device-only --offload-arch=gfx906 -nogpuinc -nogpulib"
)


@cache
def clang(source, version, options):
    language = [] if "-x" in options.split() else ["-x", "c"]
    words = [*options.split(), *language, "-c", "-emit-llvm", "-", "-o", "-"]
    return run(tool("clang", version), *words, stdin=source.encode())


def down(data, release, **options):
    return migrated(data, target=f"llvm-{release}", **options)


def refusal(data, release):
    with pytest.raises(Refusal) as caught:
        upgrade(data, Options(target=f"llvm-{release}"))
    return str(caught.value)


def warning_names(result):
    return {finding.warning_name for finding in result.findings} - {None}


def llc(data, release, *options, quiet=False):
    """The assembly, in which no intrinsic may be left as an external function."""
    done = attempt(tool("llc", release), *options, "-o", "-", stdin=data)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    assert not (quiet and done.stderr), done.stderr.decode()
    assembly = done.stdout.decode()
    assert "llvm." not in assembly.replace("llvm.amdgcn.lds", "").replace("llvm.org", "")
    return assembly
