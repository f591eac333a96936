"""Plain instructions of which some backends, or an old optimiser, make wrong code."""

from formats.ir import BinaryOp, Cast, Constant, Instruction, Module, Predicate, Value
from formats.ir.body.edits import TYPE_OF, WIDTH_OF, Edit, with_opcode
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import between, equals
from rules import Findings, Options, WarningKind, rule, warning
from rules.downgrade import amdgpu_faults, shifts
from rules.downgrade.faults import Fault, mend_all, with_widths
from rules.downgrade.intrinsics.code import VECTOR_DIVISION_SINCE, Code
from rules.downgrade.intrinsics.floats import Format
from rules.downgrade.intrinsics.inline_ptx import assembly
from rules.downgrade.promise import BACKEND, promised

MISCOMPILED = WarningKind(
    "miscompiled", "The target's backend gets some such code wrong, and no form avoids that."
)

_BYTE_FAULTS = 21
_SIGNED = range(Predicate.SGT, Predicate.SLE + 1)


@rule("downgrade-miscompiled", order=BACKEND)
def miscompiled(module: Module, options: Options) -> Findings:
    """Spells an instruction otherwise where the target's backend or optimiser gets it wrong.

    Before, of which NVPTX before LLVM 20 makes 1.0:

        %r = sitofp i1 %c to float

    After:

        %r = select i1 %c, float -1.0, float 0.0

    | backend | LLVM | instruction | fault | becomes |
    | --- | --- | --- | --- | --- |
    | NVPTX | 21 | `fptrunc` of a vector of `float` | it may be left out | one for each element |
    | NVPTX | 21 | a signed `icmp` on `i8` | bytes of one word are taken as unsigned | one on `i32`, behind inline PTX |
    | NVPTX | before 20; before 23 in a module with `bfloat` | `sitofp` of `i1` | it gives 1 for -1 | a `select` |
    | NVPTX | 18 | `icmp` of two `i8` that are no constants | bytes that were cut from words are compared as those words | the same |
    | NVPTX | before 17 | `ashr` of more than 32 bits that may leave fewer than 32, and an `sdiv` that is such a shift; `sext` of an odd width below 32 | an `and` of the result loses the copies of the sign | inline PTX |
    | NVPTX | before 16 | `shl` by 31 or `mul` by ±2³¹, on 33 to 64 bits | a number that was an `i32` changes its sign | inline PTX |
    | NVPTX | before 11 | `and` that keeps the high bits, such as with -16 | a signed shift or division of the result loses the sign | inline PTX |
    | AMDGPU | before 20 | `udiv` and `urem` of 32 to 64 bits; of more than 32, not in 9 and 10 | operands with few significant bits are divided as `float`s, also where that is too coarse | an `xor` of the dividend with a zero from inline assembly |
    | AMDGPU | before 9; 11 to 18 | `sdiv` and `srem` of 33 to 64 bits | the same | the same |
    | AMDGPU | before 14 | `or` of 33 to 64 bits with a constant | an operand that was widened is left out | the same `xor` |
    | AMDGPU | before 11 | `add`, `sub`, `mul` and `icmp` on `i16`, with a constant such as 0x4000 | it is encoded as the `half` with those bits, which the GPU misreads | the same `xor`, of the constant |
    | x86-64 | 16 to 22, in a later module | `bitcast` of a `bfloat` to `i16` | its sign reads as 0, if no other bit is used | the same, behind inline assembly |
    | any | before 10 | a division or remainder of integer vectors | the optimiser, which libNVVM runs too, may make all of it `undef` | one for each element |

    That holds for a module from a later release, from one before the fault began, and for libNVVM
    from any. It holds for what other rules add, too. An optimiser that runs afterwards may turn some
    of these back. LLVM 21 has more faults on vectors of three or more `i8`, for which there is only
    the warning `miscompiled`.
    """  # noqa: E501
    yield from mend_all(module, options, (*_FAULTS, *amdgpu_faults.FAULTS))
    if promised(options) == _BYTE_FAULTS != module.format and module.backend.startswith("nvptx"):
        vectors = module.types.vectors()
        if any(type.scalar.width == 8 and (type.length or 0) >= 3 for type in vectors):
            message = "LLVM 21 makes wrong PTX of some code on vectors of i8; 20 and 22 do not"
            yield warning(None, message, MISCOMPILED)


def _cast_each_lane(code: Code, old: Instruction) -> Value:
    lanes = code.elements(old["source"])
    return code.vector([code.cast(old["opcode"], lane, old.type.scalar) for lane in lanes])


def _compare_as_words(code: Code, old: Instruction) -> Value:
    """One is hidden, since an optimiser would compare the bytes again."""

    def compare(*pair: Value) -> list[Value]:
        is_signed = old["predicate"] in _SIGNED
        lhs, rhs = (code.resize(one, code.types.integer(32), signed=is_signed) for one in pair)
        return [code.compare(old["predicate"], shifts.hidden(code, lhs), rhs)]

    return code.each_lane(compare, *old.operands)[0]


