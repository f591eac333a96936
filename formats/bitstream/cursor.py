"""Bits to operands, without making Python objects.

A read past the buffer gives zeros and never touches memory outside it. `check` turns a read past
the block's end into an error, once for each record.
"""

import cython
from cython.cimports.cpython.memoryview import PyMemoryView_GET_BUFFER
from cython.cimports.formats.bitstream.abbrev import (
    ARRAY,
    BLOB,
    CHAR6,
    FIRST_APPLICATION_ABBREV,
    FIXED,
    LITERAL,
    UNABBREV_RECORD,
    UNUSABLE,
    VBR,
    Abbrev,
    Operands,
    PlainPointer,
)
from cython.cimports.formats.bitstream.cursor import CONTINUES, FIVES, ONES, TENS, trailing_zeros
from cython.cimports.libc.string import memcpy

from formats import limits
from formats.bitstream.abbrev import CHAR6_ALPHABET
from formats.errors import FormatError
from formats.light import Any

alphabet = cython.declare(cython.p_const_uchar, CHAR6_ALPHABET)
operands_per_bit = cython.declare(cython.Py_ssize_t, limits.OPERANDS_PER_BIT)
abbrev_fields = cython.declare(cython.Py_ssize_t, limits.ABBREV_FIELDS)
abbrevs_per_block = cython.declare(cython.Py_ssize_t, limits.ABBREVS_PER_BLOCK)
# Abbreviations by their fields. Every module, and with debug info every function, has the same few.
defined = cython.declare(dict, {})
# It bounds their number, and the bytes of each one's fields.
MOST_DEFINED = cython.declare(cython.Py_ssize_t, 1024)


def _joined(chunks: cython.ulonglong) -> cython.ulonglong:
    """The number in nine VBR6 chunks. Their 5 bits move together in pairs, fours and eights."""
    pairs: cython.ulonglong = chunks & FIVES | chunks >> 1 & FIVES << 5
    fours: cython.ulonglong = pairs & TENS | pairs >> 2 & TENS << 10
    return fours & 0xFFFFF | (fours >> 24 & 0xFFFFF) << 20 | (chunks >> 48 & 0x1F) << 40


def _two_chunks(word: cython.ulonglong) -> cython.ulonglong:
    """The number in the first VBR6 chunk, and in the second if it goes on. It has no branch."""
    return word & 0x1F | word >> 1 & 0x3E0 & -(word >> 5 & 1)


class Source:
    """Bytes, or a file that is mapped into memory. The `view` keeps that from being unmapped."""

    def __init__(self, data: Any) -> None:
        self.data, self.view, self.length = data, memoryview(data), len(data)
        self.at = cython.cast(cython.p_const_uchar, PyMemoryView_GET_BUFFER(self.view).buf)


