"""`frem` for GPUs, which have no instruction for it."""

from formats.ir import BinaryOp, Instruction, Module, Value
from formats.ir.body.edits import with_opcode
from formats.ir.schema import FuncCode, TypeCode
from rules import Findings, Options, rule
from rules.downgrade.faults import Fault, mend_all, with_widths
from rules.downgrade.intrinsics.code import Code, FloatPredicate, Loop
from rules.downgrade.intrinsics.exponents import narrowed, widened
from rules.downgrade.intrinsics.floats import APPROXIMATE_FUNCTIONS, Format
from rules.downgrade.promise import INSTRUCTIONS

_FLOATS = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT, TypeCode.DOUBLE)


# Before the rules that see to the calls that it makes.
@rule("downgrade-remainders", order=INSTRUCTIONS - 4)
def remainders(module: Module, options: Options) -> Findings:
    """Computes `frem` as the module's own GPU backend does, where the target's does not.

    Before, for `llvm-19` on NVPTX:

        %r = frem float %x, %y

    After, and then a `select` of `%x` if `%y` is infinite:

        %quotient = fdiv float %x, %y
        %whole = call float @llvm.trunc.f32(float %quotient)
        %negated = fsub float -0.0, %whole
        %r = call float @llvm.fma.f32(float %negated, float %y, float %x)

    | backend | before LLVM | fault | becomes |
    | --- | --- | --- | --- |
    | NVPTX, libNVVM | 21 | it rounds once more; before 16 it is a NaN for an infinite divisor; before 13 it has the divisor's sign | the code of later backends |
    | AMDGPU | 22 | it is wrong for a large quotient | a loop of exact subtractions, without `afn` and in a module from 22 on |
    | AMDGPU | 12 | it stops at `half` | that on `float` |
    """  # noqa: E501
    return mend_all(module, options, _FAULTS)


def _fused(code: Code, old: Instruction) -> Value:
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


def _as_float(code: Code, old: Instruction) -> Value:
    x, y = (widened(code, operand) for operand in old.operands)
    return narrowed(code, code.binary(BinaryOp.SREM, x, y), old.type)


def _exact(code: Code, old: Instruction) -> Value:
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


def _is_on_floats(old: Instruction) -> bool:
    return old.type.scalar.code in _FLOATS


_BINOP = FuncCode.INST_BINOP
_FREM = with_opcode(_BINOP, BinaryOp.SREM)
_FAULTS = (
    Fault(
        "nvptx",
        range(21),
        "frem",
        _FREM,
        with_widths(_BINOP, "", 0, 16),
        _fused,
        _is_on_floats,
        in_libnvvm=True,
    ),
    Fault(
        "amdgcn",
        range(22),
        "frem",
        _FREM,
        with_widths(_BINOP, "", 0, 16),
        _exact,
        lambda old: _is_on_floats(old) and not (old["flags"] or 0) & APPROXIMATE_FUNCTIONS,
        oldest_module=22,
    ),
    Fault(
        "amdgcn",
        range(12),
        "frem on half",
        _FREM,
        with_widths(_BINOP, "", 16),
        _as_float,
        lambda old: old.type.scalar.code == TypeCode.HALF,
    ),
)
