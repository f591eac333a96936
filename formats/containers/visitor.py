"""What a walk asks of its caller."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol


class Rewritten(NamedTuple):
    data: bytes
    """The very same object as the input when nothing changed."""

    renames: Mapping[bytes, bytes]
    """Linker-level symbol names, old to new. Apply them all at once, since two may swap."""


class Visitor(Protocol):
    """`member` is what follows the file's name in a finding: `(kernel.o)[gfx90a]`."""

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        """One raw bitcode file. It may hold several modules, and end in padding."""

    def external(
        self, path: str, member: str, size: int, listed: Sequence[bytes]
    ) -> Rewritten | None:
        """A thin archive's member, as it will be on disk; None to leave its entry alone.

        The archive has its `size` and the names `listed`, and both may be older than the file.
        The renames apply to those names.
        """

    def warn(self, member: str, message: str) -> None:
        """The result is well formed, but may not be all that was wanted."""

    def unsupported(self, member: str, kind: str) -> None:
        """Something that may hold bitcode and cannot be rewritten. It is kept as it is."""

    def foreign(self, member: str) -> None:
        """Something that holds no bitcode. It is kept as it is."""
