"""Which process migrates which modules of a container, so that a slow one holds up no other.

Every process meets the same modules in the same order, and cuts them into the same *turns*.
"""

import mmap

from migrate.batch.helpers import FIRST

MOST_PROCESSES = 255
# A turn lasts for this much bitcode, since each message takes time.
TURN_BYTES = 1 << 16
_MOST_TURNS = 1 << 20
# A helper leaves this many earlier turns to the first process, which then need not wait for it.
_LEAD = 2


class Turns:
    """`_owners` is shared with the processes that are forked later. It has 0 for a free turn, and
    none of those before `_oldest`.

    It has no lock. Two processes may both take a turn, and then only work is lost.
    """

    def __init__(self, size: int, processes: int) -> None:
        self._owners = mmap.mmap(-1, _MOST_TURNS)
        self._left, self._processes = size, processes
        self._room = self._oldest = 0
        self.number, self.owner = -1, FIRST

    @property
    def is_over(self) -> bool:
        return self._room <= 0

    def meet(self, size: int, process: int) -> None:
        """Comes for each module. `owner` is then who migrates it, or 0 if that is still open."""
        if self.is_over:
            # They get shorter towards the end, so that all processes finish together.
            self._room = min(TURN_BYTES, self._left // (8 * _LEAD * self._processes))
            self.number += 1
            self.owner = self._claim(process) if self.number < _MOST_TURNS else FIRST
        self._room, self._left = self._room - size, self._left - size

    def _claim(self, process: int) -> int:
        owners, number = self._owners, self.number
        if not owners[number]:
            self._oldest = max(owners.find(b"\0", self._oldest, number + 1), self._oldest)
            if process == FIRST or owners[self._oldest : number].count(0) >= _LEAD:
                owners[number] = process
                return process
        return owners[number]
