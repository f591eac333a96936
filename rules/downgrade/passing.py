"""Passes a value as a twin, of another type with the same bits, that the backend gets right."""

from collections.abc import Callable
from functools import cache

from formats.ir import Function, Module, Type, Value
from formats.ir.schema import TypeCode
from rules.downgrade.intrinsics.code import Code


def twins(module: Module, replacement: Callable[[Type], Type | None]) -> Callable[[Type], Type]:
    """Gives the same type with some parts replaced, other than behind pointers."""

    @cache
    def twin(type: Type) -> Type:
        if other := replacement(type):
            return other
        parts = [twin(part) for part in type.parts] if type.space is None else type.parts
        if parts == type.parts:
            return type
        if type.is_struct:
            ids = (part.id for part in parts)
            return module.types.get(TypeCode.STRUCT_ANON, type.is_packed, *ids)
        return type.with_parts(parts)

    return twin


def converted(code: Code, value: Value, type: Type) -> Value:
    """To its twin, or back."""
    if value.type is type or not (type.is_struct or type.code == TypeCode.ARRAY):
        return code.bitcast(value, type)
    parts = type.parts * (type.length or 1)
    fields = [converted(code, code.field(value, at), part) for at, part in enumerate(parts)]
    return code.struct(type, fields)


def adapt_body(module: Module, function: Function, old: Type, release: int) -> None:
    """Comes after its signature has become the twin of `old`."""
    body, result = module.bodies[function], function.value_type.parts[0]
    first = body.first
    for argument, type in zip(body.arguments, old.parts[1:], strict=True):
        if argument.type is not type:
            users = set(argument.users)
            as_before = converted(Code(first, release), argument, type)
            argument.replace_uses(as_before, but=set(argument.users) - users)
    for ret in body.instructions("ret") if result is not old.parts[0] else ():
        ret["value"] = converted(Code(ret, release), ret["value"], result)
