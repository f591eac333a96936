"""`frem` for GPUs, which have no instruction for it."""

from formats.ir import BinaryOp, Instruction, Value
from formats.ir.schema import FuncCode, TypeCode
from rules.downgrade.intrinsics.code import Code, FloatPredicate, Loop
from rules.downgrade.intrinsics.exponents import narrowed, widened
from rules.downgrade.intrinsics.floats import Format


def fused(code: Code, old: Instruction) -> Value:
    """`x - trunc(x / y) * y`, which is exact if the quotient is small."""
    x, y = (widened(code, operand) for operand in old.operands)
    form, type = Format(x.type), x.type
    flags = {"flags": old["flags"]} if old["flags"] else {}
    quotient = code.add("binop", lhs=x, rhs=y, opcode=BinaryOp.SDIV, **flags)
    whole = code.intrinsic("llvm.trunc", type, quotient)
    negated = code.binary(BinaryOp.SUB, code.number(type, form.sign), whole)
    rest = code.intrinsic("llvm.fma", type, negated, y, x)
    size = code.intrinsic("llvm.fabs", type, y)
    is_infinite = code.compare(FloatPredicate.OEQ, size, code.number(type, form.infinity))
    return narrowed(code, code.select(is_infinite, x, rest), old.type)


def as_float(code: Code, old: Instruction) -> Value:
    x, y = (widened(code, operand) for operand in old.operands)
    return narrowed(code, code.binary(BinaryOp.SREM, x, y), old.type)


def exact(code: Code, old: Instruction) -> Value:
    operands = (widened(code, operand) for operand in old.operands)
    (rest,) = code.each_lane(lambda x, y: [_by_subtraction(code, old, x, y)], *operands)
    return narrowed(code, rest, old.type)


def _by_subtraction(code: Code, anchor: Instruction, x: Value, y: Value) -> Value:
    """It doubles the divisor up to the dividend, and subtracts on the way back. No step rounds."""
    form, type = Format(x.type), x.type
    size: Value = code.intrinsic("llvm.fabs", type, x)
    divisor: Value = code.intrinsic("llvm.fabs", type, y)
    is_finite = code.compare(FloatPredicate.OLT, size, code.number(type, form.infinity))
    is_defined = code.both(
        is_finite, code.compare(FloatPredicate.OGT, divisor, code.body.null(type))
    )
    # A NaN ends both loops at once, and is the result.
    size = code.select(is_defined, size, code.number(type, form.least_quiet))
    # A branch on poison would be undefined behaviour, where the remainder is only poison.
    if code.release >= FuncCode.INST_FREEZE.since:
        size, divisor = (code.add("freeze", operand=one) for one in (size, divisor))

    up = Loop(anchor, code.release, divisor)
    twice = up.code.binary(BinaryOp.ADD, up.phi, up.phi)
    up.until(up.code.compare(FloatPredicate.UGT, twice, size), twice)

    state = code.types.get(TypeCode.STRUCT_ANON, 0, type.id, type.id)
    down = Loop(anchor, code.release, code.struct(state, [size, up.phi]))
    rest, step = (down.code.field(down.phi, at) for at in range(2))
    fits = down.code.compare(FloatPredicate.OGE, rest, step)
    rest = down.code.select(fits, down.code.binary(BinaryOp.SUB, rest, step), rest)
    half = down.code.binary(BinaryOp.MUL, step, code.number(type, form.power(-1)))
    is_last = down.code.compare(FloatPredicate.ULE, step, divisor)
    down.until(is_last, down.code.struct(state, [rest, half]))
    return code.intrinsic("llvm.copysign", type, rest, x)
