"""The members of an `ar` archive, in the GNU, BSD and COFF spellings."""

import re
from dataclasses import dataclass
from typing import Any

from construct import Bytes, Const, Struct

from formats.containers.structs import StringTable, build, cut, parse
from formats.errors import FormatError, Refusal

MAGIC_BYTES = 8
LONG_NAMES = b"//"
BSD_ALIGNMENT = 8

# The date, owner, group and mode pass through unread.
_HEADER = Struct("name" / Bytes(16), "status" / Bytes(32), "size" / Bytes(10), Const(b"`\n"))
_HEADER_BYTES: int = _HEADER.sizeof()
_WHAT = "an archive member's header"
_BSD_NAME = re.compile(rb"#1/(\d+) *")
_LONG_NAME = re.compile(rb"/(\d+)(:?)")


@dataclass(slots=True)
class Member:
    offset: int
    header: Any
    name: bytes
    special: bool
    """Part of the archive's own structure: a symbol index, or the long names."""
    bsd_name: bytes
    """The name with its padding, where that stands before the data."""
    size: int
    data: bytes
    """Empty in a thin archive, where `size` is that of another file."""

    @property
    def data_offset(self) -> int:
        return self.offset + _HEADER_BYTES + len(self.bsd_name)

    def replace(self, data: bytes) -> None:
        self.data, self.size = data, len(data)

    def bsd_name_at(self, offset: int) -> bytes:
        """The name as it is stored at `offset`, padded again if its padding aligned the data."""
        if not self.bsd_name or self.data_offset % BSD_ALIGNMENT:
            return self.bsd_name
        if (offset - self.offset) % BSD_ALIGNMENT == 0:
            return self.bsd_name
        return self.name + bytes(-(offset + _HEADER_BYTES + len(self.name)) % BSD_ALIGNMENT)

    def end_at(self, offset: int) -> int:
        end = offset + _HEADER_BYTES + len(self.bsd_name_at(offset)) + len(self.data)
        return end + end % 2

    def written_at(self, offset: int) -> tuple[bytes, ...]:
        name = self.bsd_name_at(offset)
        fields = {**self.header, "size": b"%-10d" % (len(name) + self.size)}
        if name != self.bsd_name:
            fields["name"] = b"#1/%-13d" % len(name)
        padding = b"\n" * ((len(name) + len(self.data)) % 2)
        return build(_HEADER, fields, _WHAT), name, self.data, padding


def read(data: bytes, thin: bool) -> list[Member]:
    members = []
    long_names = StringTable(b"", 0, data)
    at = MAGIC_BYTES
    while at < len(data):
        member = _member(data, at, thin, long_names)
        if member.special and member.name == LONG_NAMES:
            end = b"\n" if b"/\n" in member.data or b"\0" not in member.data else b"\0"
            long_names = StringTable(member.data, member.data_offset, data, end)
        members.append(member)
        at = member.end_at(at)
    return members


def _member(data: bytes, at: int, thin: bool, long_names: StringTable) -> Member:
    header = parse(_HEADER, data, at, _WHAT)
    if not header.size.strip().isdigit():
        raise FormatError("an archive member's size is not a number", at)
    size, start = int(header.size), at + _HEADER_BYTES
    name, bsd_name, special = header.name.rstrip(b" "), b"", False
    if match := _BSD_NAME.fullmatch(header.name):
        if int(match[1]) > size:
            raise FormatError("an archive member's name is longer than the member", at)
        bsd_name = cut(data, start, int(match[1]), "an archive member's name")
        name, size, start = bsd_name.rstrip(b"\0"), size - len(bsd_name), start + len(bsd_name)
    elif match := _LONG_NAME.match(name):
        if match[2]:
            cause = "the thin archive points into another archive: migrate that, then remake this"
            raise Refusal(cause, at)
        name = long_names.read([int(match[1])])[0].removesuffix(b"/")
    elif not (special := name.startswith(b"/")):
        name = name.removesuffix(b"/")
    special = special or (at == MAGIC_BYTES and name.startswith(b"__.SYMDEF"))
    body = b"" if thin and not special else cut(data, start, size, "an archive member")
    return Member(at, header, name, special, bsd_name, size, body)
