"""clang-offload-bundler's binary format: a table of entries, then one payload for each."""

from math import gcd

from construct import Const, GreedyBytes, Int64ul, Prefixed, PrefixedArray, Struct, Tell

from formats.containers.magic import BUNDLE_MAGIC
from formats.containers.splice import Part, Splice
from formats.containers.structs import build, parse
from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk
from formats.light import Any, re

_ENTRY = Struct("offset" / Int64ul, "size" / Int64ul, "id" / Prefixed(Int64ul, GreedyBytes))
_HEADER = Struct(Const(BUNDLE_MAGIC), "entries" / PrefixedArray(Int64ul, _ENTRY), "end" / Tell)
_WHAT = "the offload bundle's header"
# Older IDs leave out the triple's environment, so the processor has no fixed position.
_PROCESSOR = re.compile(rb"-((?:gfx|sm_).*)")


def entry_name(entry_id: bytes) -> bytes:
    """The target ID in `kind-arch-vendor-os-environment-target`, or else the triple."""
    if processor := _PROCESSOR.search(entry_id):
        return processor[1]
    fields = entry_id.rstrip(b"-").split(b"-", 5)
    return fields[5] if len(fields) > 5 else b"-".join(fields[1:]) or entry_id


def is_host(entry_id: bytes) -> bool:
    return entry_id.startswith(b"host-")


def end(data: bytes, start: int) -> int:
    header = parse(_HEADER, data, start, _WHAT)
    ends: list[int] = [start + entry.offset + entry.size for entry in header.entries]
    return min(max([header.end, *ends]), len(data))


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    header = parse(_HEADER, data, 0, _WHAT)
    head, payloads = Part(0, header.end), _payloads(header.entries)
    splice = Splice(data, [head, *payloads], "a bundle entry")
    for entry, payload in zip(header.entries, payloads, strict=True):
        if old := data[payload.start : payload.end]:
            child = walk.child(entry_name(entry.id))._replace(host=is_host(entry.id))
            payload.replace(old, child.visit_member(old).data)
    if not splice.changed:
        return Rewritten(data, {})
    splice.place()
    for entry, payload in zip(header.entries, payloads, strict=True):
        entry.offset, entry.size = payload.new_start, payload.new_size
    head.replacement = build(_HEADER, header, _WHAT)
    return Rewritten(splice.join(), {})


def _payloads(entries: Any) -> list[Part]:
    # The bundle does not record --bundle-align, so take the largest that fits every offset.
    alignment = gcd(*(entry.offset for entry in entries))
    return [Part(entry.offset, entry.offset + entry.size, alignment) for entry in entries]
