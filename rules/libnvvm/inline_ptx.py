"""Calls the instruction that LLVM's own backend picks for an NVVM intrinsic."""

from formats.ir import Type, Value
from formats.ir.schema import TypeCode
from formats.light import re
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.intrinsics.inline_ptx import assembly, register
from rules.downgrade.intrinsics.lowering import Site
from rules.libnvvm.table import Entry


def _carrier(code: Code, type: Type) -> Type:
    """libNVVM's inline assembly takes predicates, halves and short vectors as integers."""
    if type.width == 1:
        return code.types.integer(32)
    is_packed = type.is_vector or type.code in (TypeCode.HALF, TypeCode.BFLOAT)
    return code.types.integer(code.module.layout.types.bits(type)) if is_packed else type


def _converted(code: Code, value: Value, type: Type) -> Value:
    return (
        code.resize(value, type) if value.type.width and type.width else code.bitcast(value, type)
    )


def _with_predicates(text: str, results: list[Type], parameters: list[Type]) -> str:
    """Gives each `i1` a register of its own, which is set from its word or sets it."""
    places = [at for at, type in enumerate((*results, *parameters)) if type.width == 1]
    if not places:
        return text
    text = re.sub(r"\$(\d+)", lambda m: f"%flag{m[1]}" if int(m[1]) in places else m[0], text)
    before = (f"setp.ne.u32 %flag{at}, ${at}, 0;" for at in places if at >= len(results))
    after = (f"selp.u32 ${at}, 1, 0, %flag{at};" for at in places if at < len(results))
    registers = f".reg .pred {', '.join(f'%flag{at}' for at in places)};"
    return " ".join(["{", registers, *before, text, *after, "}"])


def instruction(entry: Entry, site: Site) -> Value | None:
    type = site.type
    wanted = type.parts if type.is_struct else [type] * site.old.has_result
    results = [_carrier(site, part) for part in wanted]
    constraints = [f"={register(site, result)}" for result in results]
    constants = {int(place) - len(results) for place in re.findall(r"#(\d+)", entry.instruction)}
    arguments = [_converted(site, value, _carrier(site, value.type)) for value in site.arguments]
    for index, argument in enumerate(arguments):
        if index in constants and site.immediate(index) is None:
            raise NoLowering("with an operand that is no constant")
        constraints.append("n" if index in constants else register(site, argument.type))
    result = results[0] if results else type
    if results[1:]:
        result = site.types.get(TypeCode.STRUCT_ANON, 0, *(part.id for part in results))
    text = _with_predicates(entry.instruction, wanted, [value.type for value in site.arguments])
    effects = {"pure": entry.is_pure, "convergent": not entry.is_pure}
    call = assembly(site, text.replace("#", "$"), constraints, result, arguments, **effects)
    if not type.is_struct or result is type:
        return _converted(site, call, type) if results else None
    fields = (_converted(site, site.field(call, at), part) for at, part in enumerate(wanted))
    return site.struct(type, list(fields))
