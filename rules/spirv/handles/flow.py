"""Follows a handle from the signatures that show it, through calls, phis and memory.

A type alone does not tell: SPIR 1.2 has one for images of any access and `i32` for samplers, and
clang 15 has `ptr` for everything. A value's depth is the number of pointers before the handle.
"""

from collections.abc import Iterator

from formats.ir import Call, Cast, Constant, Function, Instruction, Local, Module, Type, Value
from formats.ir import Variable as GlobalVariable
from formats.ir.schema import TypeCode
from formats.light import NamedTuple, cache, cached_property
from rules.spirv.handles.evidence import (
    DEEPEST,
    PIPE_QUERIES,
    leaf,
    mangled_handles,
    sign_of,
    signs,
    use_of,
)
from rules.spirv.handles.kinds import Handle, from_type


class Port(NamedTuple):
    """A place in a function's signature. Where the declaration serves any access, in one call's."""

    owner: Function | Call
    place: int

    @property
    def function(self) -> Function:
        function = self.owner.callee if isinstance(self.owner, Call) else self.owner
        assert function
        return function

    @property
    def type(self) -> Type:
        return self.function.value_type.parts[self.place]


class Operand(NamedTuple):
    user: Instruction
    field: str
    at: int | None = None
    """Its index, in a field that is a list."""

    @property
    def value(self) -> Value:
        found: Value = self.user[self.field] if self.at is None else self.user[self.field][self.at]
        return found

    @property
    def type(self) -> Type:
        return self.value.type

    def set(self, value: Value) -> None:
        if self.at is None:
            self.user[self.field] = value
        else:
            values = self.user[self.field]
            values[self.at] = value
            self.user[self.field] = values


Member = Local | Port | Operand
# Members that hold the same handle, each with what it adds to the depth.
Link = list[tuple[Member, int]]

_PASSING = {
    **dict.fromkeys(("load", "getelementptr"), ("pointer",)),
    "select": ("true", "false"),
    "freeze": ("operand",),
    "store": ("pointer", "value"),
    "ret": ("value",),
}


class Flow:
    """With `is_number`, the handle is an `i32`."""

    def __init__(self, is_number: bool) -> None:
        self.is_number = is_number
        # With their depths. An operand's own value may be none, such as a constant or a field.
        self.members: dict[Member, int] = {}
        self.handles: set[Handle] = set()
        # Whether builtins read it, and whether they write it.
        self.uses: set[int] = set()
        # The loads of a constant sampler, each with its number.
        self.literals: list[tuple[Instruction, Value]] = []
        # Instructions that do something else with a member.
        self.others: list[tuple[Instruction, Local]] = []

    def has(self, value: Value) -> bool:
        return isinstance(value, Local) and value in self.members

    def holds(self, type: Type, depth: int) -> bool:
        if not 0 <= depth < DEEPEST:
            return False
        if depth == 0 and self.is_number:
            return type.width == 32
        if type.code == TypeCode.OPAQUE_POINTER:
            return True
        if depth == 0:
            return from_type(type) is not None
        return type.pointee is not None and self.holds(leaf(type.pointee), depth - 1)


def serves_any_access(function: Function) -> bool:
    handles = mangled_handles(function.name).values()
    is_open = function.name in PIPE_QUERIES or any(
        handle.lacks_access and handle.kind != "pipe" for handle in handles
    )
    return is_open and function.is_declaration


