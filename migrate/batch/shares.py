"""One container's modules, migrated by several processes.

Each forked helper goes on with the same walk, and migrates the modules of its own turns. The first
process takes the results in order, and alone rebuilds the container. Whatever a helper fails at, it
does itself, so an error is the same as without helpers.
"""

import fcntl
import gc
import marshal
import os

from formats.containers import Rewritten
from formats.light import Any, BinaryIO, signal, suppress
from migrate.batch import signals
from migrate.batch.packing import pack, unpack
from migrate.batch.turns import FIRST, MOST_PROCESSES, TURN_BYTES, Turns
from migrate.engine import Edit, Migration, Result
from rules import Options

_PIPE_BYTES = 1 << 20


class SharedMigration(Migration):
    def __init__(self, options: Options, processes: int) -> None:
        super().__init__(options)
        self._processes, self._size, self._met = min(processes, MOST_PROCESSES), 0, 0
        self._process = FIRST
        self._turns: Turns | None = None
        self._helpers: dict[int, tuple[int, BinaryIO]] = {}
        self._to_first: BinaryIO | None = None
        # Those of one turn, which a helper has yet to send, or the first process to take.
        self._results: list[tuple[Any, ...]] = []
        self._received = -1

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
        self._met += 1
        if self._met == 2:
            # By now the rules are loaded. A container with one module never gets here.
            self._start(min(self._processes, self._size // max(len(data), TURN_BYTES) + 1))
        if not (turns := self._turns):
            return super().bitcode(data, member)
        turns.meet(len(data), self._process)
        if not self._to_first:
            taken = turns.owner in self._helpers and self._take(turns, data)
            return taken or super().bitcode(data, member)
        if turns.owner == self._process:
            self._results.append(self._work(data, member))
            if turns.is_over:
                self._send(self._to_first)
        return Rewritten(data, {})

    def _start(self, processes: int) -> None:
        self._turns = Turns(self._size, processes)
        with signals.held():
            for process in range(FIRST + 1, FIRST + processes):
                if not self._to_first:
                    self._fork(process)

    def _send(self, to_first: BinaryIO) -> None:
        assert self._turns
        results, self._results = self._results, []
        # As one string of bytes, since `marshal.load` reads a file one object at a time.
        marshal.dump(marshal.dumps((self._turns.number, results[::-1])), to_first)
        to_first.flush()

    def _end(self, to_first: BinaryIO) -> None:
        try:
            self._send(to_first)
        finally:
            os._exit(0)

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
            pid = -1
        if pid == 0:
            self._process, self._to_first = process, os.fdopen(writing, "wb")
            # So that writing fails once the first process has gone.
            for descriptor in (reading, *(pipe.fileno() for _, pipe in self._helpers.values())):
                os.close(descriptor)
            return
        os.close(writing)
        if pid > 0:
            self._helpers[process] = pid, os.fdopen(reading, "rb")
        else:
            os.close(reading)

    def _work(self, data: bytes, member: str) -> tuple[Any, ...]:
        self.findings, self.kernels, earlier = [], set(), len(self.modules)
        self.edits = None if self.edits is None else []
        new, renames = super().bitcode(data, member)
        changed = None if new is data else new
        found = pack(self.findings, self.modules[earlier:])
        return changed, renames, found, self.kernels, [*map(tuple, self.edits or ())]

    def _take(self, turns: Turns, data: bytes) -> Rewritten | None:
        # An earlier turn is one that another process took too.
        while self._received < turns.number:
            try:
                message = marshal.load(self._helpers[turns.owner][1])
            except EOFError:
                return None
            self._received, self._results = marshal.loads(message)
        if self._received != turns.number or not self._results:
            return None
        changed, renames, found, kernels, edits = self._results.pop()
        findings, modules = unpack(found)
        self.findings += findings
        self.modules += modules
        self.kernels |= kernels
        if self.edits is not None:
            self.edits += map(Edit._make, edits)
        return Rewritten(data if changed is None else changed, renames)
