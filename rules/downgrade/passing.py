"""Passes a value as a twin, of another type with the same bits, that the backend gets right."""

from collections import Counter
from collections.abc import Callable

from formats.ir import AttrKind, Call, Function, Module, Type, Value
from formats.ir.body.strings import inline_assembly
from formats.ir.memory_types import attribute_type, with_attribute_type
from formats.ir.schema import TypeCode
from formats.ir.schema.fields import EXPLICIT_TYPES_LLVM
from formats.ir.schema.instructions import CALL_FAST_MATH, CALL_MUSTTAIL, CALLS
from formats.light import cache
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.obstacles import obstruct
from rules.nvvm.kernels import kernels_of

Twin = Callable[[Type], Type]
_NO_UNDEF, _NO_FP_CLASS = 68, 87


def twins(module: Module, replacement: Callable[[Type], Type | None]) -> Twin:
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


def is_aggregate(type: Type) -> bool:
    return type.is_struct or type.code == TypeCode.ARRAY


def converted(code: Code, value: Value, type: Type) -> Value:
    """To its twin, or back."""
    if value.type is type or not is_aggregate(type):
        return code.bitcast(value, type)
    if value.type.is_struct != type.is_struct:
        # A packed struct and its bytes. In a place for the struct, LLVM 7 would misalign a field.
        place = code.temporary(value.type if type.is_struct else type)
        code.add("store", pointer=code.pointing_to(place, value.type), value=value, align=1)
        return code.add("load", pointer=code.pointing_to(place, type), type=type, align=1)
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


class Passing:
    """Gives twins to all of an NVPTX module's functions and calls, but for kernels and intrinsics.

    `copy_twin` is for what a `byval` pointer points to. `what` is for messages, as in `a half`.
    """

    def __init__(
        self, module: Module, release: int, what: str, twin: Twin, copy_twin: Twin
    ) -> None:
        self._module, self._release, self._what = module, release, what
        self._twin, self._copy_twin, self._counts = twin, copy_twin, Counter[str]()
        self._exempt = {f.id for f in (*kernels_of(module), *module.symbols.with_prefix("llvm."))}

    def apply(self) -> int:
        """Returns how many functions and calls have changed."""
        module = self._module
        if module.format < EXPLICIT_TYPES_LLVM and self._obstruct_calls():
            return 0
        old, new, idle = {}, {}, set()
        for function in (f for f in module.symbols.functions if f.id not in self._exempt):
            if (key := (function.value_type, function.attribute_list)) in idle:
                continue
            signature = self._signature(function.value_type, function)
            if self._set_attributes(function, signature) or signature is not function.value_type:
                self._counts["functions"] += 1
            else:
                idle.add(key)
            if signature is not function.value_type:
                old[function], new[function] = function.value_type, signature
        module.set_signatures(new)
        for function in (function for function in old if not function.is_declaration):
            adapt_body(module, function, old[function], self._release)
        self._calls()
        return self._counts.total()

    def _obstruct_calls(self) -> bool:
        """A call that states no type would take its callee's new one, and hide the old."""
        for call in self._module.bodies.calls():
            if not self._is_exempt(call) and self._is_replaced(call):
                what = f"call with {self._what}, in the format of LLVM {self._module.format},"
                obstruct(self._module, "instruction", what, call.caller, None)
                return True
        return False

    def _calls(self) -> None:
        sites = (
            (body, [handle for handle, id in body.editor.calls() if id not in self._exempt])
            for body in self._module.bodies.with_records(CALLS)
        )
        for call in one_of_each(self._module, sites, self._counts):
            assert isinstance(call, Call)
            if self._is_exempt(call):
                continue
            has_changed = self._set_attributes(call, self._signature(call.signature, call))
            if is_replaced := self._is_replaced(call):
                self._replace(call)
            self._counts["calls"] += has_changed or is_replaced

    def _is_exempt(self, call: Call) -> bool:
        is_assembly = inline_assembly(call["callee"]) is not None
        return is_assembly or bool(call.callee and call.callee.id in self._exempt)

    def _signature(self, old: Type, user: Function | Call) -> Type:
        """A call need not repeat its callee's `byval`."""
        stating = (user, user.callee) if isinstance(user, Call) else (user,)
        parts = [self._twin(part) for part in old.parts]
        for slot in {s for one in stating if one for s in one.attributes.slots(AttrKind.BY_VAL)}:
            if slot < len(parts) and (pointee := parts[slot].pointee):
                twin = self._copy_twin(pointee)
                parts[slot] = self._module.types.pointer(twin, parts[slot].space or 0)
        return old.with_parts(parts)

    def _passed_types(self, call: Call) -> list[Type]:
        """The twins of its arguments' types, also of those that the signature does not list."""
        listed = self._signature(call.signature, call).parts[1:]
        return listed + [self._twin(one.type) for one in call["arguments"][len(listed) :]]

    def _is_replaced(self, call: Call) -> bool:
        given = [argument.type for argument in call["arguments"] if isinstance(argument, Value)]
        return self._twin(call.type) is not call.type or self._passed_types(call) != given

    def _set_attributes(self, user: Function | Call, signature: Type) -> bool:
        """Tells whether they have changed. What was padding may be a byte of the twin."""
        types, attributes = self._module.types, user.attributes
        for slot in attributes.slots(AttrKind.BY_VAL):
            type = attribute_type(types, attributes, slot, AttrKind.BY_VAL)
            if type and (twin := self._copy_twin(type)) is not type:
                attributes = with_attribute_type(attributes, slot, AttrKind.BY_VAL, twin)
        old = user.signature if isinstance(user, Call) else user.value_type
        for slot, (before, after) in enumerate(zip(old.parts, signature.parts, strict=True)):
            for key in (_NO_FP_CLASS, *[_NO_UNDEF] * is_aggregate(after)):
                if before is not after and attributes.get(slot, key) is not None:
                    attributes = attributes.remove(slot, key)
        if has_changed := attributes.groups != user.attributes.groups:
            user.attributes = attributes
        return has_changed

    def _replace(self, call: Call) -> None:
        if call.opcode != "call":
            what = f"{call.opcode} with {self._what}"
            obstruct(self._module, "instruction", what, call.caller, None)
            return
        code, old, callee = Code(call, self._release), call.signature, call["callee"]
        type = self._signature(old, call)
        pairs = zip(call["arguments"], self._passed_types(call), strict=True)
        new = code.add(
            "call",
            function_type=type,
            callee=code.pointer_cast(callee, self._module.types.pointer(type, callee.type.space)),
            arguments=[converted(code, argument, twin) for argument, twin in pairs],
            flags=call["flags"] & ~(CALL_FAST_MATH | CALL_MUSTTAIL),
            attributes=call.attributes,
        )
        call.replace(converted(code, new, old.parts[0]) if call.has_result else new)
