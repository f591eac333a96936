"""Constant addresses: a global under casts and getelementptrs."""

from collections.abc import Iterable, Iterator

from formats import limits
from formats.errors import FormatError
from formats.ir import Body, Builder, Cast, Constant, CstCode, Instruction, Module, Type, Value
from formats.ir.body.body import INSTRUCTIONS, USES, LocalConstant
from formats.ir.body.uses import address_taken, is_operand, uses_of
from formats.ir.memory_types import gep_source
from formats.ir.schema import BlockId
from formats.ir.tables.constants import GEPS, POINTER_CASTS, source_at
from formats.light import NamedTuple
from rules.maps import CONSTANT, GENERIC, GLOBAL
from rules.spir.flat.pointers import in_space, space_of, type_layout
from rules.spir.legality import cast_spaces, constant_casts, illegal_pairs

_EXPRESSIONS = (CstCode.CE_CAST, *GEPS)
_ILLEGAL = illegal_pairs()


def _pointer_at(constant: Constant) -> int | None:
    """The operand that an address is derived from."""
    record = constant.record
    if record.code != CstCode.CE_CAST:
        return source_at(record) or None
    derives = record.get(0) in POINTER_CASTS and space_of(constant) is not None
    return (source_at(record) or None) if derives else None


class Address(NamedTuple):
    base: Value
    steps: list[tuple[Constant, int]]
    """From the base outwards, each with the operand that names the one before."""

    @staticmethod
    def of(value: Value) -> "Address":
        steps = []
        while isinstance(value, Constant) and (at := _pointer_at(value)):
            steps.append((value, at))
            value = value.operand(value.record.get(at))
            if len(steps) > limits.CAST_DEPTH:
                raise FormatError(f"constants nest more than {limits.CAST_DEPTH} deep")
        return Address(value, steps[::-1])

    @property
    def has_illegal_cast(self) -> bool:
        return not _ILLEGAL.isdisjoint([cast_spaces(step) for step, _ in self.steps])

    @property
    def geps(self) -> list[tuple[Type | None, Value]]:
        """The type that each getelementptr indexes, and its pointer."""
        found = ((s, s.operand(s.record.get(at))) for s, at in self.steps if not s.cast_source)
        return [(gep_source(step) or pointer.type.pointee, pointer) for step, pointer in found]

    def offset(self) -> int | None:
        """The bytes from the base, if all indices are plain numbers."""
        offset, place = 0, type_layout(self.base.module).place
        steps = [(step, at) for step, at in self.steps if not step.cast_source]
        for (step, at), (type, _) in zip(steps, self.geps, strict=True):
            for depth, index in enumerate(map(step.operand, step.record.ops[at + 2 :: 2])):
                if type is None or not isinstance(index, Constant) or index.integer is None:
                    return None
                sign = 1 << (index.type.width or 1) - 1
                signed = (index.integer ^ sign) - sign
                if depth and type.is_struct:
                    offset, type = offset + place(type).offsets[signed], type.parts[signed]
                else:
                    type = type.parts[0] if depth else type
                    offset += signed * place(type).size
        return offset

    def in_own_space(self, body: Body | None = None) -> Value:
        """The same address without any addrspacecast. With a body, it is that one's constant."""
        value, space = self.base, space_of(self.base) or 0
        make = body.constant if body else value.module.constants.get
        for step, at in self.steps:
            type, ops = in_space(step.type, space), list(step.record.ops)
            ops[at - 1 : at + 1] = value.type.id, value.id
            if step.record.code != CstCode.CE_CAST:
                value = make(type, step.record.code, *ops)
            elif type is not value.type:
                value = make(type, CstCode.CE_CAST, Cast.BITCAST, *ops[1:])
        return value


def expressions_of(module: Module, values: Iterable[Value]) -> list[Constant]:
    """The module's addresses that are derived from these values, and the casts of those.

    It has the values too, if they are such constants, and may have a few others.
    """
    waiting = list(values)
    parts, found = module.bodies.parts, {value.id: value for value in waiting}
    while waiting:
        for id in parts.wholes(waiting.pop().id):
            if id not in found:
                whole = found[id] = module.value(id)
                waiting += [whole] * bool(isinstance(whole, Constant) and _pointer_at(whole))
    constants = (found[id] for id in sorted(found))
    return [c for c in constants if isinstance(c, Constant) and c.record.code in _EXPRESSIONS]


def _near_illegal_casts(module: Module) -> list[Constant]:
    casts = [cast for cast in constant_casts(module) if cast_spaces(cast) in _ILLEGAL]
    return expressions_of(module, casts) if casts else []


def number(value: Value) -> int | None:
    """A constant integer, also as MLIR spells a size: as an offset from the null pointer."""
    opcode, pointer = value.cast_source or (None, value)
    if opcode != Cast.PTRTOINT:
        return value.integer if isinstance(value, Constant) else None
    address = Address.of(pointer)
    is_null = isinstance(address.base, Constant) and address.base.record.code == CstCode.NULL
    offset = address.offset() if is_null and space_of(address.base) == space_of(pointer) else None
    return None if offset is None else offset % (1 << (value.type.width or 0))


