"""The `memory` attribute. Two bits say whether each kind of memory is read (1) or written (2).

    version 0, LLVM 16 to 20    arguments, inaccessible, other
    version 1, LLVM 21          arguments, inaccessible, errno, other
    version 1, LLVM 22          the same, and then two kinds of the target's own
    version 2, LLVM 23          as in 22

A kind that the reader lacks joins the one that it was split from.
"""

from formats.ir import AttrKind
from formats.ir.tables.attributes import Key

_VERSION_SHIFT = 56
_ARGUMENTS_ONLY, _INACCESSIBLE_ONLY, _INACCESSIBLE_OR_ARGUMENTS = 45, 49, 50
_ACCESS = {0: AttrKind.READ_NONE, 1: AttrKind.READ_ONLY, 2: AttrKind.WRITEONLY}


def lowered(number: int, release: int) -> dict[Key, str | int | None]:
    """The attributes, with their values, that allow all that this `memory` does."""
    version = number >> _VERSION_SHIFT
    arguments, inaccessible, errno, other, *own = (number >> shift & 3 for shift in range(0, 12, 2))
    if not version:
        other, own = errno, []
    if release >= 22:
        return {AttrKind.MEMORY: min(version, 1) << _VERSION_SHIFT | number & 0xFFF}
    for access in own:
        inaccessible |= access
    if release == 21 and version:
        bits = arguments | inaccessible << 2 | errno << 4 | other << 6
        return {AttrKind.MEMORY: 1 << _VERSION_SHIFT | bits}
    other |= errno
    if release >= 16:
        return {AttrKind.MEMORY: arguments | inaccessible << 2 | other << 4}
    access = arguments | inaccessible | other
    kinds: list[Key] = [_ACCESS[access]] if access in _ACCESS else []
    if access and not other:
        both = _INACCESSIBLE_OR_ARGUMENTS if inaccessible else _ARGUMENTS_ONLY
        kinds.append(both if arguments else _INACCESSIBLE_ONLY)
    return dict.fromkeys(kinds)
