"""The ids that things have in the written module."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import NEW
from cython.cimports.formats.ir.body.numbering import type_number
from cython.cimports.formats.ir.tables.type_table import TypeTable, type_record

from formats.errors import FormatError, Refusal
from formats.ir.tables.values import GONE
from formats.light import Collection, Sequence

gone = cython.declare(cython.ulonglong, GONE)


class Shift:
    """Where the ids of one kind go.

    `runs` have the `old` ids and the `added` provisional ones that are written, in their new order.
    `places` has where each goes, and GONE for one that was erased. Any id after the old ones, such
    as a function's own metadata, moves by as much as the module has grown.
    """

    def __init__(self, runs: list[Sequence[int]], old: int, added: int) -> None:
        id: cython.ulonglong
        self.places, self.old, self.added = Operands(), old, added
        for _ in range(self.old + self.added):
            self.places.push(gone)
        place: cython.ulonglong = 0
        for run in runs:
            for id in run:
                self.places.at[self.index(id)] = place
                place += 1
        self.growth = place - self.old

    def index(self, id: cython.ulonglong) -> cython.Py_ssize_t:
        if id >= self.old and id - NEW >= self.added:
            raise FormatError(f"the id {id} is not defined")
        return id if id < self.old else self.old + id - NEW

    def merge(self, id: cython.ulonglong, other: cython.ulonglong) -> None:
        """An id that is not written goes where an equal one does."""
        self.places.at[self.index(id)] = self.places.at[self.index(other)]


class TypeNumbers:
    """The module's own types are `kept` in their order, without those that are set aside.

    Any other type is appended when its number is first asked for. `numbers` has each plus 1, or 0.
    The first `steady` types keep their ids. Once it `is_closed`, it refuses to append one.
    """

    def __init__(
        self, types: TypeTable, set_aside: Collection[int], merged: dict[int, int]
    ) -> None:
        id: cython.Py_ssize_t
        self.types = types
        self.numbers, self.waiting = Operands(), Operands()
        self.count, self.is_closed = 0, False
        self.steady = types.original
        self.merged = merged
        self.appended = Operands()
        self.kept = bytearray(b"\1") * types.original
        for id in set_aside:
            self.kept[id] = False
        for id in range(types.original):
            is_kept: cython.bint = self.kept[id]
            self.steady = self.steady if is_kept else min(self.steady, id)
            self.count += is_kept
            self.numbers.push(self.count if is_kept else 0)

    def number(self, id: cython.ulonglong) -> cython.ulonglong:
        i: cython.Py_ssize_t
        if self.is_closed:
            raise Refusal(f"type {id} has no number yet")
        while self.numbers.size < self.types.starts.size:
            self.numbers.push(0)
        # A type's parts come before it.
        numbers: cython.p_ulonglong = self.numbers.at
        waiting: Operands = self.waiting
        waiting.size = 0
        self.wait_for(id)
        while waiting.size:
            size: cython.Py_ssize_t = waiting.size
            last: cython.ulonglong = waiting.at[size - 1]
            if numbers[last]:
                waiting.size -= 1
                continue
            is_merged: cython.bint = bool(self.merged) and last in self.merged
            if is_merged:
                self.wait_for(self.merged[last])
            elif self.types.becomes_typed(last):
                self.wait_for(self.types.default_pointee)
            else:
                first, end = self.types.part_range(last)
                for i in range(first, end):
                    self.wait_for(type_record(self.types, last)[2 + i])
            if waiting.size > size:
                # Without a circle, each word of the table waits once at most.
                if waiting.size > self.types.words.size:
                    raise FormatError("a type is made of itself")
            elif is_merged:
                numbers[last] = numbers[cython.cast(cython.Py_ssize_t, self.merged[last])]
            else:
                self.count += 1
                numbers[last] = self.count
                self.appended.push(last)
        return numbers[id] - 1

    def wait_for(self, id: cython.ulonglong) -> cython.int:
        if id >= cython.cast(cython.ulonglong, self.numbers.size):
            raise FormatError("a record needs a type that is not in the type table")
        return 0 if self.numbers.at[id] else self.waiting.push(id)

    def number_parts(self) -> None:
        """Those of the types that are kept."""
        id: cython.Py_ssize_t
        i: cython.Py_ssize_t
        for id in range(self.types.original):
            if self.kept[id]:
                first, end = self.types.part_range(id)
                for i in range(first, end):
                    type_number(self, type_record(self.types, id)[2 + i])
