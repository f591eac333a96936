"""OpenCL's `printf` takes its format, and the strings that it prints, from constant memory."""

from formats.ir import Call, Function, Global, Linkage, Module, Type, Value, Variable
from formats.ir.body.uses import address_taken
from rules import Findings, change, note
from rules.maps import CONSTANT
from rules.spir.flat.constants import Address
from rules.spir.flat.kernels import drop_summary

NAME = "printf"
_RELAXED = (
    "a format of printf is no string literal, so SPIR-V needs the extension "
    "SPV_EXT_relaxed_printf_string_address_space"
)


def _literal(argument: Value) -> Variable | None:
    base = Address.of(argument).base
    if isinstance(base, Variable) and base.is_constant and base.linkage in Linkage.LOCAL:
        return base if getattr(base.initializer, "is_string", False) else None
    return None


def make_strings_constant(module: Module) -> Findings:
    found = [f for f in module.symbols.with_names([NAME]) if isinstance(f, Function)]
    if not found or not found[0].is_declaration or not found[0].parameters:
        return
    printf, parts = found[0], found[0].value_type.parts
    if parts[1].space in (None, CONSTANT):
        return
    calls = module.bodies.calls(found)
    if module.is_referred_to(found) or not all(_has_literal(call, printf) for call in calls):
        yield note(_RELAXED)
        return
    addresses = {call: [Address.of(a) for a in call["arguments"]] for call in calls}
    literals = {v: v for call in calls for v in map(_literal, call["arguments"]) if v}
    for call in calls:
        call["arguments"] = [
            call.body.null(a.type) if _literal(a) else a for a in call["arguments"]
        ]
    # A compiler makes one variable of equal literals, so it may have other users.
    shared = address_taken(module.bodies, literals)
    for variable in (variable for variable in literals if variable in shared):
        name = module.symbols.free_name(f"{variable.name}.printf")
        literals[variable] = module.symbols.copy(variable, name)
        literals[variable].linkage = Linkage.INTERNAL
    yield from drop_summary(module) if shared else ()
    old: dict[Global, Type] = {variable: variable.type for variable in literals.values()}
    for variable in literals.values():
        variable.move_to(CONSTANT)
    module.cast_uses(old, old.__getitem__, keep_aliases=False)
    parts[1] = parts[1].in_space(CONSTANT)
    module.set_types({printf: printf.value_type.with_parts(parts)})
    for call in calls:
        call["function_type"] = printf.value_type
        call["arguments"] = [
            address._replace(base=literals[address.base]).in_own_space(call.body)
            if isinstance(address.base, Variable) and address.base in literals
            else argument
            for address, argument in zip(addresses[call], call["arguments"], strict=True)
        ]
    yield change(printf, f"strings ({len(literals)})", "flat", "in constant memory")


def _has_literal(call: Call, printf: Function) -> bool:
    is_plain = call["callee"] is printf and call["function_type"] is printf.value_type
    return is_plain and _literal(call["arguments"][0]) is not None
