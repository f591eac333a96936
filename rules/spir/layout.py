"""Moves the data layout so that moving back gives the same string."""

from functools import lru_cache

from formats.ir import Module
from formats.ir.layout import Layout
from rules.maps import PRIVATE, PRIVATE_ZERO
from rules.spir import marker
from rules.spir.marker import Fact
from rules.spir.move import Move


def moved_layout(
    module: Module, move: Move, program_space: int, used: frozenset[int]
) -> tuple[str, list[Fact]]:
    """The new layout, and what the marker has to say of its spelling."""
    old = module.layout.string
    new, reverses = _moved(old, move, program_space, used)
    facts = [fact for fact in marker.read(module, "layout") if fact.spellings[1] == old]
    for fact in facts:
        if fact.map == move.target and Layout(fact.spellings[0]).program_space == program_space:
            return fact.spellings[0], []
    if facts:
        return new, [Fact("layout", facts[0].map, (facts[0].spellings[0], new))]
    return new, [] if reverses else [Fact("layout", move.source, (old, new))]


@lru_cache(maxsize=64)  # The modules of a batch share a few layouts.
def _moved(string: str, move: Move, program_space: int, used: frozenset[int]) -> tuple[str, bool]:
    old, permutation = Layout(string), move.permutation(used)
    new = old.moved(permutation, move.target.number(PRIVATE), program_space, used)
    inverse = {after: before for before, after in permutation.items()}
    back = Layout(new).moved(
        inverse, move.source.number(PRIVATE), old.program_space, map(move, used)
    )
    # Released tools get no marker just for the place of an `A`.
    reordered = move.target == PRIVATE_ZERO and sorted(back.split("-")) == sorted(string.split("-"))
    return new, back == string or reordered
