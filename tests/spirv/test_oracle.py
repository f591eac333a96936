"""The runtimes compute, and they notice what `spirv-val` does not."""

import numpy as np
import pytest

from tests import llvm
from tests.spirv.tools import RUNTIMES, Rejected, launch, translate


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_kernel_runs_and_a_wrong_group_size_is_rejected(runtime, tmp_path):
    source = tmp_path / "k.cl"
    source.write_text(
        "__attribute__((reqd_work_group_size(2, 1, 1)))"
        "kernel void k(global int *out) { out[get_global_id(0)] *= 3; }"
    )
    spirv = translate(llvm.compile_spir(source, 19), "llvm-spirv-19")
    numbers = np.arange(4, dtype=np.int32)
    (out,) = launch(spirv, "k", numbers, size=(4,), group=(2,), runtime=runtime)
    assert list(out) == [0, 3, 6, 9]
    with pytest.raises(Rejected, match="INVALID_WORK_GROUP_SIZE"):
        launch(spirv, "k", numbers, size=(4,), group=(4,), runtime=runtime)
