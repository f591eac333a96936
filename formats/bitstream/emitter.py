"""Operands to bits. `fixed`, `vbr` and `field` write into room that their caller has reserved."""

import cython
from cython.cimports.formats.bitstream.abbrev import (
    ARRAY,
    BLOB,
    CHAR6,
    DEFINE_ABBREV,
    END_BLOCK,
    ENTER_SUBBLOCK,
    FIXED,
    LITERAL,
    UNABBREV_RECORD,
    VBR,
    Abbrev,
    Operands,
)
from cython.cimports.formats.bitstream.emitter import (
    bytes_start,
    new_bytes,
    release,
    resize_bytes,
)
from cython.cimports.libc.string import memcpy

from formats.bitstream.abbrev import CHAR6_ALPHABET
from formats.errors import Refusal

CHAR6_CODES = bytes([CHAR6_ALPHABET.find(char) & 0xFF for char in range(256)])
char6_codes = cython.declare(cython.p_const_uchar, CHAR6_CODES)
# 64 bits as VBR2.
WIDEST_FIELD_BYTES = cython.declare(cython.Py_ssize_t, 16)
HEADER_BYTES = cython.declare(cython.Py_ssize_t, 128)


class Emitter:
    """Holds `size` finished bytes, and `bits` more bits in `pending`.

    The buffer is a bytes object that nothing else has yet, so `take` need not copy it.
    """

    def __init__(self) -> None:
        self.buffer = cython.NULL
        self.capacity = self.size = self.pending = self.bits = 0

    def __dealloc__(self) -> None:
        release(self.buffer)

    def start(self) -> cython.p_uchar:
        return cython.cast(cython.p_uchar, bytes_start(self.buffer))

    def reserve(self, more: cython.Py_ssize_t) -> cython.int:
        """Makes room for `more` bytes, and for a block's or record's header besides."""
        needed: cython.Py_ssize_t = self.size + more + HEADER_BYTES
        if needed > self.capacity:
            needed, self.capacity = max(needed, 2 * self.capacity), 0
            if self.buffer:
                resize_bytes(cython.address(self.buffer), needed)
            else:
                self.buffer = new_bytes(cython.NULL, needed)
            self.capacity = needed
        return 0

    def fixed(self, value: cython.ulonglong, width: cython.int) -> cython.void:
        """The word is stored whether it is full or not, which spares a branch."""
        pending: cython.ulonglong = self.pending | value << self.bits
        bits: cython.int = self.bits + width
        size: cython.Py_ssize_t = self.size
        memcpy(self.start() + size, cython.address(pending), 4)
        self.size = size + (bits >> 5 << 2)
        self.pending = pending >> (bits & 32)
        self.bits = bits & 31

    def vbr(self, value: cython.ulonglong, width: cython.int) -> cython.void:
        more: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (width - 1)
        while value >= more:
            self.fixed(value & (more - 1) | more, width)
            value >>= width - 1
        self.fixed(value, width)

    def vbr6_run(self, values: cython.p_ulonglong, count: cython.Py_ssize_t) -> cython.void:
        """Most operands are these. A number of up to 10 bits is written without a branch."""
        i: cython.Py_ssize_t
        start: cython.p_uchar = self.start()
        size: cython.Py_ssize_t = self.size
        pending: cython.ulonglong = self.pending
        bits: cython.int = self.bits
        for i in range(count):
            value: cython.ulonglong = values[i]
            while value >> 10:
                # Two chunks that both go on.
                pending |= (value & 0x1F | value << 1 & 0x7C0 | 0x820) << bits
                bits += 12
                memcpy(start + size, cython.address(pending), 4)
                size += bits >> 5 << 2
                pending >>= bits & 32
                bits &= 31
                value >>= 10
            two: cython.ulonglong = value > 0x1F
            # As in `fixed`, but with the state in registers.
            pending |= (value + (value & 0x3E0) | two << 5) << bits
            bits += 6 + 6 * two
            memcpy(start + size, cython.address(pending), 4)
            size += bits >> 5 << 2
            pending >>= bits & 32
            bits &= 31
        self.size, self.pending, self.bits = size, pending, bits

    def field(
        self, operand: cython.ulonglong, encoding: cython.ulonglong, value: cython.ulonglong
    ) -> cython.bint:
        """Whether the operand fits the field."""
        if encoding == LITERAL:
            return operand == value
        if encoding == CHAR6:
            if operand > 255 or char6_codes[operand] > 63:
                return False
            self.fixed(char6_codes[operand], 6)
        elif encoding == VBR and value:
            self.vbr(operand, value)
        elif operand >> value:
            return False
        else:
            self.fixed(operand, value)
        return True

    def align(self) -> cython.void:
        if self.bits:
            self.fixed(0, 32 - self.bits)

    def raw(self, data: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.int:
        """Copies bytes to the next word, and pads them to a word."""
        self.reserve(size)
        self.align()
        memcpy(self.start() + self.size, data, size)
        self.size += size
        while self.size & 3:
            self.start()[self.size] = 0
            self.size += 1
        return 0

    def copy(
        self, data: cython.p_const_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.int:
        """Copies the bits from `start` to `end`. At least 8 bytes of `data` have to follow them."""
        word: cython.ulonglong = 0
        if self.size + (end - start >> 3) + HEADER_BYTES > self.capacity:
            self.reserve(end - start >> 3)
        while start < end:
            width: cython.int = min(end - start, 32)
            memcpy(cython.address(word), data + (start >> 3), 8)
            self.fixed(word >> (start & 7) & (cython.cast(cython.ulonglong, 1) << width) - 1, width)
            start += width
        return 0

    def enter_block(
        self, outer_width: cython.int, block_id: cython.ulonglong, width: cython.int
    ) -> cython.Py_ssize_t:
        """Returns where the contents start, for `store_length`."""
        self.reserve(0)
        self.fixed(ENTER_SUBBLOCK, outer_width)
        self.vbr(block_id, 8)
        self.vbr(width, 4)
        self.align()
        self.fixed(0, 32)
        return self.size

    def end_block(self, width: cython.int) -> cython.int:
        self.reserve(0)
        self.fixed(END_BLOCK, width)
        self.align()
        return 0

    def store_length(self, start: cython.Py_ssize_t, size: cython.Py_ssize_t) -> cython.void:
        words: cython.uint = size // 4
        memcpy(self.start() + start - 4, cython.address(words), 4)

    def define_abbrev(self, width: cython.int, abbrev: Abbrev) -> cython.int:
        i: cython.Py_ssize_t
        self.reserve(WIDEST_FIELD_BYTES * abbrev.encodings.size)
        self.fixed(DEFINE_ABBREV, width)
        self.vbr(abbrev.encodings.size, 5)
        for i in range(abbrev.encodings.size):
            encoding: cython.ulonglong = abbrev.encodings.at[i]
            value: cython.ulonglong = abbrev.values.at[i]
            self.fixed(encoding == LITERAL, 1)
            if encoding == LITERAL:
                self.vbr(value, 8)
                continue
            self.fixed(encoding, 3)
            if encoding in (FIXED, VBR):
                self.vbr(value, 5)
        return 0

    def abbreviated(self, abbrev: Abbrev, code: cython.ulonglong, ops: Operands) -> cython.bint:
        """Writes the fields up to the first that does not fit, and tells whether all did."""
        i: cython.Py_ssize_t
        encodings: cython.p_ulonglong = abbrev.encodings.at
        values: cython.p_ulonglong = abbrev.values.at
        size: cython.Py_ssize_t = abbrev.scalars - 1
        if size < 0 or ops.size < size or (ops.size > size and abbrev.tail != ARRAY):
            return False
        if encodings[0] == LITERAL:
            if code != values[0]:
                return False
        elif not self.field(code, encodings[0], values[0]):
            return False
        start: cython.p_uchar = self.start()
        written: cython.Py_ssize_t = self.size
        pending: cython.ulonglong = self.pending
        bits: cython.int = self.bits
        for i in range(size):
            operand: cython.ulonglong = ops.at[i]
            width: cython.ulonglong = values[i + 1]
            is_vbr: cython.bint = encodings[i + 1] == VBR
            if (is_vbr or encodings[i + 1] == FIXED) and not (
                operand >> width | operand << is_vbr >> width
            ):
                # One chunk. As in `fixed`, but with the state in registers.
                pending |= operand << bits
                bits += width
                memcpy(start + written, cython.address(pending), 4)
                written += bits >> 5 << 2
                pending >>= bits & 32
                bits &= 31
                continue
            self.size, self.pending, self.bits = written, pending, bits
            if not self.field(operand, encodings[i + 1], width):
                return False
            written, pending, bits = self.size, self.pending, self.bits
        self.size, self.pending, self.bits = written, pending, bits
        if abbrev.tail == ARRAY:
            encoding: cython.ulonglong = encodings[size + 2]
            width = values[size + 2]
            if ops.size > size and encoding != CHAR6 and not width:
                return False
            self.vbr(ops.size - size, 6)
            for i in range(size, ops.size):
                if not self.field(ops.at[i], encoding, width):
                    return False
        return True

    def record(
        self,
        width: cython.int,
        abbrev_id: cython.Py_ssize_t,
        abbrev: Abbrev | None,
        code: cython.ulonglong,
        ops: Operands,
        blob: bytes | None,
    ) -> cython.int:
        """Uses the abbreviation where the record still fits it, and none otherwise."""
        if self.size + WIDEST_FIELD_BYTES * ops.size + HEADER_BYTES > self.capacity:
            self.reserve(WIDEST_FIELD_BYTES * ops.size)
        if abbrev is not None and (abbrev.tail == BLOB) == (blob is not None):
            size: cython.Py_ssize_t = self.size
            pending: cython.ulonglong = self.pending
            bits: cython.int = self.bits
            self.fixed(abbrev_id, width)
            if self.abbreviated(abbrev, code, ops):
                if blob is not None:
                    self.vbr(len(blob), 6)
                    self.raw(blob, len(blob))
                return 0
            self.size, self.pending, self.bits = size, pending, bits
        if blob is not None:
            raise Refusal(f"record {code} has a blob and no longer fits its abbreviation")
        head = cython.declare(cython.ulonglong[2], [code, ops.size])
        self.fixed(UNABBREV_RECORD, width)
        self.vbr6_run(head, 2)
        self.vbr6_run(ops.at, ops.size)
        return 0

    def take(self) -> bytes:
        """The finished bytes. The emitter starts afresh."""
        self.reserve(0)
        self.capacity = 0
        resize_bytes(cython.address(self.buffer), self.size)
        data: bytes = cython.cast(bytes, self.buffer)
        release(self.buffer)
        self.buffer = cython.NULL
        self.size = self.pending = self.bits = 0
        return data
