"""Small steps on pointers and their uses."""

from collections.abc import Mapping

from formats.ir import (
    Body,
    Builder,
    Call,
    Cast,
    Constant,
    Function,
    Global,
    Instruction,
    Local,
    Module,
    Type,
    Value,
)
from formats.ir.body.body import USES
from formats.ir.schema.constants import BLANK
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.type_layout import TypeLayout
from formats.light import NamedTuple

LIFETIME = ("llvm.lifetime.start", "llvm.lifetime.end")
_OPENCL = TypeLayout(["i64:64"])


class Use(NamedTuple):
    """An operand of an instruction. `number` counts within a field that repeats."""

    user: Instruction
    field: str
    number: int
    handle: int
    position: int

    def set(self, value: Value) -> None:
        body = self.user.body
        body.edit().set(self.handle, self.position, body.id_of(value))

    def names(self, value: Local) -> bool:
        """Whether it still does, after other edits."""
        try:
            return bool(value.body.editor.record(self.handle).ops[self.position] == value.id)
        except ValueError:  # The user was erased.
            return False

    @property
    def is_address(self) -> bool:
        """Memory is accessed through it."""
        return self.user.accesses(self.field)


def uses(value: Local) -> list[Use]:
    """Debug info is none of them."""
    body, found = value.body, []
    for handle, position, kind in body.editor.uses(value.id):
        if kind in USES and (user := body.user(handle)):
            fields = [field for field, _, _ in body.editor.operands(handle)]
            field = fields[position]
            found.append(Use(user, field, position - fields.index(field), handle, position))
    return found


def type_layout(module: ModuleBlock) -> TypeLayout:
    """A module without a layout, as from MLIR, will get OpenCL's."""
    return module.layout.types if module.layout.string else _OPENCL


def space_of(value: Value) -> int | None:
    return value.type.scalar.space


def in_space(type: Type, space: int) -> Type:
    """For a pointer, or a vector of them."""
    return type.with_scalar(type.scalar.in_space(space))


def is_cast(value: Value, *opcodes: int) -> bool:
    return isinstance(value, Instruction) and value.opcode == "cast" and value["opcode"] in opcodes


def has_no_address(value: Value) -> bool:
    return isinstance(value, Constant) and value.record.code in BLANK


def is_call_to(instruction: Instruction, prefixes: tuple[str, ...]) -> bool:
    callee = instruction.callee if isinstance(instruction, Call) else None
    return bool(callee and callee.name.startswith(prefixes))


def under_casts(value: Value) -> Value:
    while isinstance(value, Instruction) and is_cast(value, Cast.BITCAST, Cast.ADDRSPACECAST):
        value = value["source"]
    return value


def cast_to(builder: Builder, value: Value, type: Type) -> Value:
    """A pointer, or a vector of them, as another such type."""
    if value.type is type:
        return value
    if isinstance(value, Constant) and has_no_address(value):
        return builder.body.constant(type, value.record.code)
    opcode = Cast.BITCAST if space_of(value) == type.scalar.space else Cast.ADDRSPACECAST
    return builder.cast(opcode, value, type)


def erase_if_unused(value: Value) -> None:
    """Erases a cast that nothing needs any more, and the casts before it."""
    while isinstance(value, Instruction) and is_cast(value, Cast.BITCAST, Cast.ADDRSPACECAST):
        if value.users:
            return
        cast, value = value, value["source"]
        cast.replace_uses(value)
        cast.erase()


def first_other(instruction: Instruction, opcode: str) -> Instruction:
    """The first from here on that has another opcode."""
    while instruction.opcode == opcode and (following := instruction.next):
        instruction = following
    return instruction


def at_entry(body: Body) -> Builder:
    """SPIR-V wants a function's variables first, so this inserts after its allocas."""
    return Builder(first_other(body.first, "alloca"), located=False)


def stand_in(builder: Builder, value: Local, type: Type) -> Instruction:
    """An addrspacecast that takes the uses of a value, which is about to get another type."""
    cast = builder.cast(Cast.ADDRSPACECAST, value, type)
    for use in uses(value):
        if use.user is not cast:
            use.set(cast)
    return cast


def rename_or_merge(module: Module, names: Mapping[Global, str]) -> None:
    """Two overloads that are only declared may have become one, and then the second goes."""
    owners = {symbol.name: symbol for symbol in module.symbols.with_names({*names.values()})}
    owners = {name: symbol for name, symbol in owners.items() if symbol not in names}
    twins: dict[Function, Function] = {}
    for symbol, name in names.items():
        first = owners.setdefault(name, symbol)
        if isinstance(symbol, Function) and isinstance(first, Function) and first is not symbol:
            alike = first.value_type is symbol.value_type
            if alike and first.is_declaration and symbol.is_declaration:
                twins[symbol] = first
    if twins and not module.is_referred_to(twins):
        for twin, calls in module.bodies.calls_by_callee(twins).items():
            for call in calls:
                call.redirect(twins[twin])
            module.symbols.erase(twin)
        names = {symbol: name for symbol, name in names.items() if symbol not in twins}
    module.symbols.rename(names)
