"""Writes a name again with other address spaces. All other characters are copied."""

from formats.light import Iterator, Mapping
from formats.mangling.cursor import SEQ_ID_DIGITS
from formats.mangling.dialects import Dialect, qualifier
from formats.mangling.interface import ManglingError
from formats.mangling.reading import Reading
from formats.mangling.tree import SUBSTITUTION, Tree

Edit = tuple[int, int, str]


def substitution(number: int) -> str:
    digits = ""
    rest = number - 1
    while rest > 0 or (number and not digits):
        rest, digit = divmod(rest, 36)
        digits = SEQ_ID_DIGITS[digit] + digits
    return f"S{digits}_"


def rewrite(
    name: str, parsed: Tree, reading: Reading, moves: Mapping[int, int], writes_zero: bool
) -> str:
    edits: list[Edit] = []
    added: list[int] = []
    removed: list[int] = []
    for qualifiers in reading.sites:
        space = moves.get(qualifiers.space or 0)
        if space is None:
            continue
        # In C++, no qualifier at all would be another type: the one with the default space.
        written = space != 0 or writes_zero or reading.dialect is Dialect.CXX
        edits.append((qualifiers.start, qualifiers.end, qualifier(space) if written else ""))
        slot = reading.site_slots.get(qualifiers)
        if slot is not None and written == (qualifiers.space is None):
            (added if written else removed).append(slot)
    if reading.dialect in (Dialect.TRANSLATOR, Dialect.SPIR_1_2):
        edits += renumber(parsed, added, removed)

    pieces: list[str] = []
    copied = 0
    for start, end, text in sorted(edits):
        pieces += name[copied:start], text
        copied = end
    return "".join(pieces) + name[copied:]


def renumber(parsed: Tree, added: list[int], removed: list[int]) -> Iterator[Edit]:
    """For the dialects in which a qualifier has a slot only if it is written."""
    from bisect import bisect_left, bisect_right

    for node in parsed.nodes:
        if node.kind is SUBSTITUTION:
            gone = bisect_left(removed, node.number)
            if removed[gone : gone + 1] == [node.number]:
                raise ManglingError("it substitutes a qualifier that would vanish")
            number = node.number + bisect_right(added, node.number) - gone
            yield node.start, node.start + len(node.text), substitution(number)
