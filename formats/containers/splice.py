"""Puts resized parts back in a file, and moves what follows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from formats.errors import FormatError


@dataclass(slots=True)
class Part:
    """The bytes from `start` to `end`. A move keeps their old alignment, up to `alignment`."""

    start: int
    end: int
    alignment: int = 1
    replacement: bytes | None = None
    new_start: int = 0

    @property
    def new_size(self) -> int:
        return self.end - self.start if self.replacement is None else len(self.replacement)

    def replace(self, old: bytes, new: bytes) -> None:
        if new is not old:
            self.replacement = new


class Splice:
    """Parts may not overlap: one edit would undo another, and nesting would multiply the work."""

    def __init__(self, data: bytes, parts: Sequence[Part], what: str) -> None:
        self._data = data
        self._parts = sorted(parts, key=lambda part: (part.start, part.end))
        self._gaps: list[bytes] = []
        at = 0
        for part in self._parts:
            if part.end > len(data):
                raise FormatError(f"{what} runs past the end", min(part.start, len(data)))
            if part.start < min(at, part.end):
                raise FormatError(f"{what} overlaps another part of the file", part.start)
            at = max(at, part.end)

    @property
    def changed(self) -> bool:
        return any(part.replacement is not None for part in self._parts)

    def place(self) -> None:
        """Sets each `new_start`. Replacements may still change after this, but not in size."""
        self._gaps = []
        at = new_at = 0
        for part in self._parts:
            gap = self._data[at : part.start]
            # An empty part may lie inside another, and then has no place of its own.
            alignment = gcd(part.start, part.alignment or 1) if part.start >= at else 1
            if len(gap) < alignment and not gap.strip(b"\0"):
                gap = b""
            gap += bytes(-(new_at + len(gap)) % alignment)
            self._gaps.append(gap)
            part.new_start = new_at + len(gap)
            at, new_at = max(at, part.end), part.new_start + part.new_size
        self._gaps.append(self._data[at:])

    def join(self) -> bytes:
        view = memoryview(self._data)
        chunks: list[bytes | memoryview] = []
        for gap, part in zip(self._gaps, self._parts, strict=False):
            new = part.replacement
            chunks += gap, view[part.start : part.end] if new is None else new
        return b"".join([*chunks, self._gaps[-1]])
