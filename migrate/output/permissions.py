"""Gives a new file the owner, mode and extended attributes of the one that it replaces."""

import errno
import os
import stat

from formats.light import Iterator, contextmanager

_ACL = "system.posix_acl_access"
# These are signatures of the old contents.
_STALE = ("security.ima", "security.evm")
_NOT_POSSIBLE = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOTSUP)


@contextmanager
def _where_possible() -> Iterator[None]:
    """Passes over what this user or this file system cannot do, but not over a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_POSSIBLE:
            raise


def copy(path: str, old: os.stat_result, descriptor: int) -> None:
    """Call it after the last write, since writing clears set-user-ID bits and capabilities."""
    # Someone who may not give a file away may still set its group.
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with _where_possible():
            os.fchown(descriptor, owner, group)
    if hasattr(os, "listxattr"):
        with _where_possible():
            _copy_attributes(path, descriptor)
    new, mode = os.fstat(descriptor), stat.S_IMODE(old.st_mode)
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        mode &= ~(stat.S_ISUID | stat.S_ISGID)
    with _where_possible():
        os.fchmod(descriptor, mode)


def _copy_attributes(path: str, descriptor: int) -> None:
    if _ACL in os.listxattr(descriptor):
        os.removexattr(descriptor, _ACL)  # It came from the directory's default.
    # The ACL goes last, as it can take away the write permission that the others need.
    for name in sorted(os.listxattr(path), key=lambda name: name == _ACL):
        if name not in _STALE:
            with _where_possible():
                os.setxattr(descriptor, name, os.getxattr(path, name))
