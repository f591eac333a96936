"""Writes files so that each is whole at every moment, old or new."""

import fcntl
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

STANDARD_STREAM = "-"
_PREFIX, _SUFFIX = ".bcmigrate-", ".tmp"


def is_leftover(name: str) -> bool:
    return name.startswith(_PREFIX) and name.endswith(_SUFFIX)


def read(path: str) -> bytes:
    if path == STANDARD_STREAM:
        return sys.stdin.buffer.read()
    with open(path, "rb") as file:
        return file.read()


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


@contextmanager
def replacing(path: str, precious: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, or of what it links to, once it is complete.

    A `precious` file cannot be made again, so it keeps its owner and is on disk before the switch.
    """
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    old = _stat(path)
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as device:  # /dev/null or a pipe must not be replaced.
            yield device
        return
    path = os.path.realpath(path) if os.path.islink(path) else path
    temporary = os.path.join(os.path.dirname(path), f"{_PREFIX}{os.urandom(8).hex()}{_SUFFIX}")
    try:
        with open(temporary, "xb") as file:
            # The lock keeps `sweep` from removing a file in use. Not every file system has locks.
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            if old and precious:
                with suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            yield file
            file.flush()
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


def write(path: str, data: bytes, precious: bool = False, only_if_changed: bool = False) -> None:
    if only_if_changed and os.path.isfile(path) and read(path) == data:
        return
    with replacing(path, precious) as file:
        file.write(data)


def sweep(directories: Iterable[str]) -> None:
    """Removes what killed runs left. Failing to is no error, since leftovers are never read."""
    for directory in directories:
        with suppress(OSError):
            for name in filter(is_leftover, os.listdir(directory or os.curdir)):
                path = os.path.join(directory, name)
                with suppress(OSError), open(path, "rb") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.unlink(path)
