"""OpenMP device code, as each clang writes it."""

import pytest

from tests.rules.downgrade.gpu import down, warning_names
from tests.tools import run, tool

SOURCE = b"void f(int *p) {\n#pragma omp target\n*p = 1; }"


def device_code(version, folder):
    (folder / "f.c").write_bytes(SOURCE)
    clang = [tool("clang", version), "-cc1", "-fopenmp", "-emit-llvm-bc", folder / "f.c"]
    host = ["-triple", "x86_64", "-fopenmp-targets=nvptx64", "-o", folder / "host.bc"]
    run(*clang, *host)
    device = ["-triple", "nvptx64", "-fopenmp-is-device", "-fopenmp-host-ir-file-path"]
    return run(*clang, *device, folder / "host.bc", "-o", "-")


@pytest.mark.parametrize(
    ("version", "alike"), [(14, (14, 15)), (16, (16, 17)), (18, (18, 22)), (22, (18, 22))]
)
def test_a_kernel_for_another_device_runtime_gets_a_warning(version, alike, tmp_path):
    data = device_code(version, tmp_path)
    for release in (13, 14, 15, 16, 17, 18, 22):
        assert ("openmp-runtime" in warning_names(down(data, release))) == (release not in alike)
