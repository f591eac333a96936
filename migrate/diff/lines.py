"""A line diff for texts of a million lines, where difflib alone would take hours.

It is a patience diff: lines that occur once on each side split the texts into small pieces.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from formats.light import NamedTuple

_CONTEXT = 3
# Pieces with more pairs of lines than this are too slow for difflib.
_SMALL = 10_000


class Gap(NamedTuple):
    """The lines `old` were replaced by the lines `new`."""

    old: range
    new: range


def gaps(old: Sequence[str], new: Sequence[str]) -> list[Gap]:
    """Where two texts differ, in order."""
    found, pending = [], [Gap(range(len(old)), range(len(new)))]
    while pending:
        a, b = _trimmed(old, new, pending.pop())
        matches = _matches(old[a.start : a.stop], new[b.start : b.stop]) if a and b else []
        if not matches:
            found += [Gap(a, b)] if a or b else []
            continue
        end_a, end_b = len(a), len(b)
        for i, j in [*reversed(matches), (-1, -1)]:
            if i + 1 < end_a or j + 1 < end_b:
                pending.append(Gap(a[i + 1 : end_a], b[j + 1 : end_b]))
            end_a, end_b = i, j
    return found


def _trimmed(old: Sequence[str], new: Sequence[str], gap: Gap) -> Gap:
    i, end_i, j, end_j = gap.old.start, gap.old.stop, gap.new.start, gap.new.stop
    while i < end_i and j < end_j and old[i] == new[j]:
        i, j = i + 1, j + 1
    while i < end_i and j < end_j and old[end_i - 1] == new[end_j - 1]:
        end_i, end_j = end_i - 1, end_j - 1
    return Gap(range(i, end_i), range(j, end_j))


def _matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Some pairs of equal lines, rising on both sides."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old.get(line)}
    if places:
        return _longest_rising([(i, places[line]) for i, line in enumerate(old) if line in places])
    if in_old.keys().isdisjoint(in_new):
        return []
    if len(old) == len(new) or len(old) * len(new) > _SMALL:
        # Most migrations change lines where they stand.
        return [(i, i) for i, (a, b) in enumerate(zip(old, new, strict=False)) if a == b]
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return [(i + k, j + k) for i, j, size in blocks for k in range(size)]


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest subsequence whose second numbers rise."""
    ends: list[int] = []  # For each length, the lowest number that a subsequence ends in.
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(ends, j))
        ends[length : length + 1] = [j]
    rising: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(rising) - 1:
            rising.append(pair)
    return rising[::-1]


def unified(old: Sequence[str], new: Sequence[str], titles: Sequence[str]) -> Iterator[str]:
    """Hunks, as `diff -u` writes them. `titles` has a heading for each old line."""
    hunks: list[list[Gap]] = []
    for gap in gaps(old, new):
        if not hunks or gap.old.start - hunks[-1][-1].old.stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(gap)
    for hunk in hunks:
        first, last = hunk[0], hunk[-1]
        lead, tail = min(_CONTEXT, first.old.start), min(_CONTEXT, len(old) - last.old.stop)
        a = _span(first.old.start - lead, last.old.stop + tail)
        b = _span(first.new.start - lead, last.new.stop + tail)
        title = titles[first.old.start] if first.old.start < len(titles) else ""
        yield f"@@ -{a} +{b} @@ {title}".rstrip()
        at = first.old.start - lead
        for gap in hunk:
            yield from (f" {line}" for line in old[at : gap.old.start])
            yield from (f"-{old[i]}" for i in gap.old)
            yield from (f"+{new[j]}" for j in gap.new)
            at = gap.old.stop
        yield from (f" {line}" for line in old[at : at + tail])


def _span(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"
