from formats.ir import Constant, CstCode, Module
from formats.ir.body.body import LocalConstant
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS, going_down

_SYMBOL = CstCode.PTRAUTH2.position("deactivation_symbol")


@rule("downgrade-ptrauth", order=DETAILS)
def ptrauth(module: Module, options: Options) -> Findings:
    """Gives `ptrauth` constants the shorter record of LLVM 19 to 21.

    Before:

        @signed = global ptr ptrauth (ptr @g, i32 2, i64 0, ptr null, ptr null)

    After `--target llvm-21`:

        @signed = global ptr ptrauth (ptr @g, i32 2, i64 0, ptr null)

    One with a deactivation symbol is refused, and so is any for LLVM 18 and older.
    """
    if (going_down(module, options) or 22) >= 22 or module.format < 22:
        return
    bodies, count = module.bodies, 0
    found: list[Constant] = module.constants.with_code(CstCode.PTRAUTH2)
    for body in bodies.with_constants([CstCode.PTRAUTH2]):
        found += body.constants(CstCode.PTRAUTH2)
    for constant in found:
        ops = constant.record.ops
        symbol = constant.operand(ops[_SYMBOL]) if len(ops) > _SYMBOL else None
        if not (isinstance(symbol, Constant) and symbol.record.code == CstCode.NULL):
            continue
        count += 1
        if isinstance(constant, LocalConstant):
            constant.rewrite(constant.type, CstCode.PTRAUTH, *ops[:_SYMBOL])
        else:
            module.touch()
            constant.record.code, constant.record.ops = CstCode.PTRAUTH, ops[:_SYMBOL]
    if count:
        yield change(None, f"ptrauth ({count})", "five operands", "four")
