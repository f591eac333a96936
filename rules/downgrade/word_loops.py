"""Makes a loop around a cmpxchg of 32 or 64 bits out of any other atomic update."""

from formats.ir import NEWEST_LLVM, BinaryOp, Cast, Instruction, Predicate, Type, Value
from formats.ir.schema.instructions import Ordering
from rules.downgrade.atomics import ON_FAILURE, OPERATIONS, access_of, require_pairs, type_in_memory
from rules.downgrade.intrinsics.code import Code, Loop, NoLowering

_WORD_BYTES = 4


class _Field:
    """Where a value lies in the word that is exchanged. It may be all of it."""

    def __init__(self, code: Code, pointer: Value, type: Type) -> None:
        self.type, self._bits = type, code.word_for(type)
        self._shift: Value | None = None
        self.word = self._bits
        if (self._bits.width or 0) < 8 * _WORD_BYTES:
            self.word, i8, i64 = map(code.types.integer, (8 * _WORD_BYTES, 8, 64))
            offset = code.both(code.cast(Cast.PTRTOINT, pointer, i64), _WORD_BYTES - 1)
            back = code.binary(BinaryOp.SUB, code.integer(i64, 0), offset)
            start = code.pointing_to(pointer, i8)
            pointer = code.add("getelementptr", source_type=i8, pointer=start, indices=[back])
            self._shift = code.binary(BinaryOp.SHL, code.resize(offset, self.word), 3)
        self.pointer = code.pointing_to(pointer, self.word)

    def of(self, code: Code, word: Value) -> Value:
        word = code.binary(BinaryOp.LSHR, word, self._shift) if self._shift else word
        return code.bitcast(code.resize(word, self._bits), self.type)

    def put(self, code: Code, word: Value, value: Value) -> Value:
        """The word with this value in the field."""
        value = code.bitcast(value, self._bits)
        if not self._shift:
            return value
        ones = code.integer(self.word, (1 << (self._bits.width or 0)) - 1)
        others = code.binary(BinaryOp.XOR, code.binary(BinaryOp.SHL, ones, self._shift), -1)
        moved = code.binary(BinaryOp.SHL, code.resize(value, self.word), self._shift)
        return code.either(code.both(word, others), moved)


def fits_a_word(atomic: Instruction) -> bool:
    """Whether its operation is known, and its alignment keeps it from straddling two words."""
    is_known = atomic.opcode != "atomicrmw" or atomic["operation"] < len(OPERATIONS)
    bits = atomic.module.layout.types.bits(type_in_memory(atomic))
    # A record has the logarithm of the alignment plus 1, or none for the natural one.
    is_aligned = not atomic["align"] or atomic["align"] >= (bits // 8).bit_length()
    return is_known and is_aligned and bits in (8, 16, 32, 64)


def load_from_word(load: Instruction) -> None:
    code = Code(load, NEWEST_LLVM)
    field = _Field(code, load["pointer"], load.type)
    access = {**access_of(load), "align": _WORD_BYTES.bit_length()}
    load.replace(field.of(code, code.add("load", pointer=field.pointer, type=field.word, **access)))


def as_loop(atomic: Instruction) -> list[Instruction]:
    """Gives the atomic instructions that it made. The intrinsics in it may be of any release."""
    require_pairs(atomic.module)
    is_exchange = atomic.opcode == "cmpxchg"
    if not fits_a_word(atomic):
        raise NoLowering("that is not known, or not aligned")
    code, fields = Code(atomic, NEWEST_LLVM), access_of(atomic)
    field = _Field(code, atomic["pointer"], type_in_memory(atomic))
    align = ((field.word.width or 0) // 8).bit_length()
    fields.update({"align": align} if "align" in fields else {})
    reading = {**fields, "align": align, "ordering": Ordering.MONOTONIC}
    first = code.add("load", pointer=field.pointer, type=field.word, **reading)
    loop = Loop(atomic, NEWEST_LLVM, first)
    code = loop.code
    if is_exchange:
        expected = field.put(code, loop.phi, atomic["expected"])
        new, failure = atomic["new"], atomic["failure_ordering"]
    else:
        expected, update = loop.phi, OPERATIONS[atomic["operation"]][2]
        new = update(code, field.of(code, expected), atomic["value"])
        failure = ON_FAILURE.get(fields["ordering"], fields["ordering"])
    operands = {"expected": expected, "new": field.put(code, loop.phi, new)}
    pair = code.add(
        "cmpxchg", pointer=field.pointer, failure_ordering=failure, **operands, **fields
    )
    seen, stored = code.field(pair, 0), code.field(pair, 1)
    result, done = field.of(code, seen), stored
    if is_exchange:
        # It only goes round again if the field was right, and the rest of the word was not.
        done = code.either(stored, code.compare(Predicate.NE, result, atomic["expected"]))
        result = code.struct(atomic.type, [result, stored])
    loop.until(done, seen)
    atomic.replace(result)
    return [first, pair]
