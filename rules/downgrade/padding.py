"""Keeps every field where it was, under a layout that aligns some types less.

A field `T` becomes `{ T, [0 x <N x i8>] }`: it is as big, is aligned to N, and has the same index.
With opaque pointers the type of a variable, an alloca or a getelementptr says nothing but offsets.
"""

from collections import Counter

from formats.ir import AttrKind, Call, Constant, CstCode, Function, Global, Module, Type, Value
from formats.ir.schema import TypeCode
from formats.ir.schema.constants import BLANK
from formats.ir.tables.constants import GEPS
from formats.light import TYPE_CHECKING
from rules import Findings, change
from rules.downgrade.arguments import check_arguments
from rules.downgrade.obstacles import obstruct

if TYPE_CHECKING:
    from formats.ir.tables.type_layout import TypeLayout

_LEAVES = (
    *(TypeCode.INTEGER, TypeCode.BYTE, TypeCode.VECTOR, TypeCode.DOUBLE),
    *(TypeCode.OPAQUE_POINTER, TypeCode.POINTER),
)
_AGGREGATES = (TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED, TypeCode.ARRAY)
_ALIGN, _INALLOCA, _PREALLOCATED = 1, 38, 65
_IN_MEMORY = (AttrKind.BY_VAL, AttrKind.BYREF, AttrKind.STRUCT_RET, _INALLOCA, _PREALLOCATED)


def keep_layout(module: Module, steps: list[tuple[int, list[str], list[str]]]) -> Findings:
    """Each step is a release, its layout and the one before it. The latest comes first."""
    from formats.ir.tables.type_layout import TypeLayout

    leaves, spaces = _with_codes(module, _LEAVES), module.types.spaces()
    for release, own, older in steps:
        new, old = TypeLayout(own), TypeLayout(older)
        resized = [space for space in spaces if new.pointer(space) != old.pointer(space)]
        for space in resized:
            obstruct(module, "address space", str(space), None, release)
        if not resized and any(new.place(type) != old.place(type) for type in leaves):
            check_arguments(module, release, new, old)
            yield from _Padding(module, release, new, old).apply()


def _with_codes(module: Module, codes: tuple[int, ...]) -> list[Type]:
    types = module.types
    return [types[id] for code in codes for id in types.table.with_code(code)]


