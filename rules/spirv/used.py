from collections.abc import Iterator

from formats.ir import Constant, Module, Value, Variable
from formats.ir.schema import TypeCode
from rules import Findings, Options, change, rule
from rules.maps import GENERIC, GLOBAL
from rules.spir.arrays import USED
from rules.spir.flat.kernels import drop_summary
from rules.spirv.reader import CODE, spirv_reader


@rule("spirv-used", order=CODE)
def used(module: Module, options: Options) -> Findings:
    """Makes `llvm.used` and `llvm.compiler.used` variables that SPIR-V can hold.

    Before:

        @llvm.used = appending global [2 x ptr] [ptr @f, ptr addrspacecast (... @n to ptr)]

    After:

        @llvm.used = appending addrspace(1) global [1 x ptr addrspace(4)] [... @n ...]

    The readers take these lists for variables like any other. So only global variables stay in
    them, as generic pointers. Neither reader removes what is unused.
    """
    if not spirv_reader(module, options):
        return
    types, constants = module.types, module.constants
    for array, entries, kept in lists(module):
        symbols = [entry.strip_casts() for entry in entries]
        pointer = types.pointer(types.integer(8), GENERIC)
        before = f"{len(symbols)} symbol(s)"
        if not kept:
            module.symbols.erase(array)
            yield change(array, "list", before, None)
            yield from drop_summary(module)
        elif kept != symbols or array.space != GLOBAL or entries[0].type.space != GENERIC:
            array.value_type = type = types.get(TypeCode.ARRAY, len(kept), pointer.id)
            array.initializer = constants.aggregate(
                type, [constants.cast(s, pointer) for s in kept]
            )
            module.move_global(array, GLOBAL)
            yield change(array, "list", before, f"{len(kept)} generic pointer(s), in global memory")


def lists(module: Module) -> Iterator[tuple[Variable, list[Value], list[Value]]]:
    """Each with its entries, and the variables that will stay in it."""
    for array in module.symbols.with_names(USED):
        if isinstance(array, Variable) and not array.is_declaration:
            entries = array.initializer.operands if isinstance(array.initializer, Constant) else []
            symbols = (entry.strip_casts() for entry in entries)
            kept: list[Value] = [
                s for s in symbols if isinstance(s, Variable) and s.space == GLOBAL
            ]
            yield array, entries, kept
