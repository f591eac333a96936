"""Writes files so that each is whole at every moment, old or new."""

import fcntl
import os
import stat

from formats.light import BinaryIO, Iterable, Iterator, Set, contextmanager, partial, suppress
from migrate.output import permissions, streams

STANDARD_STREAM = streams.STANDARD_STREAM
_PREFIX, _SUFFIX = ".bcmigrate-", ".tmp"


def is_leftover(name: str) -> bool:
    return name.startswith(_PREFIX) and name.endswith(_SUFFIX)


def read(path: str) -> bytes:
    if path == STANDARD_STREAM:
        return streams.read_input()
    with open(path, "rb", buffering=0) as file:
        return file.read()


def size(path: str) -> int | None:
    """That of a regular file. None for anything else, and for what cannot be reached."""
    if path == STANDARD_STREAM:
        return None
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def resolve(path: str) -> str:
    """A path without its symbolic links."""
    try:
        return os.path.realpath(path)
    except RecursionError:  # Python recurses for each link. No system would open this path.
        return os.path.abspath(path)


def make_directories(path: str) -> None:
    """`os.makedirs` recurses, which a deep tree is too much for."""
    missing = []
    while path and not os.path.isdir(path):
        missing.append(path)
        path = os.path.dirname(path)
    for directory in reversed(missing):
        try:
            os.mkdir(directory)
        except FileExistsError:
            if not os.path.isdir(directory):
                raise


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


@contextmanager
def replacing(path: str, precious: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, or of what it links to, once it is complete.

    It keeps the old file's permissions. A `precious` file cannot be made again, so it is on disk
    before the switch. A stream, a device or a pipe is written to, not replaced.
    """
    # Most outputs are new, which one look tells.
    exists = streams.may_be_descriptor(path) or os.path.lexists(path)
    stream = streams.open_output(path) if exists and not precious else None
    old = _stat(path) if exists and not stream else None
    if stream or (old and not stat.S_ISREG(old.st_mode)):
        with stream or open(path, "wb") as device:
            yield device
        return
    path = resolve(path) if exists and os.path.islink(path) else path
    temporary = os.path.join(os.path.dirname(path), f"{_PREFIX}{os.urandom(8).hex()}{_SUFFIX}")
    # The old file may be secret, so its successor is too until it has the same permissions.
    opener = partial(os.open, mode=0o600 if old else 0o666)
    try:
        with open(temporary, "xb", opener=opener) as file:
            # The lock keeps `sweep` from removing a file in use. Not every file system has locks.
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            if old:
                permissions.copy(path, old, file.fileno())
            if precious:
                os.fsync(file.fileno())
            # NFS reports a full disk only on close. Closing a duplicate does not drop the lock.
            os.close(os.dup(file.fileno()))
            os.replace(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.filename in (None, temporary):
            error.filename = path
        raise


def write(
    path: str,
    pieces: Iterable[bytes | memoryview],
    precious: bool = False,
    only_if_changed: bool = False,
) -> None:
    if only_if_changed and os.path.isfile(path) and not streams.is_stream(path):
        pieces = [b"".join(pieces)]
        if [read(path)] == pieces:
            return
    with replacing(path, precious) as file:
        for piece in pieces:
            file.write(piece)


def sweep(outputs: Set[str]) -> None:
    """Removes what killed runs left beside these files, or beside what they link to.

    Failing to is no error, since leftovers are never read.
    """
    # Each ends in a separator, or is empty.
    folders = {path[: path.rfind(os.sep) + 1] for path in outputs}
    links = [link for folder in folders for link in _sweep(folder) if link in outputs]
    for folder in {os.path.join(os.path.dirname(resolve(link)), "") for link in links}:
        _sweep(folder)


def _sweep(folder: str) -> list[str]:
    """Returns the symbolic links that it met."""
    links = []
    with suppress(OSError), os.scandir(folder or os.curdir) as entries:
        for entry in entries:
            if is_leftover(entry.name):
                with suppress(OSError), open(entry, "rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.unlink(entry)
            elif entry.is_symlink():
                links.append(folder + entry.name)
    return links