def _minus_one(code: Code, old: Instruction) -> Value:
    form = Format(old.type)
    minus_one = code.number(old.type, form.sign | form.power(0))
    return code.select(old["source"], minus_one, code.body.null(old.type))


def _may_become_bfloat(old: Instruction) -> bool:
    """An optimiser joins it with an `fptrunc`."""
    return bool(old.module.types.table.with_code(TypeCode.BFLOAT))


def _in_register(code: Code, old: Instruction) -> Value:
    bits = code.bitcast(old["source"], old.type)
    return assembly(code, "", ["=r", "0"], old.type, [bits], pure=True)


_BINOP, _CAST, _CMP = FuncCode.INST_BINOP, FuncCode.INST_CAST, FuncCode.INST_CMP2
_UP_TO_64 = [Edit(_BINOP, "find", when=between(WIDTH_OF, 33, 64))]
_FAULTS = (
    Fault(
        "x86_64",
        range(16, 23),
        "bitcast of bfloat",
        with_opcode(_CAST, Cast.BITCAST),
        [Edit(_CAST, "find", when=equals(TYPE_OF + "source", TypeCode.BFLOAT))],
        _in_register,
        lambda old: old.type.width == 16,
        oldest_module=23,
    ),
    Fault(
        "nvptx",
        range(21, 22),
        "fptrunc of a vector",
        with_opcode(_CAST, Cast.FPTRUNC),
        [Edit(_CAST, "find", when=equals(TYPE_OF, TypeCode.VECTOR))],
        _cast_each_lane,
        lambda old: old["source"].type.scalar.code == TypeCode.FLOAT,
    ),
    Fault(
        "nvptx",
        range(21, 22),
        "signed icmp on i8",
        Edit(_CMP, "find", when=between("predicate", Predicate.SGT, Predicate.SLE)),
        with_widths(_CMP, "lhs", 8),
        _compare_as_words,
    ),
    Fault(
        "nvptx",
        range(18, 19),
        "icmp on i8",
        Edit(_CMP, "find"),
        with_widths(_CMP, "lhs", 8),
        _compare_as_words,
        lambda old: not any(isinstance(operand, Constant) for operand in old.operands),
    ),
    *(
        Fault(
            "nvptx",
            releases,
            "sitofp of i1",
            with_opcode(_CAST, Cast.SITOFP),
            with_widths(_CAST, "source", 1),
            _minus_one,
            applies,
            in_libnvvm=True,
        )
        for releases, applies in ((range(20), bool), (range(20, 23), _may_become_bfloat))
    ),
    Fault(
        "nvptx",
        range(17),
        "ashr of more than 32 bits",
        with_opcode(_BINOP, BinaryOp.ASHR),
        [Edit(_BINOP, "find", when=between(WIDTH_OF, 33))],
        shifts.shift_right,
        shifts.may_leave_few_bits,
    ),
    Fault(
        "nvptx",
        range(17),
        "sdiv by a large power of two",
        with_opcode(_BINOP, BinaryOp.SDIV),
        _UP_TO_64,
        shifts.divide,
        shifts.is_long_shift,
    ),
    Fault(
        "nvptx",
        range(17),
        "sext of an odd width",
        with_opcode(_CAST, Cast.SEXT),
        [Edit(_CAST, "find", when=between(WIDTH_OF, 17))],
        shifts.extend,
        lambda old: old["source"].type.scalar.width in shifts.ODD_WIDTHS,
        only_with_widths=shifts.ODD_WIDTHS,
    ),
    *(
        Fault(
            "nvptx",
            range(16),
            what,
            with_opcode(_BINOP, opcode),
            _UP_TO_64,
            shifts.shift_left,
            shifts.shifts_by_31,
        )
        for what, opcode in (("shl by 31", BinaryOp.SHL), ("mul by 2**31", BinaryOp.MUL))
    ),
    Fault(
        "nvptx",
        range(11),
        "and that keeps the high bits",
        with_opcode(_BINOP, BinaryOp.AND),
        with_widths(_BINOP, "", 32, 64),
        shifts.mask,
        shifts.keeps_high_bits,
    ),
    Fault(
        "",
        range(VECTOR_DIVISION_SINCE),
        "division of a vector",
        Edit(_BINOP, "find", when=between("opcode", BinaryOp.UDIV, BinaryOp.SREM)),
        [Edit(_BINOP, "find", when=equals(TYPE_OF, TypeCode.VECTOR))],
        lambda code, old: code.binary(old["opcode"], *old.operands),
        lambda old: old.type.scalar.width is not None and not old.type.is_scalable,
        in_libnvvm=True,
    ),
)
