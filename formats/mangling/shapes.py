"""Overloads that are renamed alike, so that a library of thousands needs a few dozen parses."""

import re

from formats import limits
from formats.mangling.dialects import SPIRV_PREFIX

# Of a C function's identifier, all that matters is whether it is a SPIR-V builtin's.
HEAD, SPIRV_HEAD = "_Z1f", f"_Z{len(SPIRV_PREFIX)}{SPIRV_PREFIX}"
# A vector that is spelled out takes one slot, whatever its size and element.
VECTOR = "Dv2_f"
# Inside an identifier, what looks like a vector is none.
NO_IDENTIFIER = f"(?:[a-jlmstvPKV]|{VECTOR}|Dh|U3AS[0-9]|S[0-9]?_)*"


def _stand_in(head: str) -> str:
    return SPIRV_HEAD if SPIRV_PREFIX in head else HEAD


class Shape:
    """`name` stands for every name that differs from it only in identifier and vectors."""

    __slots__ = ("head", "name", "skip", "vectors")

    def __init__(self, head: str, tail: str, vectors: list[str]) -> None:
        stand_in = _stand_in(head)
        self.name = stand_in + tail
        self.skip = len(stand_in)
        self.head = head
        self.vectors = vectors

    def fill(self, renamed: str) -> str:
        tail = renamed[self.skip :]
        if self.vectors:
            tail = tail.replace(VECTOR, "{}").format(*self.vectors)
        return self.head + tail


class Shapes:
    def __init__(self) -> None:
        self.match_size = re.compile("_ZL?([1-9][0-9]{0,5})").match
        self.split_vectors = re.compile("(Dv[0-9]+_(?:Dh|[a-jlmst]))").split
        self.has_no_identifier = re.compile(NO_IDENTIFIER).fullmatch

    def _split(self, name: str) -> tuple[str, str] | None:
        """None unless the name is one identifier and then parameters."""
        size = self.match_size(name)
        if not size or len(name) > limits.NAME_BYTES:
            return None
        split = size.end() + int(size[1])
        return None if name[split : split + 1] in ("I", "B", "") else (name[:split], name[split:])

    def unnamed(self, name: str) -> str:
        """The same for all exported functions that have these parameters."""
        parts = None if name.startswith("_ZL") else self._split(name)
        return _stand_in(parts[0]) + parts[1] if parts else name

    def of(self, name: str) -> Shape | None:
        parts = self._split(name)
        if not parts:
            return None
        head, tail = parts
        if "Dv" in tail:
            pieces = self.split_vectors(tail)
            general = VECTOR.join(pieces[::2])
            if self.has_no_identifier(general):
                return Shape(head, general, pieces[1::2])
        return Shape(head, tail, [])
