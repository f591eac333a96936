"""One container's modules, migrated by several processes.

Each forked helper goes on with the same walk, and migrates the modules of its own turns. The first
process takes the results in order, and alone rebuilds the container. So an error is the same as
without helpers.
"""

from formats.containers import Rewritten
from formats.light import Any
from migrate.batch.helpers import FIRST, Helpers
from migrate.batch.packing import pack, unpack
from migrate.batch.turns import MOST_PROCESSES, TURN_BYTES, Turns
from migrate.engine import Edit, Migration, Result
from rules import Options


class SharedMigration(Migration):
    def __init__(self, options: Options, processes: int) -> None:
        super().__init__(options)
        self._processes, self._size, self._met = min(processes, MOST_PROCESSES), 0, 0
        self._turns: Turns | None = None
        self._helpers = Helpers()
        # Those of one turn, which a helper has yet to send, or the first process to take.
        self._results: list[tuple[Any, ...]] = []
        self._received = -1

    def run(self, data: bytes, is_text: bool = False, as_bitcode: bool = False) -> Result:
        self._size = len(data)
        try:
            return super().run(data, is_text, as_bitcode)
        finally:
            try:
                if self._helpers.process != FIRST:
                    self._send()
            finally:
                self._helpers.stop()

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        self._met += 1
        if self._met == 2:
            # By now the rules are loaded. A container with one module never gets here.
            processes = min(self._processes, self._size // max(len(data), TURN_BYTES) + 1)
            self._turns = Turns(self._size, processes)
            self._helpers.start(processes)
        if not (turns := self._turns):
            return super().bitcode(data, member)
        turns.meet(len(data), process := self._helpers.process)
        if process == FIRST:
            return self._take(turns, data) or super().bitcode(data, member)
        if turns.owner == process:
            self._results.append(self._work(data, member))
            if turns.is_over:
                self._send()
        return Rewritten(data, {})

    def _send(self) -> None:
        assert self._turns
        results, self._results = self._results, []
        self._helpers.send((self._turns.number, results[::-1]))

    def _work(self, data: bytes, member: str) -> tuple[Any, ...]:
        self.findings, self.kernels, earlier = [], set(), len(self.modules)
        self.edits = None if self.edits is None else []
        new, renames = super().bitcode(data, member)
        changed = None if new is data else new
        found = pack(self.findings, self.modules[earlier:])
        return changed, renames, found, self.kernels, [*map(tuple, self.edits or ())]

    def _take(self, turns: Turns, data: bytes) -> Rewritten | None:
        if turns.owner == FIRST:
            return None
        # An earlier turn is one that another process took too.
        while self._received < turns.number:
            if not (message := self._helpers.receive(turns.owner)):
                return None
            self._received, self._results = message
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
