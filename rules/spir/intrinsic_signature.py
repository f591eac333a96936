"""Which pointers of an intrinsic are fixed to an address space.

A place is 0 for the result, and counts the parameters from 1.
"""

from formats.ir import Function, Module, Type
from formats.light import Iterable, NamedTuple, lru_cache

# No release fixes a pointer of these. Most modules call no others, and need not load the table.
NEVER_FIXED = ("memcpy", "memmove", "memset", "lifetime.start", "lifetime.end")
# Old names that lack a pointer's type. Every LLVM that knows `A` adds it from the signature.
_COMPLETED = ("objectsize", "masked.gather", "masked.scatter")
# Renamed before the table's first release.
_FORMER_NAME = ("llvm.invariant.group.barrier", "llvm.launder.invariant.group")
_PREFIX = "llvm"


def is_one_of(name: str, stems: Iterable[str]) -> bool:
    return f"{name}.".startswith(tuple(f"llvm.{stem}." for stem in stems))


def pointer_in(type: Type) -> Type | None:
    """The type itself, or a pointer in this vector or struct."""
    return next((part for part in (type, *type.parts) if part.space is not None), None)


class _Known(NamedTuple):
    base: str
    is_in_own_release: bool
    fixed: dict[int, tuple[int, ...]]
    """For each place with a fixed pointer, the spaces of that pointer and of those inside it."""


@lru_cache(maxsize=1024)  # The modules of a batch share their intrinsics.
def _look_up(name: str, places: int, own: int) -> _Known | None:
    if is_one_of(name, NEVER_FIXED):
        return _Known(_PREFIX, True, {})
    from formats.intrinsics import RELEASES, lookup

    known, present = None, name.replace(*_FORMER_NAME)
    for release in range(min(max(own, RELEASES[0]), RELEASES[-1]), RELEASES.stop):
        found = lookup(present, release)
        # A later release with other parameters rewrites the call as it loads it.
        if found is None or (known and len(found.signature) != places):
            continue
        known = known or _Known(found.name if present == name else _PREFIX, release == own, {})
        for place, pattern in enumerate(found.signature):
            if pattern.fixed_spaces:
                known.fixed.setdefault(place, pattern.fixed_spaces)
    return known


class Signature:
    """What the module's own release, and each later one, takes a declaration for."""

    def __init__(self, module: Module, function: Function) -> None:
        self._function = function
        self._known = _look_up(function.name, len(function.value_type.parts), int(module.format))
        self._fixed = self._known.fixed if self._known else {}
        # The part of the name that spells no types, though it may look so: `amdgcn.interp.p2`.
        self.base = self._known.base if self._known else _PREFIX

    def fixed_spaces(self, named: list[int], moved_from: dict[int, int]) -> dict[int, int]:
        """The places whose fixed pointer has just moved, each with the space that it was in.

        `named` has the spaces in the name, and `moved_from` the old number of each that moved.
        """
        found = enumerate(map(pointer_in, self._function.value_type.parts))
        pointers = {place: type.space or 0 for place, type in found if type}
        places = sorted({*self._fixed, *self._unnamed(named, pointers)} & pointers.keys())
        spaces = {p: moved_from[pointers[p]] for p in places if pointers[p] in moved_from}
        for place, (_, *inner) in self._fixed.items():
            if place in pointers:
                spaces.update((place, s) for s in inner if s in moved_from.values())
        return spaces

    def _unnamed(self, named: list[int], pointers: dict[int, int]) -> list[int]:
        """Where the table lacks the module's release or the intrinsic, the name has to tell."""
        if self._known and self._known.is_in_own_release:
            return []
        if not named:
            return [] if is_one_of(self._function.name, _COMPLETED) else list(pointers)
        if self._known:
            return []
        # Which of two pointers in one space the name stands for cannot be told.
        spaces = list(pointers.values())
        unnamed = {space for space in set(spaces) if spaces.count(space) > named.count(space)}
        return [place for place, space in pointers.items() if space in unnamed]
