"""The pointees of intrinsics, which the verifier checks and the name spells."""

from formats.intrinsics import Pattern, lookup, overloaded_types
from formats.ir import Function, Module, Type
from formats.ir.schema import TypeCode
from formats.ir.tables.types import Types
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.obstacles import obstruct

_OPAQUE_SINCE = 15
# The table lets these take any pointer, but the verifier or a backend wants one to the data. This
# is the place of the data: 0 is the result, and -1 the last parameter.
_DATA = {
    ("llvm.masked.load.", "llvm.vp.load.", "llvm.amdgcn.atomic."): 0,
    ("llvm.nvvm.ldg.global.", "llvm.nvvm.ldu.global.", "llvm.nvvm.atomic."): 0,
    ("llvm.masked.store.", "llvm.vp.store."): 1,
    ("llvm.amdgcn.flat.atomic.", "llvm.amdgcn.global.atomic."): -1,
}
_SIMPLE = {
    "half": TypeCode.HALF,
    "float": TypeCode.FLOAT,
    "double": TypeCode.DOUBLE,
    "x86_mmx": TypeCode.X86_MMX,
}


def pointees(function: Function, release: int) -> dict[int, Type]:
    """By place: 0 is the result, and parameters count from 1."""
    intrinsic, types = lookup(function.name, release), function.module.types
    chosen = intrinsic and overloaded_types(intrinsic, function.value_type, release)
    if not intrinsic or chosen is None:
        return {}
    parts, found = function.value_type.parts, {}
    for place, pattern in enumerate(intrinsic.signature):
        pattern = pattern.parts[0] if pattern.kind == "vector" else pattern
        if pattern.kind in ("ptr", "anyptr", "anyptrs") and pattern.parts:
            found[place] = _type(types, pattern.parts[0], chosen)
        elif pattern.kind == "anyptr" and place:
            for names, data in _DATA.items():
                found |= {place: parts[data]} if function.name.startswith(names) else {}
    return found


def obstruct_untyped(module: Module, release: int) -> None:
    """Pointers that the verifier wants another pointee for, and that get none."""
    for function in declared(module):
        intrinsic = lookup(function.name, release)
        result = intrinsic and intrinsic.signature[0]
        if result and result.kind == "struct" and any(map(_has_pointee, result.parts)):
            obstruct(module, "intrinsic", f"{function.name}, for its result", None, _OPAQUE_SINCE)
    for call in module.bodies.calls(declared(module, "llvm.experimental.gc.statepoint.")):
        # They are variadic, and yet have to be of the wrapped function's types.
        passed = call["arguments"][len(call.signature.parts) - 1 :]
        if any(value.type.scalar.space is not None for value in passed):
            obstruct(module, "statepoint", "that passes a pointer", call.caller, _OPAQUE_SINCE)


def _has_pointee(pattern: Pattern) -> bool:
    return pattern.kind == "ptr" and any(part.kind != "i8" for part in pattern.parts)


def _type(types: Types, pattern: Pattern, chosen: list[Type]) -> Type:
    number, inner = pattern.number or 0, [_type(types, part, chosen) for part in pattern.parts]
    match pattern.kind:
        case "same":
            return chosen[number]
        case "element":
            return chosen[number].scalar
        case "ptr":
            return types.typed_pointer(inner[0], types.get(TypeCode.OPAQUE_POINTER, number))
        case "vector":
            return types.get(TypeCode.VECTOR, number, inner[0].id)
        case "struct":
            return types.get(TypeCode.STRUCT_ANON, 0, *(part.id for part in inner))
        case kind if kind in _SIMPLE:
            return types.get(_SIMPLE[kind])
    return types.integer(int(pattern.kind.removeprefix("i")))
