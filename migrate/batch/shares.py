"""One container's modules, migrated by several processes.

Each forked helper goes on with the same walk, and migrates every nth module that it meets. The
first process takes their results in order, and alone rebuilds the container. Whatever a helper
fails at, it does itself, so an error is the same as without helpers.
"""

import gc
import os
import pickle

from formats.containers import Rewritten
from formats.light import Any, BinaryIO, signal
from migrate.batch import signals
from migrate.engine import Migration, Result
from rules import Options


class SharedMigration(Migration):
    def __init__(self, options: Options, processes: int) -> None:
        super().__init__(options)
        self._processes, self._met, self._turn = processes, 0, 0
        self._helpers: dict[int, tuple[int, BinaryIO]] = {}
        self._to_first: BinaryIO | None = None

    def run(self, data: bytes, is_text: bool = False, as_bitcode: bool = False) -> Result:
        try:
            return super().run(data, is_text, as_bitcode)
        finally:
            if self._to_first:
                os._exit(0)
            for pid, pipe in self._helpers.values():
                pipe.close()
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        turn, self._met = self._met % self._processes, self._met + 1
        # By then the rules are loaded. A container with one module never gets here.
        if turn and not self._to_first and self._met <= self._processes:
            with signals.held():
                self._fork(turn)
        if self._to_first:
            if turn == self._turn:
                pickle.dump(self._work(data, member), self._to_first)
                self._to_first.flush()
            return Rewritten(data, {})
        return (turn in self._helpers and self._take(turn, data)) or super().bitcode(data, member)

    def _fork(self, turn: int) -> None:
        # A collector would otherwise write to every page that the processes share.
        gc.freeze()
        reading, writing = os.pipe()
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
        self.findings, earlier = [], len(self.modules)
        self.edits = None if self.edits is None else []
        new, renames = super().bitcode(data, member)
        changed = None if new is data else new
        return changed, renames, self.findings, self.modules[earlier:], self.kernels, self.edits

    def _take(self, turn: int, data: bytes) -> Rewritten | None:
        try:
            changed, renames, findings, modules, kernels, edits = pickle.load(
                self._helpers[turn][1]
            )
        except (EOFError, pickle.UnpicklingError):
            return None
        self.findings += findings
        self.modules += modules
        self.kernels |= kernels
        if self.edits is not None:
            self.edits += edits
        return Rewritten(data if changed is None else changed, renames)
