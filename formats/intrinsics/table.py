"""Finds intrinsics in table.txt. Its lines are sorted, so a lookup bisects the file's bytes.

#12 void anyptr:0 i32           signature 12: the result, then the parameters
prefetch 7-9#11 10-23#12        llvm.prefetch, with its signature in each run of releases
"""

import os
from collections.abc import Iterator

from formats.intrinsics.pattern import Pattern
from formats.light import NamedTuple, cache, lru_cache

RELEASES = range(7, 24)
PATH = os.path.join(os.path.dirname(__file__), "table.txt")
# No name in the table is longer, so a long name with many dots costs no more than another.
LONGEST_NAME = 160
_PREFIX = "llvm."


class Intrinsic(NamedTuple):
    name: str
    """The base name, such as `llvm.memcpy`: without the suffixes of its overloaded types."""
    signature: tuple[Pattern, ...]
    """By place: 0 is the result, and parameters count from 1. Several results are a struct."""

    @property
    def overloads(self) -> list[Pattern]:
        """The types that the caller chooses, in the order of the name's suffixes."""
        found = (part for type in self.signature for part in type.walk())
        return [part for part in found if part.role == "overloaded"]


@lru_cache(maxsize=4096)
def lookup(name: str, release: int) -> Intrinsic | None:
    """What this release takes a function such as `llvm.memcpy.p0.p1.i64` for, if anything.

    As in LLVM, the longest base name wins, and only an overloaded intrinsic may have suffixes. They
    are not checked. A name that LLVM upgrades on loading is not found under its old spelling.
    A release outside `RELEASES` is taken for the nearest one in it.
    """
    if not name.startswith(_PREFIX):
        return None
    release = min(max(release, RELEASES[0]), RELEASES[-1])
    for stem in _stems(name[len(_PREFIX) : len(_PREFIX) + LONGEST_NAME + 1]):
        found, is_overloaded = _with_stem(stem, release)
        if found:
            return found if is_overloaded or found.name == name else None
    return None


@lru_cache(maxsize=4096)
def _with_stem(stem: str, release: int) -> tuple[Intrinsic | None, bool]:
    found = _in_release(stem, _fields(stem), release)
    return found, bool(found and found.overloads)


@lru_cache(maxsize=4096)
def _stems(name: str) -> tuple[str, ...]:
    """The starts of a name that are in the table, the longest first."""
    start, dot, _ = name.rpartition(".")
    # The overloads of an intrinsic share its stems, so few have to be sought.
    shorter = _stems(start) if dot else ()
    may_be_stem = _first_from(start + dot).startswith(start + dot) and not name.startswith("#")
    return (name, *shorter) if may_be_stem and _fields(name) else shorter


def releases_with(name: str) -> list[int]:
    """The releases in which `lookup` finds this name."""
    return [release for release in RELEASES if lookup(name, release)]


def intrinsics(release: int) -> Iterator[Intrinsic]:
    """All of a release's, by name. This reads the whole table."""
    for line in _table().decode().splitlines():
        stem, *runs = line.split(" ")
        if stem[0] != "#" and (found := _in_release(stem, runs, release)):
            yield found


def _in_release(stem: str, runs: list[str], release: int) -> Intrinsic | None:
    for run in runs:
        releases, _, signature = run.partition("#")
        first, _, last = releases.partition("-")
        if int(first) <= release <= int(last):
            return Intrinsic(_PREFIX + stem, _signature(signature))
    return None


@cache
def _signature(number: str) -> tuple[Pattern, ...]:
    return tuple(map(Pattern.parse, _fields(f"#{number}")))


@cache
def _table() -> bytes:
    with open(PATH, "rb") as file:
        return file.read()


def _fields(key: str) -> list[str]:
    """The other words of the line that starts with this one; none if there is no such line."""
    first, *rest = _first_from(key).split(" ")
    return rest if first == key else []


@lru_cache(maxsize=4096)
def _first_from(key: str) -> str:
    """The first line that does not sort before a key, or an empty one."""
    table, wanted = _table(), key.encode("ascii", "replace")
    low, high = 0, len(table)
    while low < high:
        start = table.rfind(b"\n", 0, (low + high) // 2) + 1
        end = table.index(b"\n", start)
        low, high = (end + 1, high) if table[start:end] < wanted else (low, start)
    return table[low : table.find(b"\n", low)].decode()
