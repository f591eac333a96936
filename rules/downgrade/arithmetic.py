"""Arithmetic that later backends expand by themselves, and at which older ones stop."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from formats.ir import BinaryOp, Cast, Instruction, Module, Predicate, Type, Value
from formats.ir.body.edits import WIDTH_OF, Edit
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import between, equals
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code, FloatPredicate, Loop, NoLowering
from rules.downgrade.intrinsics.floats import Format
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import DETAILS, going_down

_WORD = 64
# The first release that expands these for any width, and the widest that older ones take.
_ON_A_GPU, _ELSEWHERE = (19, _WORD), (16, 2 * _WORD)
_HALF_REMAINDER_SINCE = 12
_QUOTIENTS, _REMAINDERS = (BinaryOp.UDIV, BinaryOp.SDIV), (BinaryOp.UREM, BinaryOp.SREM)
_TO_FLOATS, _FROM_FLOATS = (Cast.UITOFP, Cast.SITOFP), (Cast.FPTOUI, Cast.FPTOSI)
_FLOATS = (TypeCode.HALF, TypeCode.FLOAT, TypeCode.DOUBLE)
# A double's 53 bits, one to round by, and one that tells whether any more were set.
_KEPT_BITS = 55

Scalar = Callable[..., Value]


# After the rules that may add such instructions.
@rule("downgrade-arithmetic", order=DETAILS)
def arithmetic(module: Module, options: Options) -> Findings:
    """Spells out the arithmetic for which the target's backend has neither code nor a library.

    | before LLVM | what | becomes |
    | --- | --- | --- |
    | 19 on a GPU; 16 | division of more than 64 bits; of more than 128 | a loop with a turn for each bit |
    | the same | conversions between those and `half`, `float` or `double` | conversions of 64 bits, scaled |
    | 12 on AMDGPU | `frem` on `half` | that on `float` |

    The results are exact. libNVVM has its own code for these.
    """  # noqa: E501
    release = going_down(module, options)
    if not release or not options.target or options.target.is_libnvvm or options.target.spirv:
        return
    is_gpu = module.backend in ("amdgcn", "nvptx", "nvptx64")
    since, widest = _ON_A_GPU if is_gpu else _ELSEWHERE
    searches = [*_wide_searches(module, widest)] if release < since else []
    if module.backend == "amdgcn" and release < _HALF_REMAINDER_SINCE:
        searches.append(Edit(FuncCode.INST_BINOP, "find", when=equals(WIDTH_OF, 16)))
    counts: Counter[str] = Counter()
    for old in one_of_each(module, module.bodies.having(searches), counts):
        if found := _lowering(old):
            what, scalar = found
            try:
                _replace(Code(old, release), old, scalar)
                counts[what] += 1
            except NoLowering as why:
                obstruct(module, "instruction", f"{what} {why}", old.function, since)
    for what, count in counts.items():
        yield change(None, f"{what} ({count})", what, "other instructions")


def _wide_searches(module: Module, widest: int) -> Iterator[Edit]:
    table = module.types.table
    if any(table.operands(id)[0] > widest for id in table.with_code(TypeCode.INTEGER)):
        yield Edit(FuncCode.INST_BINOP, "find", when=between(WIDTH_OF, widest + 1))
        for subject in ("", "source"):
            yield Edit(FuncCode.INST_CAST, "find", when=between(WIDTH_OF + subject, widest + 1))


def _lowering(old: Instruction) -> tuple[str, Scalar] | None:
    opcode, source, result = old["opcode"], old.operands[0].type.scalar, old.type.scalar
    if old.opcode == "cast":
        if opcode in _TO_FLOATS and result.code in _FLOATS:
            return f"conversion of i{source.width}", partial(_to_float, opcode, result)
        if opcode in _FROM_FLOATS and source.code in _FLOATS:
            return f"conversion to i{result.width}", partial(_to_integer, opcode, result)
    elif result.code == TypeCode.HALF and opcode == BinaryOp.SREM:
        return "frem on half", _remainder_as_float
    elif (result.width or 0) > _WORD and opcode in (*_QUOTIENTS, *_REMAINDERS):
        return f"division of i{result.width}", partial(_divided, old, opcode)
    return None


def _replace(code: Code, old: Instruction, scalar: Scalar) -> None:
    old.replace(code.each_lane(lambda *lanes: [scalar(code, *lanes)], *old.operands)[0])


def _remainder_as_float(code: Code, lhs: Value, rhs: Value) -> Value:
    wide = (code.cast(Cast.FPEXT, one, code.types.get(TypeCode.FLOAT)) for one in (lhs, rhs))
    return code.cast(Cast.FPTRUNC, code.binary(BinaryOp.SREM, *wide), lhs.type)


def _negated_if(code: Code, condition: Value, value: Value) -> Value:
    negated = code.binary(BinaryOp.SUB, code.body.null(value.type), value)
    return code.select(condition, negated, value)


def _divided(old: Instruction, opcode: int, code: Code, dividend: Value, divisor: Value) -> Value:
    is_remainder = opcode in _REMAINDERS
    if opcode in (BinaryOp.UDIV, BinaryOp.UREM):
        return _long_division(code, old, dividend, divisor)[is_remainder]
    signs = [code.compare(Predicate.SLT, one, 0) for one in (dividend, divisor)]
    sizes = map(partial(_negated_if, code), signs, (dividend, divisor))
    size = _long_division(code, old, *sizes)[is_remainder]
    return _negated_if(code, signs[0] if is_remainder else code.binary(BinaryOp.XOR, *signs), size)


def _long_division(
    code: Code, anchor: Instruction, dividend: Value, divisor: Value
) -> tuple[Value, Value]:
    """The quotient and the remainder. The one's bits enter as those of the dividend leave."""
    type = dividend.type
    turns = code.body.integer(type.width or 0)
    state = code.types.get(TypeCode.STRUCT_ANON, 0, type.id, type.id, turns.type.id)
    loop = Loop(anchor, code.release, code.struct(state, [dividend, code.integer(type, 0), turns]))
    code = loop.code
    bits, rest, turns = (code.field(loop.phi, at) for at in range(3))
    # The rest has fewer bits than there have been turns, so the shift loses none.
    top = code.binary(BinaryOp.LSHR, bits, (type.width or 0) - 1)
    rest = code.either(code.binary(BinaryOp.SHL, rest, 1), top)
    fits = code.compare(Predicate.UGE, rest, divisor)
    rest = code.select(fits, code.binary(BinaryOp.SUB, rest, divisor), rest)
    bits = code.either(code.binary(BinaryOp.SHL, bits, 1), code.resize(fits, type))
    turns = code.binary(BinaryOp.SUB, turns, 1)
    loop.until(code.compare(Predicate.EQ, turns, 0), code.struct(state, [bits, rest, turns]))
    return bits, rest


