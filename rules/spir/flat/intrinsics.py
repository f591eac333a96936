"""The intrinsics of flat code. Most take generic pointers, but some are about the stack."""

from collections import defaultdict

from formats.ir import Builder, Call, Function, Instruction, Module, Type, Value, Variable
from rules import Findings, change
from rules.maps import GENERIC, PRIVATE
from rules.spir.bridge import bridge
from rules.spir.flat.kernels import drop_summary
from rules.spir.flat.pointers import (
    LIFETIME,
    cast_to,
    erase_if_unused,
    rename_or_merge,
    under_casts,
)
from rules.spir.intrinsic_signature import Signature, is_one_of
from rules.spir.intrinsics import intrinsic_names
from rules.spir.move import Move

_OF_THE_STACK = ("stacksave", "stackrestore", "va_start", "va_end", "va_copy")
# Where a release fixes these to space 0, they cannot take a pointer to any other memory.
_HINTS = ("prefetch", "annotation", "var.annotation", "ptr.annotation", "invariant.start")
_THREAD_LOCAL = "threadlocal.address"


def move(module: Module, move: Move, for_spirv: bool) -> Findings:
    """Runs after the types have moved."""
    declared = [f for f in module.symbols.with_prefix("llvm.") if isinstance(f, Function)]
    yield from _drop_hints(module, declared, for_spirv)
    declared = [f for f in module.symbols.with_prefix("llvm.") if isinstance(f, Function)]
    markers = [f for f in declared if f.name.startswith(LIFETIME) and _takes_generic(f)]
    yield from _mark_allocas(module, markers)
    stack = [f for f in declared if is_one_of(f.name, _OF_THE_STACK) and _takes_generic(f)]
    for function, calls in module.bodies.calls_by_callee(stack).items():
        for call in calls:
            bridge(call, function.value_type, _private(function.value_type))
    for function in (*markers, *stack):
        function.value_type = _private(function.value_type)
    for call in module.bodies.calls([f for f in declared if is_one_of(f.name, [_THREAD_LOCAL])]):
        # It takes no cast of a variable, and SPIR-V has no coroutines that would need it.
        call.replace(call["arguments"][0])
    names = yield from intrinsic_names(module, move, {GENERIC: 0}, but={*markers, *stack})
    yield from (change(function, "name", function.name, name) for function, name in names.items())
    rename_or_merge(module, names)


def _takes_generic(function: Function) -> bool:
    """Whether it took a flat pointer. One that was generic from the start has that in its name."""
    was_generic = f".p{GENERIC}" in function.name
    return not was_generic and any(part.space == GENERIC for part in function.value_type.parts)


def _private(type: Type) -> Type:
    parts = (part.in_space(PRIVATE) if part.space == GENERIC else part for part in type.parts)
    return type.with_parts(list(parts))


def _drop_hints(module: Module, declared: list[Function], for_spirv: bool) -> Findings:
    """SPIR-V's readers crash on an annotation of a cast."""
    for array in module.symbols.with_names(["llvm.global.annotations"]) if for_spirv else ():
        if isinstance(array, Variable):
            module.symbols.erase(array)
            yield change(array, "annotations", "hints", None)
            yield from drop_summary(module)

    def goes(function: Function) -> bool:
        if for_spirv and "annotation" in function.name:
            return True
        named = [GENERIC] * (".p0" in function.name)
        return bool(Signature(module, function).fixed_spaces(named, {GENERIC: 0}))

    hints = [f for f in declared if is_one_of(f.name, (*_HINTS, "invariant.end")) and goes(f)]
    for function, calls in module.bodies.calls_by_callee(hints).items():
        for call in calls:
            is_annotation = is_one_of(function.name, ("annotation", "ptr.annotation"))
            if call.has_result:
                call.replace_uses(
                    call["arguments"][0] if is_annotation else call.body.undef(call.type)
                )
            call.erase()
        module.symbols.erase(function)
        yield change(function, f"calls ({len(calls)})", "hint", None)


def _alloca_behind(pointer: Value) -> Instruction | None:
    """The alloca that starts at this address."""
    while isinstance(pointer := under_casts(pointer), Instruction):
        if pointer.opcode != "getelementptr":
            return pointer if pointer.opcode == "alloca" else None
        if any(getattr(index, "integer", None) != 0 for index in pointer["indices"]):
            break
        pointer = pointer["pointer"]
    return None


def _mark_allocas(module: Module, markers: list[Function]) -> Findings:
    """A lifetime marker names its alloca. If one cannot, the function's others mean nothing."""
    by_function: dict[Function, list[Call]] = defaultdict(list)
    for call in module.bodies.calls(markers):
        by_function[call.caller].append(call)
    dropped = 0
    for calls in by_function.values():
        allocas = [_alloca_behind(call["arguments"][-1]) for call in calls]
        keeps = all(allocas)
        dropped += 0 if keeps else len(calls)
        for call, alloca in zip(calls, allocas, strict=True):
            *others, pointer = call["arguments"]
            if alloca and keeps:
                type = call["function_type"] = _private(call["function_type"])
                call["arguments"] = [*others, cast_to(Builder(call), alloca, type.parts[-1])]
            else:
                call.erase()
            erase_if_unused(pointer)
    if dropped:
        yield change(None, f"lifetime markers ({dropped})", "beside one that names no alloca", None)
