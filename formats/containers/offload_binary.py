"""LLVM's OffloadBinary: entries, the strings that describe them, then a device image for each.

Version 1 has exactly one entry. Version 2, from LLVM 23, has any number.
"""

from collections.abc import Sequence

from construct import Array, Bytes, If, Int16ul, Int32ul, Int64ul, Struct, this

from formats import limits
from formats.containers.slices import StringTable
from formats.containers.splice import Part, Splice
from formats.containers.structs import build, parse
from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk
from formats.errors import FormatError
from formats.light import Any

_HEADER = Struct(
    "magic" / Bytes(4),
    "version" / Int32ul,
    "size" / Int64ul,
    "entries_offset" / Int64ul,
    "entries_count" / Int64ul,  # in version 1, the size of the one entry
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
_ENTRIES = Array(this.count, _ENTRY)
_STRING_ENTRY = Struct(
    "key" / Int64ul, "value" / Int64ul, "value_size" / If(this._.version > 1, Int64ul)
)
_STRING_ENTRIES = Array(this.count, _STRING_ENTRY)
_STRING_ENTRY_BYTES = 16  # or more
_WHAT = "the offload binary's header"
_VERSIONS = (1, 2)
_ALIGNMENT = 8


def end(data: bytes, start: int) -> int:
    size: int = parse(_HEADER, data, start, _WHAT).size
    if not _HEADER.sizeof() <= size <= len(data) - start:
        raise FormatError("the offload binary's size is not that of its data", start)
    return start + size


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    header = parse(_HEADER, data, 0, _WHAT)
    if header.version not in _VERSIONS:
        return walk.unsupported(data, f"offload binary version {header.version}")
    at, count = header.entries_offset, 1 if header.version == 1 else header.entries_count
    entries = parse(_ENTRIES, data, at, "an offload binary's entry", count=count)
    images = [Part(entry.image_offset, entry.image_offset + entry.image_size) for entry in entries]
    # Everything else must lie before the images, so that only their offsets can move.
    first = min((image.start for image in images if image.new_size), default=len(data))
    names = _names(data[:first], entries, header.version)
    if at > first:
        return walk.unsupported(data, "offload binary with its image first")
    head, table = Part(0, _HEADER.sizeof()), Part(at, at + count * _ENTRY.sizeof())
    tail = Part(len(data), len(data), _ALIGNMENT)
    splice = Splice(data, [head, table, *images, tail], "an offload image")
    for name, image in zip(names, images, strict=True):
        if old := data[image.start : image.end]:
            image.replace(old, walk.child(name).visit_member(old).data)
    if not splice.changed:
        return Rewritten(data, {})
    splice.place()
    header.size = tail.new_start
    for entry, image in zip(entries, images, strict=True):
        entry.image_offset, entry.image_size = image.new_start, image.new_size
    head.replacement = build(_HEADER, header, _WHAT)
    table.replacement = build(_ENTRIES, entries, _WHAT, count=count)
    return Rewritten(splice.join(), {})


def _names(data: bytes, entries: Sequence[Any], version: int) -> list[bytes]:
    """Each entry's GPU, or else its triple."""
    what, names = "the offload binary's string map", []
    listed = sum(entry.num_strings for entry in entries)
    if listed * _STRING_ENTRY_BYTES > limits.STRING_REUSE * len(data):
        raise FormatError(f"{what} has more entries than there is room for", 0)
    table = StringTable(data, 0, data)
    for entry in entries:
        count = entry.num_strings
        pairs = parse(
            _STRING_ENTRIES, data, entry.string_offset, what, count=count, version=version
        )
        # Other values may be binary. These two are text, and end in a zero byte in each version.
        starts = dict(zip(table.read(pair.key for pair in pairs), pairs, strict=True))
        arch, triple = (
            table.read([starts[key].value])[0] if key in starts else b""
            for key in (b"arch", b"triple")
        )
        names.append(arch if arch not in (b"", b"generic") else triple or b"image")
    return names
