"""The header that Darwin targets put before their bitcode."""

from construct import Bytes, Int32ul, Struct

from formats.containers import magic, sequence
from formats.containers.slices import cut
from formats.containers.splice import Part, Splice
from formats.containers.structs import build, parse
from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk, starting_at
from formats.errors import FormatError

_HEADER = Struct(
    "magic" / Bytes(4),
    "version" / Int32ul,
    "offset" / Int32ul,
    "size" / Int32ul,
    "cpu_type" / Int32ul,
)
_WHAT = "the wrapper header"
_ALIGNMENT = 16


def end(data: bytes, start: int) -> int:
    header = parse(_HEADER, data, start, _WHAT)
    size: int = max(header.offset + header.size, _HEADER.sizeof())
    if data.startswith(bytes(-size % _ALIGNMENT), start + size):
        size += -size % _ALIGNMENT
    return min(start + size, len(data))


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    # LLVM ignores what follows the wrapped bitcode, but that may be more files.
    if magic.may_hold_bitcode(data[end(data, 0) :]):
        new = sequence.rewrite(data, walk, b"bitcode")
        return Rewritten(new.data, new.renames)
    header = parse(_HEADER, data, 0, _WHAT)
    old = cut(data, header.offset, header.size, "the wrapped bitcode")
    if magic.identify(old) != magic.BITCODE:
        raise FormatError("the wrapper holds no bitcode", header.offset)
    head, body = Part(0, _HEADER.sizeof()), Part(header.offset, header.offset + header.size)
    splice = Splice(data, [head, body, Part(len(data), len(data), _ALIGNMENT)], "the bitcode")
    with starting_at(body.start):
        result = walk.visit(old)
    if result.data == old:
        return Rewritten(data, {})
    body.replacement = result.data
    header.size = len(result.data)
    head.replacement = build(_HEADER, header, _WHAT)
    splice.place()
    return Rewritten(splice.join(), result.renames)