class _Padding:
    def __init__(self, module: Module, release: int, new: "TypeLayout", old: "TypeLayout") -> None:
        self.module, self.release, self.new, self.old = module, release, new, old
        self._moves: dict[Type, bool] = {}
        self._padded: dict[Type, Type] = {}
        self._constants: dict[Value, Value | None] = {}
        self.counts: Counter[str] = Counter()

    def moves(self, type: Type) -> bool:
        """Whether its size, or the offset of anything in it, would change."""
        if type not in self._moves:
            new, old = self.new.place(type), self.old.place(type)
            inner = type.parts if type.code in _AGGREGATES else ()
            differs = (new.size, new.offsets) != (old.size, old.offsets)
            self._moves[type] = differs or any(map(self.moves, inner))
        return self._moves[type]

    def padded(self, type: Type) -> Type:
        """A type with the same indices that is placed as before, if there is one."""
        if self.new.place(type) == self.old.place(type) and not self.moves(type):
            return type
        if type not in self._padded:
            types = self.module.types
            if type.code in _AGGREGATES:
                self._padded[type] = type.with_parts([self.padded(part) for part in type.parts])
            else:
                vector = types.get(TypeCode.VECTOR, self.new.place(type).align, types.integer(8).id)
                empty = types.get(TypeCode.ARRAY, 0, vector.id)
                self._padded[type] = types.get(TypeCode.STRUCT_ANON, 0, type.id, empty.id)
        return self._padded[type]

    def _agrees(self, type: Type, padded: Type) -> bool:
        new, old = self.new.place(type), self.old.place(padded)
        if type.code not in _AGGREGATES:
            # An index may go on into a vector, so a vector cannot be wrapped.
            return new[:2] == old[:2] and (padded is type or not type.is_vector)
        pairs = dict(zip(type.parts, padded.parts, strict=True))
        return new == old and all(a is b or self._agrees(a, b) for a, b in pairs.items())

    def _replacement(
        self, type: Type, what: str, where: Global | None, aligns: bool = False
    ) -> Type | None:
        """The type to use instead, if one is needed. With `aligns`, its own alignment matters."""
        if not self.moves(type) and not (aligns and self.new.place(type) != self.old.place(type)):
            return None
        padded = self.padded(type)
        if self.module.types.typed_pointers or not self._agrees(type, padded):
            self._obstruct(type, what, where)
            return None
        self.counts[what] += 1
        return padded

    def _obstruct(self, type: Type, what: str, where: Global | None) -> None:
        name = f"%{type.name}" if type.name else "a type"
        construct = f"of {name}, whose fields or size would change, as used by {what}"
        obstruct(self.module, "layout", construct, where, self.release)

    def apply(self) -> Findings:
        self._variables()
        if any(map(self.moves, _with_codes(self.module, (*_AGGREGATES, *_LEAVES)))):
            self._instructions()
            self._constant_geps()
        self._parameters()
        for what, count in self.counts.items():
            yield change(None, f"layout of {what} ({count})", None, "explicit alignment")

    def _variables(self) -> None:
        from formats.ir.memory_types import set_alignment, states_alignment

        for variable in self.module.symbols.variables:
            type, initializer = variable.value_type, variable.initializer
            align = self.new.place(type).align
            if align > self.old.place(type).align and not states_alignment(variable):
                set_alignment(variable, align)
                self.counts["a variable"] += not self.moves(type)
            if padded := self._replacement(type, "a variable", variable):
                constant = initializer and self._constant(initializer)
                if initializer and not constant:
                    self._obstruct(type, "a variable", variable)
                    continue
                variable.value_type = padded
                if constant:
                    variable.initializer = constant

    def _constant(self, value: Value) -> Value | None:
        """The same value, of the padded type."""
        type, constants = self.padded(value.type), self.module.constants
        if type is value.type:
            return value
        if value not in self._constants:
            code = value.record.code if isinstance(value, Constant) else None
            made: Value | None = None
            if code in BLANK:
                made = constants.get(type, code)
            elif value.type.code not in _AGGREGATES:
                zeros = constants.get(type.parts[1], CstCode.NULL)
                made = constants.aggregate(type, [value, zeros])
            elif isinstance(value, Constant) and code == CstCode.AGGREGATE:
                elements = [self._constant(element) for element in value.operands]
                if all(elements):
                    made = constants.aggregate(type, [element for element in elements if element])
            self._constants[value] = made
        return self._constants[value]

    def _instructions(self) -> None:
        bodies = self.module.bodies
        for instruction in bodies.instructions("alloca", "getelementptr", "load", "store"):
            opcode, function = instruction.opcode, instruction.function
            if opcode in ("load", "store"):
                type = instruction.type if opcode == "load" else instruction["value"].type
                if type.code in _AGGREGATES and self.moves(type):
                    self._obstruct(type, f"a {opcode}", function)
                continue
            field = "type" if opcode == "alloca" else "source_type"
            what = "an alloca" if opcode == "alloca" else "a getelementptr"
            if padded := self._replacement(instruction[field], what, function):
                instruction[field] = padded

    def _constant_geps(self) -> None:
        from formats.ir.memory_types import gep_source, set_gep_source

        module, bodies = self.module, self.module.bodies
        found: list[tuple[Constant, Global | None]]
        found = [(constant, None) for constant in module.constants.with_code(*GEPS)]
        for body in bodies.with_constants(GEPS):
            found += [(constant, body.function) for constant in body.constants(*GEPS)]
        for constant, where in found:
            source = gep_source(constant)
            if padded := source and self._replacement(source, "a getelementptr", where):
                set_gep_source(constant, padded)

    def _parameters(self) -> None:
        from formats.ir.memory_types import attribute_type, with_attribute_type

        module = self.module
        for kind in _IN_MEMORY:
            functions = module.symbols.functions_with([kind], on_parameters=True)
            users: list[Function | Call] = [*functions, *module.bodies.calls_with(kind)]
            for user in users:
                where = user.caller if isinstance(user, Call) else user
                for slot in user.attributes.slots(kind):
                    type = attribute_type(module.types, user.attributes, slot, kind)
                    # Without `align`, the type's alignment places the copy on the stack.
                    aligns = user.attributes.get(slot, _ALIGN) is None
                    if padded := type and self._replacement(type, "a parameter", where, aligns):
                        user.attributes = with_attribute_type(user.attributes, slot, kind, padded)
