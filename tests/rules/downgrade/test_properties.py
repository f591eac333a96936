"""What holds for every downgrade, on seeded random modules and on the cases."""

import random
import re

import pytest

from formats.ir.body import bodies
from migrate import Options, Refusal, upgrade
from tests import llvm, ptx, random_code
from tests.rules.downgrade.gpu import llc
from tests.rules.downgrade.test_old_records import CASES
from tests.rules.downgrade.test_records import case, down, status
from tests.tools import run, sample, tool

TARGETS = range(7, 22)


def stress(seed, version):
    words = [f"-seed={seed}", "-size=120"]
    return llvm.assemble(run(tool("llvm-stress", version), *words, "-o", "-").decode(), version)


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("seed", sample(range(40), 20))
def test_a_random_module_loads_in_every_target_and_settles(seed, version):
    data = stress(seed, version)
    for target in TARGETS:
        down(data, target)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("target", sample(TARGETS, 2))
def test_random_code_computes_the_same_in_each_target(target, level, tmp_path):
    data = random_code.program([random_code.code(f"{target} {n}") for n in range(60)])
    older = random_code.printed(down(data, target), target, tmp_path, level)
    assert older == random_code.printed(data, 22, tmp_path)


# LLVM 21 has faults on vectors of bytes. Those before 19 stop at a `mul` on i1.
@pytest.mark.parametrize("target", sample([target for target in TARGETS if target != 21], 2))
def test_random_code_computes_the_same_as_ptx(target, tmp_path):
    codes = [random_code.code(f"{target} {n}", widths=random_code.WIDTHS[1:]) for n in range(60)]
    functions = (random_code.kernel(code, f"k{n}") for n, code in enumerate(codes))
    data = down(llvm.NVPTX + "".join(functions), target)
    kernels = ptx.kernels(llc(data, target, "-mcpu=sm_70")).items()
    results = [ptx.result(*kernel, *row) for row in random_code.INPUTS for kernel in kernels]
    assert results == random_code.printed(random_code.program(codes), 22, tmp_path)


@pytest.mark.parametrize("target", [9, 10])
def test_reversed_booleans_stay_as_they_are(target, tmp_path):
    """These backends get some in longer code wrong, so no call may be left."""
    code = """%words = insertelement <2 x i32> splat (i32 1), i32 %b, i32 1
        %bits = trunc <2 x i32> %words to <2 x i1>
        %same = call <2 x i1> @llvm.bitreverse(<2 x i1> %bits)
        %bit = extractelement <2 x i1> %same, i32 1
        %r = zext i1 %bit to i32"""
    data = down(random_code.program([code]), target)
    assert "bitreverse" not in llvm.dis(data, target)
    assert random_code.printed(data, target, tmp_path) == [b & 1 for _, b in random_code.INPUTS]


@pytest.mark.parametrize("name", CASES)
def test_two_steps_run_as_one_does(name, tmp_path):
    chance, data = random.Random(name), llvm.assemble(case(name), 22)
    for _ in sample(range(12), 12):
        last, first = sorted(chance.sample(TARGETS, 2))
        assert status(down(down(data, first), last), last, tmp_path) == 0, (first, last)


@pytest.mark.parametrize("seed", sample(range(40), 10))
def test_two_steps_give_the_code_of_one(seed):
    last, first = sorted(random.Random(seed).sample(TARGETS, 2))
    data = stress(seed, 22)
    direct, stepped = (llvm.dis(down(start, last), last) for start in (data, down(data, first)))
    # The second step may have to cast a pointer that the first has cast to another pointee.
    unnumbered = r"(?m)^  %\d+ = bitcast .*\*\n|(?<=%)\d+"
    assert re.sub(unnumbered, "", stepped) == re.sub(unnumbered, "", direct)


@pytest.mark.parametrize("name", ["refuse-types", "refuse-callbr", "refuse-calling-convention"])
def test_a_step_between_gets_no_module_further(name):
    def reaches(data, target):
        try:
            return upgrade(data, Options(target=f"llvm-{target}")).data
        except Refusal:
            return None

    data = llvm.assemble(case(name), 22)
    results = {target: reaches(data, target) for target in TARGETS}
    oldest = min(target for target, result in results.items() if result)
    assert all(results[target] for target in TARGETS if target > oldest)
    assert not reaches(results[oldest], oldest - 1)


@pytest.mark.parametrize("name", CASES)
def test_a_body_that_stays_decoded_for_its_size_is_written_as_any_other(name, monkeypatch):
    data = llvm.assemble(case(name), 22)
    usual = llvm.dis(down(data, 7), 7)
    monkeypatch.setattr(bodies, "_LARGE_BYTES", 0)
    assert llvm.dis(down(data, 7), 7) == usual
