"""The older forms of intrinsics that a reader rewrites when it loads a module.

lifetime.end 22,23 void i64 anyptr:0        a base name, those readers, and the old signature
"""

import os
from collections.abc import Iterator

from formats.intrinsics.matching import overloaded_types
from formats.intrinsics.pattern import Pattern
from formats.intrinsics.table import LONGEST_NAME, Intrinsic
from formats.ir import Type
from formats.light import cache

PATH = os.path.join(os.path.dirname(__file__), "upgrades.txt")


def upgraded_by(name: str, type: Type) -> set[int]:
    """The readers that upgrade a function of this name and type."""
    return {
        reader
        for intrinsic, readers in _forms(name)
        for reader in readers
        if overloaded_types(intrinsic, type, reader) is not None
    }


def _forms(name: str) -> Iterator[tuple[Intrinsic, list[int]]]:
    stem = name.removeprefix("llvm.")[: LONGEST_NAME + 1]
    while stem:
        for line in _lines().get(stem, ()):
            readers, *types = line.split()
            intrinsic = Intrinsic(f"llvm.{stem}", tuple(map(Pattern.parse, types)))
            if intrinsic.name == name or intrinsic.overloads:
                yield intrinsic, [int(reader) for reader in readers.split(",")]
        stem = stem.rpartition(".")[0]


@cache
def _lines() -> dict[str, list[str]]:
    lines: dict[str, list[str]] = {}
    with open(PATH, encoding="ascii") as file:
        for line in file:
            stem, _, rest = line.partition(" ")
            lines.setdefault(stem, []).append(rest)
    return lines
