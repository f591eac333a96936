"""Gives metadata nodes and attribute groups the numbers that they had before a migration.

LLVM numbers them as it prints. One new node would shift every later `!dbg !N`, and bury the change.
The numbers carry no meaning, so a poor pairing makes the diff longer, but never wrong.
"""

from collections import deque
from collections.abc import Iterator
from itertools import count

from formats.light import re
from migrate.diff.lines import gaps

# Strings are matched only to be passed over.
_REFERENCE = re.compile(r'"[^"]*"|([!#][0-9]+)')
_DEFINITION = re.compile(r"(?:attributes (?=#))?([!#][0-9]+) = ")


class _Text:
    def __init__(self, lines: list[str]) -> None:
        self.users: list[str] = []
        # What `!3` or `#3` stands for.
        self.definitions: dict[str, str] = {}
        for line in lines:
            if match := _DEFINITION.match(line):
                self.definitions[match[1]] = line[match.end() :]
            elif "!" in line or "#" in line:
                self.users.append(line)


def _references(line: str) -> list[str]:
    return [reference for reference in _REFERENCE.findall(line) if reference]


def _shape(line: str) -> str:
    """A line without its numbers, and without the address spaces that a remap changes all over."""
    return re.sub(r"(?<=[!#])[0-9]+| addrspace\([0-9]+\)", "", line)


def users(lines: list[str], places: list[int]) -> list[int]:
    """The lines that refer to a node that is defined at one of these places."""
    names = {match[1] for i in places if (match := _DEFINITION.match(lines[i]))}
    if not names:
        return []
    return [i for i, line in enumerate(lines) if "!" in line and names & {*_references(line)}]


def like(old: list[str], new: list[str]) -> list[str]:
    """The lines `new`, numbered as far as possible like `old`."""
    before, after = _Text(old), _Text(new)
    if before.definitions == after.definitions:
        return new
    names = _Pairing(before, after).names
    for sigil in "!#":
        fresh = count(
            1 + max((int(n[1:]) for n in before.definitions if n[0] == sigil), default=-1)
        )
        for name in after.definitions:
            if name[0] == sigil and name not in names:
                names[name] = f"{sigil}{next(fresh)}"
    lines = [
        _REFERENCE.sub(lambda match: names.get(match[0], match[0]), line)
        if "!" in line or "#" in line
        else line
        for line in new
    ]
    defined = [(i, m[1]) for i, line in enumerate(lines) if (m := _DEFINITION.match(line))]
    # Attribute groups are printed before metadata.
    order = sorted(defined, key=lambda place: (place[1][0] == "!", int(place[1][1:])))
    for (i, _), line in zip(defined, [lines[i] for i, _ in order], strict=True):
        lines[i] = line
    return lines


class _Pairing:
    """`names` maps new names to old: for equal contents, or else for use in the same place."""

    def __init__(self, old: _Text, new: _Text) -> None:
        self._old, self._new = old, new
        self.names: dict[str, str] = {}
        self._taken: set[str] = set()
        by_contents = {contents: name for name, contents in old.definitions.items()}
        for name, contents in new.definitions.items():
            is_plain = not contents.startswith("distinct") and not _references(contents)
            if is_plain and contents in by_contents:
                self._pair(by_contents[contents], name)
        pending = deque(self._corresponding_lines())
        while pending:
            for before, after in self._corresponding_nodes(*pending.popleft()):
                if self._pair(before, after):
                    pending.append((old.definitions[before], new.definitions[after]))

    def _pair(self, old: str, new: str) -> bool:
        if new in self.names or old in self._taken:
            return False
        self.names[new] = old
        self._taken.add(old)
        return True

    def _corresponding_lines(self) -> Iterator[tuple[str, str]]:
        old, new = self._old.users, self._new.users
        i = j = 0
        for a, b in gaps([*map(_key, old)], [*map(_key, new)]):
            yield from zip(old[i : a.start], new[j : b.start], strict=True)
            if len(a) == len(b):
                yield from zip(old[a.start : a.stop], new[b.start : b.stop], strict=True)
            i, j = a.stop, b.stop
        yield from zip(old[i:], new[j:], strict=True)

    def _corresponding_nodes(self, old_line: str, new_line: str) -> Iterator[tuple[str, str]]:
        """Not attribute groups: a changed one gets a new number, so that its users show."""
        before, after = self._old.definitions, self._new.definitions
        old = [name for name in _references(old_line) if name[0] == "!" and name in before]
        new = [name for name in _references(new_line) if name[0] == "!" and name in after]
        if len(old) == len(new):
            yield from zip(old, new, strict=True)
            return
        by_shape: dict[str, deque[str]] = {}
        for name in old:
            by_shape.setdefault(_shape(before[name]), deque()).append(name)
        for name in new:
            if alike := by_shape.get(_shape(after[name])):
                yield alike.popleft(), name


def _key(line: str) -> str:
    """Named lists correspond by their names, whatever they hold."""
    return line.partition(" ")[0] if line.startswith("!") else _shape(line)
