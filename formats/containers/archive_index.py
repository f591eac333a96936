"""An archive's symbol indexes, which map each name to the offset of the member that defines it.

Each is edited and not made anew: only the archiver knows which symbols it meant to list.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from construct import (
    GreedyBytes,
    GreedyRange,
    Int16ul,
    Int32ub,
    Int32ul,
    Int64ub,
    Int64ul,
    Prefixed,
    PrefixedArray,
    Struct,
)

from formats import text
from formats.containers.archive_members import BSD_ALIGNMENT, LONG_NAMES, Member
from formats.containers.structs import StringTable, build, parse
from formats.containers.walk import starting_at
from formats.errors import FormatError, Refusal

Renames = Mapping[int, Mapping[bytes, bytes]]
"""For each member, by its old offset."""

_WHAT = "the archive's symbol index"
_MOST_INDEXES = 3  # COFF's two linker members, and one more for ARM64EC
_GNU = {
    name: Struct("offsets" / PrefixedArray(word, word), "names" / GreedyBytes)
    for name, word in ((b"/", Int32ub), (b"/SYM64/", Int64ub))
}
# A ranlib is two words: the offset of a name, then that of a member.
_BSD = {
    name + order: Struct(
        "ranlibs" / Prefixed(word, GreedyRange(word)), "names" / Prefixed(word, GreedyBytes)
    )
    for name, word in ((b"__.SYMDEF", Int32ul), (b"__.SYMDEF_64", Int64ul))
    for order in (b"", b" SORTED")
}
# The indices count from 1, into the offsets of the second linker member.
_COFF_SYMBOLS = ("indices" / PrefixedArray(Int32ul, Int16ul), "names" / GreedyBytes)
_COFF = {
    b"/": Struct("offsets" / PrefixedArray(Int32ul, Int32ul), *_COFF_SYMBOLS),
    b"/<ECSYMBOLS>/": Struct(*_COFF_SYMBOLS),
}


class Index(NamedTuple):
    """An index with its new names. Its size is settled, so the members can be placed."""

    member: Member
    names: Sequence[bytes]
    offsets: Sequence[int]
    fields: Callable[[Sequence[int]], Any]
    layout: Any
    alignment: int = 2

    def write(self, moved: Mapping[int, int] | None = None) -> None:
        offsets = self.offsets if moved is None else [moved[old] for old in self.offsets]
        data = build(self.layout, self.fields(offsets), _WHAT)
        self.member.replace(data + bytes(-len(data) % self.alignment))


def listed(archive: bytes, members: Sequence[Member]) -> dict[int, list[bytes]]:
    """The names that the first index gives each member."""
    names: dict[int, list[bytes]] = {member.offset: [] for member in members}
    for index in renamed(archive, members, {offset: {} for offset in names})[:1]:
        for name, offset in zip(index.names, index.offsets, strict=True):
            names[offset].append(name)
    return names


def renamed(archive: bytes, members: Sequence[Member], renames: Renames) -> list[Index]:
    indexes: list[Index] = []
    for member in members:
        if not member.special or member.name == LONG_NAMES:
            continue
        with starting_at(member.data_offset):
            if len(indexes) == _MOST_INDEXES:
                raise FormatError("the archive has too many symbol indexes", 0)
            if not indexes and member.name in _GNU:
                indexes.append(_gnu(member, renames))
            elif member.name in _BSD:
                indexes.append(_bsd(member, renames, archive))
            elif indexes and member.name in _COFF:
                indexes.append(_coff(member, renames, indexes[-1].offsets))
            else:
                name = text.decode(member.name)
                raise Refusal(f"the archive's table {name} is not known, and could go stale", 0)
    return indexes


def _gnu(member: Member, renames: Renames) -> Index:
    layout = _GNU[member.name]
    index = parse(layout, member.data, 0, _WHAT)
    names = _rename(index.names.split(b"\0")[:-1], index.offsets, renames)
    table = _join(names)
    return Index(member, names, index.offsets, lambda new: {"offsets": new, "names": table}, layout)


def _bsd(member: Member, renames: Renames, archive: bytes) -> Index:
    layout = _BSD[member.name]
    index = parse(layout, member.data, 0, _WHAT)
    offsets = index.ranlibs[1::2]
    names = _rename(StringTable(index.names, 0, archive).read(index.ranlibs[::2]), offsets, renames)
    if member.name.endswith(b"SORTED"):
        names, offsets = _sort(names, offsets)
    starts = list(accumulate((len(name) + 1 for name in names), initial=0))
    table = _join(names)

    def fields(new: Sequence[int]) -> Any:
        ranlibs = [word for ranlib in zip(starts, new, strict=False) for word in ranlib]
        return {"ranlibs": ranlibs, "names": table}

    return Index(member, names, offsets, fields, layout, BSD_ALIGNMENT)


def _coff(member: Member, renames: Renames, earlier_offsets: Sequence[int]) -> Index:
    layout = _COFF[member.name]
    index = parse(layout, member.data, 0, _WHAT)
    offsets = index.get("offsets", earlier_offsets)
    if not all(0 < number <= len(offsets) for number in index.indices):
        raise FormatError(f"{_WHAT} points at no member", 0)
    owners = [offsets[number - 1] for number in index.indices]
    names, indices = _sort(_rename(index.names.split(b"\0")[:-1], owners, renames), index.indices)
    symbols = {"indices": indices, "names": _join(names)}
    _check(offsets, renames)
    return Index(member, names, offsets, lambda new: {"offsets": new, **symbols}, layout)


def _check(offsets: Sequence[int], renames: Renames) -> None:
    if not renames.keys() >= set(offsets):
        raise FormatError(f"{_WHAT} points at no member", 0)


def _rename(names: Sequence[bytes], offsets: Sequence[int], renames: Renames) -> list[bytes]:
    _check(offsets, renames)
    if len(names) < len(offsets):
        raise FormatError(f"{_WHAT} has too few names", 0)
    return [renames[at].get(name, name) for name, at in zip(names, offsets, strict=False)]


def _sort(names: Sequence[bytes], owners: Sequence[int]) -> tuple[list[bytes], list[int]]:
    order = sorted(range(len(names)), key=names.__getitem__)
    return [names[i] for i in order], [owners[i] for i in order]


def _join(names: Sequence[bytes]) -> bytes:
    return b"\0".join([*names, b""])
