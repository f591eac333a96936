"""Each target gets a whole program. `make programs` runs them all."""

import pytest

from tests.programs.build import build
from tests.programs.check import check

SAMPLE = {
    "c++-clang23-O2": (22, 20, 16, 12, 10),
    "c++-clang14-O2": (13, 8),
    "c++-clang22-O0": (21, 18, 14),
    "csmith2-clang23-raw": (19, 11, 9),
    "rust-rustc-O0": (17, 7),
    "lua-clang22-O2": (15,),
}


@pytest.mark.parametrize("name", SAMPLE)
def test_a_program_prints_the_same_after_the_old_tools(name):
    program = build(name)
    for target in SAMPLE[name]:
        check(program, target)


def test_a_program_that_prints_something_else_is_noticed():
    program = build("c++-clang22-O0")
    other = program._replace(outputs=(program.outputs[0].replace(b"int 42", b"int 43"),))
    with pytest.raises(AssertionError, match="prints b'int 42' for b'int 43'"):
        check(other, 22)