class Flows:
    def __init__(self, module: Module) -> None:
        self._module = module
        self.signs = dict(signs(module))
        self.open = {function for function in self.signs if serves_any_access(function)}
        self._seen: set[Member] = set()
        self._places: dict[Local, int] = {}
        self._sign_of, self._callee = cache(sign_of), cache(_fitting_callee)

    @cached_property
    def calls(self) -> dict[Function, list[Call]]:
        found: dict[Function, list[Call]] = {}
        for call in self._module.bodies.calls():
            if callee := call.callee:
                found.setdefault(callee, []).append(call)
        return found

    def through(self, function: Function, place: int) -> Iterator[Flow]:
        """Those that pass a place with signs, and were not found before."""
        owners = self.calls.get(function, []) if function in self.open else [function]
        for port in (Port(owner, place) for owner in owners):
            if port not in self._seen:
                flow = Flow(port.type.width is not None)
                self._fill(flow, port, self.signs[function][place][0].depth)
                self._seen.update(flow.members)
                yield flow

    def _fill(self, flow: Flow, start: Port, depth: int) -> None:
        waiting: list[tuple[Member, int]] = [(start, depth)]
        while waiting:
            member, depth = waiting.pop()
            if member not in flow.members:
                flow.members[member] = depth
                if sign := self._sign_of(member.type):
                    flow.handles.add(sign.handle)
                waiting += self._neighbours(flow, member, depth)

    def _neighbours(self, flow: Flow, member: Member, depth: int) -> Link:
        if isinstance(member, Port):
            signs = self.signs.get(member.function, {}).get(member.place, [])
            flow.handles.update(sign.handle for sign in signs)
            if member.place == 1 and (use := use_of(member.function.name)) is not None:
                flow.uses.add(use)
            return [(other, depth) for other in self._at(flow, member, depth)]
        if isinstance(member, Operand):
            found = self._joined(flow, self._link(member.user, member), member, depth) or []
            value = member.value
            if isinstance(value, Local) and self._can_change(flow, value, depth):
                found.append((value, depth))
            return found
        found = self._origin(flow, member, depth) or []
        # The calls that pass it on alike, and do nothing else with it.
        passed: set[tuple[Function | None, int]] = set()
        for user in member.users:
            uses = user.operands.count(member)
            if user.opcode == "call":
                arguments = user["arguments"]
                key = self._callee(user), arguments.index(member) if member in arguments else -1
                if uses == 1 and key in passed:
                    continue
                linked: list[Member] = [*self._passed_to(flow, user, member, depth)]
                if uses == len(linked) == 1 and key[0] not in self.open:
                    passed.add(key)
            else:
                operands = [operand for operand in _operands(user) if operand.value is member]
                linked = [o for o in operands if self._joined(flow, self._link(user, o), o, depth)]
            found += [(other, depth) for other in linked if other not in flow.members]
            if len(linked) < uses:
                flow.others.append((user, member))
        return found

    def _passed_to(self, flow: Flow, call: Instruction, value: Local, depth: int) -> list[Port]:
        arguments = call["arguments"] if flow.holds(value.type, depth) else []
        ports = [self._port(call, at) for at, given in enumerate(arguments, 1) if given is value]
        return [port for port in ports if port and flow.holds(port.type, depth)]

    def _port(self, call: Instruction, place: int) -> Port | None:
        assert isinstance(call, Call)
        callee = self._callee(call)
        if not callee or callee.name.startswith("llvm.") or place >= len(callee.value_type.parts):
            return None
        return Port(call if callee in self.open else callee, place)

    def _at(self, flow: Flow, port: Port, depth: int) -> Iterator[Member]:
        """What is passed at a port, and what receives it."""
        owner, place = port
        calls = [owner] if isinstance(owner, Call) else self.calls.get(owner, ())
        follows: dict[Value, bool] = {}
        for call in filter(self._callee, calls):
            value = call["arguments"][place - 1] if place else call
            if follows.get(value) or not flow.holds(value.type, depth):
                continue
            # An operand needs no care if its value changes, but a number may become a constant.
            if value not in follows:
                is_own = isinstance(value, Local) and not flow.is_number
                follows[value] = not place or (is_own and self._can_change(flow, value, depth))
                yield from [value] * follows[value]
            if not follows[value]:
                yield Operand(call, "arguments", place - 1)
        if isinstance(owner, Function) and not owner.is_declaration:
            body = self._module.bodies[owner]
            rets = () if place else body.instructions("ret")
            ends: list[Member] = [Operand(ret, "value") for ret in rets]
            ends += body.arguments[place - 1 : place] if place else []
            yield from (end for end in ends if flow.holds(end.type, depth))

    def _can_change(self, flow: Flow, value: Local, depth: int) -> bool:
        """A handle has to, and what cannot is refused later. A pointer to one can be cast."""
        if not isinstance(value, Instruction):
            return True
        if value.opcode == "alloca":
            return flow.holds(leaf(value.type.pointee or value["type"]), depth - 1)
        return self._joined(flow, self._link(value, value), value, depth) is not None

    def _origin(self, flow: Flow, value: Local, depth: int) -> Link | None:
        if not isinstance(value, Instruction):
            if value not in self._places:
                self._places.update({a: at for at, a in enumerate(value.body.arguments, 1)})
            return [(Port(value.body.function, self._places[value]), depth)]
        if flow.is_number and not depth and value.opcode == "load" and (n := _literal(value)):
            flow.literals.append((value, n))
            return None
        return self._joined(flow, self._link(value, value), value, depth)

    def _joined(self, flow: Flow, link: Link, member: Member, depth: int) -> Link | None:
        """The link's members with their depths, if all of them can have those."""
        offsets = [offset for other, offset in link if other == member]
        if not offsets:
            return None
        found = [(other, depth - offsets[0] + offset) for other, offset in link]
        user = member.user if isinstance(member, Operand) else member
        if isinstance(user, Instruction) and user.opcode == "getelementptr":
            source = user["source_type"] or user["pointer"].type.pointee
            if not source or not flow.holds(leaf(source), depth - 1):
                return None
        return found if all(flow.holds(other.type, at) for other, at in found) else None

    def _link(self, user: Instruction, member: Member) -> Link:
        """What an instruction ties its result or one of its operands to."""
        opcode = user.opcode
        if isinstance(user, Call):
            port = self._port(user, (member.at or 0) + 1 if isinstance(member, Operand) else 0)
            return [(member, 0), (port, 0)] if port else []
        if opcode == "ret":
            return [(member, 0), (Port(user.function, 0), 0)]
        if opcode == "load":
            return [(user, 0), (Operand(user, "pointer"), 1)]
        if opcode == "store":
            return [(Operand(user, "value"), 0), (Operand(user, "pointer"), 1)]
        operands = _operands(user)
        return [(user, 0), *((operand, 0) for operand in operands)] if operands else []


def _operands(user: Instruction) -> list[Operand]:
    """Those through which a handle, or a pointer to one, may pass, other than a call's."""
    opcode = user.opcode
    if opcode == "phi":
        return [Operand(user, "values", at) for at in range(len(user["values"]))]
    if opcode == "cast":
        keeps = user["opcode"] in (Cast.BITCAST, Cast.ADDRSPACECAST)
        return [Operand(user, "source")] if keeps else []
    return [Operand(user, name) for name in _PASSING.get(opcode, ())]


def _fitting_callee(call: Call) -> Function | None:
    """None unless the call passes and takes as many values as its callee does."""
    callee = call.callee
    if not callee:
        return None
    (result, *fixed), count = callee.value_type.parts, len(call["arguments"])
    fits = count >= len(fixed) if callee.value_type.is_vararg else count == len(fixed)
    return callee if fits and (result.code == TypeCode.VOID) != call.has_result else None


def _literal(load: Instruction) -> Value | None:
    variable = load["pointer"].strip_casts()
    if not isinstance(variable, GlobalVariable) or not variable.is_constant:
        return None
    number = variable.initializer
    return number if isinstance(number, Constant) and number.type is load.type else None
