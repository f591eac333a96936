"""Removes the casts that SPIR-V lacks. The users of one take the pointer from before it.

A cast is pushed past each user in turn, until only accesses to memory are left. Where the pointer
meets others, in a phi, a variable or a parameter, all of them become generic. That place gets a
cast back to the old space, which is pushed on in the same way.
"""

from formats.ir import (
    RESULT,
    AttrKind,
    Builder,
    Call,
    Cast,
    Function,
    Instruction,
    Local,
    Module,
    Type,
    Value,
    parameter,
)
from formats.light import cached_property
from rules import Findings, change
from rules.downgrade.obstacles import Obstacle
from rules.maps import CONSTANT, GENERIC
from rules.spir.flat import constants, overloads
from rules.spir.flat.parameters import private_copy
from rules.spir.flat.pointers import (
    LIFETIME,
    Use,
    at_entry,
    cast_to,
    erase_if_unused,
    first_other,
    in_space,
    is_call_to,
    is_cast,
    space_of,
    stand_in,
    uses,
)
from rules.spir.flat.roots import own_callers, slot_accesses
from rules.spir.legality import illegal_pairs

_ILLEGAL = illegal_pairs()
_ESCAPES = {"store": "is stored in memory", "ret": "is returned to another module"}


class Pusher:
    """`from_constant` collects the casts out of the constant space, which cannot be pushed."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._pending: dict[Instruction, None] = {}
        # The functions get these last, since every body has to catch up with such a change.
        self._signatures: dict[Function, Type] = {}
        self._unused: set[Function] = set()
        self._in_integers: set[int | None] = set()
        self._count = 0
        self.obstacles: list[Obstacle] = []
        self.from_constant: list[Instruction] = []

    @cached_property
    def _callers(self) -> dict[Function, list[Call]]:
        return own_callers(self._module)

    def run(self) -> Findings:
        module, revision = self._module, self._module.revision
        self._in_integers |= constants.shorten_casts(module)
        for body, users in constants.bodies_with_illegal_casts(module).items():
            self._in_integers |= constants.shorten_casts(module, body)
            self._count += constants.casts_to_instructions(body, users)
            for cast in body.instructions("cast"):
                if cast["opcode"] == Cast.ADDRSPACECAST:
                    self._note(cast)
        while self._pending:
            self._push(self._pending.popitem()[0])
        if self._in_integers:
            self._follow_integers()
        module.set_types(self._signatures)
        overloads.erase_unused(module, self._unused)
        leaving = (f for f, old, _ in module.bodies.address_space_casts() if old == CONSTANT)
        for body in map(module.bodies.__getitem__, dict.fromkeys(leaving)):
            casts = (c for c in body.instructions("cast") if is_cast(c, Cast.ADDRSPACECAST))
            self.from_constant += (c for c in casts if space_of(c["source"]) == CONSTANT)
        if module.revision != revision:
            counted = f" ({self._count})" if self._count else ", in constants"
            what = f"uses of casts that SPIR-V lacks{counted}"
            yield change(None, what, "the cast", "the pointer from before it")
        for function in self._signatures:
            yield change(function, "pointers in its signature", "in a named space", "generic")

    def _follow_integers(self) -> None:
        """Two integers of one address have to be equal, and none may return to the old space."""
        for cast in list(self._module.bodies.instructions("cast")):
            old, new = space_of(cast["source"]), space_of(cast)
            if cast["opcode"] == Cast.INTTOPTR and new in self._in_integers:
                what = f"of address space {new} that becomes an integer, and is made of one"
                self.obstacles.append(Obstacle("pointer", what, str(cast.function), None))
            elif cast["opcode"] == Cast.PTRTOINT and old in self._in_integers and old != CONSTANT:
                cast["source"] = self._generic(Builder(cast), cast["source"])

    def _note(self, cast: Instruction) -> None:
        if constants.can_be_pushed(space_of(cast["source"]), space_of(cast)):
            self._pending[cast] = None

    def _generic(self, builder: Builder, value: Value) -> Value:
        type = in_space(value.type, GENERIC)
        if isinstance(value, Instruction) and is_cast(value, Cast.ADDRSPACECAST):
            value = value["source"]
        return cast_to(builder, value, type)

    def _hold(self, value: Local, builder: Builder | None = None) -> None:
        """Comes before a value moves to another space."""
        if builder is None:
            assert isinstance(value, Instruction)
            builder = Builder(first_other(value.next or value, "phi"), located=False)
        self._pending[stand_in(builder, value, value.type)] = None

    def _push(self, cast: Instruction) -> None:
        source = cast["source"]
        own = cast_to(Builder(cast), source, in_space(cast.type, space_of(source) or 0))
        stuck: set[Use] = set()
        # Mending one use may mend others, so each is looked up again.
        while found := [use for use in uses(cast) if use not in stuck]:
            for use in found:
                if not use.names(cast):
                    continue
                self._count += 1
                if cause := self._mend(use, cast, own):
                    stuck.add(use)
                    what = f"of address space {space_of(cast)} that {cause}"
                    self.obstacles.append(Obstacle("pointer", what, str(cast.function), None))
        if not stuck:
            self._count += not self._count
            cast.replace_uses(own)
            cast.erase()
            if own is not source:
                erase_if_unused(own)

    def _mend(self, use: Use, cast: Instruction, own: Value) -> str | None:
        """Returns what stands in the way, if anything. `own` is the cast in its source's space."""
        user = use.user
        if use.is_address:
            use.set(own)
        elif user.opcode in ("getelementptr", "freeze"):
            self._hold(user)
            use.set(own)
        elif user.opcode == "cast":
            self._mend_cast(user, cast, own)
        elif user.opcode in ("cmp", "select"):
            if user.opcode == "select":
                self._hold(user)
            for field in ("lhs", "rhs") if user.opcode == "cmp" else ("true", "false"):
                user[field] = self._generic(Builder(user), user[field])
        elif user.opcode == "phi":
            self._widen_phi(user)
        elif user.opcode == "store" and (accesses := slot_accesses(user["pointer"])):
            self._widen_slot(user["pointer"], accesses)
        elif user.opcode == "ret" and user.function in self._callers:
            self._widen_signature(user.function, 0)
        elif isinstance(user, Call) and use.field == "arguments":
            return self._mend_argument(user, use, own)
        else:
            return _ESCAPES.get(user.opcode, f"is an operand of {user.opcode}")
        return None

    def _mend_cast(self, user: Instruction, cast: Instruction, own: Value) -> None:
        if user["opcode"] == Cast.BITCAST:
            self._hold(user)
            user["source"], user["type"] = own, in_space(user.type, space_of(own) or 0)
        elif user["opcode"] == Cast.ADDRSPACECAST:
            user["source"] = own
            if space_of(own) == space_of(user):
                user["opcode"] = Cast.BITCAST
                self._pending.pop(user, None)
                if own.type is user.type:
                    user.replace_uses(own)
                    user.erase()
            elif (space_of(cast), space_of(user)) in _ILLEGAL and space_of(user) != GENERIC:
                # It may look legal now, but its pointer is still not in that space.
                self._pending[user] = None
            else:
                self._note(user)
        else:
            self._in_integers.add(space_of(cast))
            user["source"] = self._generic(Builder(user), own)

    def _widen_phi(self, phi: Instruction) -> None:
        self._hold(phi)
        phi["type"] = in_space(phi.type, GENERIC)
        blocks = phi["blocks"]
        given = dict(zip(blocks, phi["values"], strict=True))
        made = {b: self._generic(Builder(b.terminator, located=False), given[b]) for b in given}
        phi["values"] = [made[block] for block in blocks]

    def _widen_slot(self, slot: Instruction, accesses: list[Instruction]) -> None:
        type = in_space(slot["type"], GENERIC)
        for load in accesses:
            if load.opcode == "load":
                self._hold(load)
                load["type"] = type
        slot["type"] = type
        for store in accesses:
            if store.opcode == "store":
                store["value"] = self._generic(Builder(store), store["value"])

    def _widen_signature(self, function: Function, place: int) -> None:
        """`place` is 0 for the result, and counts the parameters from 1."""
        body, calls = self._module.bodies[function], self._callers[function]
        parts = self._signatures.get(function, function.value_type).parts
        parts[place] = in_space(parts[place], GENERIC)
        type = self._signatures[function] = function.value_type.with_parts(parts)
        if place:
            self._hold(body.arguments[place - 1], at_entry(body))
        for call in () if place else calls:
            self._hold(call)
        body.edit().set_arguments([part.id for part in parts[1:]])
        owners: list[Function | Call] = [function, *calls]
        for owner in owners:
            for slot in owner.attributes.slots(AttrKind.RETURNED):
                if place in (RESULT, slot):
                    owner.attributes = owner.attributes.remove(slot, AttrKind.RETURNED)
        for call in calls:
            call["function_type"] = type
        for call in calls if place else ():
            arguments = call["arguments"]
            arguments[place - 1] = self._generic(Builder(call), arguments[place - 1])
            call["arguments"] = arguments
        for ret in () if place else body.instructions("ret"):
            ret["value"] = self._generic(Builder(ret), ret["value"])

    def _mend_argument(self, call: Call, use: Use, own: Value) -> str | None:
        callee, slot = call.callee, parameter(use.number)
        owners = [call.attributes, *([callee.attributes] if callee else [])]
        if any(each.get(slot, AttrKind.BY_VAL) for each in owners):
            if call["arguments"][use.number].type.space:
                return "is passed by value outside the private space"
            copy = private_copy(call, use.number, own)
            use.set(Builder(call).pointer_cast(copy, call["arguments"][use.number].type))
        elif is_call_to(call, LIFETIME):
            call.erase()
        elif callee in self._callers and use.number < len(callee.parameters):
            self._widen_signature(callee, slot)
        elif callee and (overload := overloads.taking(call, use.number, own, self._generic)):
            if overload.function.value_type.parts[0] is not call.type:
                self._hold(call)
            call["function_type"] = overload.function.value_type
            call["callee"], call["arguments"] = overload.function, overload.arguments
            self._unused.add(callee)
        else:
            return f"is passed to {callee or 'a function pointer'}"
        return None
