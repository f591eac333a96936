"""Calls inline PTX, or other assembly, which every backend passes on as it is."""

from collections.abc import Sequence

from formats.ir import FUNCTION, Attributes, AttrKind, CstCode, Type, Value
from formats.ir.schema import TypeCode
from rules.downgrade.intrinsics.code import Code

_HAS_SIDE_EFFECTS = 1


def inline_ptx(
    code: Code, text: str, result: Type, *arguments: Value, convergent: bool = False
) -> Value:
    """`$0` is the result, or else the first argument. No access to memory moves across it."""
    outputs = [] if result.code == TypeCode.VOID else [f"={register(code, result)}"]
    inputs = (register(code, argument.type) for argument in arguments)
    return assembly(code, text, [*outputs, *inputs], result, arguments, convergent=convergent)


def assembly(
    code: Code,
    text: str,
    constraints: Sequence[str],
    result: Type,
    arguments: Sequence[Value],
    *,
    pure: bool = False,
    convergent: bool = False,
) -> Value:
    """The result of a `pure` one depends only on its arguments, so it may be moved or dropped."""
    listed = ",".join([*constraints, *["~{memory}"] * (not pure)])
    type = code.types.function(result, *(argument.type for argument in arguments))
    ops = [0 if pure else _HAS_SIDE_EFFECTS]
    ops += [op for string in (text, listed) for op in (len(string), *string.encode())]
    shapes = (CstCode.INLINEASM, CstCode.INLINEASM_OLD3, CstCode.INLINEASM_OLD2)
    shape = next(shape for shape in shapes if shape.since <= code.module.format)
    ops = [type.id, *ops] if shape == CstCode.INLINEASM else ops
    callee = code.body.constant(code.types.pointer(type, 0), shape, *ops)
    attributes = Attributes({}).set(FUNCTION, AttrKind.NO_UNWIND)
    attributes = attributes.set(FUNCTION, AttrKind.READ_NONE) if pure else attributes
    attributes = attributes.set(FUNCTION, AttrKind.CONVERGENT) if convergent else attributes
    fields = {"function_type": type, "callee": callee, "arguments": arguments}
    return code.add("call", attributes=attributes, **fields)


def register(code: Code, type: Type) -> str:
    """The constraint for a value of this type."""
    floats: dict[int, str] = {TypeCode.FLOAT: "f", TypeCode.DOUBLE: "d"}
    integers = {16: "h", 32: "r", 64: "l"}
    return floats.get(type.code) or integers[code.module.layout.types.bits(type)]
