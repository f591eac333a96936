"""Where a pointer comes from, as far as one module shows."""

from collections.abc import Iterable, Iterator

from formats.ir import (
    Call,
    CallingConv,
    Cast,
    Function,
    Instruction,
    Local,
    Module,
    Value,
    Variable,
)
from formats.ir.schema.instructions import ALLOCA_EXPLICIT_TYPE
from rules.spir.flat.pointers import LIFETIME, is_call_to, is_cast, uses
from rules.spir.flat.variables import variable_behind


def own_callers(module: Module) -> dict[Function, list[Call]]:
    """The functions whose signature is the module's own affair, each with all its calls."""
    plain = [f for f in module.symbols.definitions() if f.convention != CallingConv.SPIR_KERNEL]
    own = [*filter(module.kept_inside(plain).__contains__, plain)]
    return {
        function: calls
        for function, calls in module.bodies.calls_by_callee(own).items()
        if all(_is_plain(call, function) for call in calls)
    }


def _is_plain(call: Call, function: Function) -> bool:
    is_direct = call["callee"] is function and call["function_type"] is function.value_type
    return is_direct and call.opcode == "call" and not call.is_musttail


def slot_accesses(slot: Value) -> list[Instruction] | None:
    """The loads and stores of an alloca that holds one value, and whose address goes nowhere."""
    if not isinstance(slot, Instruction) or slot.opcode != "alloca":
        return None
    if not slot["align"] & ALLOCA_EXPLICIT_TYPE:
        return None
    accesses = []
    for use in uses(slot):
        user = use.user
        if use.is_address and user.opcode in ("load", "store"):
            if (user if user.opcode == "load" else user["value"]).type is not slot["type"]:
                return None
            accesses.append(user)
        elif not all(
            is_call_to(each, LIFETIME)
            for each in (user.users if is_cast(user, Cast.BITCAST) else [user])
        ):
            return None
    return accesses


def roots(module: Module, pointers: Iterable[Value]) -> Iterator[Variable | tuple[Function, int]]:
    """The variables and kernel parameters that are known to be among their origins."""
    callers, waiting, seen = own_callers(module), list(pointers), set()
    while waiting:
        if (value := waiting.pop()) in seen:
            continue
        seen.add(value)
        if isinstance(value, Instruction):
            waiting += _sources(module, value, callers)
        elif isinstance(value, Local):
            function, index = value.body.function, value.body.arguments.index(value)
            waiting += (call["arguments"][index] for call in callers.get(function, ()))
            if function.convention == CallingConv.SPIR_KERNEL:
                yield function, index
        elif variable := variable_behind(value):
            yield variable


def _sources(
    module: Module, value: Instruction, callers: dict[Function, list[Call]]
) -> list[Value]:
    if value.opcode == "load":
        accesses = slot_accesses(value["pointer"]) or []
        return [store["value"] for store in accesses if store.opcode == "store"]
    if isinstance(value, Call):
        callee = value.callee
        rets = module.bodies[callee].instructions("ret") if callee and callee in callers else []
        return [ret["value"] for ret in rets]
    if value.opcode in ("getelementptr", "phi", "select", "freeze") or is_cast(value, Cast.BITCAST):
        return [operand for operand in value.operands if operand.type.scalar.space is not None]
    return []
