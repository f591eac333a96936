"""One container's modules, migrated by several processes.

Each forked helper goes on with the same walk, and the processes take turns at the modules that
they meet. The first process takes the results in order, and alone rebuilds the container. Whatever
a helper fails at, it does itself, so an error is the same as without helpers.
"""

import fcntl
import gc
import os
from contextlib import suppress

from formats.containers import Rewritten
from formats.light import Any, BinaryIO, pickle, signal
from migrate.batch import signals
from migrate.engine import Migration, Result
from rules import Finding, Options

# A turn lasts for this much bitcode, since each message takes time.
_TURN_BYTES = 1 << 14
_PIPE_BYTES = 1 << 20


class SharedMigration(Migration):
    def __init__(self, options: Options, processes: int) -> None:
        super().__init__(options)
        self._processes, self._size, self._met = processes, 0, 0
        # This process's turn, the present one, and the bytes that that has had.
        self._turn = self._whose = self._taken = 0
        self._helpers: dict[int, tuple[int, BinaryIO]] = {}
        self._to_first: BinaryIO | None = None
        # Those of one turn, which a helper has yet to send, or the first process to take.
        self._results: list[tuple[Any, ...]] = []

    def run(self, data: bytes, is_text: bool = False, as_bitcode: bool = False) -> Result:
        self._size = len(data)
        try:
            return super().run(data, is_text, as_bitcode)
        finally:
            if self._to_first:
                self._end(self._to_first)
            for pid, pipe in self._helpers.values():
                pipe.close()
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        if self._met == 1:
            # By now the rules are loaded. A container with one module never gets here.
            self._start(self._size // max(len(data), _TURN_BYTES) + 1)
        if self._taken >= _TURN_BYTES or self._met == 1:
            self._whose, self._taken = (self._whose + 1) % self._processes, 0
        self._met, self._taken = self._met + 1, self._taken + len(data)
        if self._to_first:
            if self._whose == self._turn:
                self._results.append(self._work(data, member))
                if self._taken >= _TURN_BYTES:
                    self._send(self._to_first)
            return Rewritten(data, {})
        taken = self._whose in self._helpers and self._take(self._whose, data)
        return taken or super().bitcode(data, member)

    def _start(self, most_processes: int) -> None:
        self._processes = min(self._processes, most_processes)
        self._whose = -1  # The first process takes the first turn, and so does not wait.
        with signals.held():
            for turn in range(1, self._processes):
                if not self._to_first:
                    self._fork(turn)

    def _send(self, to_first: BinaryIO) -> None:
        results, self._results = self._results, []
        to_first.write(pickle.dumps(results[::-1]))
        to_first.flush()

    def _end(self, to_first: BinaryIO) -> None:
        try:
            self._send(to_first)
        finally:
            os._exit(0)

    def _fork(self, turn: int) -> None:
        # A collector would otherwise write to every page that the processes share.
        gc.freeze()
        reading, writing = os.pipe()
        with suppress(AttributeError, OSError):
            # On Linux, a helper can then run further ahead, and neither has to wait.
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        try:
            pid = os.fork()
        except OSError:
            pid = -1
        if pid == 0:
            self._turn, self._to_first = turn, os.fdopen(writing, "wb")
            # So that writing fails once the first process has gone.
            for descriptor in (reading, *(pipe.fileno() for _, pipe in self._helpers.values())):
                os.close(descriptor)
            return
        os.close(writing)
        if pid > 0:
            self._helpers[turn] = pid, os.fdopen(reading, "rb")
        else:
            os.close(reading)

    def _work(self, data: bytes, member: str) -> tuple[Any, ...]:
        self.findings, self.kernels, earlier = [], set(), len(self.modules)
        self.edits = None if self.edits is None else []
        new, renames = super().bitcode(data, member)
        changed = None if new is data else new
        # Plain tuples are pickled several times faster.
        findings = [tuple(f) if type(f) is Finding else f for f in self.findings]
        return changed, renames, findings, self.modules[earlier:], self.kernels, self.edits

    def _take(self, turn: int, data: bytes) -> Rewritten | None:
        try:
            self._results = self._results or pickle.load(self._helpers[turn][1])
        except (EOFError, pickle.UnpicklingError):
            return None
        if not self._results:
            return None
        changed, renames, findings, modules, kernels, edits = self._results.pop()
        self.findings += [tuple.__new__(Finding, f) if type(f) is tuple else f for f in findings]
        self.modules += modules
        self.kernels |= kernels
        if self.edits is not None:
            self.edits += edits
        return Rewritten(data if changed is None else changed, renames)
