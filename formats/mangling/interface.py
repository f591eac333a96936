"""What a caller passes in and catches."""

from formats.errors import BcmigrateError
from formats.light import NamedTuple


class ManglingError(BcmigrateError):
    """A name that may carry an address space cannot be parsed, or its spaces cannot be told."""


class Parameter(NamedTuple):
    """One parameter of an IR function type."""

    space: int | None  # None for anything but a pointer
    role: str = ""  # "sret", "byval" (also for byref) or ""


class Spaces(NamedTuple):
    """The numbers that a name leaves unsaid."""

    global_: int
    generic: int
