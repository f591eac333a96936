"""Files laid end to end with padding between, as a linker leaves them in a section."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from formats.containers import magic
from formats.containers.splice import Part, Splice
from formats.containers.walk import OFFLOAD_KINDS, Walk, module, starting_at

_MEASURABLE = (*OFFLOAD_KINDS, magic.BITCODE, magic.WRAPPER, magic.FATBINARY)
_PADDING = re.compile(rb"[\0\n]*")
_PAGE = 4096  # what HIP aligns its bundles to


class Sequence(NamedTuple):
    data: bytes
    files: list[Part]
    renames: Mapping[bytes, bytes]
    """The renames of the files that are raw or wrapped bitcode."""


def rewrite(data: bytes, walk: Walk, name: bytes, alignment: int = 0) -> Sequence:
    """`name` is for the files that do not name their own entries. `alignment` is 0 if unknown."""
    files: list[Part] = []
    renames: dict[bytes, bytes] = {}
    for kind, file in _split(data):
        # Offload binaries pad themselves, and their reader allows nothing between two.
        if files and kind != magic.OFFLOAD_BINARY:
            file.alignment = alignment or (_PAGE if file.start > files[-1].end else 1)
        files.append(file)
        old = data[file.start : file.end]
        with starting_at(file.start):
            if kind in OFFLOAD_KINDS:
                result = module(kind).rewrite(old, walk)
            elif kind is None and magic.may_hold_bitcode(old):
                result = walk.child(name).unsupported(old, "data of unknown layout")
            else:
                result = walk.child(name).visit_member(old)
        file.replace(old, result.data)
        renames.update(result.renames)
    splice = Splice(data, files, "a file")
    if not splice.changed:
        return Sequence(data, files, {})
    splice.place()
    return Sequence(splice.join(), files, renames)


def _split(data: bytes) -> Iterator[tuple[str | None, Part]]:
    at = 0
    while True:
        # Look for a magic number first, since some start with a zero byte or a newline.
        if not magic.identify(data[at : at + magic.HEAD_BYTES]):
            padding = _PADDING.match(data, at)
            at = padding.end() if padding else at
        if at == len(data):
            return
        kind = magic.identify(data[at : at + magic.HEAD_BYTES])
        end = module(kind).end(data, at) if kind in _MEASURABLE else len(data)
        yield kind, Part(at, end)
        at = end
