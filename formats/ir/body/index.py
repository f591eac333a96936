"""One skipping scan of all bodies, which tells a rule which of them to decode.

A body is given by its place among the module's. The index describes the bodies as they were read,
and may name one too many, but never one too few. Records that it does not know are fine.
"""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.cursor import Cursor, prefetch
from cython.cimports.formats.bitstream.scanner import AT_BLOCK, AT_END, AT_RECORD, Scanner
from cython.cimports.formats.bitstream.tree import Block
from cython.cimports.formats.ir.body.index import (
    ATTACHMENTS,
    BINOPS,
    CASTS,
    CONSTANTS,
    DOUBTS,
    LATE_OPCODES,
    METADATA,
    OPCODES,
    WORDS,
)
from cython.cimports.formats.ir.body.origins import Origins
from cython.cimports.formats.ir.tables.type_table import TypeTable, type_record
from cython.cimports.libc.string import memset

from formats.ir.schema import SHAPES, BinaryOp, BlockId, CstCode, FuncCode, TypeCode
from formats.ir.schema.instructions import CALL_EXPLICIT_TYPE, CALL_FAST_MATH, CALL_MUSTTAIL, CALLS
from formats.light import Collection, Iterable


def _bit(number: cython.ulonglong) -> cython.ulonglong:
    """The numbers from 63 up share the last bit."""
    return cython.cast(cython.ulonglong, 1) << min(number, 63)


def _pair(pairs: Operands, id: cython.ulonglong, body: cython.ulonglong) -> cython.int:
    """Adds a pair, unless it is among the last few. A body mostly makes the same calls again."""
    at: cython.Py_ssize_t = pairs.size - 2
    while at >= max(pairs.size - 16, 0) and pairs.at[at + 1] == body:
        if pairs.at[at] == id:
            return 0
        at -= 2
    pairs.push(id)
    return pairs.push(body)


def _announce(body: Block) -> cython.void:
    """Much of a body is passed over, so the CPU cannot foresee which bytes are read next."""
    prefetch(body.source.at + body.start)
    prefetch(body.source.at + body.start + 64)
    prefetch(body.source.at + body.end - 4)


def _bits(numbers: Iterable[int]) -> int:
    bits: cython.ulonglong = 0
    for number in numbers:
        bits |= _bit(number)
    return int(bits)


_SHAPES = SHAPES[BlockId.FUNCTION].values()
known = cython.declare(cython.ulonglong, _bits(_SHAPES))
last_code = cython.declare(cython.ulonglong, max(_SHAPES))
calls = cython.declare(cython.ulonglong, _bits(CALLS))
results = cython.declare(cython.ulonglong, _bits([s for s in _SHAPES if s.result]) & ~calls)
inst_call = cython.declare(cython.ulonglong, FuncCode.INST_CALL)
inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
inst_binop = cython.declare(cython.ulonglong, FuncCode.INST_BINOP)
inst_insertelt = cython.declare(cython.ulonglong, FuncCode.INST_INSERTELT)
sdiv = cython.declare(cython.ulonglong, BinaryOp.SDIV)
with_opcode = cython.declare(cython.ulonglong, _bit(inst_cast) | _bit(inst_binop))
alloca_space = cython.declare(cython.Py_ssize_t, FuncCode.INST_ALLOCA.position("address_space"))
# A binop has its opcode in the same place.
opcode_at = cython.declare(cython.Py_ssize_t, FuncCode.INST_CAST.position("opcode"))
call_type = cython.declare(cython.Py_ssize_t, FuncCode.INST_CALL.position("function_type"))
explicit_type = cython.declare(cython.ulonglong, CALL_EXPLICIT_TYPE)
fast_math = cython.declare(cython.ulonglong, CALL_FAST_MATH)
musttail = cython.declare(cython.ulonglong, CALL_MUSTTAIL)
settype = cython.declare(cython.ulonglong, CstCode.SETTYPE)
constant_casts = cython.declare(cython.ulonglong, _bit(CstCode.CE_CAST))
void = cython.declare(cython.ulonglong, TypeCode.VOID)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)
metadata_block = cython.declare(cython.ulonglong, BlockId.METADATA)
attachment_block = cython.declare(cython.ulonglong, BlockId.METADATA_ATTACHMENT)
everything = cython.declare(cython.ulonglong, (1 << 64) - 1)
low_32_bits = cython.declare(cython.ulonglong, 0xFFFFFFFF)

