from formats.ir import Module
from rules import Findings, Options, rule
from rules.downgrade.debug_variables import drop_other_operators
from rules.spirv.reader import CODE, spirv_reader

# deref, constu, swap, xderef, minus, plus, plus_uconst, stack_value and LLVM's fragment.
_OPERATORS = (0x06, 0x10, 0x16, 0x18, 0x1C, 0x22, 0x23, 0x9F, 0x1000)


@rule("spirv-debug-info", order=CODE)
def debug_info(module: Module, options: Options) -> Findings:
    """Drops the locations of variables at whose expressions the translator would stop.

    Before:

        #dbg_value(i32 %n, !7, !DIExpression(DW_OP_constu, 3, DW_OP_mul, DW_OP_stack_value), !9)

    After `--target llvm-spirv-19`:

        #dbg_value(i1 undef, !7, !DIExpression(), !9)
    """
    reader = spirv_reader(module, options)
    if reader and not reader.is_backend and module.metadata.named("llvm.dbg.cu"):
        yield from drop_other_operators(module, _OPERATORS)