def set_cast(constant: Constant, opcode: int, source: Value) -> None:
    ops = [opcode, source.type.id, source.id]
    if isinstance(constant, LocalConstant):
        constant.rewrite(constant.type, CstCode.CE_CAST, *ops)
    else:
        constant.module.touch()
        constant.record.code, constant.record.ops = CstCode.CE_CAST, ops


def cast_last(module: Module) -> None:
    """In an initialiser, SPIR-V's readers take a cast of a getelementptr, but not the reverse."""
    for constant in module.constants.with_code(*GEPS):
        address = Address.of(constant)
        if space_of(address.base) == GLOBAL and space_of(constant) == GENERIC:
            set_cast(constant, Cast.ADDRSPACECAST, address.in_own_space())


def shorten_casts(module: Module, body: Body | None = None) -> set[int | None]:
    """Where illegal casts end in one that would be legal from the start, only that one stays.

    It edits a body's constants, or else the module's. Returns the spaces of pointers that became
    integers, and now do so by way of the generic space.
    """
    in_integers = set()
    make = body.constant if body else module.constants.get
    constants = body.constants(CstCode.CE_CAST) if body else _near_illegal_casts(module)
    for cast in [constant for constant in constants if constant.cast_source]:
        opcode, source = cast.cast_source or (None, cast)
        is_integer = opcode == Cast.PTRTOINT
        address = Address.of(source if is_integer else cast)
        spaces = space_of(address.base), GENERIC if is_integer else space_of(cast)
        if opcode == Cast.BITCAST or not address.has_illegal_cast or spaces in _ILLEGAL:
            continue
        own = Address.of(source).in_own_space(body)
        opcode = Cast.BITCAST if spaces[0] == spaces[1] else Cast.ADDRSPACECAST
        if is_integer:
            in_integers.add(space_of(source))
            own = make(in_space(own.type, GENERIC), CstCode.CE_CAST, opcode, own.type.id, own.id)
        set_cast(cast, Cast.PTRTOINT if is_integer else opcode, own)
    return in_integers


def bodies_with_illegal_casts(module: Module) -> dict[Body, set[int]]:
    """Each with the handles of its records that use such a constant of the module."""
    bodies = module.bodies
    tainted = [c for c in _near_illegal_casts(module) if Address.of(c).has_illegal_cast]
    found: dict[Body, set[int]] = {}
    for use in uses_of(bodies, tainted):
        if isinstance(use.holder, Body) and isinstance(use.record, int):
            found.setdefault(use.holder, set()).add(use.record)
    for function, *spaces in bodies.address_space_casts():
        if tuple(spaces) in _ILLEGAL:
            found.setdefault(bodies[function], set())
    return found


def casts_to_instructions(body: Body, users: set[int]) -> int:
    """Each operand that has an illegal constant cast becomes a cast instruction.

    `users` are those of the module's constants. A load or a store needs no cast, since it would
    only be pushed past them. Returns how many those are.
    """
    editor, accesses = body.editor, 0
    for constant in body.constants(*_EXPRESSIONS):
        if Address.of(constant).has_illegal_cast:
            users.update(handle for handle, _, _ in editor.uses(constant.id))
    for handle in editor.find(BlockId.FUNCTION, INSTRUCTIONS):
        if handle in users:
            accesses += _operands_to_instructions(body.instruction(handle))
    return accesses


def _operands_to_instructions(instruction: Instruction) -> int:
    body, accesses = instruction.body, 0
    made: dict[tuple[Instruction, Value], Value] = {}
    operands = body.editor.operands(instruction.handle)
    for position, (field, kind, id) in enumerate(operands):
        value = body.value(id) if kind in USES else None
        if not isinstance(value, Constant) or not (address := Address.of(value)).has_illegal_cast:
            continue
        new, before = address.in_own_space(body), instruction
        if instruction.opcode == "phi":
            before = body.read(*operands[position + 1][1:]).terminator
        if instruction.accesses(field) and can_be_pushed(space_of(new), space_of(value)):
            accesses += 1
        elif new.type is not value.type:
            if (before, value) not in made:
                builder = Builder(before, located=False)
                made[before, value] = builder.cast(Cast.ADDRSPACECAST, new, value.type)
            new = made[before, value]
        body.edit().set(instruction.handle, position, new.id)
    return accesses


def can_be_pushed(source: int | None, result: int | None) -> bool:
    """Whether a cast is illegal, and its users can take the pointer from before it."""
    return (source, result) in _ILLEGAL and source != CONSTANT


def constant_bases(module: Module) -> Iterator[Value]:
    """What is in the constant space, and is cast out of it by a constant that something uses."""

    def leaves(cast: Constant) -> bool:
        spaces = cast_spaces(cast)
        return bool(spaces and spaces[0] == CONSTANT)

    bodies = module.bodies
    casts: list[Constant] = [*filter(leaves, constant_casts(module))]
    used = address_taken(bodies, casts)
    casts = [cast for cast in casts if cast in used]
    for function in dict.fromkeys(
        f for f, old, _ in bodies.address_space_casts() if old == CONSTANT
    ):
        casts += (
            c for c in bodies[function].constants(CstCode.CE_CAST) if leaves(c) and is_operand(c)
        )
    bases = (Address.of(cast).base for cast in casts)
    return (base for base in bases if space_of(base) == CONSTANT)
