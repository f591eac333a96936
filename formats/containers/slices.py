"""Checked reads of a container's parts and names."""

from formats import limits
from formats.errors import FormatError
from formats.light import Iterable


def cut(data: bytes, start: int, size: int, what: str) -> bytes:
    if start + size > len(data):
        raise FormatError(f"{what} runs past the end", min(start, len(data)))
    return data[start : start + size]


class StringTable:
    """Reads names by offset. Names may overlap, so their total size is limited to bound memory."""

    def __init__(self, table: bytes, offset: int, container: bytes, end: bytes = b"\0") -> None:
        self._table = table
        self._offset = offset
        self._allowance = limits.STRING_REUSE * len(container)
        self._end = end

    def read(self, starts: Iterable[int]) -> list[bytes]:
        strings = []
        for start in starts:
            stop = self._table.find(self._end, start)
            if stop < 0:
                raise FormatError("a name runs past the end of its string table", self._offset)
            self._allowance -= stop - start
            if self._allowance < 0:
                raise FormatError("the names in a string table overlap too much", self._offset)
            strings.append(self._table[start:stop])
        return strings
