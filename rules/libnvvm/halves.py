from formats.ir import Module
from formats.ir.schema import TypeCode
from rules import Findings, Options, change, rule
from rules.downgrade.passing import Passing, twins
from rules.downgrade.promise import MODULE
from rules.libnvvm.reader import compiler


@rule("libnvvm-halves", order=MODULE)
def halves(module: Module, options: Options) -> Findings:
    """Passes `half` between functions as `i16`, for `libnvvm-legacy`.

    Before:

        define half @twice(half %x)

    After:

        define i16 @twice(i16 %x)

    Up to CUDA 13.0, the legacy compiler silently leaves out each store of a `half` to an argument
    or a result, also inside a vector, a struct or a `byval` copy. Both types have the same place in
    PTX's calls, so modules that are migrated apart still link. Kernels stay as they are.
    """
    reader = compiler(module, options)
    if not reader or not reader.is_legacy or not module.types.table.with_code(TypeCode.HALF):
        return
    i16 = module.types.integer(16)
    twin = twins(module, lambda type: i16 if type.code == TypeCode.HALF else None)
    if count := Passing(module, reader.release, "a half", twin, twin).apply():
        yield change(None, f"functions and calls that pass half ({count})", "half", "i16")
