from collections import Counter

from formats.ir import Cast, Constant, CstCode, Instruction, Module
from formats.ir.body.body import LocalConstant
from formats.ir.body.edits import TYPE_OF, Edit
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import equals
from formats.ir.tables.constants import signed_operand
from formats.light import re
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.arguments import obstruct_passed
from rules.downgrade.bfloat.arithmetic import emulated
from rules.downgrade.bfloat.backends import became_integer, holds_since, is_bfloat, lacks
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.intrinsics.lowering import refused
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, going_down

_MOVES_BITS = (
    r"masked\.|\.(load|store)\.(v\d|bf16|p\d)|lane|dpp|inactive|wqm|wwm|transpose|ssa\.copy"
    r"|is\.constant|vector\.(insert|extract|reverse|splice|(de)?interleave)"
)
_COMPUTING = (FuncCode.INST_UNOP, FuncCode.INST_BINOP, FuncCode.INST_CMP2, FuncCode.INST_CAST)


@rule("downgrade-bfloat", order=MODULE)
def bfloat(module: Module, options: Options) -> Findings:
    """Computes on `bfloat` with `float`, for a backend that cannot, and keeps it in an `i16`.

    Before, for `llvm-16` on NVPTX:

        define bfloat @twice(bfloat %x) {
          %r = fadd bfloat %x, %x

    After, with integer instructions that widen `%x`, and that round `%sum` to the nearest even:

        define i16 @twice(i16 %x) {
          %sum = fadd float %wide, %wide

    | before LLVM | for | what changes | since the backend |
    | --- | --- | --- | --- |
    | 19 | AMDGPU | arithmetic and conversions | cuts the low bits off, without rounding |
    | 16; 17 | AMDGPU; NVPTX | the type as well | stops, cuts bits off, or stores a `half` |
    | 16 | x86 | the same | stops, skips roundings, or loses the sign |

    Memory and kernel parameters keep their layout. An integer is converted by way of `float`, as
    by later backends. Where the type goes, an intrinsic that still computes on it is refused. So
    is a function on x86 that others can call with one, since an `i16` is passed elsewhere.
    """
    lacks_type, lacks_arithmetic = lacks(module, options)
    release, counts = going_down(module, options), Counter[str]()
    if not release or not lacks_arithmetic:
        return
    for old in one_of_each(module, module.bodies.having(_every_operation()), counts):
        if _is_operation(old):
            counts[old.opcode] += 1
            try:
                old.replace(emulated(Code(old, release), old))
            except NoLowering as why:
                obstruct(module, "instruction", f"{old.opcode} on bfloat {why}", old.function, None)
    for opcode, count in counts.items():
        yield change(None, f"{opcode} on bfloat ({count})", "bfloat", "float and integers")
    if lacks_type:
        _obstruct_intrinsics(module)
        if "86" in module.backend:
            obstruct_passed(module, TypeCode.BFLOAT, "bfloat", holds_since(module))
        _retype(module)
        yield change(None, "type", "bfloat", "i16")


def _every_operation() -> list[Edit]:
    subjects = zip((*_COMPUTING, FuncCode.INST_CAST), ("", "", "lhs", "", "source"), strict=True)
    return [
        Edit(shape, "find", when=equals(TYPE_OF + subject, code))
        for shape, subject in subjects
        for code in (TypeCode.BFLOAT, TypeCode.VECTOR)
    ]


def _is_operation(old: Instruction) -> bool:
    is_bitcast = old.opcode == "cast" and old["opcode"] == Cast.BITCAST
    return not is_bitcast and (is_bfloat(old.type) or is_bfloat(old.operands[0].type))


def _obstruct_intrinsics(module: Module) -> None:
    """Some take vectors of any type, and would compute on the bits as on integers."""
    functions = [
        function
        for function in declared(module)
        if not re.search(_MOVES_BITS, function.name) and function not in refused(module)
        if any(map(is_bfloat, function.value_type.parts))
    ]
    for function, calls in module.bodies.calls_by_callee(functions).items():
        for call in calls:
            obstruct(module, "intrinsic", function.name, call.caller, holds_since(module))
    refused(module).update(functions)


def _retype(module: Module) -> None:
    """Every value follows its type. Only a number's own record differs from an integer's."""
    numbers: list[Constant] = module.constants.with_code(CstCode.FLOAT)
    for body in module.bodies.with_constants([CstCode.FLOAT]):
        numbers += [c for c in body.constants(CstCode.FLOAT) if is_bfloat(c.type)]
    for number in (number for number in numbers if is_bfloat(number.type)):
        operand = signed_operand(number.record.get(0) & 0xFFFF, 16)
        if isinstance(number, LocalConstant):
            number.rewrite(number.type, CstCode.INTEGER, operand)
        else:
            number.record.code, number.record.ops = CstCode.INTEGER, [operand]
    for id in module.types.table.with_code(TypeCode.BFLOAT):
        module.types.make_integer(id, 16)
    module.types.merge_equal()
    module.views[became_integer] = True
