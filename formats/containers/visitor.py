"""What a walk asks of its caller."""

from formats.light import Mapping, NamedTuple, Protocol, Sequence


class Rewritten(NamedTuple):
    data: bytes
    """The very same object as the input when nothing changed."""

    renames: Mapping[bytes, bytes]
    """Linker-level symbol names, old to new. Apply them all at once, since two may swap."""


class Visitor(Protocol):
    """`member` is what follows the file's name in a finding: `(kernel.o)[gfx90a]`."""

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        """One raw bitcode file. It may hold several modules, and end in 4 or 8 stray bytes."""

    def external(
        self, path: str, member: str, size: int, listed: Sequence[bytes]
    ) -> Rewritten | None:
        """A thin archive's member, as it will be on disk; None to leave its entry alone.

        The archive has its `size` and the names `listed`, and both may be older than the file.
        The renames apply to those names.
        """

    def native(self, member: str, host: bool) -> None:
        """Native code lies beside bitcode that changed, and is kept as it is.

        With `host` it is all the host's part of an offloading program, and the bitcode a device's.
        Otherwise it may have been compiled from the same source as the bitcode.
        """

    def trailing(self, member: str, size: int) -> None:
        """Padding or a few stray bytes follow the bitcode, and LLVM rejects them. They are kept."""

    def unsupported(self, member: str, kind: str) -> None:
        """Something that may hold bitcode and cannot be rewritten. It is kept as it is."""

    def foreign(self, member: str) -> None:
        """Something that holds no bitcode. It is kept as it is."""
