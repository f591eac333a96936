"""Later backends expand this arithmetic by themselves, and older ones stop at it."""

from collections import Counter
from collections.abc import Callable

from formats.ir import BinaryOp, Cast, Instruction, Module, Predicate, Type, Value
from formats.ir.body.edits import WIDTH_OF, Edit, with_opcode
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import between
from formats.light import partial
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code, FloatPredicate, Loop, NoLowering
from rules.downgrade.intrinsics.floats import Format
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import DETAILS, going_down

_WORD = 64
# The first release that expands these for any width, and the widest that older ones take.
_ON_A_GPU, _ELSEWHERE = (19, _WORD), (16, 2 * _WORD)
_QUOTIENTS, _REMAINDERS = (BinaryOp.UDIV, BinaryOp.SDIV), (BinaryOp.UREM, BinaryOp.SREM)
_TO_FLOATS, _FROM_FLOATS = (Cast.UITOFP, Cast.SITOFP), (Cast.FPTOUI, Cast.FPTOSI)
_FLOATS = (TypeCode.HALF, TypeCode.FLOAT, TypeCode.DOUBLE)
# A double's 53 bits, one to round by, and one that tells whether any more were set.
_KEPT_BITS = 55
_SEARCHES = [
    with_opcode(shape, opcode)
    for shape, opcodes in (
        (FuncCode.INST_BINOP, (*_QUOTIENTS, *_REMAINDERS)),
        (FuncCode.INST_CAST, (*_TO_FLOATS, *_FROM_FLOATS)),
    )
    for opcode in opcodes
]
_WIDTHS = ((FuncCode.INST_BINOP, ""), (FuncCode.INST_CAST, ""), (FuncCode.INST_CAST, "source"))

Scalar = Callable[..., Value]


# After the rules that may add such instructions.
@rule("downgrade-wide-integers", order=DETAILS)
def wide_integers(module: Module, options: Options) -> Findings:
    """Spells out the arithmetic on wide integers for which the target's backend has no code.

    Before, for `llvm-18` on NVPTX:

        %q = udiv i128 %a, %b

    After, a loop finds one bit of `%q` in each turn. A conversion to or from `half`, `float` or
    `double` becomes conversions of 64 bits, which are scaled. The results are exact.

    That is for more than 64 bits on a GPU before LLVM 19, and elsewhere for more than 128 before
    LLVM 16. libNVVM has its own code.
    """
    release = going_down(module, options)
    if not release or not options.target or options.target.is_libnvvm or options.target.spirv:
        return
    is_gpu = module.backend in ("amdgcn", "nvptx", "nvptx64")
    since, widest = _ON_A_GPU if is_gpu else _ELSEWHERE
    if release >= since or max(module.types.widths(), default=0) <= widest:
        return
    counts: Counter[str] = Counter()
    are_wide = [Edit(s, "find", when=between(WIDTH_OF + field, widest + 1)) for s, field in _WIDTHS]
    for old in one_of_each(module, module.bodies.having(_SEARCHES, are_wide), counts):
        if scalar := _lowering(old):
            width = old.type.scalar.width or old["source"].type.scalar.width
            what = f"{'conversion' if old.opcode == 'cast' else 'division'} of i{width}"
            try:
                _replace(Code(old, release), old, scalar)
                counts[what] += 1
            except NoLowering as why:
                obstruct(module, "instruction", f"{what} {why}", old.function, since)
    for what, count in counts.items():
        yield change(None, f"{what} ({count})", what, "other instructions")


def _lowering(old: Instruction) -> Scalar | None:
    opcode, result = old["opcode"], old.type.scalar
    if old.opcode == "binop":
        return partial(_divided, old, opcode)
    if opcode in _TO_FLOATS:
        return partial(_to_float, opcode, result) if result.code in _FLOATS else None
    is_known = old["source"].type.scalar.code in _FLOATS
    return partial(_to_integer, opcode, result) if is_known else None


def _replace(code: Code, old: Instruction, scalar: Scalar) -> None:
    old.replace(code.each_lane(lambda *lanes: [scalar(code, *lanes)], *old.operands)[0])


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
