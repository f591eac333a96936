"""Abbreviations, and the buffer in which compiled code holds a record's operands."""

import cython
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Realloc
from cython.cimports.formats.bitstream.abbrev import (
    ARRAY,
    BLOB,
    CHAR6,
    FIXED,
    LITERAL,
    UNUSABLE,
    VBR,
    Plain,
)

from formats.errors import FormatError
from formats.light import Sequence

CHAR6_ALPHABET = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"


class Operands:
    """A growable array of 64-bit numbers."""

    def __cinit__(self) -> None:
        self.at: cython.p_ulonglong = cython.NULL
        self.size = 0
        self.capacity = 0

    def __dealloc__(self) -> None:
        PyMem_Free(self.at)

    def __getitem__(self, index: cython.Py_ssize_t) -> int:
        if not 0 <= index < self.size:
            raise IndexError(index)
        return int(self.at[index])

    def reserve(self, capacity: cython.Py_ssize_t) -> cython.int:
        if capacity > self.capacity:
            capacity = max(capacity, 2 * self.capacity)
            grown: cython.p_void = PyMem_Realloc(self.at, 8 * capacity)
            if not grown:
                raise MemoryError
            self.at = cython.cast(cython.p_ulonglong, grown)
            self.capacity = capacity
        return 0

    def push(self, value: cython.ulonglong) -> cython.int:
        if self.size == self.capacity:
            self.reserve(self.size + 1)
        self.at[self.size] = value
        self.size += 1
        return 0

    def load(self, values: Sequence[int]) -> cython.int:
        i: cython.Py_ssize_t
        self.size = len(values)
        self.reserve(self.size)
        try:
            for i in range(self.size):
                self.at[i] = values[i]
        except OverflowError:
            raise FormatError(f"the operand {values[i]} does not fit 64 bits") from None
        return 0

    def as_list(self) -> Sequence[int]:
        i: cython.Py_ssize_t
        values = [0] * self.size
        for i in range(self.size):
            if self.at[i]:
                values[i] = self.at[i]
        return values


class Abbrev:
    """`fields` are (encoding, literal or width) pairs, the first for the record's code.

    They are `scalars` single fields and then a `tail`: an ARRAY with its element, a BLOB, or none.
    With any other order the tail is UNUSABLE. As in LLVM, that is an error only once a record uses
    the abbreviation: Zig defines one with two arrays.
    """

    def __init__(self, fields: list[tuple[int, int]]) -> None:
        i: cython.Py_ssize_t
        encoding: cython.ulonglong
        width: cython.ulonglong
        self.fields = fields
        self.encodings, self.values = Operands.__new__(Operands), Operands.__new__(Operands)
        size: cython.Py_ssize_t = len(fields)
        self.encodings.reserve(size)
        self.values.reserve(size)
        for encoding, width in fields:
            if (encoding in (FIXED, VBR) and width > 32) or (encoding == VBR and width == 1):
                raise ValueError(f"an abbreviation has a field of {width} bits")
            self.encodings.push(encoding)
            self.values.push(width)
        at: cython.p_ulonglong = self.encodings.at
        self.scalars, self.tail = size, 0
        if size and at[size - 1] == BLOB:
            self.scalars, self.tail = size - 1, BLOB
        elif size > 1 and at[size - 2] == ARRAY and at[size - 1] in (FIXED, VBR, CHAR6):
            self.scalars, self.tail = size - 2, ARRAY
        is_usable: cython.bint = self.scalars != 0
        for i in range(self.scalars):
            is_usable &= at[i] in (LITERAL, FIXED, VBR, CHAR6)
        if not is_usable:
            self.scalars, self.tail = 0, UNUSABLE
        self.plain = self.as_plain()

    def as_plain(self) -> Plain:
        """Its code is 64 if the fields are of another kind."""
        i: cython.Py_ssize_t
        encodings: cython.p_ulonglong = self.encodings.at
        values: cython.p_ulonglong = self.values.at
        plain: Plain = Plain(64, 0, 0, 0, 0)
        if self.tail or encodings[0] != LITERAL:
            return plain
        for i in range(1, self.scalars):
            if encodings[i] == VBR and values[i] == 6 and not plain.bits:
                plain.numbers += 1
            elif encodings[i] == FIXED and values[i]:
                if i == 3 and plain.numbers and values[i] <= 6:
                    plain.third_at, plain.third_mask = plain.bits, (1 << values[i]) - 1
                plain.bits += values[i]
            else:
                return plain
        plain.code = min(values[0], 64)
        return plain
