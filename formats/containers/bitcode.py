"""Raw bitcode, the innermost level of every container."""

from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk

_MAGIC_BYTES = 4
_ENTER_SUBBLOCK = 1  # in the low two bits; the magic and padding have other values there
_BLOCK_HEADER_BYTES = 8  # ends with the block's length in words


def end(data: bytes, start: int) -> int:
    """Where the top-level blocks stop. Damage is for the bitstream reader to report."""
    at = start + _MAGIC_BYTES
    while at + _BLOCK_HEADER_BYTES <= len(data) and data[at] & 3 == _ENTER_SUBBLOCK:
        at += _BLOCK_HEADER_BYTES
        at += 4 * int.from_bytes(data[at - 4 : at], "little")
    return min(at, len(data))


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    return walk.visitor.bitcode(data, walk.member)
