"""Plain instructions of which some GPU backends make wrong code, or at which they stop."""

from collections import Counter
from collections.abc import Callable

from formats.ir import BinaryOp, Cast, Constant, Instruction, Module, Predicate, Value
from formats.ir.body.edits import TYPE_OF, WIDTH_OF, Edit, with_opcode
from formats.ir.schema import FuncCode, Shape, TypeCode
from formats.ir.schema.fields import between, equals
from formats.light import NamedTuple
from rules import Findings, Options, WarningKind, change, rule, warning
from rules.downgrade import remainders
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.intrinsics.floats import APPROXIMATE_FUNCTIONS, Format
from rules.downgrade.intrinsics.inline_ptx import assembly
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, promised

MISCOMPILED = WarningKind(
    "miscompiled", "The target's backend gets some such code wrong, and no form avoids that."
)

_BYTE_FAULTS = 21
_FLOATS = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT, TypeCode.DOUBLE)
_UNSIGNED = {
    Predicate.SGT: Predicate.UGT,
    Predicate.SGE: Predicate.UGE,
    Predicate.SLT: Predicate.ULT,
    Predicate.SLE: Predicate.ULE,
}


class Fault(NamedTuple):
    backend: str
    releases: range
    what: str
    search: Edit
    types: list[Edit]
    """One of these has to find the instruction too."""
    mend: Callable[[Code, Instruction], Value]
    applies: Callable[[Instruction], bool] = bool
    """For what the searches cannot tell."""
    in_libnvvm: bool = False
    oldest_module: int = 0
    """For a slow mend. An older module's own backend had the fault too."""


# Before the rules that see to the calls that it makes.
@rule("downgrade-miscompiled", order=INSTRUCTIONS - 4)
def miscompiled(module: Module, options: Options) -> Findings:
    """Spells an instruction otherwise where the target's GPU backend gets it wrong.

    Before, of which NVPTX before LLVM 20 makes 1.0:

        %r = sitofp i1 %c to float

    After:

        %r = select i1 %c, float -1.0, float 0.0

    | backend | LLVM | instruction | fault | becomes |
    | --- | --- | --- | --- | --- |
    | NVPTX | 21 | `fptrunc` of a vector of `float` | it may be left out | one for each element |
    | NVPTX | 21 | a signed `icmp` on `i8` | bytes of one word are taken as unsigned | an unsigned one, with the signs flipped |
    | NVPTX | before 21 | `frem` | it rounds once more; before 16 it is a NaN for an infinite divisor; before 13 it has the divisor's sign | the code of later backends |
    | NVPTX | before 20 | `sitofp` of `i1` | it gives 1 for -1 | a `select` |
    | NVPTX | before 17 | `ashr` of an `i64` or a vector of them, unless by a constant up to 32 | after a shift by more, an `and` loses the copies of the sign | inline PTX |
    | AMDGPU | before 22 | `frem` without `afn`, in a module from 22 on | it is wrong for a large quotient | a loop of exact subtractions |
    | AMDGPU | before 12 | `frem` on `half` | it stops | that on `float` |

    That holds for a module from a later release, and from one before the fault began. An optimiser
    that runs afterwards may turn some of these back. LLVM 21 has more faults on vectors of four or
    more `i8`, for which there is only the warning `miscompiled`.
    """  # noqa: E501
    release = promised(options)
    if not release or not options.target:
        return
    for fault in _FAULTS:
        is_met = release in fault.releases and module.backend.startswith(fault.backend)
        is_met &= module.format >= fault.oldest_module
        is_met &= fault.in_libnvvm or not options.target.is_libnvvm
        if is_met and (module.format > release or module.format < fault.releases.start):
            yield from _mend(module, release, fault)
    if release == _BYTE_FAULTS != module.format and module.backend.startswith("nvptx"):
        vectors = module.types.vectors()
        if any(type.scalar.width == 8 and (type.length or 0) >= 4 for type in vectors):
            message = "LLVM 21 makes wrong PTX of some code on vectors of i8; 20 and 22 do not"
            yield warning(None, message, MISCOMPILED)


