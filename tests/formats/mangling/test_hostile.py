"""Damaged names, and names made to exhaust the stack, the time or the memory."""

import random
import re

import pytest

from formats import limits
from formats.mangling import ManglingError, Parameter, Renamer
from formats.mangling.rewriting import substitution
from tests.formats.mangling.symbols import AMDGPU, GENERIC_ZERO, PRIVATE_ZERO
from tests.formats.mangling.test_renamer import LLVM_SPIRV, OPENCL, SYCL, parameters

PIECES = "P R K S_ S0_ S3_ T_ I E J N Z U3AS4 U3AS0 Dp DT X L A2_ F M 1a i v fp_ cv Ul _ 9 sr"
NOT_KEPT = re.compile("U3AS[0-9]|S[0-9A-Z]*_")


def rename(name, signature=None):
    return Renamer(PRIVATE_ZERO, GENERIC_ZERO).rename(name, signature)


@pytest.mark.parametrize("seed", range(4))
def test_mutations_change_only_spaces_and_slots(seed):
    rng = random.Random(seed)
    renamer = Renamer(*rng.sample((PRIVATE_ZERO, GENERIC_ZERO, AMDGPU), 2))
    changed = 0
    for _ in range(4000):
        name, spaces, _ = rng.choice(OPENCL + LLVM_SPIRV + SYCL)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(2, len(name) + 1)
            name = name[:at] + rng.choice(PIECES.split()) + name[at + rng.randrange(3) :]
        try:
            new = renamer.rename(name, rng.choice((None, parameters(spaces))))
        except ManglingError:
            assert renamer.may_change(name)
            continue
        assert new == name or renamer.may_change(name)
        assert NOT_KEPT.sub("", new) == NOT_KEPT.sub("", name)
        changed += new != name
    assert changed > 20


@pytest.mark.parametrize(
    ("head", "unit"),
    [
        ("_Z1fP", "P"),
        ("_Z1fP", "KP"),
        ("_Z1fP", "A1_"),
        ("_Z1fP", "Fv"),
        ("_Z1fP", "U3AS4Fv"),
        ("_Z1fP", "KFv"),
        ("_Z1fP", "N1aI"),
        ("_Z1fP", "NUl"),
        ("_Z1fP", "Ncv"),
        ("_Z1fP", "NCI1"),
        ("_Z1fP", "Z1g"),
        ("_Z1fI", "J"),
        ("_Z1fI", "Tp"),
        ("_Z1fI", "L_Z1gI"),
        ("_Z1fPDT", "ng"),
        ("_Z1fPDT", "sr1aIX"),
        ("_Z1fPDT", "dtfp_oncvDT"),
    ],
)
def test_depth(head, unit):
    with pytest.raises(ManglingError, match="deep"):
        rename(head + unit * 2000)


def test_depth_just_below_the_limit():
    count = limits.MANGLING_DEPTH - 1
    old, new = f"_Z1f{'P' * count}i", f"_Z1f{'PU3AS4' * count}i"
    assert rename(old) == new
    assert Renamer(GENERIC_ZERO, PRIVATE_ZERO).rename(new, None) == old


def test_length():
    with pytest.raises(ManglingError, match="longer than"):
        rename("_Z1fP" + "i" * limits.NAME_BYTES)


@pytest.mark.parametrize("pattern", ["_Z1fP{}a", "_Z1fPiS{}_", "_Z1fPT{}_", "_Z{}P"])
def test_huge_numbers(pattern):
    with pytest.raises(ManglingError, match="number"):
        rename(pattern.format("9" * 5000))


def test_substitutions_that_double_the_type_each_time():
    chain = "".join(f"S_I{substitution(n) * 2}E" for n in range(1, 3000))
    assert rename(f"_Z1f1aIiE{chain}PU3AS4i") == f"_Z1f1aIiE{chain}Pi"


def test_the_search_for_a_reading_gives_up():
    with pytest.raises(ManglingError, match="no known dialect"):
        rename("_Z1fI" + "i" * 200 + "EvSZZ_")


def test_many_parameters_and_packs():
    count = 4 * limits.MANGLING_PARAMETERS
    name = "_Z1fIJ" + "i" * count + "EEvDpT_" + "S1_" * count + "PU3AS4i"
    assert rename(name, [Parameter(4)] * count) == name.replace("U3AS4", "")
