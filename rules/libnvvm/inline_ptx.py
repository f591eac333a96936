"""Calls the instruction that LLVM's own backend picks for an NVVM intrinsic."""

import re

from formats.ir import Type, Value
from formats.ir.schema import TypeCode
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.intrinsics.inline_ptx import assembly, register
from rules.downgrade.intrinsics.lowering import Site
from rules.libnvvm.table import Entry


def carrier(code: Code, type: Type) -> Type:
    """Inline assembly takes halves and short vectors as integers."""
    is_packed = type.is_vector or type.code in (TypeCode.HALF, TypeCode.BFLOAT)
    return code.types.integer(code.module.layout.types.bits(type)) if is_packed else type


def instruction(entry: Entry, site: Site) -> Value | None:
    type, types = site.type, site.types
    wanted = type.parts if type.is_struct else [type] * site.old.has_result
    results = [carrier(site, part) for part in wanted]
    constraints = [f"={register(site, result)}" for result in results]
    constants = {int(place) - len(results) for place in re.findall(r"#(\d+)", entry.instruction)}
    arguments = [site.bitcast(value, carrier(site, value.type)) for value in site.arguments]
    for index, argument in enumerate(arguments):
        if index in constants and site.immediate(index) is None:
            raise NoLowering("with an operand that is no constant")
        constraints.append("n" if index in constants else register(site, argument.type))
    result = results[0] if results else type
    if results[1:]:
        result = types.get(TypeCode.STRUCT_ANON, 0, *(part.id for part in results))
    text, is_pure = entry.instruction.replace("#", "$"), entry.is_pure
    call = assembly(
        site, text, constraints, result, arguments, pure=is_pure, convergent=not is_pure
    )
    if not type.is_struct or result is type:
        return site.bitcast(call, type) if results else None
    fields = [site.field(call, index) for index in range(len(results))]
    return site.struct(type, list(map(site.bitcast, fields, wanted)))
