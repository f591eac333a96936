"""Gives the values that carry handles their new types."""

from itertools import zip_longest

from formats.ir import (
    Attributes,
    Builder,
    Call,
    CallingConv,
    Constant,
    CstCode,
    Function,
    Global,
    Instruction,
    Local,
    Module,
    Type,
    Value,
)
from formats.ir.schema import TypeCode
from formats.ir.schema.constants import UNDEFINED
from formats.mangling import overloads
from rules.downgrade.alike import one_of_each
from rules.downgrade.obstacles import obstruct
from rules.spir.flat.pointers import first_other
from rules.spirv.handles.evidence import (
    PIPE_QUERIES,
    SAMPLER_INITIALIZER,
    first_mangled,
    mangled_handles,
)
from rules.spirv.handles.flow import Flow, Member, Operand, Port
from rules.spirv.handles.kinds import SAMPLER, Handle

_OPERATIONS = {"cmp": "a comparison", "cast": "a cast", "call": "a call", "binop": "arithmetic"}
# Those that state their result's type.
_STATED = ("load", "phi", "cast")


class Retyping:
    """`add` works out the new types while all have their old ones. `apply` then edits."""

    def __init__(self, module: Module, as_target: bool) -> None:
        self._module, self._as_target = module, as_target
        self._types: dict[Member, Type] = {}
        self._handles: dict[Member, Handle] = {}
        self._allocated: dict[Instruction, tuple[str, Type]] = {}
        self._others: list[tuple[Instruction, Local, Type]] = []
        self._literals: list[tuple[Instruction, Value]] = []
        self._samplers: dict[tuple[Function, int], Value] = {}
        self.renames: dict[Global, str] = {}

    def add(self, flow: Flow, handle: Handle) -> bool:
        """False if something stands in the way."""
        new = handle.type(self._module, self._as_target)
        blocked = list(self._obstacles(flow, new))
        for what, where in blocked:
            obstruct(self._module, "handle", f"{handle} {what}", where, None)
        for member, depth in flow.members.items():
            self._types[member] = self._replaced(member.type, depth, new)
            if not depth:
                self._handles[member] = handle
            if isinstance(member, Instruction) and member.opcode in ("alloca", "getelementptr"):
                name = "type" if member.opcode == "alloca" else "source_type"
                if stated := member[name]:
                    # Before LLVM 3.7 an alloca states its pointer's type.
                    inner = depth if stated is member.type and stated.pointee else depth - 1
                    self._allocated[member] = name, self._replaced(stated, inner, new)
        self._others += [(user, value, value.type) for user, value in flow.others]
        self._literals += flow.literals
        return not blocked

    def _obstacles(self, flow: Flow, new: Type) -> list[tuple[str, Function]]:
        """A pointer can be cast to another. A number or a target type cannot."""
        found = []

        def is_stuck(value: Value, depth: int) -> bool:
            return flow.is_number or (not depth and None in (new.space, value.type.space))

        for user, used in flow.others:
            if is_stuck(used, flow.members[used]):
                operation = _OPERATIONS.get(user.opcode, user.opcode)
                found.append((f"as an operand of {operation}", user.function))
        for member, depth in flow.members.items():
            if isinstance(member, Operand) and not flow.has(value := member.value):
                if not is_stuck(value, depth) or (not depth and self._is_literal(value, flow, new)):
                    continue
                what = "in memory that is no variable of its own" if depth else "that is computed"
                found.append((what, member.user.function))
        return found

    @staticmethod
    def _is_literal(value: Value, flow: Flow, new: Type) -> bool:
        if not isinstance(value, Constant):
            return False
        if value.record.code in UNDEFINED:
            return True
        if flow.is_number:
            return value.integer is not None
        return value.record.code == CstCode.NULL and new.name != "spirv.Image"

    def _replaced(self, type: Type, depth: int, new: Type) -> Type:
        if type.code == TypeCode.ARRAY:
            return type.with_parts([self._replaced(type.parts[0], depth, new)])
        if not depth:
            return new
        if type.pointee is None:
            return type
        pointee = self._replaced(type.pointee, depth - 1, new)
        return self._module.types.pointer(pointee, type.space or 0)

    def apply(self) -> None:
        owners: dict[Function | Call, dict[int, Port]] = {}
        for member in self._types:
            if isinstance(member, Port):
                owners.setdefault(member.owner, {})[member.place] = member
            else:
                # A body from before LLVM 3.7 can only be decoded while its types are the old ones.
                (member.user if isinstance(member, Operand) else member).body.edit()
        for load, number in self._literals:
            load.replace(number)
            del self._types[load]
        self._retype_functions({f: p for f, p in owners.items() if isinstance(f, Function)})
        for call, ports in owners.items():
            if isinstance(call, Call):
                self._choose_overload(call, ports)
        self._retype_instructions()
        for member, type in self._types.items():
            # A member's own type may yet follow from its operands'.
            is_outside = isinstance(member, Operand) and member.value not in self._types
            if isinstance(member, Operand) and is_outside and member.type is not type:
                member.set(self._converted(member, type))
        for user, value, type in self._others:
            self._cast_back(user, value, type)
        for member, type in self._types.items():
            is_cast = isinstance(member, Instruction) and member.opcode == "cast"
            if isinstance(member, Instruction) and is_cast and member["source"].type is type:
                member.replace_uses(member["source"])
                member.erase()

    # Signatures

    def _signature(self, function: Function, ports: dict[int, Port]) -> Type:
        parts = function.value_type.parts
        new = [self._types[ports[at]] if at in ports else part for at, part in enumerate(parts)]
        return function.value_type.with_parts(new)

    def _attributes(self, attributes: Attributes, ports: dict[int, Port]) -> Attributes:
        """Those of a pointer or a number do not fit a handle."""
        gone = {at for at, port in ports.items() if port in self._handles}
        return Attributes({at: group for at, group in attributes.groups.items() if at not in gone})

    def _name(self, function: Function, ports: dict[int, Port]) -> str:
        """With each image's access."""
        handles = {at: self._handles[port] for at, port in ports.items() if port in self._handles}
        if function.name in PIPE_QUERIES:
            return function.name + handles[1].suffix
        overload, first = overloads.read(function.name), first_mangled(function)
        if not overload or not first or function.convention == CallingConv.SPIR_KERNEL:
            return function.name
        parameters = list(overload.parameters)
        for index, old in mangled_handles(function.name).items():
            if old.lacks_access and old.kind != "pipe" and first + index in handles:
                parameters[index] = (handles[first + index].mangled,)
        return str(overload._replace(parameters=tuple(parameters)))

    def _retype_functions(self, owners: dict[Function, dict[int, Port]]) -> None:
        module, types = self._module, {}
        for function, ports in owners.items():
            if "ocl_image" in function.name or function.name in PIPE_QUERIES:
                self.renames[function] = self._name(function, ports)
            if (type := self._signature(function, ports)) is not function.value_type:
                types[function] = type
        sites = list(module.bodies.call_sites(types))
        module.set_signatures(types)
        for function in types:
            self._drop_attributes(function, owners[function])
        for call in one_of_each(module, sites):
            assert isinstance(call, Call)
            assert call.callee
            self._call(call, call.callee, owners[call.callee])

    def _choose_overload(self, call: Call, ports: dict[int, Port]) -> None:
        old = call.callee
        assert old
        new = self._module.symbols.declare(self._name(old, ports), self._signature(old, ports))
        if new.is_declaration and new.convention != old.convention:
            new.convention = old.convention
        if new.is_declaration and not new.attribute_list and old.attribute_list:
            new.attributes = self._attributes(old.attributes, ports)
        self._call(call, new, ports)

    def _call(self, call: Call, function: Function, ports: dict[int, Port]) -> None:
        self._fit_arguments(call, function, ports)
        call["callee"] = function
        if call["function_type"]:
            call["function_type"] = function.value_type
        self._drop_attributes(call, ports)

    def _fit_arguments(self, call: Call, function: Function, ports: dict[int, Port]) -> None:
        """A call may have had another type than its callee, in places that hold no handle."""
        pairs = enumerate(zip_longest(call.signature.parts, function.value_type.parts))
        for at, (given, taken) in pairs:
            if given is taken or (given and at in ports):
                continue
            if not (at and given and taken) or None in (given.space, taken.space):
                obstruct(self._module, "handle", "in a call of another type", call.caller, None)
                return
            operand = Operand(call, "arguments", at - 1)
            operand.set(Builder(call).pointer_cast(operand.value, taken))

    def _drop_attributes(self, user: Function | Call, ports: dict[int, Port]) -> None:
        if (kept := self._attributes(user.attributes, ports)).groups != user.attributes.groups:
            user.attributes = kept

    # Instructions

    def _retype_instructions(self) -> None:
        for instruction, (name, type) in self._allocated.items():
            instruction[name] = type
        for member, type in self._types.items():
            if isinstance(member, Instruction) and member.opcode in _STATED and member["type"]:
                member["type"] = type

    def _converted(self, operand: Operand, type: Type) -> Value:
        value, user = operand.value, operand.user
        if isinstance(value, Constant):
            if value.record.code in UNDEFINED:
                return user.body.undef(type)
            if value.integer is not None:
                return self._sampler(user, value.integer)
            if value.record.code == CstCode.NULL:
                return user.body.null(type)
        if user.opcode == "phi":
            user = user["blocks"][operand.at].terminator
        return Builder(user).pointer_cast(value, type)

    def _sampler(self, user: Instruction, number: int) -> Value:
        """Made at the function's start, so that it is there for any use."""
        module, key = self._module, (user.function, number)
        if key not in self._samplers:
            types = module.types
            type = types.function(SAMPLER.type(module, self._as_target), types.integer(32))
            initializer = module.symbols.declare(SAMPLER_INITIALIZER, type)
            if initializer in module.symbols.added:
                initializer.convention = CallingConv.SPIR_FUNC
            first = first_other(user.body.first, "alloca")
            self._samplers[key] = Builder(first).call(initializer, user.body.integer(number))
        return self._samplers[key]

    def _cast_back(self, user: Instruction, value: Local, type: Type) -> None:
        """For a user that is no part of the flow."""
        if value.type is type or not any(operand is value for operand in user.operands):
            return
        if user.opcode == "cast" and value.type.space == type.space:
            return
        cast, editor = Builder(user).pointer_cast(value, type), user.body.edit()
        for handle, position, _ in editor.uses(value.id):
            if handle == user.handle:
                editor.set(handle, position, cast.id)
