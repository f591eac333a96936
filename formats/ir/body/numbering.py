"""The ids that things have in the written module."""

from collections.abc import Collection

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.tables.type_table import TypeTable

from formats.errors import FormatError
from formats.ir.tables.values import GONE


class Shift:
    """Where the ids of one kind go.

    `places` has those of the module's `old` ids, and then those of the provisional ids. One that
    was erased has the place GONE. Any id after the old ones, such as a function's own metadata,
    moves by as much as the module has grown.
    """

    def __init__(self, places: list[int], old: int) -> None:
        self.places = Operands()
        self.places.load(places)
        self.old = old
        self.added = len(places) - old
        self.growth = (len(places) - places.count(GONE) - old) % (1 << 64)


class TypeNumbers:
    """The module's own types keep their order, without those that are set aside.

    Any other type is appended when its number is first asked for. `numbers` has each plus 1, or 0.
    The first `steady` types keep their ids.
    """

    def __init__(
        self, types: TypeTable, set_aside: Collection[int], merged: dict[int, int]
    ) -> None:
        id: cython.Py_ssize_t
        self.types = types
        self.numbers = Operands()
        self.count = 0
        self.steady = min(set_aside, default=types.original)
        self.merged = merged
        self.appended: list[int] = []
        for id in range(types.original):
            is_kept: cython.bint = not set_aside or id not in set_aside
            self.count += is_kept
            self.numbers.push(self.count if is_kept else 0)

    def number(self, id: cython.ulonglong) -> cython.ulonglong:
        while self.numbers.size < self.types.starts.size:
            self.numbers.push(0)
        if id >= cython.cast(cython.ulonglong, self.numbers.size):
            raise FormatError("a record needs a type that is not in the type table")
        # A type's parts come before it.
        waiting, begun = [id], set()
        while waiting:
            last: cython.Py_ssize_t = waiting[-1]
            if self.numbers.at[last]:
                waiting.pop()
                continue
            if last in self.merged:
                self.numbers.at[last] = self.number(self.merged[last]) + 1
                continue
            _, ops, parts = self.types.written(last)
            missing = [part for part in ops[parts] if not self.numbers.at[part]]
            if missing and last in begun:
                raise FormatError("a type is made of itself")
            begun.add(last)
            waiting += missing
            if not missing:
                self.count += 1
                self.numbers.at[last] = self.count
                self.appended.append(last)
        return self.numbers.at[id] - 1
