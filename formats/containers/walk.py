"""Descends through nested containers, and keeps track of where it is."""

import sys

from formats import limits, text
from formats.containers import magic
from formats.containers.visitor import Rewritten, Visitor
from formats.errors import BcmigrateError, FormatError
from formats.light import Iterator, ModuleType, NamedTuple, cache, contextmanager

# Each has rewrite(data, walk). Those whose files tell their own length have end(data, start) too.
_MODULES = {
    magic.BITCODE: "bitcode",
    magic.WRAPPER: "wrapper",
    magic.ARCHIVE: "archive",
    magic.THIN_ARCHIVE: "archive",
    magic.BUNDLE: "bundle",
    magic.COMPRESSED_BUNDLE: "compressed_bundle",
    magic.OFFLOAD_BINARY: "offload_binary",
    magic.ELF: "elf",
    magic.FATBINARY: "fatbinary",
}
# A linker concatenates these when it merges sections. Their entries have names of their own.
OFFLOAD_KINDS = (magic.BUNDLE, magic.COMPRESSED_BUNDLE, magic.OFFLOAD_BINARY)


def rewrite(data: bytes, visitor: Visitor, member: str = "") -> Rewritten:
    """`data` with each bitcode file in it replaced by what the visitor makes of it."""
    return Walk(visitor, member, 0, Counters(len(data)), {}).visit_member(data)


@cache
def module(kind: str) -> ModuleType:
    __import__(name := f"formats.containers.{_MODULES[kind]}")
    return sys.modules[name]


@contextmanager
def starting_at(start: int) -> Iterator[None]:
    """For code that reads a slice of a member: adds the slice's `start` to an error's offset."""
    try:
        yield
    except BcmigrateError as error:
        if not error.member and error.offset is not None:
            error.offset += start
        raise


class Counters:
    """The running counts that all the nesting levels of one input share."""

    def __init__(self, size: int) -> None:
        # For each piece of native code that the visitor has yet to hear of: is it the host's?
        self.native: list[bool] = []
        self.decompressible = min(limits.DECOMPRESSED_BYTES, limits.DECOMPRESSION_RATIO * size)


class Walk(NamedTuple):
    visitor: Visitor
    member: str
    depth: int
    counters: Counters
    children: dict[str, int]  # how often each name has been met in this member
    host: bool = False  # within a bundle's host entry

    def deeper(self) -> "Walk":
        return self._replace(depth=self._next_depth())

    def _next_depth(self) -> int:
        if self.depth >= limits.CONTAINER_DEPTH:
            raise FormatError(f"containers nest more than {limits.CONTAINER_DEPTH} deep", 0)
        return self.depth + 1

    def child(self, name: bytes, brackets: str = "[]") -> "Walk":
        """The walk of a member. A second member with the same name is called `name#2`."""
        if len(self.member) + len(name) > limits.MEMBER_NAME_BYTES:
            raise FormatError(f"a member's name is over {limits.MEMBER_NAME_BYTES} bytes long", 0)
        label = first = text.decode(name)
        while label in self.children:
            self.children[first] += 1
            label = f"{first}#{self.children[first]}"
        self.children[label] = 1
        member = self.member + brackets[0] + label + brackets[1]
        return Walk(self.visitor, member, self._next_depth(), self.counters, {}, self.host)

    def blame(self, error: BcmigrateError) -> None:
        """Puts this member's name on an error, unless the error already names an inner member."""
        error.member = error.member or self.member

    def visit_member(self, data: bytes) -> Rewritten:
        earlier = len(self.counters.native)
        try:
            result = self.visit(data)
        except BcmigrateError as error:
            self.blame(error)
            raise
        if result.data == data:
            return result if result.data is data else Rewritten(data, result.renames)
        # An archive's members are unrelated. In other containers, the native code and the
        # bitcode were compiled from the same source, and may now disagree.
        if (native := self.counters.native[earlier:]) and magic.identify(data) != magic.ARCHIVE:
            self.visitor.native(self.member, host=all(native))
        del self.counters.native[earlier:]
        return result

    def visit(self, data: bytes) -> Rewritten:
        kind = magic.identify(data)
        if kind is None:
            if method := magic.compression(data):
                return self.unsupported(data, f"{method}-compressed data")
            return self.foreign(data)
        if kind in OFFLOAD_KINDS:
            from formats.containers import sequence

            return Rewritten(sequence.rewrite(data, self, b"appended").data, {})
        if kind in _MODULES:
            result: Rewritten = module(kind).rewrite(data, self)
            return result
        if not self.member or magic.may_hold_bitcode(data):
            return self.unsupported(data, kind)
        return self.foreign(data)

    def foreign(self, data: bytes) -> Rewritten:
        self.counters.native.append(self.host)
        self.visitor.foreign(self.member)
        return Rewritten(data, {})

    def unsupported(self, data: bytes, kind: str) -> Rewritten:
        self.visitor.unsupported(self.member, kind)
        return Rewritten(data, {})
