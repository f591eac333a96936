"""Reads and writes the structures that are declared with `construct`, and raises our own errors."""

import struct
from collections.abc import Iterable
from io import BytesIO
from typing import Any

from construct import ConstructError

from formats import limits
from formats.errors import FormatError, Refusal

_ERRORS = (ConstructError, struct.error)  # compiled layouts raise the second


def parse(layout: Any, data: bytes, offset: int, what: str, **parameters: int) -> Any:
    stream = BytesIO(data)
    stream.seek(min(offset, len(data)))
    try:
        return layout.parse_stream(stream, **parameters)
    except _ERRORS:
        raise FormatError(f"{what} is cut short or damaged", min(offset, len(data))) from None


def build(layout: Any, fields: Any, what: str, **parameters: int) -> bytes:
    try:
        built: bytes = layout.build(fields, **parameters)
    except _ERRORS:
        raise Refusal(f"the new sizes and offsets do not fit in {what}") from None
    return built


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
