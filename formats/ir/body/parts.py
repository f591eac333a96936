"""Which of the module's values each of its constants and aliases is made of, and the reverse."""

from __future__ import annotations

import cython
from cython.cimports.formats.bitstream.abbrev import Operands, push
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.body.arena import NEW, Arena
from cython.cimports.formats.ir.body.decode import Decoder
from cython.cimports.formats.ir.body.parts import DOWN, UP
from cython.cimports.formats.ir.body.plans import VALUE
from cython.cimports.formats.ir.tables.constants import check_length, source_at
from cython.cimports.libc.string import memset

from formats.errors import Refusal
from formats.ir.schema import BlockId, CstCode
from formats.ir.schema.constants import COMPOSED
from formats.light import Any, Iterable, Iterator, Mapping

composed = cython.declare(cython.ulonglong, sum([1 << code for code in COMPOSED]))
ce_cast = cython.declare(cython.ulonglong, CstCode.CE_CAST)
low_32_bits = cython.declare(cython.ulonglong, 0xFFFFFFFF)


class Reached:
    """Some of the values in `Parts`, as a set of their ids. It has a byte for each index."""

    def __init__(self, parts: Parts) -> None:
        self.parts, self.marks = parts, bytearray(parts.count + 1)

    def __contains__(self, id: cython.ulonglong) -> bool:
        return bool(self.marks[self.parts.index(id)])

    def __iter__(self) -> Iterator[int]:
        index: cython.ulonglong
        return iter(
            [self.parts.id(index) for index in range(self.parts.count) if self.marks[index]]
        )


class Parts:
    """It takes and gives value ids, and does not follow later edits. `others` adds a part to some.

    Inside, a value is an index: first those that were `read`, then the added ones. An edge has a
    word for each direction, with the index that it leads to above the next such edge, or 0. A word
    of `firsts` has the edges with which an index's two lists start.
    """

    def __init__(self, bodies: Any, others: Mapping[int, int] | None = None) -> None:
        id: cython.ulonglong
        record: Record
        constants = bodies.constants
        self.read = constants.end
        self.count = self.read + len(bodies.module.added_values)
        self.edges, self.firsts = Operands(), Operands()
        self.edges.load([0, 0])
        self.firsts.reserve(self.count + 1)
        memset(self.firsts.at, 0, 8 * (self.count + 1))
        for alias in bodies.symbols.aliases:
            self.join(alias.id, alias.target.id)
        for whole, part in (others or {}).items():
            self.join(whole, part)
        decoder: Decoder = bodies.decoder
        block: Block = Block(BlockId.CONSTANTS, [])
        decoder.start_block()
        for id, record in enumerate(constants.records, constants.first):
            self.join_operands(id, decoder, block, record)
        for constant in constants.added:
            self.join_operands(constant.id, decoder, block, constant.record)

    def join_operands(
        self, id: cython.ulonglong, decoder: Decoder, block: Block, record: Record
    ) -> cython.int:
        i: cython.Py_ssize_t
        if record.code < 64 and composed >> record.code & 1:
            check_length(record)
            if record.code == ce_cast:  # Most are, and need no decoding.
                return self.join(id, record.get(source_at(record)))
            arena: Arena = decoder.record(block, record)
            for i in range(arena.operand_count):
                if arena.operands[i].kind >= VALUE:
                    self.join(id, arena.operands[i].value)
        return 0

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
            edge: cython.ulonglong = self.edges.size // 2
            if (edge | whole | part) >> 32:
                raise Refusal("the module has too many constants")
            firsts: cython.p_ulonglong = self.firsts.at
            push(self.edges, part << 32 | self.first(whole, DOWN))
            push(self.edges, whole << 32 | self.first(part, UP))
            firsts[whole] = firsts[whole] & ~low_32_bits | edge
            firsts[part] = firsts[part] & low_32_bits | edge << 32
        return 0

    def first(self, index: cython.ulonglong, direction: cython.int) -> cython.ulonglong:
        return self.firsts.at[index] >> 32 * direction & low_32_bits

    def neighbours(self, id: cython.ulonglong, direction: cython.int) -> list[int]:
        edge: cython.ulonglong = self.first(self.index(id), direction)
        found = []
        while edge:
            found.append(self.id(self.edges.at[2 * edge + direction] >> 32))
            edge = self.edges.at[2 * edge + direction] & low_32_bits
        return found

    def reached(self, ids: Iterable[int], direction: cython.int) -> Reached:
        found: Reached = Reached(self)
        waiting: Operands = Operands()
        for id in ids:
            waiting.push(self.index(id))
        while waiting.size:
            waiting.size -= 1
            index: cython.ulonglong = waiting.at[waiting.size]
            if index == self.count or found.marks[index]:
                continue
            found.marks[index] = 1
            edge: cython.ulonglong = self.first(index, direction)
            while edge:
                push(waiting, self.edges.at[2 * edge + direction] >> 32)
                edge = self.edges.at[2 * edge + direction] & low_32_bits
        return found

    def of(self, id: int) -> list[int]:
        """What one is directly made of."""
        return self.neighbours(id, DOWN)

    def wholes(self, id: int) -> list[int]:
        """What is directly made of one."""
        return self.neighbours(id, UP)

    def below(self, ids: Iterable[int]) -> Reached:
        """These, and all that they are made of at any depth."""
        return self.reached(ids, DOWN)

    def above(self, ids: Iterable[int]) -> Reached:
        """These, and all that is made of them at any depth."""
        return self.reached(ids, UP)