# The doubts about a body: its callees cannot be told without decoding it; it has an unknown record.
ANY_CALLEE = cython.declare(cython.ulonglong, 1)
UNKNOWN_RECORD = cython.declare(cython.ulonglong, 2)
# And what it may have: an `sdiv` that is no `fdiv`; an `insertelement` by a variable index;
# a `musttail` call.
SDIV = cython.declare(cython.ulonglong, 4)
VARIABLE_INSERT = cython.declare(cython.ulonglong, 8)
MUSTTAIL = cython.declare(cython.ulonglong, 16)


class Index:
    """`callees` and `lists` hold pairs of an id and a body, if the index `follows_calls`.

    `allocas` has the bodies with an alloca, by the address space that it names. One that names
    None is in the layout's. `anywhere` has the bits that any body has in each word.
    """

    def __init__(
        self,
        bodies: list[Block],
        function_types: Operands,
        types: TypeTable,
        module_values: int,
        relative: bool,
        follows_calls: cython.bint,
    ) -> None:
        self.scanner, self.inner = Scanner(), Scanner()
        self.types, self.module_values, self.relative = types, module_values, relative
        self.wanted = _bit(inst_alloca) | calls * follows_calls | with_opcode * (not relative)
        self.origins: Origins | None = None
        if follows_calls and relative:
            # Only then are the values numbered rightly.
            self.origins = Origins(self.scanner, types, module_values)
            self.wanted |= _bit(inst_insertelt)
            self.scanner.cursor.never_noted = _bit(sdiv)
        # The opcode is the third operand, if the first names an earlier value.
        self.scanner.cursor.noted = with_opcode
        self.words, self.callees, self.lists = Operands(), Operands(), Operands()
        self.allocas: dict[int | None, set[int]] = {None: set()}
        index: cython.Py_ssize_t
        word: cython.int
        self.anywhere = Operands()
        self.anywhere.load([0] * WORDS)
        self.words.reserve(WORDS * len(bodies) + 1)
        self.words.size = WORDS * len(bodies)
        memset(self.words.at, 0, 8 * self.words.size)
        if function_types.size != len(bodies):
            raise ValueError("each body needs its function's type")
        for index in range(len(bodies)):
            _announce(bodies[min(index + 2, len(bodies) - 1)])
            self.body(bodies[index], index, function_types.at[index])
            for word in range(WORDS):
                self.anywhere.at[word] |= self.current[word]

    def body(
        self, body: Block, index: cython.Py_ssize_t, function_type: cython.ulonglong
    ) -> cython.int:
        scanner: Scanner = self.scanner
        self.current = self.words.at + index * WORDS
        signature: cython.p_ulonglong = self.types.signature(function_type)
        self.next_value = self.module_values + (signature[1] - 2 if signature else 0)
        self.first_result = self.first_constant = self.next_value
        self.function_type = function_type
        self.allocates = False
        notes: cython.p_ulonglong = scanner.cursor.notes
        notes[inst_cast] = notes[inst_binop] = 0
        scanner.open(body)
        while True:
            scanner.cursor.next_start = self.next_value
            found: cython.int = scanner.step(self.wanted, results)
            self.next_value += scanner.passed
            if found == AT_END:
                break
            if found == AT_BLOCK:
                self.nested(body)
            else:
                self.record(index)
        if self.allocates:
            self.allocas[None].add(index)
        self.current[OPCODES] |= scanner.cursor.skipped
        self.current[CASTS] |= notes[inst_cast]
        self.current[BINOPS] |= notes[inst_binop]
        if self.current[OPCODES] & ~known:
            self.current[DOUBTS] |= ANY_CALLEE | UNKNOWN_RECORD
        return 0

    def record(self, index: cython.Py_ssize_t) -> cython.int:
        code: cython.ulonglong = self.scanner.cursor.code
        ops: Operands = self.scanner.cursor.ops
        self.current[OPCODES if code < 64 else LATE_OPCODES] |= _bit(code & 63)
        if code > last_code:
            self.current[DOUBTS] |= ANY_CALLEE | UNKNOWN_RECORD
        elif calls & self.wanted & _bit(code):
            self.call(index)
        elif code in (inst_cast, inst_binop) and ops.size > opcode_at:
            word: cython.int = CASTS if code == inst_cast else BINOPS
            self.current[word] |= _bit(ops.at[opcode_at])
            # After a forward reference, the opcode is one further on. Its distance wraps around.
            is_earlier: cython.bint = self.relative and 0 < ops.at[0] <= low_32_bits >> 1
            if ops.size > opcode_at + 1 and not is_earlier:
                self.current[word] |= _bit(ops.at[opcode_at + 1])
        elif code == inst_alloca and ops.size > alloca_space:
            self.allocas.setdefault(ops.at[alloca_space], set()).add(index)
        elif code == inst_alloca:
            self.allocates = True
        if code in (inst_binop, inst_insertelt) and self.origins is not None:
            self.look_closer(code, ops, self.origins)
        self.next_value += (results & _bit(code)) != 0
        return 0

    def look_closer(self, code: cython.ulonglong, ops: Operands, origins: Origins) -> cython.int:
        here: cython.ulonglong = self.next_value
        is_plain: cython.bint = ops.size > 2 and 0 < ops.at[0] <= here
        if code == inst_insertelt:
            id: cython.ulonglong = here - ops.at[2] if is_plain and ops.size == 3 else here
            if id >= self.module_values and not self.first_constant <= id < self.first_result:
                self.current[DOUBTS] |= VARIABLE_INSERT
        elif not self.current[DOUBTS] & SDIV and (not is_plain or ops.at[opcode_at] == sdiv):
            is_fdiv: cython.bint = origins.is_float(here, self.first_result, self.function_type)
            self.current[DOUBTS] |= 0 if is_fdiv else SDIV
        return 0

    def call(self, index: cython.Py_ssize_t) -> cython.int:
        """Only a plain call that states its type is followed. Others are rare, or very old."""
        ops: Operands = self.scanner.cursor.ops
        if ops.size and ops.at[0]:
            _pair(self.lists, ops.at[0], index)
        flags: cython.ulonglong = ops.at[1] if ops.size > 1 else 0
        self.current[DOUBTS] |= MUSTTAIL if flags & musttail else 0
        at: cython.Py_ssize_t = call_type - (not flags & fast_math)
        signature: cython.p_ulonglong = cython.NULL
        if self.scanner.cursor.code == inst_call and flags & explicit_type and ops.size > at + 1:
            signature = self.types.signature(ops.at[at])
        if not signature or not self.relative:
            self.current[DOUBTS] |= ANY_CALLEE
            return 0
        callee: cython.ulonglong = (self.next_value - ops.at[at + 1]) & low_32_bits
        if callee < self.module_values:
            _pair(self.callees, callee, index)
        elif callee < self.first_result and self.current[CONSTANTS] & constant_casts:
            self.current[DOUBTS] |= ANY_CALLEE
        self.next_value += type_record(self.types, signature[3])[0] != void
        return 0

    def nested(self, body: Block) -> cython.int:
        i: cython.Py_ssize_t
        outer: Cursor = self.scanner.cursor
        inner: Scanner = self.inner
        ops: Operands = inner.cursor.ops
        found: cython.int = AT_BLOCK
        if outer.block_id == constants_block:
            if self.next_value != self.first_result:
                self.current[DOUBTS] |= VARIABLE_INSERT  # Instructions came before it.
            inner.open_nested(outer, body)
            while found != AT_END:
                found = inner.step(0, ~_bit(settype))
                self.next_value += inner.passed
                if found == AT_RECORD:
                    self.next_value += inner.cursor.code != settype
                    self.current[CONSTANTS] |= _bit(inner.cursor.code)
            self.current[CONSTANTS] |= inner.cursor.skipped
            self.first_result = self.next_value
        elif outer.block_id == metadata_block:
            inner.open_nested(outer, body)
            while found != AT_END:
                found = inner.step(0, 0)
                self.current[METADATA] |= _bit(inner.cursor.code) if found == AT_RECORD else 0
            self.current[METADATA] |= inner.cursor.skipped
        elif outer.block_id == attachment_block:
            inner.open_nested(outer, body)
            while found != AT_END:
                found = inner.step(everything, 0)
                # (kind, node) pairs, after an instruction if the count is odd.
                for i in range(ops.size & 1, ops.size if found == AT_RECORD else 0, 2):
                    self.current[ATTACHMENTS] |= _bit(ops.at[i])
        return 0

    def having(self, word: cython.int, bits: cython.ulonglong) -> list[int]:
        i: cython.Py_ssize_t
        if not self.anywhere.at[word] & bits:
            return []
        return [
            i for i in range(self.words.size // WORDS) if self.words.at[i * WORDS + word] & bits
        ]

    def paired(self, pairs: Operands, ids: Collection[int]) -> list[int]:
        i: cython.Py_ssize_t
        self.require_calls()
        # Most ids are told apart by their low bits, without becoming objects.
        sieve = cython.declare(cython.char[4096])
        memset(sieve, 0, 4096)
        for id in ids:
            sieve[cython.cast(cython.int, id % 4096)] = True
        found = []
        for i in range(0, pairs.size, 2):
            if sieve[pairs.at[i] % 4096] != 0 and pairs.at[i] in ids:
                found.append(pairs.at[i + 1])
        return found

    def require_calls(self) -> None:
        if not self.wanted & calls:
            raise ValueError("this index has not followed the calls")

    def with_records(self, codes: Iterable[int]) -> list[int]:
        sought = list(codes)
        early = self.having(OPCODES, _bits([code for code in sought if code < 64]))
        late = self.having(LATE_OPCODES, _bits([code & 63 for code in sought if code >= 64]))
        return sorted({*early, *late})

    def with_constants(self, codes: Iterable[int]) -> list[int]:
        return self.having(CONSTANTS, _bits(codes))

    def with_cast(self, opcode: int) -> list[int]:
        return self.having(CASTS, _bit(opcode))

    def with_binop(self, opcode: int) -> list[int]:
        return self.having(BINOPS, _bit(opcode))

    def doubting(
        self, doubt: cython.ulonglong, word: cython.int, bits: cython.ulonglong
    ) -> list[int]:
        """Of those that have the bits, the ones that a closer look has not cleared."""
        place: cython.Py_ssize_t
        found = self.having(word, bits)
        if self.origins is None:
            return found
        doubt |= ANY_CALLEE
        return [place for place in found if self.words.at[place * WORDS + DOUBTS] & doubt]

    def with_sdiv(self) -> list[int]:
        return self.doubting(SDIV, BINOPS, _bit(sdiv))

    def with_variable_insert(self) -> list[int]:
        return self.doubting(VARIABLE_INSERT, OPCODES, _bit(inst_insertelt))

    def with_musttail(self) -> list[int]:
        self.require_calls()
        return self.having(DOUBTS, MUSTTAIL)

    def with_metadata(self, codes: Iterable[int] | None = None) -> list[int]:
        return self.having(METADATA, everything if codes is None else _bits(codes))

    def with_attachment(self, kind: int) -> list[int]:
        return self.having(ATTACHMENTS, _bit(kind))

    def with_unknown_records(self) -> list[int]:
        return self.having(DOUBTS, UNKNOWN_RECORD)

    def calling(self, ids: Collection[int]) -> list[int]:
        return self.paired(self.callees, ids) + self.having(DOUBTS, ANY_CALLEE)

    def with_attribute_lists(self, ids: Collection[int]) -> list[int]:
        return self.paired(self.lists, ids)

    def attribute_lists(self, but: Collection[int]) -> set[int]:
        """Those of the calls in all bodies but the given ones."""
        i: cython.Py_ssize_t
        pairs: Operands = self.lists
        self.require_calls()
        return {pairs.at[i] for i in range(0, pairs.size, 2) if pairs.at[i + 1] not in but}
