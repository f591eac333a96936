"""The parts of a data layout that name address spaces."""

import re
from collections.abc import Iterable

from formats.errors import FormatError, Refusal

_POINTER = r"p([a-z]*)([0-9]{0,8})(:.*)"
_DEFAULT_POINTER = ("", ":64:64")


class Layout:
    def __init__(self, string: str, offset: int | None = None) -> None:
        self.string = string
        self._offset = offset
        self._parts = string.split("-") if string else []
        self.alloca_space = self._space("A")
        self.program_space = self._space("P")

    def _number(self, digits: str) -> int:
        if not (digits.isascii() and digits.isdigit() and len(digits) <= 8):
            raise FormatError(
                f'the data layout "{self.string}" has a bad address space', self._offset
            )
        return int(digits)

    def _space(self, letter: str) -> int:
        parts = [part for part in self._parts if part[:1] == letter]
        return self._number(parts[-1][1:]) if parts else 0

    @property
    def symbol_prefix(self) -> str:
        """What a linker sees before each name."""
        return "_" if {"m:o", "m:x"} & set(self._parts) else ""

    def moved(
        self, moves: dict[int, int], allocas: int, functions: int, spaces: Iterable[int]
    ) -> str:
        """The layout after the permutation `moves`, in which each of `spaces` keeps its width."""
        wanted = {"A": allocas, "P": functions}
        now = {"A": self.alloca_space, "P": self.program_space}
        parts = []
        for part in self._moved_pointers(moves, spaces):
            letter = part[:1]
            if letter in wanted and wanted[letter] != now[letter]:
                parts += [f"{letter}{wanted[letter]}"] if wanted[letter] else []
            elif letter == "G" and (space := self._number(part[1:])):
                parts.append(f"G{moves.get(space, space)}")
            elif part.startswith("ni:"):
                parts.append(self._moved_non_integral(part, moves))
            else:
                parts.append(part)
        present = {part[:1] for part in parts}
        parts += [f"{key}{space}" for key, space in wanted.items() if space and key not in present]
        return "-".join(parts)

    def _moved_non_integral(self, part: str, moves: dict[int, int]) -> str:
        spaces = [self._number(digits) for digits in part.split(":")[1:]]
        moved = [moves.get(space, space) for space in spaces]
        if 0 in moved:
            raise Refusal(
                f"the non-integral address space {spaces[moved.index(0)]} cannot become 0"
            )
        return ":".join(["ni", *map(str, moved)])

    def _moved_pointers(self, moves: dict[int, int], spaces: Iterable[int]) -> list[str]:
        """A space that is not listed is like space 0, so after a new 0 it may need a part."""
        matches = [re.fullmatch(_POINTER, part) for part in self._parts]
        listed = {int(match[2] or 0): (match[1], match[3]) for match in matches if match}
        default = listed.get(0, _DEFAULT_POINTER)
        before = {space: listed.get(space, default) for space in (0, *listed, *moves, *spaces)}
        after = {moves.get(space, space): spec for space, spec in before.items()}
        if after == before:
            return self._parts
        if after[0][0]:
            raise Refusal("an address space with unstable or external pointers cannot become 0")
        unlisted = {s: spec for s, spec in after.items() if spec != after[0]}
        if after[0] != _DEFAULT_POINTER:
            unlisted[0] = after[0]
        parts = []
        for part, match in zip(self._parts, matches, strict=True):
            if match:
                space = moves.get(int(match[2] or 0), int(match[2] or 0))
                unlisted.pop(space, None)
                part = _pointer(space, after[space])
            parts.append(part)
        return [*parts, *(_pointer(space, spec) for space, spec in sorted(unlisted.items()))]


def _pointer(space: int, spec: tuple[str, str]) -> str:
    return f"p{spec[0]}{space or ''}{spec[1]}"
