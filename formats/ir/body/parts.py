"""Which of the module's values each of its constants and aliases is made of, and the reverse."""

from collections.abc import Iterable, Mapping

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.body.arena import NEW, Arena
from cython.cimports.formats.ir.body.decode import Decoder
from cython.cimports.formats.ir.body.parts import DOWN, UP, WORDS
from cython.cimports.formats.ir.body.plans import VALUE
from cython.cimports.formats.ir.tables.constants import check_length
from cython.cimports.libc.string import memset

from formats.ir.schema import BlockId
from formats.ir.schema.constants import COMPOSED
from formats.light import Any


class Parts:
    """It takes and gives value ids, and does not follow later edits. `others` adds a part to some.

    Inside, a value is an index: first those that were `read`, then the added ones. For each index
    and direction, `firsts` has where its list of edges starts, or 0.
    """

    def __init__(self, bodies: Any, others: Mapping[int, int] | None = None) -> None:
        i: cython.Py_ssize_t
        id: cython.ulonglong
        first: cython.ulonglong
        records: list[Record]
        constants = bodies.constants
        self.read = constants.end
        self.count = self.read + len(bodies.module.added_values)
        self.edges, self.firsts = Operands(), Operands()
        self.edges.load([0] * WORDS)
        self.firsts.reserve(2 * self.count + 1)
        memset(self.firsts.at, 0, 16 * self.count)
        for alias in bodies.symbols.aliases:
            self.join(alias.id, alias.target.id)
        for whole, part in (others or {}).items():
            self.join(whole, part)
        decoder: Decoder = bodies.decoder
        block: Block = Block(BlockId.CONSTANTS, [])
        decoder.start_block()
        records, first = constants.records, constants.first
        for id in constants.ids(*COMPOSED):
            record: Record = records[id - first] if id < NEW else constants.record(id)
            check_length(record)
            arena: Arena = decoder.record(block, record)
            for i in range(arena.operand_count):
                if arena.operands[i].kind >= VALUE:
                    self.join(id, arena.operands[i].value)

    def index(self, id: cython.ulonglong) -> cython.ulonglong:
        """`count` for an id that is not defined."""
        if id < self.read:
            return id
        return self.read + id - NEW if id - NEW < self.count - self.read else self.count

    def id(self, index: cython.ulonglong) -> cython.ulonglong:
        return index if index < self.read else NEW + index - self.read

    def join(self, whole: cython.ulonglong, part: cython.ulonglong) -> cython.int:
        whole, part = self.index(whole), self.index(part)
        if max(whole, part) < self.count:
            edge: cython.Py_ssize_t = self.edges.size
            self.edges.push(part)
            self.edges.push(self.firsts.at[2 * whole])
            self.edges.push(whole)
            self.edges.push(self.firsts.at[2 * part + 1])
            self.firsts.at[2 * whole] = self.firsts.at[2 * part + 1] = edge
        return 0

    def neighbours(self, id: cython.ulonglong, direction: cython.int) -> list[int]:
        index: cython.ulonglong = self.index(id)
        edge: cython.ulonglong = 0
        if index < self.count:
            edge = self.firsts.at[2 * index + (direction == UP)]
        found = []
        while edge:
            found.append(self.id(self.edges.at[edge + direction]))
            edge = self.edges.at[edge + direction + 1]
        return found

    def reached(self, ids: Iterable[int], direction: cython.int) -> list[int]:
        seen: bytearray = bytearray(self.count)
        waiting: Operands = Operands()
        for id in ids:
            waiting.push(self.index(id))
        found = []
        while waiting.size:
            waiting.size -= 1
            index: cython.ulonglong = waiting.at[waiting.size]
            if index == self.count or seen[index]:
                continue
            seen[index] = 1
            found.append(self.id(index))
            edge: cython.ulonglong = self.firsts.at[2 * index + (direction == UP)]
            while edge:
                waiting.push(self.edges.at[edge + direction])
                edge = self.edges.at[edge + direction + 1]
        return found

    def of(self, id: int) -> list[int]:
        """What one is directly made of."""
        return self.neighbours(id, DOWN)

    def wholes(self, id: int) -> list[int]:
        """What is directly made of one."""
        return self.neighbours(id, UP)

    def below(self, ids: Iterable[int]) -> list[int]:
        """These, and all that they are made of at any depth."""
        return self.reached(ids, DOWN)

    def above(self, ids: Iterable[int]) -> list[int]:
        """These, and all that is made of them at any depth."""
        return self.reached(ids, UP)
