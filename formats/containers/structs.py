"""Reads and writes the structures that are declared with `construct`, and raises our own errors."""

import struct
from io import BytesIO

from construct import ConstructError

from formats.errors import FormatError, Refusal
from formats.light import Any

_ERRORS = (ConstructError, struct.error)  # compiled layouts raise the second


def parse(layout: Any, data: bytes, offset: int, what: str, **parameters: int) -> Any:
    stream = BytesIO(data)
    stream.seek(min(offset, len(data)))
    try:
        return layout.parse_stream(stream, **parameters)
    except _ERRORS:
        raise FormatError(f"{what} is cut short or damaged", min(offset, len(data))) from None


def build(layout: Any, fields: Any, what: str, **parameters: int) -> bytes:
    try:
        built: bytes = layout.build(fields, **parameters)
    except _ERRORS:
        raise Refusal(f"the new sizes and offsets do not fit in {what}") from None
    return built
