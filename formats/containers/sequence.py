"""Files laid end to end with padding between, as a linker leaves them in a section."""

from collections.abc import Iterator, Mapping, Sequence

from formats.containers import magic
from formats.containers.splice import Part, Splice
from formats.containers.walk import OFFLOAD_KINDS, Walk, module, starting_at
from formats.light import NamedTuple, re

_MEASURABLE = (*OFFLOAD_KINDS, magic.BITCODE, magic.WRAPPER, magic.FATBINARY)
_PADDING = re.compile(rb"[\0\n]*")
_PAGE = 4096  # what HIP aligns its bundles to


class Contents(NamedTuple):
    data: bytes
    files: list[Part]
    renames: Mapping[bytes, bytes]
    """The renames of the files that are raw or wrapped bitcode."""


def rewrite(data: bytes, walk: Walk, name: bytes, alignment: int = 0) -> Contents:
    """`name` is for the files that do not name their own entries. `alignment` is 0 if unknown."""
    files: list[Part] = []
    for kind, file in split(data):
        # Offload binaries pad themselves, and their reader allows nothing between two.
        if files and kind != magic.OFFLOAD_BINARY:
            file.alignment = alignment or (_PAGE if file.start > files[-1].end else 1)
        files.append(file)
    return rewrite_files(data, files, walk, name)


def rewrite_files(data: bytes, files: Sequence[Part], walk: Walk, name: bytes) -> Contents:
    """The same, where the caller knows the files. Those that are only padding are left out."""
    visited, renames = [], dict[bytes, bytes]()
    for file in files:
        old = data[file.start : file.end]
        if is_padding(old):
            continue
        visited.append(file)
        kind = magic.identify(old)
        with starting_at(file.start):
            if kind in OFFLOAD_KINDS and module(kind).end(old, 0) == len(old):
                result = module(kind).rewrite(old, walk)
            elif kind is None and magic.may_hold_bitcode(old):
                result = walk.child(name).unsupported(old, "data of unknown layout")
            else:
                result = walk.child(name).visit_member(old)
        file.replace(old, result.data)
        renames.update(result.renames)
    splice = Splice(data, visited, "a file")
    if not splice.changed:
        return Contents(data, visited, {})
    splice.place()
    return Contents(splice.join(), visited, renames)


def is_padding(data: bytes) -> bool:
    return _PADDING.fullmatch(data) is not None


def split(data: bytes) -> Iterator[tuple[str | None, Part]]:
    """Each file with its kind. One that does not state its own length takes all the rest."""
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