class Cursor:
    """Positions are in bits. The last record read is in `code`, `ops` and `blob`."""

    def __init__(self) -> None:
        self.ops, self.noted, self.never_noted = Operands(), 0, 0
        self.starts: cython.p_ulonglong = cython.NULL
        self.start_mask = self.next_start = 0
        self.blob: bytes | None = None

    def open(self, source: Source, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        self.source, self.at, self.length = source, source.at, source.length
        self.position = 8 * start
        self.end = 8 * min(end, self.length)
        self.credit = operands_per_bit * (self.end - self.position) + abbrev_fields
        self.overflowed = False
        self.skipped = 0
        return 0

    def fail(self, cause: str) -> cython.int:
        raise FormatError(cause, min(self.position, self.end) // 8)

    def word_at(self, position: cython.Py_ssize_t) -> cython.ulonglong:
        """At least 57 bits from there on."""
        word: cython.ulonglong = 0
        byte: cython.Py_ssize_t = position >> 3
        if byte + 8 <= self.length:
            memcpy(cython.address(word), self.at + byte, 8)
        else:
            word = self.last_word(byte)
        return word >> (position & 7)

    def fixed(self, width: cython.int) -> cython.ulonglong:
        word: cython.ulonglong = self.word_at(self.position)
        self.position += width
        return word & ((cython.cast(cython.ulonglong, 1) << width) - 1)

    def last_word(self, byte: cython.Py_ssize_t) -> cython.ulonglong:
        word: cython.ulonglong = 0
        if byte < self.length:
            memcpy(cython.address(word), self.at + byte, self.length - byte)
        return word

    def vbr(self, width: cython.int) -> cython.ulonglong:
        chunk: cython.ulonglong = self.fixed(width)
        return self.vbr_rest(chunk, width) if chunk >> (width - 1) else chunk

    def small_vbr6(self) -> cython.ulonglong:
        """`vbr(6)`, for codes and counts."""
        word: cython.ulonglong = self.word_at(self.position)
        if word & 0x820 == 0x820:
            return self.vbr(6)
        self.position += 6 + 6 * (word >> 5 & 1)
        return _two_chunks(word)

    def vbr_rest(self, chunk: cython.ulonglong, width: cython.int) -> cython.ulonglong:
        """It stands apart so that `vbr` is small enough to be inlined."""
        more: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (width - 1)
        value: cython.ulonglong = chunk & (more - 1)
        shift: cython.int = 0
        while chunk & more:
            shift += width - 1
            chunk = self.fixed(width)
            if shift >= 64 or (chunk & (more - 1)) >> (64 - shift):
                self.overflowed = True
                return 0
            value |= (chunk & (more - 1)) << shift
        return value

    def vbr6_run(self, values: cython.p_ulonglong, count: cython.Py_ssize_t) -> cython.void:
        """Most operands are these. One read gives all that end within nine chunks."""
        end: cython.p_ulonglong = values + count
        position: cython.Py_ssize_t = self.position
        while values < end:
            word: cython.ulonglong = self.word_at(position)
            ends: cython.ulonglong = ~word & CONTINUES
            if not ends:
                rest: cython.ulonglong = self.word_at(position + 54)
                ends = ~rest & 0x820820
                high: cython.ulonglong = _joined(rest & (ends ^ (ends - 1)))
                self.overflowed |= not ends or high >> 19 != 0
                values[0] = _joined(word) | high << 45
                values += 1
                position += 54 + trailing_zeros(ends | 0x800000) + 1
                continue
            while ends and values < end:
                chunks: cython.ulonglong = word & (ends ^ (ends - 1))
                if chunks >> 24:
                    values[0] = _joined(chunks)
                else:
                    chunks = chunks & 0x1F01F | chunks >> 1 & 0x3E03E0
                    values[0] = chunks & 0x3FF | chunks >> 2 & 0xFFC00
                values += 1
                used: cython.int = trailing_zeros(ends) + 1
                word, ends, position = word >> used, ends >> used, position + used
        self.position = position

    def fixed_run(
        self, values: cython.p_ulonglong, count: cython.Py_ssize_t, width: cython.int
    ) -> cython.void:
        i: cython.Py_ssize_t
        position: cython.Py_ssize_t = self.position
        mask: cython.ulonglong = (cython.cast(cython.ulonglong, 1) << width) - 1
        for i in range(count):
            values[i] = self.word_at(position + i * width) & mask
        self.position += count * width

    def field(self, encoding: cython.ulonglong, value: cython.ulonglong) -> cython.ulonglong:
        if encoding == LITERAL:
            return value
        if encoding == CHAR6:
            return alphabet[self.fixed(6)]
        return self.vbr(value) if encoding == VBR and value else self.fixed(value)

    def fields(
        self,
        out: cython.p_ulonglong,
        encodings: cython.p_ulonglong,
        values: cython.p_ulonglong,
        count: cython.Py_ssize_t,
    ) -> cython.void:
        """An abbreviation's single fields. Most fit one chunk, and are taken without a call."""
        i: cython.Py_ssize_t
        position: cython.Py_ssize_t = self.position
        for i in range(count):
            width: cython.ulonglong = values[i]
            if encodings[i] == LITERAL:
                out[i] = width
                continue
            if encodings[i] in (FIXED, VBR):
                word: cython.ulonglong = self.word_at(position)
                if width == 6 and encodings[i] == VBR and word & 0x820 != 0x820:
                    # Whether a value lies more than 31 back is a branch that no CPU can predict.
                    out[i] = _two_chunks(word)
                    position += 6 + 6 * (word >> 5 & 1)
                    continue
                word &= (cython.cast(cython.ulonglong, 1) << width) - 1
                if encodings[i] == FIXED or not word << 1 >> width:
                    out[i] = word
                    position += width
                    continue
            self.position = position
            out[i] = self.field(encodings[i], width)
            position = self.position
        self.position = position

    def align(self) -> cython.void:
        self.position = (self.position + 31) & ~31

    def check(self) -> cython.int:
        if self.position > self.end:
            return self.fail("the data ends inside a record")
        return self.fail("a number is wider than 64 bits") if self.overflowed else 0

    def count(self, bits_each: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Reads how many elements follow, and checks that they can."""
        count: cython.ulonglong = self.small_vbr6()
        left: cython.Py_ssize_t = self.end - self.position
        if count >> 32 or cython.cast(cython.Py_ssize_t, count) * bits_each > left or not bits_each:
            self.check_count(count, bits_each)
        return count

    def check_count(self, count: cython.ulonglong, bits_each: cython.Py_ssize_t) -> cython.int:
        self.check()
        if count and not bits_each:
            self.fail("an array has elements of zero width")
        left: cython.ulonglong = self.end - self.position
        if count > left or count * bits_each > left:
            self.fail(f"a count of {count} is more than the {left // 8} bytes left can hold")
        return 0

    def abbrev_id(self, width: cython.int) -> cython.Py_ssize_t:
        found: cython.Py_ssize_t = self.fixed(width)
        if self.position > self.end:
            self.fail("a block has no end")
        return found

    def next(self, width: cython.int, abbrevs: list[Abbrev]) -> cython.Py_ssize_t:
        """Reads an abbreviation id, and the record if it starts one."""
        found: cython.Py_ssize_t = self.abbrev_id(width)
        if found >= UNABBREV_RECORD:
            self.record(found, abbrevs)
        return found

    def block_header(self) -> cython.int:
        self.block_id = self.vbr(8)
        width: cython.ulonglong = self.vbr(4)
        self.align()
        words: cython.Py_ssize_t = self.fixed(32)
        self.check()
        if not 2 <= width <= 32:
            self.fail(f"block {self.block_id} has abbreviation ids of {width} bits")
        self.block_width = width
        self.block_end = self.position + 32 * words
        if self.block_end > self.end:
            left = (self.end - self.position) // 8
            self.fail(f"block {self.block_id} is cut short: {left} of {4 * words} bytes are there")
        return 0

    def end_block(self) -> cython.int:
        self.align()
        if self.position != self.end:
            self.fail("a block ends before its stated length")
        return 0

    def define_abbrev(self, abbrevs: list[Abbrev]) -> list[Abbrev]:
        """A new list, since blocks share the one from BLOCKINFO."""
        count: cython.ulonglong = self.vbr(5)
        if count > cython.cast(cython.ulonglong, abbrev_fields):
            self.fail(f"an abbreviation has more than {limits.ABBREV_FIELDS} fields")
        if len(abbrevs) >= abbrevs_per_block:
            self.fail(f"a block has more than {limits.ABBREVS_PER_BLOCK} abbreviations")
        fields: Operands = self.ops
        fields.size = 0
        for _ in range(count):
            if self.fixed(1):
                fields.push(LITERAL)
                fields.push(self.vbr(8))
                continue
            encoding: cython.int = self.fixed(3)
            if not FIXED <= encoding <= BLOB:
                self.fail(f"an abbreviation has the unknown encoding {encoding}")
            fields.push(encoding)
            fields.push(self.vbr(5) if encoding in (FIXED, VBR) else 0)
        self.check()
        return [*abbrevs, self.abbrev_of(fields)]

    def abbrev_of(self, fields: Operands) -> Abbrev:
        key = cython.cast(cython.p_char, fields.at)[: 8 * fields.size] if fields.size else b""
        abbrev: Abbrev = defined.get(key)
        if abbrev is None:
            words = fields.as_list()
            try:
                abbrev = Abbrev(list(zip(words[::2], words[1::2], strict=True)))
            except ValueError as error:
                raise FormatError(str(error), self.position // 8) from None
            if len(defined) < MOST_DEFINED and len(key) < MOST_DEFINED:
                defined[key] = abbrev
        return abbrev

    def skip_records(
        self,
        width: cython.int,
        abbrevs: list[Abbrev],
        wanted: cython.ulonglong,
        counted: cython.ulonglong,
    ) -> cython.Py_ssize_t:
        """Passes over plain records whose code has no bit in `wanted`, without reading operands.

        It stops before anything else, and before anything that `record` might object to. It sets
        the bit of each code that it passed in `skipped`, and returns how many had one in `counted`.
        Of a record whose code is in `noted`, it takes a `note`, or else stops before it.

        `starts`, if there is one, is a ring that gets where each counted record starts, and the one
        before which it stops. The first goes to `next_start`.
        """
        count: cython.ulonglong
        plain: PlainPointer
        known: cython.Py_ssize_t = len(abbrevs)
        passed: cython.Py_ssize_t = 0
        skipped: cython.ulonglong = 0
        id_mask: cython.ulonglong = (cython.cast(cython.ulonglong, 1) << width) - 1
        start: cython.Py_ssize_t = self.position
        starts: cython.p_ulonglong = self.starts
        while True:
            if starts:
                starts[self.next_start + passed & self.start_mask] = start
            word: cython.ulonglong = self.word_at(start)
            index: cython.Py_ssize_t = (word & id_mask) - FIRST_APPLICATION_ABBREV
            position: cython.Py_ssize_t = start + width
            code: cython.ulonglong = 64
            word >>= width
            if index == UNABBREV_RECORD - FIRST_APPLICATION_ABBREV:
                # The same word has a code and a count of up to two chunks each.
                counts: cython.ulonglong = word >> 6
                code, count = word & 0x1F, counts & 0x1F
                if word & 0x820:
                    counts >>= 6 * (word >> 5 & 1)
                    code, count = _two_chunks(word), _two_chunks(counts)
                    if word & 0x820 == 0x820 or counts & 0x820 == 0x820:
                        code = 64
                if code < 64 and not (wanted | self.noted) >> code & 1:
                    # Starting before those two, it need not wait for their sizes.
                    position = self.past_vbr6(position, 2 + count)
                else:
                    code = 64
            elif 0 <= index < known:
                plain = cython.address(cython.cast(Abbrev, abbrevs[index]).plain)
                code = plain.code
                if code < 64:
                    position = self.past_vbr6(position, plain.numbers)
                    if self.noted >> code & 1 and not self.note(plain, word, position):
                        code = 64
                    position += plain.bits
                else:
                    self.position = position
                    code = self.skip_abbreviated(cython.cast(Abbrev, abbrevs[index]), 2 * width)
                    position = self.position
            if code >= 64 or wanted >> code & 1 or position > self.end or self.overflowed:
                self.position = start
                self.skipped |= skipped
                self.next_start += passed
                return passed
            skipped |= cython.cast(cython.ulonglong, 1) << code
            passed += counted >> code & 1
            start = position

    def skip_abbreviated(self, abbrev: Abbrev, most_fields: cython.int) -> cython.ulonglong:
        """Gives the record's code, or 64 if it has to be read."""
        i: cython.Py_ssize_t
        encodings: cython.p_ulonglong = abbrev.encodings.at
        values: cython.p_ulonglong = abbrev.values.at
        size: cython.Py_ssize_t = abbrev.scalars
        if abbrev.tail > ARRAY or size > most_fields:
            return 64
        code: cython.ulonglong = values[0]
        if encodings[0] != LITERAL:
            code = self.field(encodings[0], code)
        if code < 64 and self.noted >> code & 1:
            return 64
        for i in range(1, size):
            if encodings[i] == FIXED:
                self.position += values[i]
            elif encodings[i] == VBR and values[i] == 6:
                self.small_vbr6()
            elif encodings[i] == VBR and values[i]:
                self.vbr(values[i])
            else:
                self.field(encodings[i], values[i])
        if abbrev.tail:
            count: cython.ulonglong = self.vbr(6)
            encoding: cython.ulonglong = encodings[size + 1]
            width: cython.ulonglong = 6 if encoding == CHAR6 else values[size + 1]
            if encoding == VBR and width == 6:
                self.position = self.past_vbr6(self.position, count)
            elif encoding == VBR or not width or count >> 32:
                return 64
            else:
                self.position += count * width
        return code

    def note(
        self, plain: PlainPointer, word: cython.ulonglong, fixed_start: cython.Py_ssize_t
    ) -> cython.bint:
        """Sets the bit of a record's third operand in its code's word of `notes`.

        It fails unless the first, with which `word` starts, is from 1 to 1023, and if the third
        has a bit in `never_noted`.
        """
        notes: cython.p_ulonglong = self.notes  # type: ignore[attr-defined]
        if not plain.third_mask or word & 0x820 == 0x820 or not _two_chunks(word):
            return False
        third: cython.ulonglong = self.word_at(fixed_start + plain.third_at) & plain.third_mask
        notes[plain.code] |= cython.cast(cython.ulonglong, 1) << third
        return not self.never_noted >> third & 1

    def past_vbr6(self, position: cython.Py_ssize_t, count: cython.ulonglong) -> cython.Py_ssize_t:
        """Takes nine chunks at a time. Each number ends with one whose top bit is clear."""
        while count and position <= self.end:
            # Each 6-bit field gets the number of ends up to and including its own.
            sums: cython.ulonglong = (~self.word_at(position) >> 5 & ONES) * ONES
            found: cython.ulonglong = sums >> 48 & 0x3F
            if found >= count:
                return position + trailing_zeros(sums + (32 - count) * ONES & CONTINUES) + 1
            count -= found
            position += 54
        return position

    def record(self, abbrev_id: cython.Py_ssize_t, abbrevs: list[Abbrev]) -> cython.int:
        i: cython.Py_ssize_t
        count: cython.Py_ssize_t
        if self.blob is not None:
            self.blob = None
        if abbrev_id == UNABBREV_RECORD:
            self.code = self.small_vbr6()
            count = self.count(6)
            if count > self.ops.capacity:
                self.ops.reserve(count)
            self.ops.size = count
            self.vbr6_run(self.ops.at, count)
            return self.check()
        if abbrev_id - FIRST_APPLICATION_ABBREV >= len(abbrevs):
            self.fail(f"abbreviation {abbrev_id} is not defined")
        abbrev: Abbrev = cython.cast(Abbrev, abbrevs[abbrev_id - FIRST_APPLICATION_ABBREV])
        if abbrev.tail == UNUSABLE:
            self.fail(f"the fields of abbreviation {abbrev_id} are out of order")
        encodings: cython.p_ulonglong = abbrev.encodings.at
        values: cython.p_ulonglong = abbrev.values.at
        size: cython.Py_ssize_t = abbrev.scalars - 1
        # Literals take no bits, so a few bytes could otherwise stand for any number of operands.
        self.credit -= size
        if self.credit < 0:
            self.fail(f"a block has more than {operands_per_bit} operands for each of its bits")
        self.code = values[0] if encodings[0] == LITERAL else self.field(encodings[0], values[0])
        if size > self.ops.capacity:
            self.ops.reserve(size)
        self.fields(self.ops.at, encodings + 1, values + 1, size)
        if abbrev.tail == ARRAY:
            encoding: cython.ulonglong = encodings[size + 2]
            width: cython.ulonglong = values[size + 2]
            count = self.count(6 if encoding == CHAR6 else width)
            if size + count > self.ops.capacity:
                self.ops.reserve(size + count)
            if encoding == VBR and width == 6:
                self.vbr6_run(self.ops.at + size, count)
            elif encoding in (FIXED, CHAR6):
                self.fixed_run(self.ops.at + size, count, 6 if encoding == CHAR6 else width)
                for i in range(size, size + count * (encoding == CHAR6)):
                    self.ops.at[i] = alphabet[self.ops.at[i]]
            else:
                for i in range(size, size + count):
                    self.ops.at[i] = self.field(encoding, width)
            size += count
        elif abbrev.tail == BLOB:
            count = self.count(8)
            self.align()
            self.blob = self.source.data[self.position >> 3 : (self.position >> 3) + count]
            self.position += 8 * count
            self.align()
        self.ops.size = size
        return self.check()
