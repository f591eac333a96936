"""Checked access to operands."""

from formats.bitstream import Block, Record
from formats.errors import FormatError
from formats.ir.schema import describe
from formats.light import Sequence
from formats.text import decode, encode


def require(block: Block, record: Record, operands: int) -> None:
    if record.size() < operands:
        raise too_short(block.id, record, block.start)


def too_short(block_id: int, record: Record, offset: int | None = None) -> FormatError:
    return FormatError(f"{describe(block_id, record.code)} is too short", offset)


def text(ops: Sequence[int]) -> str:
    return decode(ops) if isinstance(ops, bytes) else Record(0, list(ops)).text()


def chars(string: str) -> list[int]:
    return list(encode(string))
