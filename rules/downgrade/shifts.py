"""Shifts that older NVPTX backends merge wrongly with the instructions around them.

A backend would fold any other spelling back into the shift, so these become inline PTX.
"""

from formats.ir import BinaryOp, Instruction, Value
from rules.downgrade.faults import number_in, numbers_in
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.intrinsics.inline_ptx import assembly, register

ODD_WIDTHS = frozenset(range(2, 32)) - {8, 16}


def _in_ptx(code: Code, instruction: str, *operands: Value, width: int = 64) -> Value:
    text = f"{instruction} {', '.join(f'${n}' for n in range(1 + len(operands)))};"
    type = code.types.integer(width)
    constraints = [f"={register(code, type)}", *(register(code, one.type) for one in operands)]
    return assembly(code, text, constraints, type, operands, pure=True)


def hidden(code: Code, word: Value) -> Value:
    """The same `i32`, of whose making neither an optimiser nor the backend knows."""
    return _in_ptx(code, "mov.b32", word, width=32)


def may_leave_few_bits(ashr: Instruction) -> bool:
    """Fewer than 32. The backend, or inlining, may yet find a count to be a constant."""
    width, count = ashr.type.scalar.width or 0, number_in(ashr["rhs"])
    return width <= 64 if count is None else width - 32 < count < width


def shift_right(code: Code, old: Instruction) -> Value:
    i32, i64 = map(code.types.integer, (32, 64))

    def shift(number: Value, count: Value) -> list[Value]:
        type, count = number.type, code.resize(count, i32)
        if (lower_bits := (type.width or 0) - 64) > 0:
            number = code.binary(BinaryOp.LSHR, number, lower_bits)
            count = code.binary(BinaryOp.SUB, count, lower_bits)
        result = _in_ptx(code, "shr.s64", code.resize(number, i64, signed=True), count)
        return [code.resize(result, type, signed=True)]

    return code.each_lane(shift, old["lhs"], old["rhs"])[0]


def extend(code: Code, old: Instruction) -> Value:
    """The backend extends an odd width with shifts, which it may widen to 64 bits."""

    def extended(number: Value) -> list[Value]:
        word = code.resize(number, code.types.integer(32), signed=True)
        return [code.resize(_in_ptx(code, "cvt.s64.s32", word), old.type.scalar, signed=True)]

    return code.each_lane(extended, old["source"])[0]


def shifts_by_31(old: Instruction) -> bool:
    if old["opcode"] == BinaryOp.SHL:
        return 31 in numbers_in(old["rhs"])
    return 1 << 31 in map(abs, numbers_in(*old.operands))


def shift_left(code: Code, old: Instruction) -> Value:
    """A `shl` or a `mul`. Where the number was an `i32`, the backend takes 2**31 for one too."""
    i32, i64 = map(code.types.integer, (32, 64))

    def shift(lhs: Value, rhs: Value) -> list[Value]:
        is_shift = old["opcode"] == BinaryOp.SHL
        operands = code.resize(lhs, i64), code.resize(rhs, i32 if is_shift else i64)
        result = _in_ptx(code, "shl.b64" if is_shift else "mul.lo.s64", *operands)
        return [code.resize(result, lhs.type)]

    return code.each_lane(shift, old["lhs"], old["rhs"])[0]


def is_long_shift(sdiv: Instruction) -> bool:
    """A division by a power of two becomes an `ashr`."""
    least = 1 << (sdiv.type.scalar.width or 0) - 32
    return any(size > least and size.bit_count() == 1 for size in map(abs, numbers_in(sdiv["rhs"])))


def divide(code: Code, old: Instruction) -> Value:
    def quotient(*operands: Value) -> list[Value]:
        wide = (code.resize(one, code.types.integer(64), signed=True) for one in operands)
        return [code.resize(_in_ptx(code, "div.s64", *wide), old.type.scalar)]

    return code.each_lane(quotient, old["lhs"], old["rhs"])[0]


def keeps_high_bits(old: Instruction) -> bool:
    """Whether an `and` has a mask such as -16."""
    return any(mask < -1 and mask.bit_count() == 1 for mask in numbers_in(*old.operands))


def mask(code: Code, old: Instruction) -> Value:
    """The mask is hidden and not the shift, which may come of a division or a comparison too."""
    width = old.type.scalar.width or 0

    def masked(*operands: Value) -> list[Value]:
        return [_in_ptx(code, f"and.b{width}", *operands, width=width)]

    return code.each_lane(masked, old["lhs"], old["rhs"])[0]