def _to_float(opcode: int, type: Type, code: Code, value: Value) -> Value:
    """Halving steps bring it below 64 bits. They keep whether any lost bit was set."""
    form, width = Format(type), value.type.width or 0
    is_negative = code.compare(Predicate.SLT, value, 0) if opcode == Cast.SITOFP else None
    size = _negated_if(code, is_negative, value) if is_negative else value
    one, scales = code.number(type, form.power(0)), []
    for shift in (1 << n for n in range((width - _KEPT_BITS - 1).bit_length() - 1, 2, -1)):
        is_large = code.compare(Predicate.UGE, size, 1 << _KEPT_BITS + shift)
        lost = code.compare(Predicate.NE, code.both(size, (1 << shift) - 1), 0)
        less = code.either(code.binary(BinaryOp.LSHR, size, shift), code.resize(lost, size.type))
        size = code.select(is_large, less, size)
        scales.append(code.select(is_large, code.number(type, form.power(shift)), one))
    result: Value = code.cast(Cast.UITOFP, code.resize(size, code.types.integer(_WORD)), type)
    for scale in scales:
        result = code.binary(BinaryOp.MUL, result, scale)
    return _negated_if(code, is_negative, result) if is_negative else result


def _to_integer(opcode: int, type: Type, code: Code, value: Value) -> Value:
    """A word at a time, from the highest. Each step is exact."""
    form, zero = Format(value.type), code.body.null(value.type)
    is_negative = code.compare(FloatPredicate.OLT, value, zero) if opcode == Cast.FPTOSI else None
    rest = _negated_if(code, is_negative, value) if is_negative else value
    result = code.integer(type, 0)
    for shift in reversed(range(0, min(type.width or 0, form.bias + 1), _WORD)):
        down, up = (code.number(value.type, form.power(n)) for n in (-shift, shift))
        scaled = code.binary(BinaryOp.MUL, rest, down)
        word = code.cast(Cast.FPTOUI, scaled, code.types.integer(_WORD))
        result = code.either(result, code.binary(BinaryOp.SHL, code.resize(word, type), shift))
        if shift:
            taken = code.binary(BinaryOp.MUL, code.cast(Cast.UITOFP, word, value.type), up)
            rest = code.binary(BinaryOp.SUB, rest, taken)
    return _negated_if(code, is_negative, result) if is_negative else result
