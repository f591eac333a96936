from collections import Counter

from formats.intrinsics.matching import bits
from formats.ir import BinaryOp, Builder, Constant, Module, Type, Value
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.constants import UNDEFINED
from rules import Findings, Options, change, rule, warning
from rules.downgrade.alike import one_of_each, sites_of
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INEXACT, MODULE, going_down


@rule("downgrade-operators", order=MODULE)
def operators(module: Module, options: Options) -> Findings:
    """Replaces `freeze` before LLVM 10, and `fneg` before LLVM 8.

    Before:

        %x = freeze float %a
        %y = fneg nnan float %x

    After `--target llvm-7`:

        %y = fsub nnan float -0.0, %a

    That is LLVM 7's own negation. `freeze` has no older form. That of `undef` becomes zero, and any
    other its operand, with the warning `inexact`: if the operand is undefined, its uses may see
    different values. Code that was compiled for these releases had no such defence either.
    """
    release = going_down(module, options)
    if not release:
        return
    if release < FuncCode.INST_FREEZE.since:
        count, inexact = thaw(module)
        if count:
            yield change(None, f"freeze ({count})", "freeze", "its operand")
        if inexact:
            message = f"LLVM {release} has no freeze: {inexact} value(s) may stay undef"
            yield warning(None, message, INEXACT)
    if release < FuncCode.INST_UNOP.since:
        count = _subtract(module, release)
        if count:
            yield change(None, f"fneg ({count})", "fneg", "fsub from -0.0")


def thaw(module: Module) -> tuple[int, int]:
    """Removes each `freeze`. Tells how many there were, and of how many the result is not exact."""
    counts: Counter[bool] = Counter()
    for freeze in one_of_each(module, sites_of(module, [FuncCode.INST_FREEZE]), counts):
        operand = freeze["operand"]
        # Only code that cannot be reached may use its own result.
        is_undefined = operand.id == freeze.id or (
            isinstance(operand, Constant) and operand.record.code in UNDEFINED
        )
        counts[is_undefined] += 1
        freeze.replace_uses(freeze.body.null(freeze.type) if is_undefined else operand)
        freeze.erase()
    return counts.total(), counts[False]


def _subtract(module: Module, release: int) -> int:
    counts: Counter[str] = Counter()
    for fneg in one_of_each(module, sites_of(module, [FuncCode.INST_UNOP]), counts):
        counts[fneg.opcode] += 1
        try:
            zero = _negative_zero(Code(fneg, release), fneg.type)
        except NoLowering as why:
            obstruct(module, "instruction", f"fneg {why}", fneg.function, 8)
            continue
        flags = {"flags": fneg["flags"]} if fneg["flags"] else {}
        fields = {"lhs": zero, "rhs": fneg["operand"], "opcode": BinaryOp.SUB}
        fneg.replace(Builder(fneg).add("binop", **fields, **flags))
    return counts.total()


def _negative_zero(code: Code, type: Type) -> Value:
    # A ppc_fp128 is two doubles, of which the first has the sign.
    width = 64 if type.scalar.code == TypeCode.PPC_FP128 else bits(type.scalar)
    return code.number(type, 1 << width >> 1)
