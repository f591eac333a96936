"""A kernel's pointers become global. A struct that is passed by value stays private."""

from collections.abc import Iterable

from formats.intrinsics import mangled_name
from formats.ir import (
    AttrKind,
    Builder,
    Call,
    Cast,
    Function,
    Instruction,
    Module,
    Type,
    Value,
    parameter,
)
from formats.ir.memory_types import attribute_type
from rules import Findings, Refusal, change
from rules.maps import GENERIC, GLOBAL, PRIVATE
from rules.spir.flat import kernels
from rules.spir.flat.constants import Address
from rules.spir.flat.pointers import (
    at_entry,
    cast_to,
    erase_if_unused,
    is_cast,
    space_of,
    stand_in,
    type_layout,
    under_casts,
)

_MEMCPY_WITHOUT_ALIGNMENT = 7


def _move(module: Module, indices: dict[Function, list[int]], space: int) -> None:
    """A cast at the entry gives each argument's users the type that they had."""
    signatures = {}
    for function, moving in indices.items():
        signatures[function] = parts = function.value_type.parts
        body = None if function.is_declaration else module.bodies[function]
        arguments, builder = (body.arguments, at_entry(body)) if body else ([], None)
        for index in moving:
            parts[index + 1] = parts[index + 1].in_space(space)
            if builder and arguments[index].users:
                stand_in(builder, arguments[index], arguments[index].type)
        if body:
            body.edit().set_arguments([part.id for part in parts[1:]])
    module.set_types({f: f.value_type.with_parts(parts) for f, parts in signatures.items()})


def kernels_to_global(module: Module, pointers: Iterable[tuple[Function, int]]) -> Findings:
    """`pointers` are parameters, by their index. A host can only pass memory objects."""
    given: dict[Function, list[int]] = {}
    for kernel, index in pointers:
        given.setdefault(kernel, []).append(index)
    if not given:
        return
    wrappers = yield from kernels.wrap_called(module, list(given))
    indices = {wrappers.get(kernel, kernel): moving for kernel, moving in given.items()}
    for kernel, moving in indices.items():
        for index in moving:
            what = f"address space of parameter {index}"
            yield change(kernel, what, str(kernel.parameters[index].space), str(GLOBAL))
        _tell_host(module, kernel, moving)
    _move(module, indices, GLOBAL)


def _tell_host(module: Module, kernel: Function, indices: list[int]) -> None:
    """A runtime checks the host's arguments against `!kernel_arg_addr_space`."""
    kind = module.metadata.kind("kernel_arg_addr_space")
    if kind is None or kernel.is_declaration:
        return
    for attachment in list(module.bodies[kernel].attachments(kind)):
        spaces = [getattr(op, "integer", 0) or 0 for op in getattr(attachment.node, "operands", ())]
        moved = (GLOBAL if index in indices else space for index, space in enumerate(spaces))
        attachment.replace(module.metadata.node(*moved))


def by_value_to_private(module: Module) -> Findings:
    """The callee's copy is on its stack. Calls follow their own attributes, and their callee's."""
    indices = {}
    for function in module.symbols.functions_with([AttrKind.BY_VAL], on_parameters=True):
        if moving := _by_value(function.attributes.slots(AttrKind.BY_VAL), function.parameters):
            indices[function] = moving
    calls = [*module.bodies.calls_with(AttrKind.BY_VAL), *module.bodies.calls(indices)]
    _move(module, indices, PRIVATE)
    copies = 0
    for call in dict.fromkeys(calls):
        slots, type = call.attributes.slots(AttrKind.BY_VAL), call["function_type"]
        if call.callee and len(call.callee.parameters) == len(type.parts) - 1:
            slots = sorted({*slots, *call.callee.attributes.slots(AttrKind.BY_VAL)})
        arguments, parts = call["arguments"], type.parts
        given = list(arguments)
        for index in _by_value(slots, [argument.type for argument in arguments]):
            if space_of(source := under_casts(arguments[index])) != PRIVATE:
                source, copies = private_copy(call, index, arguments[index]), copies + 1
            arguments[index] = cast_to(Builder(call), source, given[index].type.in_space(PRIVATE))
            parts[index + 1 : index + 2] = [arguments[index].type][: len(parts) - index - 1]
        call["arguments"] = arguments
        set_call_type(call, type.with_parts(parts))
        for argument in dict.fromkeys(given):
            if argument not in arguments and is_cast(argument, Cast.ADDRSPACECAST):
                erase_if_unused(argument)
    if indices:
        what = f"functions with byval parameters ({len(indices)})"
        yield change(None, what, "flat", "private, with a cast at the entry")
    if copies:
        yield change(None, f"byval arguments ({copies})", "flat", "a private copy")


def _by_value(slots: list[int], types: list[Type]) -> list[int]:
    indices = (slot - parameter(0) for slot in slots)
    return [index for index in indices if 0 <= index < len(types) and types[index].space == GENERIC]


def set_call_type(call: Call, type: Type) -> None:
    """A typed pointer to the callee has to point to the call's type."""
    call["function_type"] = type
    module, callee = call.module, call["callee"]
    if callee.type.pointee not in (None, type):
        base = Address.of(callee).base if call.callee and not callee.is_local else call.callee
        pointer = module.types.pointer(type, (base or callee).type.space or 0)
        cast = module.constants.cast if base else Builder(call).pointer_cast
        call["callee"] = cast(base or callee, pointer)


def private_copy(call: Call, index: int, source: Value) -> Instruction:
    """A new alloca that holds what a `byval` argument points to."""
    module, slot = call.module, parameter(index)
    assert isinstance(module, Module)
    owners = [call.attributes, *([call.callee.attributes] if call.callee else [])]
    owner = next(each for each in owners if each.get(slot, AttrKind.BY_VAL))
    type = attribute_type(module.types, owner, slot, AttrKind.BY_VAL) or source.type.pointee
    if type is None:
        raise Refusal(f"a byval argument in {call.caller} has no type")
    size, align, _ = type_layout(module).place(type)
    align = max(align, *(int(each.get(slot, AttrKind.ALIGNMENT) or 1) for each in owners))
    body, builder, types = call.body, Builder(call), module.types
    copy = Builder(body.first, located=False).add("alloca", type=type, align=align.bit_length())
    arguments = [
        builder.pointer_cast(pointer, types.pointer(types.integer(8), space_of(pointer) or 0))
        for pointer in (copy, source)
    ]
    arguments.append(body.integer(size, module.layout.types.pointer(PRIVATE)[0]))
    name = mangled_name("llvm.memcpy", *(argument.type for argument in arguments))
    arguments += [body.integer(1)] * (module.format < _MEMCPY_WITHOUT_ALIGNMENT)
    arguments.append(body.integer(0, 1))
    signature = types.function(types.void(), *(argument.type for argument in arguments))
    builder.call(module.symbols.declare(name, signature), *arguments)
    return copy
