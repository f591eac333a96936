"""The METADATA_STRINGS record: a count, an offset, and a blob of VBR6 lengths and characters."""

import cython
from cython.cimports.formats.bitstream.tree import Block, Record

from formats.bitstream import pack_vbr6, unpack_vbr6
from formats.errors import FormatError
from formats.ir.tables.records import require
from formats.light import Sequence
from formats.text import encode


def _lengths(block: Block, record: Record) -> tuple[list[int], bytes]:
    require(block, record, 2)
    count, offset, blob = record.ops[0], record.ops[1], record.blob or b""
    if offset <= len(blob) and 6 * count <= 8 * offset:
        lengths = unpack_vbr6(blob[:offset], count)
        if offset + sum(lengths) <= len(blob):
            return lengths, blob[offset : offset + sum(lengths)]
    raise FormatError("the metadata strings are cut short", block.start)


def unpack(block: Block, record: Record) -> list[str]:
    length: cython.Py_ssize_t
    characters: bytes
    lengths, characters = _lengths(block, record)
    start: cython.Py_ssize_t = 0
    strings = []
    for length in lengths:
        strings.append(characters[start : start + length].decode("utf-8", "surrogateescape"))
        start += length
    return strings


def extend(block: Block, record: Record, strings: Sequence[str]) -> None:
    lengths, characters = _lengths(block, record)
    added = [encode(string) for string in strings]
    packed = pack_vbr6(lengths + [len(string) for string in added])
    record.ops[:2] = len(lengths) + len(added), len(packed)
    record.blob = b"".join([packed, characters, *added])
