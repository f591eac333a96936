"""The overload of an intrinsic or a builtin that takes a pointer in another space."""

from collections.abc import Callable, Collection

from formats.intrinsics import lookup, mangled_name, overloaded_types
from formats.ir import Attributes, Builder, Call, Function, Module, Type, Value
from formats.ir.body.uses import uses_of
from formats.light import NamedTuple, re
from formats.mangling import ManglingError, Parameter, Renamer
from rules.maps import GENERIC, SPIR_SPACES
from rules.spir.flat.pointers import space_of

# OpenCL's builtins that take generic pointers. Any other function may lack such an overload.
_GENERIC_BUILTIN = (
    r"_Z[0-9]+(fract|frexp|lgamma_r|modf|remquo|sincos|v(load|store)|atom(ic)?_"
    r"|__spirv_(ocl|Atomic))"
)


class Overload(NamedTuple):
    function: Function
    arguments: list[Value]


def taking(
    call: Call, index: int, pointer: Value, generic: Callable[[Builder, Value], Value]
) -> Overload | None:
    """One that takes `pointer` as this argument, if need be by way of the `generic` space."""
    callee, given = call["callee"], call["arguments"]
    if not isinstance(callee, Function) or not callee.is_declaration or callee.value_type.is_vararg:
        return None
    module, old, parts = callee.module, space_of(given[index]), callee.value_type.parts
    assert isinstance(module, Module)
    if callee.name.startswith("llvm."):
        given[index], parts[index + 1] = pointer, pointer.type
        # The result of one such as llvm.ptrmask is in its argument's space.
        results = [parts[0], *[pointer.type] * (parts[0].space == old)]
        for type in (callee.value_type.with_parts([result, *parts[1:]]) for result in results):
            if name := _intrinsic_name(module, callee.name, type):
                return Overload(_declare(module, name, type, callee), given)
    elif re.match(_GENERIC_BUILTIN, callee.name):
        moved = [GENERIC if space == old else space for space in SPIR_SPACES]
        signature = [Parameter(part.space) for part in parts[1:]]
        try:
            name = Renamer(SPIR_SPACES, moved).rename(callee.name, signature)
        except ManglingError:
            return None
        if name != callee.name:
            given = [generic(Builder(call), a) if space_of(a) == old else a for a in given]
            type = module.types.function(parts[0], *(argument.type for argument in given))
            return Overload(_declare(module, name, type, callee), given)
    return None


def _intrinsic_name(module: Module, name: str, type: Type) -> str | None:
    intrinsic = lookup(name, int(module.format))
    types = overloaded_types(intrinsic, type, int(module.format)) if intrinsic else None
    return mangled_name(intrinsic.name, *types) if intrinsic and types else None


def _declare(module: Module, name: str, type: Type, like: Function) -> Function:
    function = module.symbols.declare(name, type)
    if not function.attribute_list and like.attributes.groups:
        function.attributes = Attributes(dict(like.attributes.groups))
    function.convention = like.convention
    return function


def erase_unused(module: Module, declarations: Collection[Function]) -> None:
    used = {use.value for use in uses_of(module.bodies, declarations)}
    for function in sorted(set(declarations) - used, key=lambda function: function.id):
        module.symbols.erase(function)
