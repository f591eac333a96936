"""NVIDIA's fat binary, read only to tell whether it holds more than PTX and machine code."""

from construct import Bytes, Int16ul, Int32ul, Int64ul, Struct

from formats.containers import magic
from formats.containers.structs import parse
from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk

_HEADER = Struct("magic" / Bytes(4), "version" / Int16ul, "header_size" / Int16ul, "size" / Int64ul)
_ENTRY = Struct("kind" / Int16ul, "version" / Int16ul, "header_size" / Int32ul, "size" / Int64ul)
_PTX, _CUBIN, _NVVM = 1, 2, 8


def end(data: bytes, start: int) -> int:
    header = parse(_HEADER, data, start, "the fat binary's header")
    size: int = max(header.header_size + header.size, _HEADER.sizeof())
    return min(start + size, len(data))


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    at, stop = _HEADER.sizeof(), end(data, 0)
    while at < stop:
        entry = parse(_ENTRY, data, at, "a fat binary's entry")
        if entry.kind not in (_PTX, _CUBIN):
            return walk.unsupported(data, magic.LTO_IR if entry.kind == _NVVM else magic.FATBINARY)
        at += max(entry.header_size + entry.size, _ENTRY.sizeof())
    if magic.may_hold_bitcode(data[at:]):
        return walk.unsupported(data, magic.FATBINARY)
    return walk.foreign(data)
