"""Computes on `bfloat` with `float` and integers."""

from formats.ir import BinaryOp, Cast, Instruction, Predicate, Type, Value
from formats.ir.schema import FuncCode, TypeCode
from rules.downgrade.bfloat.backends import is_bfloat
from rules.downgrade.intrinsics.code import Code, FloatPredicate, NoLowering

SIGN = 0x8000


def emulated(code: Code, old: Instruction) -> Value:
    first, type = old.operands[0], old.type
    if old.shape is FuncCode.INST_UNOP:
        return code.bitcast(code.binary(BinaryOp.XOR, bits_of(code, first), SIGN), type)
    if old.opcode == "cast":
        return _converted(code, old["opcode"], first, type)
    fields: dict[str, object] = {name: widened(code, old[name]) for name in ("lhs", "rhs")}
    fields |= {"flags": old["flags"]} if old["flags"] else {}
    if old.opcode == "cmp":
        return code.add("cmp", predicate=old["predicate"], **fields)
    return _rounded(code, code.add("binop", opcode=old["opcode"], **fields), type)


def _converted(code: Code, opcode: int, source: Value, type: Type) -> Value:
    if is_bfloat(source.type):
        wide = widened(code, source)
        return wide if wide.type is type else code.cast(opcode, wide, type)
    single = float_type(code, type)
    if opcode != Cast.FPTRUNC:
        source = code.cast(opcode, source, single)
    elif source.type is not single:
        source = _rounded_to_odd(code, source, single)
    return _rounded(code, source, type)


def widened(code: Code, value: Value) -> Value:
    word = code.resize(bits_of(code, value), code.integer_type(value.type, 32))
    return code.bitcast(code.binary(BinaryOp.SHL, word, 16), float_type(code, value.type))


def _rounded(code: Code, single: Value, type: Type) -> Value:
    """To the nearest even. A NaN is made quiet, or its upper half could be an infinity."""
    word = code.bitcast(single, code.integer_type(type, 32))
    is_odd = code.both(code.binary(BinaryOp.LSHR, word, 16), 1)
    nearest = code.binary(BinaryOp.ADD, code.binary(BinaryOp.ADD, word, 0x7FFF), is_odd)
    is_nan = code.compare(FloatPredicate.UNO, single, single)
    word = code.select(is_nan, code.either(word, 1 << 22), nearest)
    upper = code.resize(code.binary(BinaryOp.LSHR, word, 16), code.integer_type(type, 16))
    return code.bitcast(upper, type)


def _rounded_to_odd(code: Code, value: Value, single: Type) -> Value:
    """Cut off, with the last bit set if anything was lost. A second rounding is then exact."""
    if value.type.scalar.code != TypeCode.DOUBLE:
        raise NoLowering("from a type wider than double")
    nearest = code.cast(Cast.FPTRUNC, value, single)
    back = code.cast(Cast.FPEXT, nearest, value.type)
    is_inexact = code.compare(FloatPredicate.ONE, back, value)
    # Both have the same sign, so their bits are ordered as their sizes are.
    sizes = (code.bitcast(one, code.integer_type(single, 64)) for one in (back, value))
    word = code.bitcast(nearest, code.integer_type(single, 32))
    went_up = code.resize(code.compare(Predicate.UGT, *sizes), word.type)
    odd = code.either(code.binary(BinaryOp.SUB, word, went_up), 1)
    return code.bitcast(code.select(is_inexact, odd, word), single)


def bits_of(code: Code, value: Value) -> Value:
    return code.bitcast(value, code.integer_type(value.type, 16))


def float_type(code: Code, type: Type) -> Type:
    if type.is_struct:
        return type.with_parts([float_type(code, part) for part in type.parts])
    return type.with_scalar(code.types.get(TypeCode.FLOAT)) if is_bfloat(type) else type
