"""Calls a function whose pointers stay in their spaces, from code whose pointers have moved.

Arguments and the result pass through addrspacecasts. A cast that a new one would only undo is
erased instead, so going back gives the original. Only a cast with nothing attached is erased, so
new casts get no debug location.
"""

from formats.ir import Builder, Call, Cast, Function, Instruction, Type, Value
from rules import Refusal


def bridge(call: Call, old: Type, new: Type) -> None:
    """`old` is the function type that the call has, and `new` the one that it gets."""
    function, arguments = call["callee"], call["arguments"]
    if call.opcode != "call" or not isinstance(function, Function) or old.is_vararg:
        raise Refusal(
            f"{call.caller} uses {call.callee} in a way that allows no casts of its pointers"
        )
    if call["function_type"] not in (None, old):
        raise Refusal(f"{call.caller} calls {function} with another type than it has")
    casts_result = old.parts[0] is not new.parts[0] and call.has_result
    if casts_result and call.is_musttail:
        raise Refusal(f"{call.caller} has a musttail call to {function}, so no cast may follow it")
    builder, undone = Builder(call, located=False), []
    for index, (given, taken) in enumerate(zip(old.parts[1:], new.parts[1:], strict=True)):
        if given is not taken:
            cast = _spare_cast(arguments[index])
            if cast and cast["source"].type is taken:
                arguments[index] = cast["source"]
                undone.append(cast)
            else:
                arguments[index] = builder.cast(Cast.ADDRSPACECAST, arguments[index], taken)
    call["arguments"] = arguments
    for cast in undone:
        cast.erase()
    if casts_result:
        _bridge_result(call, new.parts[0], old.parts[0])
    if call["function_type"]:
        call["function_type"] = new


def is_cast_from(value: Value, type: Type) -> bool:
    if isinstance(value, Instruction):
        return value.opcode == "cast" and value["source"].type is type
    return value.strip_casts().type.space == type.space


def _is_plain_cast(instruction: Instruction) -> bool:
    """An addrspacecast with nothing attached, as `bridge` makes them."""
    is_cast = instruction.opcode == "cast" and instruction["opcode"] == Cast.ADDRSPACECAST
    return is_cast and not instruction.is_annotated


def _spare_cast(argument: Value) -> Instruction | None:
    """The cast that makes an argument, if nothing else needs it."""
    if isinstance(argument, Instruction) and _is_plain_cast(argument) and argument.mentions == 1:
        return argument
    return None


def _bridge_result(call: Call, returned: Type, expected: Type) -> None:
    """The result's name goes to whichever instruction comes last."""
    cast = call.next
    undoes = cast and _is_plain_cast(cast) and cast["source"] is call and cast.type is returned
    if cast and undoes and call.mentions == 1:
        cast.replace(call)
        return
    cast = Builder(call, after=True, located=False).cast(Cast.ADDRSPACECAST, call, expected)
    call.replace_uses(cast)
    cast.take_name(call)
