"""Moves the data layout so that moving back gives the same string."""

from formats.ir import DataLayout, Module
from formats.ir.tables.data_layout import SPACE_DIGITS
from formats.light import Iterable, NamedTuple, lru_cache
from formats.text import is_number
from rules import Refusal
from rules.maps import PRIVATE, PRIVATE_ZERO
from rules.spir import marker
from rules.spir.marker import Fact
from rules.spir.move import Move

# Unstable pointers, and those with external state. Other flags tell the value of null.
_FLAGS_NOT_IN_0 = frozenset("ue")


class _Pointer(NamedTuple):
    flags: str
    sizes: str


_DEFAULT_POINTER = _Pointer("", ":64:64")


def _read_pointer(part: str) -> tuple[int, _Pointer, str] | None:
    """The space of a `p` part, what it states, and its name, which is there from LLVM 22."""
    if not part.startswith("p"):
        return None
    head, colon, sizes = part[1:].partition(":")
    numbered = head.partition("(")[0]
    digits, name = numbered.lstrip("abcdefghijklmnopqrstuvwxyz"), head[len(numbered) :]
    if not (colon and is_number(digits or "0", SPACE_DIGITS)) or name[-1:] not in ")":
        raise Refusal(f'the part "{part}" of the data layout is not known')
    return int(digits or 0), _Pointer(numbered.removesuffix(digits), colon + sizes), name


def moved_layout(
    module: Module, move: Move, program_space: int, used: frozenset[int]
) -> tuple[str, list[Fact]]:
    """The new layout, and what the marker has to say of its spelling."""
    old = module.layout.string
    new, reverses = _moved(old, move, program_space, used)
    facts = [fact for fact in marker.read(module, "layout") if fact.spellings[1] == old]
    for fact in facts:
        if fact.map == move.target and _fits(module, fact.spellings[0], move, program_space):
            return fact.spellings[0], []
    if facts:
        return new, [Fact("layout", facts[0].map, (facts[0].spellings[0], new))]
    return new, [] if reverses else [Fact("layout", move.source, (old, new))]


def _fits(module: Module, string: str, move: Move, program_space: int) -> bool:
    """Whether an earlier layout can come back. Allocas that name no space follow its `A`."""
    layout = DataLayout(string)
    states_private = layout.alloca_space == move.target.number(PRIVATE)
    follow_it = bool(module.bodies.index.allocas[None])
    return layout.program_space == program_space and (states_private or not follow_it)


@lru_cache(maxsize=64)  # The modules of a batch share a few layouts.
def _moved(string: str, move: Move, program_space: int, used: frozenset[int]) -> tuple[str, bool]:
    old, permutation = DataLayout(string), move.permutation(used)
    new = moved_string(old, permutation, move.target.number(PRIVATE), program_space, used)
    inverse = {after: before for before, after in permutation.items()}
    back = moved_string(
        DataLayout(new), inverse, move.source.number(PRIVATE), old.program_space, map(move, used)
    )
    # A module on its way to released tools gets no marker if only the order of the parts is lost.
    reordered = move.target == PRIVATE_ZERO and sorted(back.split("-")) == sorted(string.split("-"))
    return new, back == string or reordered


def moved_string(
    layout: DataLayout, moves: dict[int, int], allocas: int, functions: int, spaces: Iterable[int]
) -> str:
    """The layout after the permutation `moves`, in which each of `spaces` keeps its width."""
    wanted = {"A": allocas, "P": functions}
    now = {"A": layout.alloca_space, "P": layout.program_space}
    parts = []
    for part in _moved_pointers(layout, moves, spaces):
        letter = part[:1]
        if letter in wanted and wanted[letter] != now[letter]:
            parts += [f"{letter}{wanted[letter]}"] if wanted[letter] else []
        elif letter == "G" and (space := layout.number(part[1:])):
            parts.append(f"G{moves.get(space, space)}")
        elif part.startswith("ni:"):
            parts.append(_moved_non_integral(layout, part, moves))
        else:
            parts.append(part)
    present = {part[:1] for part in parts}
    parts += [f"{key}{space}" for key, space in wanted.items() if space and key not in present]
    return "-".join(parts)


def _moved_non_integral(layout: DataLayout, part: str, moves: dict[int, int]) -> str:
    spaces = [layout.number(digits) for digits in part.split(":")[1:]]
    moved = [moves.get(space, space) for space in spaces]
    if 0 in moved:
        raise Refusal(f"the non-integral address space {spaces[moved.index(0)]} cannot become 0")
    return ":".join(["ni", *map(str, moved)])


def _moved_pointers(layout: DataLayout, moves: dict[int, int], spaces: Iterable[int]) -> list[str]:
    """A space without a `p` part is like space 0. When another becomes 0, it may need its own."""
    pointers = [_read_pointer(part) for part in layout.parts]
    listed = {space: spec for space, spec, _ in filter(None, pointers)}
    default = listed.get(0, _DEFAULT_POINTER)
    before = {space: listed.get(space, default) for space in (0, *listed, *moves, *spaces)}
    after = {moves.get(space, space): spec for space, spec in before.items()}
    if after == before and not any(name for _, _, name in filter(None, pointers)):
        return layout.parts
    if _FLAGS_NOT_IN_0.intersection(after[0].flags):
        raise Refusal("an address space with unstable or external pointers cannot become 0")
    unlisted = {s: spec for s, spec in after.items() if spec != after[0]}
    if after[0] != _DEFAULT_POINTER:
        unlisted[0] = after[0]
    parts = []
    for part, pointer in zip(layout.parts, pointers, strict=True):
        if pointer:
            old, _, name = pointer
            space = moves.get(old, old)
            unlisted.pop(space, None)
            part = _spell(space, after[space], name)
        parts.append(part)
    return [*parts, *(_spell(space, spec) for space, spec in sorted(unlisted.items()))]


def _spell(space: int, spec: _Pointer, name: str = "") -> str:
    return f"p{spec.flags}{space or ''}{name}{spec.sizes}"
