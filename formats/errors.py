"""The ways in which an input is turned down."""


class BcmigrateError(Exception):
    """An input that cannot be migrated.

    `offset` is a byte offset into the innermost file or member, and `member` is that member's
    place as it follows the file's name: `(kernel.o)[gfx90a]`.
    """

    def __init__(self, cause: str, offset: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.offset = offset
        self.member = ""

    def __str__(self) -> str:
        return self.cause if self.offset is None else f"offset {self.offset:#x}: {self.cause}"


class FormatError(BcmigrateError):
    """The bytes are damaged, or past one of `formats.limits`."""


class Refusal(BcmigrateError):
    """The input is well formed, but cannot be migrated faithfully."""


class Crash(BcmigrateError):
    """A rule failed with another exception, which is this one's `__cause__`."""
