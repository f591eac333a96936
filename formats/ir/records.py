"""Checked access to operands."""

from collections.abc import Sequence

from formats.bitstream import Block, Record
from formats.errors import FormatError
from formats.ir.roles import describe
from formats.text import decode, encode


def require(block: Block, record: Record, operands: int) -> None:
    if len(record.ops) < operands:
        raise FormatError(f"{describe(block.id, record.code)} is too short", block.start)


def text(ops: Sequence[int]) -> str:
    """Characters, cut to 8 bits as LLVM cuts them."""
    return decode(bytes([op & 0xFF for op in ops]))


def chars(string: str) -> list[int]:
    return list(encode(string))
