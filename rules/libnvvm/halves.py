from formats.ir import Module, Type
from formats.ir.schema import TypeCode
from rules import Findings, Options, change, rule
from rules.downgrade.passing import Passing, twins
from rules.downgrade.promise import MODULE
from rules.libnvvm.reader import compiler


@rule("libnvvm-halves", order=MODULE)
def halves(module: Module, options: Options) -> Findings:
    """Passes `half` between functions as `i16`, for `libnvvm-legacy`, and `bfloat` for `libnvvm`.

    Before:

        define half @twice(half %x)

    After:

        define i16 @twice(i16 %x)

    Up to CUDA 13.0, the legacy compiler silently leaves out each store of a `half` to an argument
    or a result, also inside a vector, a struct or a `byval` copy. The modern one of 13.0 passes
    another number for a constant `bfloat`, which therefore goes as `<1 x i16>`. Both types have the
    same place in PTX's calls, so modules that are migrated apart still link. Kernels stay as they
    are.
    """
    reader = compiler(module, options)
    if not reader:
        return
    types = module.types
    name, code = ("half", TypeCode.HALF) if reader.is_legacy else ("bfloat", TypeCode.BFLOAT)
    if not types.table.with_code(code):
        return
    i16 = types.integer(16)
    # The modern compiler gives an i16 a whole word.
    bits = i16 if reader.is_legacy else types.get(TypeCode.VECTOR, 1, i16.id)

    def replacement(type: Type) -> Type | None:
        if type.is_vector and not reader.is_legacy:
            return type
        return bits if type.code == code else None

    twin = twins(module, replacement)
    if count := Passing(module, reader.release, f"a {name}", twin, twin).apply():
        yield change(None, f"functions and calls that pass {name} ({count})", name, "i16")
