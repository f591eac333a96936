"""Calls inline PTX, which every backend passes on as it is."""

from formats.ir import FUNCTION, Attributes, CstCode, Type, Value
from formats.ir.schema import TypeCode
from rules.downgrade.intrinsics.code import Code

_NO_UNWIND, _CONVERGENT = 18, 43
_HAS_SIDE_EFFECTS = 1


def inline_ptx(
    code: Code, text: str, result: Type, *arguments: Value, convergent: bool = False
) -> Value:
    """`$0` is the result, or else the first argument. No access to memory moves across it."""
    outputs = [] if result.code == TypeCode.VOID else [f"={_register(code, result)}"]
    inputs = (_register(code, argument.type) for argument in arguments)
    constraints = ",".join([*outputs, *inputs, "~{memory}"])
    type = code.types.function(result, *(argument.type for argument in arguments))
    strings = [op for string in (text, constraints) for op in (len(string), *string.encode())]
    pointer = code.types.pointer(type, 0)
    callee = code.body.constant(pointer, CstCode.INLINEASM, type.id, _HAS_SIDE_EFFECTS, *strings)
    attributes = Attributes({}).set(FUNCTION, _NO_UNWIND)
    attributes = attributes.set(FUNCTION, _CONVERGENT) if convergent else attributes
    fields = {"function_type": type, "callee": callee, "arguments": arguments}
    return code.add("call", attributes=attributes, **fields)


def _register(code: Code, type: Type) -> str:
    floats: dict[int, str] = {TypeCode.FLOAT: "f", TypeCode.DOUBLE: "d"}
    return floats.get(type.code) or {32: "r", 64: "l"}[code.module.layout.types.bits(type)]
