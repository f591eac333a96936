"""Forked processes that work ahead of the first one, and send it their results.

The first process does whatever a helper has not, so one that fails or dies only costs time.
"""

import fcntl
import gc
import marshal
import os

from formats.light import Any, BinaryIO, Callable, signal, suppress
from migrate.batch.forking import move_aside, signals_held

FIRST = 1
_PIPE_BYTES = 1 << 20


class Helpers:
    """`process` is the number of this one."""

    def __init__(self) -> None:
        self.process = FIRST
        self._pipes: dict[int, BinaryIO] = {}
        self._pids: list[int] = []

    def start(self, processes: int) -> None:
        """It returns in every process. A helper must leave by `stop`."""
        # Where the system has no more pipes or processes, there are fewer helpers.
        with signals_held(), suppress(OSError):
            for process in range(FIRST + 1, FIRST + processes):
                if self.process == FIRST:
                    self._fork(process)

    def _fork(self, process: int) -> None:
        # A collector would otherwise write to every page that the processes share.
        gc.freeze()
        reading, writing = os.pipe()
        with suppress(AttributeError, OSError):
            # On Linux, a helper can then run further ahead, and neither has to wait.
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        try:
            pid = os.fork()
        except OSError:
            os.close(reading)
            os.close(writing)
            raise
        if pid == 0:
            self.process, self._to_first = process, os.fdopen(writing, "wb")
            # So that writing fails once the first process has gone.
            for descriptor in (reading, *(pipe.fileno() for pipe in self._pipes.values())):
                os.close(descriptor)
            return
        os.close(writing)
        move_aside(pid)
        self._pids.append(pid)
        self._pipes[process] = os.fdopen(reading, "rb")

    def send(self, message: Any) -> None:
        # As one string of bytes, since `marshal.load` reads a file one object at a time.
        marshal.dump(marshal.dumps(message), self._to_first)
        self._to_first.flush()

    def receive(self, process: int) -> Any:
        """The helper's next message. None if it has ended, or never began."""
        try:
            return marshal.loads(marshal.load(self._pipes[process]))
        except (KeyError, EOFError):
            return None

    def stop(self) -> None:
        """In a helper it does not return."""
        if self.process != FIRST:
            os._exit(0)
        for pid, pipe in zip(self._pids, self._pipes.values(), strict=True):
            pipe.close()
            # If the program that started this one ignores SIGCHLD, an ended helper is gone at once.
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def share(
    processes: int, turns: int, ahead: Callable[[int], Any], take: Callable[[int, Any], None]
) -> None:
    """Calls `take` for each turn in order, with what a helper's `ahead` gave, or else with None."""
    helpers = Helpers()
    try:
        helpers.start(processes)
        for turn in range(turns):
            owner = FIRST + turn % processes
            if helpers.process == FIRST:
                take(turn, helpers.receive(owner))
            elif helpers.process == owner:
                helpers.send(ahead(turn))
    finally:
        helpers.stop()
