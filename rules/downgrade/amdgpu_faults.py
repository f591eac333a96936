"""Plain instructions that older AMDGPU backends get wrong once they know enough of an operand.

The backend would see through any other spelling, so a number comes from inline assembly.
"""

from formats.ir import BinaryOp, Constant, Instruction, Type, Value
from formats.ir.body.edits import WIDTH_OF, Edit, with_opcode
from formats.ir.body.strings import inline_assembly
from formats.ir.schema import FuncCode
from formats.ir.schema.fields import between
from rules.downgrade.faults import Fault, numbers_in, with_widths
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.intrinsics.inline_ptx import assembly

_BINOP, _CMP = FuncCode.INST_BINOP, FuncCode.INST_CMP2
_ZEROS = {width: f"s_mov_b{width} $0, 0" for width in (32, 64)}
# The halves that an instruction can hold in place of a register: 0.5, 1, 2, 4 and 1/(2 pi).
_INLINE_HALVES = (0x3800, 0x3C00, 0x4000, 0x4400, 0xB800, 0xBC00, 0xC000, 0xC400, 0x3118)
# A `sub` may become an `add`, and `<` may become `<=`.
_STEPS = (-1, 0, 1)
_LIKE_HALVES = {(n + step) % 2**16 for h in _INLINE_HALVES for n in (h, -h) for step in _STEPS}


def _register_width(type: Type) -> int:
    return 32 if (type.scalar.width or 0) <= 32 else 64


def _with_unknown_bits(code: Code, value: Value) -> Value:
    """The same value. The zero is in a scalar register, so what all lanes share stays so."""
    type = value.type
    width = _register_width(type)
    zero = assembly(code, _ZEROS[width], ["=s"], code.types.integer(width), [], pure=True)
    zero = code.resize(zero, type.scalar)
    zeros = code.vector([zero] * code.lanes(type)) if type.is_vector else zero
    return code.binary(BinaryOp.XOR, value, zeros)


def _with_unknown_lhs(code: Code, old: Instruction) -> Value:
    return code.binary(old["opcode"], _with_unknown_bits(code, old["lhs"]), old["rhs"])


def _has_unknown_lhs(old: Instruction) -> bool:
    """A module that is older than the fault stays so, and a second run meets the division again."""
    lhs = old["lhs"]
    if not isinstance(lhs, Instruction) or lhs.opcode != "binop" or lhs["opcode"] != BinaryOp.XOR:
        return False
    zero = lhs["rhs"]
    for opcode, field in (("insertelement", "element"), ("cast", "source"), ("call", "callee")):
        if isinstance(zero, Instruction) and zero.opcode == opcode:
            zero = zero[field]
    return inline_assembly(zero) == _ZEROS[_register_width(old.type)]


def _may_go_by_float(division: Instruction) -> bool:
    """There are better ways for a constant of 32 bits, and for any power of two."""
    divisor = division["rhs"]
    numbers = [number % 2**64 for number in numbers_in(divisor)]
    is_plain = division.type.scalar.width == 32 or all(n.bit_count() == 1 for n in numbers)
    return not (numbers and is_plain)


def _looks_like_half(value: Value) -> bool:
    is_integer = value.type.scalar.width == 16
    return is_integer and any(number % 2**16 in _LIKE_HALVES for number in numbers_in(value))


def _has_such_constant(old: Instruction) -> bool:
    return any(map(_looks_like_half, old.operands))


def _in_register(code: Code, old: Instruction) -> Value:
    lhs, rhs = (_with_unknown_bits(code, v) if _looks_like_half(v) else v for v in old.operands)
    if old.opcode == "cmp":
        return code.compare(old["predicate"], lhs, rhs)
    return code.binary(old["opcode"], lhs, rhs)


def _has_constant(old: Instruction) -> bool:
    return any(isinstance(operand, Constant) for operand in old.operands)


def _set_bits(code: Code, old: Instruction) -> Value:
    value, mask = sorted(old.operands, key=lambda operand: isinstance(operand, Constant))
    return code.either(_with_unknown_bits(code, value), mask)


_ARITHMETIC = between("opcode", BinaryOp.ADD, BinaryOp.MUL)
_UNSIGNED = {"udiv": BinaryOp.UDIV, "urem": BinaryOp.UREM}
_SIGNED = {"sdiv": BinaryOp.SDIV, "srem": BinaryOp.SREM}
FAULTS = (
    *(
        Fault(
            "amdgcn",
            releases,
            f"{name} of {what}",
            with_opcode(_BINOP, opcode),
            [Edit(_BINOP, "find", when=between(WIDTH_OF, *widths))],
            _with_unknown_lhs,
            _may_go_by_float,
            is_mended=_has_unknown_lhs,
        )
        for opcodes, what, widths, releases in (
            (_UNSIGNED, "32 bits", (32, 32), range(20)),
            (_UNSIGNED, "up to 64 bits", (33, 64), range(11, 20)),
            (_SIGNED, "up to 64 bits", (33, 64), range(11, 19)),
            (_UNSIGNED | _SIGNED, "up to 64 bits", (33, 64), range(9)),
        )
        for name, opcode in opcodes.items()
    ),
    Fault(
        "amdgcn",
        range(14),
        "or of up to 64 bits with a constant",
        with_opcode(_BINOP, BinaryOp.OR),
        [Edit(_BINOP, "find", when=between(WIDTH_OF, 33, 64))],
        _set_bits,
        _has_constant,
    ),
    *(
        Fault(
            "amdgcn",
            range(11),
            f"{what} of i16 with a constant that is also a half",
            search,
            with_widths(search.shape, "lhs", 16),
            _in_register,
            _has_such_constant,
            only_with_widths=[16],
        )
        for what, search in (
            ("arithmetic", Edit(_BINOP, "find", when=_ARITHMETIC)),
            ("icmp", Edit(_CMP, "find")),
        )
    ),
)
