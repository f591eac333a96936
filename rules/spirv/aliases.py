from formats.ir import Linkage, Module
from formats.ir.body.uses import address_taken, bypass_aliases
from rules import Findings, Options, WarningKind, change, rule, warning
from rules.spir.flat.variables import variable_behind
from rules.spirv.reader import CODE, spirv_reader

COPIED_ALIAS = WarningKind(
    "copied-alias", "Other modules will see a copy of a variable under the name of its alias."
)


@rule("spirv-aliases", order=CODE)
def aliases(module: Module, options: Options) -> Findings:
    """Makes code name a variable itself, and not an alias of it.

    Before:

        @b = alias i32, ptr addrspace(1) @a
        store i32 1, ptr addrspace(1) @b

    After `--target llvm-spirv-19`, which would make a second variable of `@b`:

        store i32 1, ptr addrspace(1) @a
    """
    if not spirv_reader(module, options):
        return
    found = {alias: v for alias in module.symbols.aliases if (v := variable_behind(alias))}
    used = address_taken(module.bodies, found)
    bypass_aliases(module.bodies, used)
    for alias, variable in found.items():
        if alias in used:
            yield change(alias, "uses", "of the alias", f"of {variable}")
        if not variable.is_constant and alias.linkage not in Linkage.LOCAL:
            message = f"to other SPIR-V modules this alias may be a copy of {variable}"
            yield warning(alias, message, COPIED_ALIAS)
