"""The standard streams, and paths such as /dev/stdout that name an open descriptor."""

import io
import os
import sys

from formats.light import TYPE_CHECKING, BinaryIO, TextIO, re

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

STANDARD_STREAM = "-"
_STDOUT = 1
_MOST_LINKS = 40  # Linux follows no more.


class _Output(io.FileIO):
    """Names itself in errors."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.name = name

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return os.write(self.fileno(), data)
        except OSError as error:
            error.filename = self.name
            raise


def prepare() -> None:
    """Makes every write to a standard stream either complete or an error."""
    # A closed descriptor is filled, or the next file to be opened would take its number. Standard
    # input and output are opened the wrong way round, so that using them still fails.
    for stream, mode in (
        (sys.stdin, os.O_WRONLY),
        (sys.stdout, os.O_RDONLY),
        (sys.stderr, os.O_WRONLY),
    ):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, mode), True)
    sys.stdout = _buffered(1, "standard output", sys.stdout, by_line=os.isatty(1))
    sys.stderr = _buffered(2, "standard error", sys.stderr, by_line=True)


def _buffered(descriptor: int, name: str, old: TextIO | None, by_line: bool) -> TextIO:
    """With PYTHONUNBUFFERED, Python's own stream drops what a short write leaves over."""
    return io.TextIOWrapper(
        io.BufferedWriter(_Output(descriptor, name)),
        encoding=old.encoding if old else None,
        errors="backslashreplace",
        line_buffering=by_line or getattr(old, "write_through", False),
    )


def read_input() -> bytes:
    """`sys.stdin` would give up on a non-blocking pipe, and return a part as if it were all."""
    data = io.BytesIO()
    while chunk := os.read(0, 1 << 20):
        data.write(chunk)
    return data.getvalue()


def _descriptor(path: str) -> tuple[int, bool] | None:
    """The descriptor that a path names, and whether it is this process's own."""
    if path == STANDARD_STREAM:
        return _STDOUT, True
    for _ in range(_MOST_LINKS):
        directory, name = os.path.split(path)
        if name.isascii() and name.isdigit():
            real = os.path.realpath(directory)
            if re.fullmatch(r"/dev/fd|/proc/[0-9]+(/task/[0-9]+)?/fd", real):
                return int(name), real == "/dev/fd" or real.startswith(f"/proc/{os.getpid()}/")
        if not os.path.islink(path):
            break
        path = os.path.join(directory, os.readlink(path))
    return None


def may_be_descriptor(path: str) -> bool:
    """Going by the path alone. A link may lead to one too."""
    return path == STANDARD_STREAM or path[-1:].isdigit()


def is_stream(path: str) -> bool:
    return _descriptor(path) is not None


def is_standard_output(path: str | None) -> bool:
    return path is not None and _descriptor(path) == (_STDOUT, True)


def open_output(path: str) -> BinaryIO | None:
    """The stream that a path names, if any. Opening the path anew would empty a log behind it."""
    if (found := _descriptor(path)) is None:
        return None
    descriptor, is_ours = found
    if not is_ours:
        return open(path, "ab")
    sys.stdout.flush()
    name = "standard output" if path == STANDARD_STREAM else path
    try:
        return io.BufferedWriter(_Output(descriptor, name))
    except OSError as error:
        error.filename = name
        raise
