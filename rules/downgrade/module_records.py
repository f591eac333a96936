from formats.ir import Module
from formats.ir.schema import ModuleCode
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS, going_down


@rule("downgrade-module-records", order=DETAILS)
def module_records(module: Module, options: Options) -> Findings:
    """Takes out LLVM 23's GUIDs and the properties of its module assembly.

    Before:

        module asm(target_cpu: "x86-64")
            "nop"

    After `--target llvm-22`:

        module asm "nop"

    An older reader works out each GUID from the name. It keeps only a module's last piece of
    assembly, so the pieces are joined.
    """
    if (going_down(module, options) or 23) >= 23:
        return
    records = module.records
    if guids := records.get(ModuleCode.GUIDLIST):
        module.remove(*guids)
        yield change(None, "list of GUIDs", "GUIDLIST", None)
    properties, pieces = records.get(ModuleCode.ASM_PROPERTY, []), records.get(ModuleCode.ASM, [])
    if properties or len(pieces) > 1:
        for piece in pieces[1:]:
            pieces[0].ops += piece.ops
        module.remove(*properties, *pieces[1:])
        yield change(None, "module assembly", f"{len(pieces)} piece(s) with properties", "one")
