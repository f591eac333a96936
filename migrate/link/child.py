"""Runs the linker, and stops it if we are interrupted."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from glob import glob

from migrate.outcome import UsageError

_SECONDS_TO_STOP = 5


def run(command: Sequence[str]) -> int:
    """The exit status, as a shell gives it."""
    try:
        # Make's job server and process substitution hand the linker descriptors. It stays in our
        # process group, so that the terminal's and the build system's signals reach it.
        process = subprocess.Popen(command, close_fds=False)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    try:
        status = process.wait()
    except BaseException:
        _send(signal.SIGTERM, process)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_STOP)
        _send(signal.SIGKILL, process)
        process.wait()
        raise
    return status if status >= 0 else 128 - status


def _send(number: int, process: "subprocess.Popen[bytes]") -> None:
    """A compiler driver that is stopped leaves its linker running, so that is signalled too."""
    if process.poll() is None:
        for pid in _family(process.pid):
            with suppress(OSError):
                os.kill(pid, number)


def _family(root: int) -> list[int]:
    """A process and its descendants, as far as there is a /proc to show them."""
    children: dict[int, list[int]] = {}
    for path in glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as file:
            # The id, the name in parentheses, the state, then the parent's id.
            parent = int(file.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(path.split("/")[2]))
    family = [root]
    for pid in family:
        family += children.pop(pid, [])
    return family
