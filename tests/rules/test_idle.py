"""A rule that is not loaded would have had nothing to do."""

import pytest

from migrate import Options, Refusal, upgrade
from tests.tools import FROZEN

TARGETS = [None, "llvm-22", "llvm-18", "llvm-8", "libnvvm", "llvm-spirv-15", "adaptivecpp"]
OPTIONS = [
    *({"target": target} for target in TARGETS),
    {"from_map": "flat"},
    {"from_map": "private-zero", "target": "llc-spirv-22"},
    {"kernel": "k"},
]


def result(data, options):
    try:
        return upgrade(data, options)
    except Refusal as refusal:
        return str(refusal)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_all_rules_give_what_the_loaded_ones_give(options):
    some = Options(**options)
    every = Options(**options, select=[rule.name for rule in some.rules])
    assert len(some.active) < len(every.active)
    for path in FROZEN:
        assert result(path.read_bytes(), some) == result(path.read_bytes(), every), path
