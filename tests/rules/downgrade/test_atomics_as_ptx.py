"""Each atomic operation gives its result, and spares its neighbours, when one thread runs it."""

import random

import pytest

from tests import ptx, random_code
from tests.rules.downgrade.computed import NVPTX, module
from tests.rules.downgrade.gpu import down, llc
from tests.tools import sample

OPERATIONS = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat"


def code(operation, width):
    """It works on some part of a word at `%word`, and returns a mix of its result and that word."""
    chance = random.Random(f"{operation} {width}")
    return f"""%old = mul i32 %a, {chance.getrandbits(31) | 1}\nstore i32 %old, ptr %word
        %place = getelementptr i{width}, ptr %word, i32 {chance.randrange(32 // width)}
        %wide = sext i32 %b to i64\n%value = trunc i64 %wide to i{width}
        %seen = atomicrmw {operation} ptr %place, i{width} %value seq_cst
        %long = zext i{width} %seen to i64\n%short = trunc i64 %long to i32
        %new = load i32, ptr %word\n%mixed = mul i32 %new, 31\n%r = add i32 %mixed, %short"""


@pytest.mark.parametrize("target", sample(range(7, 22), 3))
def test_each_operation_on_integers(target, tmp_path):
    codes = [code(name, width) for name in OPERATIONS.split() for width in (8, 16, 32)]
    text = "".join(
        random_code.kernel(f"%word = getelementptr i32, ptr %out, i32 1\n{one}", f"k{n}")
        for n, one in enumerate(codes)
    )
    kernels = ptx.kernels(llc(down(module(NVPTX, text), target).data, target, "-mcpu=sm_70"))
    results = [ptx.result(*one, *row) for row in random_code.INPUTS for one in kernels.items()]
    on_host = random_code.program([f"%word = alloca i32\n{one}" for one in codes])
    assert results == random_code.printed(on_host, 22, tmp_path)
