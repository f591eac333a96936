from formats.intrinsics.matching import bits
from formats.ir import BinaryOp, Builder, Constant, CstCode, Instruction, Module, Type, Value
from formats.ir.schema import FuncCode, TypeCode
from rules import Findings, Options, change, rule, warning
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INEXACT, MODULE, going_down

_UNDEFINED = (CstCode.UNDEF, CstCode.POISON)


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
        exact = [thaw(freeze) for freeze in module.bodies.instructions("freeze")]
        if exact:
            yield change(None, f"freeze ({len(exact)})", "freeze", "its operand")
        if not all(exact):
            message = f"LLVM {release} has no freeze: {exact.count(False)} value(s) may stay undef"
            yield warning(None, message, INEXACT)
    if release < FuncCode.INST_UNOP.since:
        count = sum(_subtract(fneg, release) for fneg in module.bodies.instructions("unop"))
        if count:
            yield change(None, f"fneg ({count})", "fneg", "fsub from -0.0")


def thaw(freeze: Instruction) -> bool:
    """Tells whether the result is exact."""
    value = freeze["operand"]
    # Only code that cannot be reached may use its own result.
    is_undefined = value is freeze or (
        isinstance(value, Constant) and value.record.code in _UNDEFINED
    )
    freeze.replace_uses(freeze.body.null(freeze.type) if is_undefined else value)
    freeze.erase()
    return is_undefined


def _subtract(fneg: Instruction, release: int) -> bool:
    try:
        zero = _negative_zero(Code(fneg, release), fneg.type)
    except NoLowering as why:
        obstruct(fneg.module, "instruction", f"fneg {why}", fneg.function, 8)
        return False
    flags = {"flags": fneg["flags"]} if fneg["flags"] else {}
    fields = {"lhs": zero, "rhs": fneg["operand"], "opcode": BinaryOp.SUB}
    fneg.replace(Builder(fneg).add("binop", **fields, **flags))
    return True


def _negative_zero(code: Code, type: Type) -> Value:
    # A ppc_fp128 is two doubles, of which the first has the sign.
    width = 64 if type.scalar.code == TypeCode.PPC_FP128 else bits(type.scalar)
    return code.number(type, 1 << width >> 1)
