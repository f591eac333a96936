from formats.ir import Constant, CstCode, Module
from formats.ir.body.body import LocalConstant
from rules import Findings, Options, change, rule
from rules.downgrade.promise import INSTRUCTIONS
from rules.newer.releases import later_releases

_SIGN_EXTENDED_SINCE = 22


@rule("newer-wide-constants", order=INSTRUCTIONS)
def wide_constants(module: Module, options: Options) -> Findings:
    """Keeps the high bits of a wide integer 0, where LLVM 22 would fill them with the sign.

    Before, as LLVM 22 reads what Zig 0.13 to 0.16 write:

        %fits = icmp ule i128 %n, -1

    After `--target llvm-22`, as their own LLVM reads it:

        %fits = icmp ule i128 %n, 18446744073709551615

    Zig has a record of one word for a number below 2^64, whatever its type. LLVM writes none such.
    """
    if _SIGN_EXTENDED_SINCE not in later_releases(module, options):
        return
    if module.first_producer.startswith("LLVM") or max(module.types.widths(), default=0) <= 64:
        return
    bodies = module.bodies.with_constants([CstCode.INTEGER])
    own = (constant for body in bodies for constant in body.constants(CstCode.INTEGER))
    found = list(filter(_is_misread, (*module.constants.with_code(CstCode.INTEGER), *own)))
    for constant in found:
        # A reader fills the words that this record lacks with 0.
        if isinstance(constant, LocalConstant):
            constant.rewrite(constant.type, CstCode.WIDE_INTEGER, constant.record.get(0))
        else:
            module.touch()
            constant.record.code = CstCode.WIDE_INTEGER
    if found:
        yield change(None, f"constants of more than 64 bits ({len(found)})", "a word", "a list")


def _is_misread(constant: Constant) -> bool:
    """The lowest bit of the operand is the word's sign."""
    return bool(constant.record.get(0) & 1 and (constant.type.scalar.width or 0) > 64)
