"""An archive's symbol indexes, which map each name to the offset of the member that defines it.

Each is edited and not made anew: only the archiver knows which symbols it meant to list.
"""

import struct
from itertools import accumulate

from formats import text
from formats.containers.archive_members import BSD_ALIGNMENT, LONG_NAMES, Member
from formats.containers.slices import StringTable
from formats.containers.walk import starting_at
from formats.errors import FormatError, Refusal
from formats.light import Callable, Mapping, NamedTuple, Sequence

Renames = Mapping[int, Mapping[bytes, bytes]]
"""For each member, by its old offset."""

_WHAT = "the archive's symbol index"
_MOST_INDEXES = 3  # COFF's two linker members, and one more for ARM64EC


class _Number(NamedTuple):
    """One in `struct`'s notation."""

    order: str
    code: str

    @property
    def size(self) -> int:
        return struct.calcsize(self.order + self.code)

    def read(self, data: bytes, count: int) -> tuple[Sequence[int], bytes]:
        """So many from the start of the data, and the rest."""
        first, rest = _split(data, count * self.size)
        return struct.unpack(f"{self.order}{count}{self.code}", first), rest

    def pack(self, *numbers: int) -> bytes:
        try:
            return struct.pack(f"{self.order}{len(numbers)}{self.code}", *numbers)
        except struct.error:
            raise Refusal(f"the new sizes and offsets do not fit in {_WHAT}") from None


_GNU = {b"/": _Number(">", "I"), b"/SYM64/": _Number(">", "Q")}
_BSD = {
    name + order: _Number("<", code)
    for name, code in ((b"__.SYMDEF", "I"), (b"__.SYMDEF_64", "Q"))
    for order in (b"", b" SORTED")
}
_COFF = (b"/", b"/<ECSYMBOLS>/")
_COFF_WORD, _COFF_INDEX = _Number("<", "I"), _Number("<", "H")


class Index(NamedTuple):
    """An index with its new names. Its size is settled, so the members can be placed."""

    member: Member
    names: Sequence[bytes]
    offsets: Sequence[int]
    with_offsets: Callable[[Sequence[int]], bytes]
    alignment: int = 2

    def write(self, moved: Mapping[int, int] | None = None) -> None:
        offsets = self.offsets if moved is None else [moved[old] for old in self.offsets]
        data = self.with_offsets(offsets)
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
    """A count, an offset for each name, and the names."""
    word = _GNU[member.name]
    [count], rest = word.read(member.data, 1)
    offsets, rest = word.read(rest, count)
    names = _rename(rest.split(b"\0")[:-1], offsets, renames)
    return Index(member, names, offsets, lambda new: word.pack(count, *new) + _join(names))


def _bsd(member: Member, renames: Renames, archive: bytes) -> Index:
    """Ranlibs and names, each after its size. A ranlib has the offsets of a name and a member."""
    word = _BSD[member.name]
    [size], rest = word.read(member.data, 1)
    first, rest = _split(rest, size)
    ranlibs, _ = word.read(first, size // word.size)
    [size], rest = word.read(rest, 1)
    table, offsets = StringTable(_split(rest, size)[0], 0, archive), ranlibs[1::2]
    names = _rename(table.read(ranlibs[::2]), offsets, renames)
    if member.name.endswith(b"SORTED"):
        names, offsets = _sort(names, offsets)
    starts = list(accumulate((len(name) + 1 for name in names), initial=0))

    def with_offsets(new: Sequence[int]) -> bytes:
        words = [number for ranlib in zip(starts, new, strict=False) for number in ranlib]
        return word.pack(len(words) * word.size, *words, starts[-1]) + _join(names)

    return Index(member, names, offsets, with_offsets, BSD_ALIGNMENT)


def _coff(member: Member, renames: Renames, offsets: Sequence[int]) -> Index:
    """Offsets and an index for each name, each after its count, and the names.

    The indices count from 1. ARM64EC's table has no offsets, and uses those of the one before.
    """
    has_offsets, rest = member.name == b"/", member.data
    if has_offsets:
        [count], rest = _COFF_WORD.read(rest, 1)
        offsets, rest = _COFF_WORD.read(rest, count)
    [count], rest = _COFF_WORD.read(rest, 1)
    indices, rest = _COFF_INDEX.read(rest, count)
    if not all(0 < number <= len(offsets) for number in indices):
        raise FormatError(f"{_WHAT} points at no member", 0)
    owners = [offsets[number - 1] for number in indices]
    names, indices = _sort(_rename(rest.split(b"\0")[:-1], owners, renames), indices)
    symbols = _COFF_WORD.pack(count) + _COFF_INDEX.pack(*indices) + _join(names)
    _check(offsets, renames)

    def with_offsets(new: Sequence[int]) -> bytes:
        return _COFF_WORD.pack(len(new), *new) + symbols if has_offsets else symbols

    return Index(member, names, offsets, with_offsets)


def _split(data: bytes, size: int) -> tuple[bytes, bytes]:
    if size > len(data):
        raise FormatError(f"{_WHAT} is cut short or damaged", 0)
    return data[:size], data[size:]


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
