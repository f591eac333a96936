"""Raw bitcode, the innermost level of every container."""

from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk
from formats.errors import FormatError

_MAGIC_BYTES = 4
_ENTER_SUBBLOCK = 1  # in the low two bits; the magic and padding have other values there
_BLOCK_HEADER_BYTES = 8  # one word with the block's id, and one with its length in words
_MODULE_BLOCK = 8
_TOP_LEVEL_BLOCKS = (0, 8, 13, 23, 25)  # BLOCKINFO, MODULE, IDENTIFICATION, STRTAB, SYMTAB
_IGNORED_BYTES = (0, 4, 8)  # what LLVM allows after the last block
_SHOWN_BYTES = 16


def end(data: bytes, start: int) -> int:
    """Where the top-level blocks stop. Damage is for the bitstream reader to report."""
    at, size, has_module = start + _MAGIC_BYTES, len(data), False
    while at + _BLOCK_HEADER_BYTES <= size and data[at] & 3 == _ENTER_SUBBLOCK:
        header = int.from_bytes(data[at : at + _BLOCK_HEADER_BYTES], "little")
        length, block_id = header >> 32, header >> 2 & 0xFF
        stop = at + _BLOCK_HEADER_BYTES + 4 * length
        # A quarter of all stray bytes start like a block. A real one fits, or is cut short.
        if has_module and not (length and (stop <= size or _is_known(header & 0xFFFFFFFF))):
            break
        at, has_module = stop, has_module or block_id == _MODULE_BLOCK
    return min(at, size)


def _is_known(word: int) -> bool:
    """The first word of a block has 14 bits of fields, and then zeros."""
    return word >> 2 & 0xFF in _TOP_LEVEL_BLOCKS and 0 < word >> 10 < 16


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    stop = end(data, 0)
    extra = len(data) - stop
    if extra in _IGNORED_BYTES:
        return walk.visitor.bitcode(data, walk.member)
    from formats.containers import sequence

    ends = [file.end for kind, file in sequence.split(data) if kind is not None]
    rest = data[ends[-1] :]
    harmless = len(rest) <= max(_IGNORED_BYTES) or sequence.is_padding(rest)
    if len(ends) > 1:
        if not harmless:
            raise _trailing(rest, ends[-1])
        new = sequence.rewrite(data[: ends[-1]], walk, b"bitcode")
        result = Rewritten(new.data, new.renames)
    else:
        # This comes first: where the file is damaged, the reader's error says more than ours.
        result = walk.visitor.bitcode(data[:stop], walk.member)
        if not harmless:
            raise _trailing(rest, stop)
        walk.visitor.trailing(walk.member, extra)
    return Rewritten(result.data + rest, result.renames)


def _trailing(rest: bytes, start: int) -> FormatError:
    shown = rest[:_SHOWN_BYTES].hex(" ") + " ..." * (len(rest) > _SHOWN_BYTES)
    return FormatError(
        f"{len(rest)} trailing bytes after the bitcode are no bitcode: {shown}", start
    )
