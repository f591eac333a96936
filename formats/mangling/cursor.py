# cython: annotation_typing=False
"""A position in a name, and the ABI's terminals."""

from formats import limits
from formats.light import Sequence
from formats.mangling.interface import ManglingError
from formats.mangling.tree import Node, Tree

DIGITS = frozenset("0123456789")
SEQ_ID_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
NUMBER_DIGITS = 20  # enough for 64 bits


class Cursor:
    def __init__(self, text: str, at: int) -> None:
        self.text = text
        self.at = at
        self.depth = 0
        self.tree = Tree()

    def error(self, expected: str) -> ManglingError:
        return ManglingError(f"expected {expected} at character {self.at}")

    def peek(self, count: int = 1) -> str:
        return self.text[self.at : self.at + count]

    def take(self, word: str) -> bool:
        if self.at + len(word) > len(self.text):
            return False
        for i in range(len(word)):
            if self.text[self.at + i] != word[i]:
                return False
        self.at += len(word)
        return True

    def expect(self, word: str) -> None:
        if not self.take(word):
            raise self.error(f"'{word}'")

    def skip(self, characters: str | frozenset[str]) -> str:
        text, start = self.text, self.at
        end, size = start, len(text)
        while end < size and text[end] in characters:
            end += 1
        self.at = end
        return text[start:end]

    def number(self) -> int:
        digits = self.skip(DIGITS)
        if not 0 < len(digits) <= NUMBER_DIGITS:
            raise self.error("a number")
        return int(digits)

    def index(self, base: int = 10) -> int:
        """`_` is 0, `0_` is 1, and so on."""
        digits = self.skip(SEQ_ID_DIGITS[:base])
        if len(digits) > NUMBER_DIGITS:
            raise self.error("a shorter number")
        self.expect("_")
        return int(digits, base) + 1 if digits else 0

    def source_name(self) -> str:
        size = self.number()
        identifier = self.peek(min(size, len(self.text)))
        if not 0 < size == len(identifier):
            raise self.error(f"an identifier of {size} characters")
        self.at += size
        return identifier

    def descend(self) -> None:
        """Every cycle of the grammar passes through here; the caller lowers `depth` again."""
        self.depth += 1
        if self.depth > limits.MANGLING_DEPTH:
            raise ManglingError(f"nested more than {limits.MANGLING_DEPTH} deep")

    def add(
        self,
        kind: str,
        start: int,
        text: str = "",
        children: Sequence[Node] = (),
        slot: bool = True,
    ) -> Node:
        node = Node.fill(Node.__new__(Node), kind, start, text, tuple(children), slot)
        self.tree.nodes.append(node)
        return node
