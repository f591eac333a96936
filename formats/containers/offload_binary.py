"""LLVM's OffloadBinary: one device image, after the strings that describe it."""

from construct import Array, Bytes, Int16ul, Int32ul, Int64ul, Struct, this

from formats.containers.splice import Part, Splice
from formats.containers.structs import StringTable, build, parse
from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk
from formats.errors import FormatError

_HEADER = Struct(
    "magic" / Bytes(4),
    "version" / Int32ul,
    "size" / Int64ul,
    "entry_offset" / Int64ul,
    "entry_size" / Int64ul,
)
_ENTRY = Struct(
    "image_kind" / Int16ul,
    "offload_kind" / Int16ul,
    "flags" / Int32ul,
    "string_offset" / Int64ul,
    "num_strings" / Int64ul,
    "image_offset" / Int64ul,
    "image_size" / Int64ul,
)
_STRING_ENTRIES = Array(this.count, Struct("key" / Int64ul, "value" / Int64ul))
_WHAT = "the offload binary's header"
_VERSION = 1
_ALIGNMENT = 8


def end(data: bytes, start: int) -> int:
    size: int = parse(_HEADER, data, start, _WHAT).size
    if not _HEADER.sizeof() <= size <= len(data) - start:
        raise FormatError("the offload binary's size is not that of its data", start)
    return start + size


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    header = parse(_HEADER, data, 0, _WHAT)
    if header.version != _VERSION:
        return walk.unsupported(data, f"offload binary version {header.version}")
    # Everything else lies before the image, so nothing that has an offset moves.
    entry = parse(_ENTRY, data, header.entry_offset, "the offload binary's entry")
    name = _name(data[: entry.image_offset], entry.string_offset, entry.num_strings)
    if header.entry_offset > entry.image_offset:
        return walk.unsupported(data, "offload binary with its image first")
    head = Part(0, _HEADER.sizeof())
    record = Part(header.entry_offset, header.entry_offset + _ENTRY.sizeof())
    image = Part(entry.image_offset, entry.image_offset + entry.image_size)
    tail = Part(len(data), len(data), _ALIGNMENT)
    splice = Splice(data, [head, record, image, tail], "the offload image")
    if old := data[image.start : image.end]:
        image.replace(old, walk.child(name).visit_member(old).data)
    if not splice.changed:
        return Rewritten(data, {})
    splice.place()
    header.size, entry.image_size = tail.new_start, image.new_size
    head.replacement = build(_HEADER, header, _WHAT)
    record.replacement = build(_ENTRY, entry, _WHAT)
    return Rewritten(splice.join(), {})


def _name(data: bytes, offset: int, count: int) -> bytes:
    entries = parse(_STRING_ENTRIES, data, offset, "the offload binary's string map", count=count)
    table = StringTable(data, offset, data)
    strings = dict(table.read((entry.key, entry.value)) for entry in entries)
    arch = strings.get(b"arch", b"")
    return arch if arch not in (b"", b"generic") else strings.get(b"triple") or b"image"
