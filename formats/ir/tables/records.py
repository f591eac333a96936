"""Checked access to operands."""

from collections.abc import Sequence

from formats.bitstream import Block, Record
from formats.errors import FormatError
from formats.ir.schema import describe
from formats.text import encode


def require(block: Block, record: Record, operands: int) -> None:
    if record.size() < operands:
        raise FormatError(f"{describe(block.id, record.code)} is too short", block.start)


def text(ops: Sequence[int]) -> str:
    return Record(0, list(ops)).text()


def chars(string: str) -> list[int]:
    return list(encode(string))
