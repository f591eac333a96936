"""Forked workers. One that dies costs the job that it was on, and is replaced."""

import io
import os
import select

from formats.light import (
    Callable,
    Generic,
    Iterator,
    Sequence,
    TypeVar,
    deque,
    pickle,
    signal,
    suppress,
)
from migrate.batch.forking import signals_held

J = TypeVar("J")
R = TypeVar("R")

# Jobs that a worker holds, so that it never waits for the next.
_QUEUED = 3
# Results that may wait for an earlier, slower one. It bounds their memory.
_AHEAD = 512


class _Process:
    """It talks through plain pipes, since loading `multiprocessing` takes as long as 50 files."""

    def __init__(self, work: Callable[[int], object], others: Sequence["_Process"]) -> None:
        (jobs, self.jobs), (results, to_parent) = os.pipe(), os.pipe()
        # With a larger buffer, a second result could wait there unseen by `poll`.
        self.results = io.BufferedReader(io.FileIO(results), buffer_size=1)
        self.queue: deque[int] = deque()
        self.pid = -1
        try:
            with signals_held():
                self.pid = os.fork()
                if not self.pid:
                    # The parent handles Ctrl-C. Its SIGTERM raises, so that a half-written file
                    # is removed.
                    signal.signal(signal.SIGINT, signal.SIG_IGN)
                    signal.signal(signal.SIGTERM, signal.default_int_handler)
            if not self.pid:
                # Close the parent's ends of the pipes, so that a read fails once the parent dies.
                for process in (self, *others):
                    process.close()
                _serve(jobs, to_parent, work)
        finally:
            if not self.pid:
                os._exit(1)
            os.close(jobs)
            os.close(to_parent)

    def give(self, index: int) -> None:
        self.queue.append(index)
        with suppress(OSError):  # A dead worker shows when its answer is read.
            os.write(self.jobs, b"%d\n" % index)

    def close(self) -> None:
        self.results.close()
        os.close(self.jobs)

    def stop(self) -> int:
        """Returns the exit code, or minus the signal."""
        self.close()
        os.kill(self.pid, signal.SIGTERM)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _serve(jobs: int, to_parent: int, work: Callable[[int], object]) -> None:
    with open(jobs, "rb") as lines, open(to_parent, "wb") as results:
        for line in lines:
            results.write(pickle.dumps(work(int(line))))
            results.flush()


class Pool(Generic[J, R]):
    """The `last` jobs go only to idle workers, as one behind a long job would hold up the end."""

    def __init__(
        self,
        work: Callable[[J], R],
        died: Callable[[J, str], R],
        jobs: Sequence[J],
        count: int,
        last: int = 0,
    ) -> None:
        self._work, self._died, self._jobs, self._last = work, died, jobs, last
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
                for process in self._ready():
                    self._receive(process)
            yield self._done.pop(index)

    def _ready(self) -> list[_Process]:
        """Waits until some have a result, or have died."""
        poll, owners = select.poll(), {p.results.fileno(): p for p in self._processes}
        for descriptor in owners:
            poll.register(descriptor, select.POLLIN)
        return [owners[descriptor] for descriptor, _ in poll.poll()]

    def _hand_out(self, limit: int) -> None:
        while self._waiting and self._waiting[0] < limit:
            process = min(self._processes, key=lambda process: len(process.queue))
            if len(process.queue) >= (_QUEUED if len(self._waiting) > self._last else 1):
                return
            process.give(self._waiting.popleft())

    def _receive(self, process: _Process) -> None:
        try:
            result = pickle.load(process.results)
        except (EOFError, pickle.UnpicklingError):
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
