"""The members of an `ar` archive, in the GNU, BSD and COFF spellings."""

from struct import Struct

from formats.containers.slices import StringTable, cut
from formats.errors import FormatError, Refusal

MAGIC_BYTES = 8
LONG_NAMES = b"//"
BSD_ALIGNMENT = 8

# The name; the date, owner, group and mode, which pass through unread; the size; an end mark.
_HEADER = Struct("16s32s10s2s")
_HEADER_BYTES = _HEADER.size
_END_MARK = b"`\n"
_MOST_BYTES = 10**10 - 1
_WHAT = "an archive member's header"
_NESTED = "the thin archive points into another archive: migrate that, then remake this"
_BSD_NAME = b"#1/"


class Member:
    """A `special` one is part of the archive's own structure: a symbol index, or the long names.

    `bsd_name` is the name with its padding, where that stands before the data. In a thin archive
    `data` is empty, and `size` is that of another file.
    """

    def __init__(self, archive: bytes, at: int, thin: bool, long_names: StringTable) -> None:
        header, start = archive[at : at + _HEADER_BYTES], at + _HEADER_BYTES
        if header[_HEADER_BYTES - len(_END_MARK) :] != _END_MARK:
            raise FormatError(f"{_WHAT} is cut short or damaged", at)
        self._stated_name, self._status, digits, _ = _HEADER.unpack(header)
        if not digits.strip().isdigit():
            raise FormatError("an archive member's size is not a number", at)
        name, bsd_name, special, size = self._stated_name.rstrip(b" "), b"", False, int(digits)
        if name.startswith(_BSD_NAME) and (length := name[len(_BSD_NAME) :]).isdigit():
            if int(length) > size:
                raise FormatError("an archive member's name is longer than the member", at)
            bsd_name = cut(archive, start, int(length), "an archive member's name")
            name, size, start = bsd_name.rstrip(b"\0"), size - len(bsd_name), start + len(bsd_name)
        elif name.startswith(b"/") and name[1:2].isdigit():
            rest = name[1:].lstrip(b"0123456789")
            if rest.startswith(b":"):
                raise Refusal(_NESTED, at)
            name = long_names.read([int(name[1:].removesuffix(rest))])[0].removesuffix(b"/")
        elif not (special := name.startswith(b"/")):
            name = name.removesuffix(b"/")
        self.name: bytes = name
        self.offset, self.bsd_name, self.size = at, bsd_name, size
        self.special: bool = special or (at == MAGIC_BYTES and name.startswith(b"__.SYMDEF"))
        is_here = self.special or not thin
        self.data = cut(archive, start, size, "an archive member") if is_here else b""

    @property
    def data_offset(self) -> int:
        return self.offset + _HEADER_BYTES + len(self.bsd_name)

    def replace(self, data: bytes) -> None:
        self.data, self.size = data, len(data)

    def bsd_name_at(self, offset: int) -> bytes:
        """The name as it is stored at `offset`, padded again if its padding aligned the data."""
        if self.data_offset % BSD_ALIGNMENT:
            return self.bsd_name
        if (offset - self.offset) % BSD_ALIGNMENT == 0:
            return self.bsd_name
        return self.name + bytes(-(offset + _HEADER_BYTES + len(self.name)) % BSD_ALIGNMENT)

    def end_at(self, offset: int) -> int:
        name = self.bsd_name and self.bsd_name_at(offset)
        end = offset + _HEADER_BYTES + len(name) + len(self.data)
        return end + end % 2

    def written_at(self, offset: int) -> tuple[bytes, ...]:
        name = self.bsd_name and self.bsd_name_at(offset)
        stated_name = self._stated_name if name == self.bsd_name else b"#1/%-13d" % len(name)
        if (size := len(name) + self.size) > _MOST_BYTES:
            raise Refusal(f"the new sizes and offsets do not fit in {_WHAT}")
        header = _HEADER.pack(stated_name, self._status, b"%-10d" % size, _END_MARK)
        return header, name, self.data, b"\n" * ((len(name) + len(self.data)) % 2)


def read(data: bytes, thin: bool) -> list[Member]:
    members = []
    long_names = StringTable(b"", 0, data)
    at = MAGIC_BYTES
    while at < len(data):
        member = Member(data, at, thin, long_names)
        if member.special and member.name == LONG_NAMES:
            end = b"\n" if b"/\n" in member.data or b"\0" not in member.data else b"\0"
            long_names = StringTable(member.data, member.data_offset, data, end)
        members.append(member)
        at = member.end_at(at)
    return members