def _mend(module: Module, release: int, fault: Fault) -> Findings:
    counts: Counter[str] = Counter()
    for old in one_of_each(module, module.bodies.having([fault.search], fault.types), counts):
        if fault.applies(old):
            try:
                old.replace(fault.mend(Code(old, release), old))
                counts[fault.what] += 1
            except NoLowering as why:
                what = f"{fault.what} {why}"
                obstruct(module, "instruction", what, old.function, fault.releases.stop)
    if count := counts.total():
        yield change(None, f"{fault.what} ({count})", fault.what, "other instructions")


def _cast_each_lane(code: Code, old: Instruction) -> Value:
    lanes = code.elements(old["source"])
    return code.vector([code.cast(old["opcode"], lane, old.type.scalar) for lane in lanes])


def _unsigned_compare(code: Code, old: Instruction) -> Value:
    lhs, rhs = (code.binary(BinaryOp.XOR, operand, 0x80) for operand in old.operands)
    return code.compare(_UNSIGNED[old["predicate"]], lhs, rhs)


def _is_on_floats(old: Instruction) -> bool:
    return old.type.scalar.code in _FLOATS


def _may_be_long_shift(old: Instruction) -> bool:
    """The backend, or inlining, may find a count to be a constant that is none yet."""
    count = old["rhs"].integer if isinstance(old["rhs"], Constant) else None
    return count is None or 32 < count < 64


def _shift_in_ptx(code: Code, old: Instruction) -> Value:
    """The backend would fold any other spelling back into the shift."""

    def shift(number: Value, count: Value) -> list[Value]:
        operands = [number, code.cast(Cast.TRUNC, count, code.types.integer(32))]
        text = "shr.s64 $0, $1, $2;"
        return [assembly(code, text, ["=l", "l", "r"], number.type, operands, pure=True)]

    return code.each_lane(shift, old["lhs"], old["rhs"])[0]


def _minus_one(code: Code, old: Instruction) -> Value:
    form = Format(old.type)
    minus_one = code.number(old.type, form.sign | form.power(0))
    return code.select(old["source"], minus_one, code.body.null(old.type))


def _with_widths(shape: Shape, field: str, *widths: int) -> list[Edit]:
    return [Edit(shape, "find", when=equals(WIDTH_OF + field, width)) for width in widths]


_BINOP, _CAST, _CMP = FuncCode.INST_BINOP, FuncCode.INST_CAST, FuncCode.INST_CMP2
_FAULTS = (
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
        _with_widths(_CMP, "lhs", 8),
        _unsigned_compare,
    ),
    Fault(
        "nvptx",
        range(21),
        "frem",
        with_opcode(_BINOP, BinaryOp.SREM),
        _with_widths(_BINOP, "", 0, 16),
        remainders.fused,
        _is_on_floats,
    ),
    Fault(
        "nvptx",
        range(20),
        "sitofp of i1",
        with_opcode(_CAST, Cast.SITOFP),
        _with_widths(_CAST, "source", 1),
        _minus_one,
        in_libnvvm=True,
    ),
    Fault(
        "nvptx",
        range(17),
        "ashr of i64",
        with_opcode(_BINOP, BinaryOp.ASHR),
        _with_widths(_BINOP, "", 64),
        _shift_in_ptx,
        _may_be_long_shift,
    ),
    Fault(
        "amdgcn",
        range(22),
        "frem",
        with_opcode(_BINOP, BinaryOp.SREM),
        _with_widths(_BINOP, "", 0, 16),
        remainders.exact,
        lambda old: _is_on_floats(old) and not (old["flags"] or 0) & APPROXIMATE_FUNCTIONS,
        oldest_module=22,
    ),
    Fault(
        "amdgcn",
        range(12),
        "frem on half",
        with_opcode(_BINOP, BinaryOp.SREM),
        _with_widths(_BINOP, "", 16),
        remainders.as_float,
        lambda old: old.type.scalar.code == TypeCode.HALF,
    ),
)
