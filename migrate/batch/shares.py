"""One container's modules, migrated by several processes.

Each forked helper goes on with the same walk, and migrates the modules of its own turns. The first
process takes the results in order, and alone rebuilds the container. So an error is the same as
without helpers.
"""

from formats.containers import Rewritten, magic
from formats.ir.schema import MAGIC
from formats.light import Any
from migrate.batch.helpers import FIRST, Helpers
from migrate.batch.packing import pack, unpack
from migrate.batch.turns import MOST_PROCESSES, Turns
from migrate.engine import Edit, Migration, Result
from rules import Options

# With less bitcode for each process, starting one costs more than it gains.
_PROCESS_BYTES = 1 << 14


def _shows_modules(data: bytes, count: int) -> bool:
    """Whether it is an archive that seems to have so many."""
    at = 0 if magic.identify(data) == magic.ARCHIVE else -1
    for _ in range(count):
        at = at if at < 0 else data.find(MAGIC, at + 1)
    return at > 0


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
            if _shows_modules(data, self._processes):
                # The less memory the processes share, the fewer pages each has to copy.
                self._start(0)
            return super().run(data, is_text, as_bitcode)
        finally:
            try:
                if self._helpers.process != FIRST:
                    self._send()
            finally:
                self._helpers.stop()

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        self._met += 1
        if self._met == 2 and not self._turns:
            self._start(len(data))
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

    def _start(self, module_size: int) -> None:
        processes = min(self._processes, self._size // max(module_size, _PROCESS_BYTES) + 1)
        self._turns = Turns(self._size, processes)
        self._helpers.start(processes)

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
