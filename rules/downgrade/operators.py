from formats.intrinsics.matching import bits
from formats.ir import BinaryOp, Builder, CstCode, Module, Type, Value
from formats.ir.schema import BlockId, FuncCode, TypeCode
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
        exact = thaw(module)
        if exact:
            yield change(None, f"freeze ({len(exact)})", "freeze", "its operand")
        if not all(exact):
            message = f"LLVM {release} has no freeze: {exact.count(False)} value(s) may stay undef"
            yield warning(None, message, INEXACT)
    if release < FuncCode.INST_UNOP.since:
        count = _subtract(module, release)
        if count:
            yield change(None, f"fneg ({count})", "fneg", "fsub from -0.0")


def thaw(module: Module) -> list[bool]:
    """Removes each `freeze`, and tells for each whether the result is exact."""
    exact = []
    shared = set(module.constants.ids(*_UNDEFINED))
    for body in module.bodies.with_records([FuncCode.INST_FREEZE]):
        undefined = {constant.id for constant in body.constants(*_UNDEFINED)}
        for handle in body.editor.find(BlockId.FUNCTION, [FuncCode.INST_FREEZE]):
            editor = body.edit()
            result, [(_, _, operand)] = editor.result(handle) or 0, editor.field(handle, "operand")
            # Only code that cannot be reached may use its own result.
            exact.append(operand in undefined or operand in shared or operand == result)
            new = body.null(body.type_of(result)).id if exact[-1] else operand
            editor.replace_uses(result, new, ())
            editor.erase(handle)
    return exact


def _subtract(module: Module, release: int) -> int:
    from formats.ir.body.recipes import Recipes

    recipes, count = Recipes(module.attributes.shared), 0
    for body in module.bodies.with_records([FuncCode.INST_UNOP]):
        handles = body.editor.find(BlockId.FUNCTION, [FuncCode.INST_UNOP])
        count += len(handles)
        for handle in recipes.follow(body.edit(), handles, None) if handles else ():
            fneg = body.instruction(handle)
            try:
                zero = _negative_zero(Code(fneg, release), fneg.type)
            except NoLowering as why:
                obstruct(module, "instruction", f"fneg {why}", fneg.function, 8)
                continue
            flags = {"flags": fneg["flags"]} if fneg["flags"] else {}
            fields = {"lhs": zero, "rhs": fneg["operand"], "opcode": BinaryOp.SUB}
            fsub = Builder(fneg).add("binop", **fields, **flags)
            if not recipes.learn(body.editor, fsub.handle):
                fneg.replace(fsub)
    return count


def _negative_zero(code: Code, type: Type) -> Value:
    # A ppc_fp128 is two doubles, of which the first has the sign.
    width = 64 if type.scalar.code == TypeCode.PPC_FP128 else bits(type.scalar)
    return code.number(type, 1 << width >> 1)
