"""Forked workers. One that dies costs the job that it was on, and is replaced."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Pipe, wait
from typing import Generic, TypeVar

from migrate.batch import signals

J = TypeVar("J")
R = TypeVar("R")

# Jobs that a worker holds, so that it never waits for the next.
_QUEUED = 3
# Results that may wait for an earlier, slower one. It bounds their memory.
_AHEAD = 512


class _Process:
    def __init__(self, work: Callable[[int], object], others: Sequence["_Process"]) -> None:
        self.connection, theirs = Pipe()
        self.queue: deque[int] = deque()
        self.pid = -1
        try:
            with signals.held():
                self.pid = os.fork()
                if not self.pid:
                    # The parent handles Ctrl-C. Its SIGTERM raises, so that a half-written file
                    # is removed.
                    signal.signal(signal.SIGINT, signal.SIG_IGN)
                    signal.signal(signal.SIGTERM, signal.default_int_handler)
            if self.pid:
                theirs.close()
                return
            # Close the parent's ends of the pipes, so that a read fails once the parent dies.
            for process in (self, *others):
                process.connection.close()
            while True:
                theirs.send(work(theirs.recv()))
        finally:
            if not self.pid:
                os._exit(1)

    def stop(self) -> int:
        """Returns the exit code, or minus the signal."""
        self.connection.close()
        os.kill(self.pid, signal.SIGTERM)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


class Pool(Generic[J, R]):
    def __init__(
        self, work: Callable[[J], R], died: Callable[[J, str], R], jobs: Sequence[J], count: int
    ) -> None:
        self._work, self._died, self._jobs = work, died, jobs
        self._waiting = deque(range(len(jobs)))
        self._done: dict[int, R] = {}
        self._processes: list[_Process] = []
        for _ in range(count):
            self._start()

    def _start(self) -> None:
        self._processes.append(_Process(lambda i: self._work(self._jobs[i]), self._processes))

    def __iter__(self) -> Iterator[R]:
        """The results, in the order of the jobs."""
        for index in range(len(self._jobs)):
            while index not in self._done:
                self._hand_out(index + _AHEAD)
                ready = wait([process.connection for process in self._processes])
                for process in [p for p in self._processes if p.connection in ready]:
                    self._receive(process)
            yield self._done.pop(index)

    def _hand_out(self, limit: int) -> None:
        while self._waiting and self._waiting[0] < limit:
            process = min(self._processes, key=lambda process: len(process.queue))
            # Near the end, a job that queues behind a long one could leave a worker idle.
            if len(process.queue) >= (_QUEUED if len(self._waiting) > 64 else 1):
                return
            process.queue.append(self._waiting.popleft())
            with suppress(OSError):  # A dead worker shows when its answer is read.
                process.connection.send(process.queue[-1])

    def _receive(self, process: _Process) -> None:
        try:
            result = process.connection.recv()
        except (EOFError, OSError):
            self._processes.remove(process)
            code = process.stop()
            if process.queue:
                index = process.queue.popleft()
                how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
                self._done[index] = self._died(self._jobs[index], f"its worker died: {how}")
                self._waiting = deque(sorted([*process.queue, *self._waiting]))
            self._start()
        else:
            self._done[process.queue.popleft()] = result

    def close(self) -> None:
        while self._processes:
            self._processes.pop().stop()
