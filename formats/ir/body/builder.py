# cython: annotation_typing=False
"""Makes instructions from named fields, in the shape that the module's format has for them."""

from functools import cache
from typing import Any

from formats.ir.body.body import INSTRUCTIONS, Block, Call, Instruction, MetadataArgument
from formats.ir.schema import Cast, FuncCode
from formats.ir.schema.fields import Field, Group, Parts, Shape, fields_in
from formats.ir.schema.instructions import ALLOCA_EXPLICIT_TYPE
from formats.ir.tables.globals import Function
from formats.ir.tables.types import Type
from formats.ir.tables.values import Value

# Fields that are 0 unless they are given.
_DEFAULTS = ("attributes", "flags", "align", "volatile", "cleanup", "is_filter", "weak")
# Fields that a record may end without, besides its flags.
_OPTIONAL = {
    "alloca": ("address_space",),
    "br": ("false", "condition"),
    "catchswitch": ("unwind",),
    "cleanupret": ("unwind",),
    "ret": ("value",),
}
_EXPLICIT_TYPES = 3.7
_PLAIN = ("binop", "cast", "cmp", "select", "extractelement", "insertelement", "shufflevector")


class Builder:
    """Adds instructions before or after one, in the order in which they are made.

    They take that instruction's debug location, unless `located` is false.
    """

    def __init__(self, anchor: Instruction, after: bool = False, located: bool = True) -> None:
        self.body = anchor.body
        self._anchor, self._after = anchor.handle, after
        self._located = anchor.handle if located else -1
        self._release: float = anchor.module.format

    def add(self, opcode: str, /, **fields: Any) -> Instruction:
        """Any instruction. `docs/plugins.md` lists the fields of each."""
        if plain := _plain_shape(opcode, self._release, tuple(fields)):
            shape, number = plain[0], self.body.number
            ops = [number(field.kind, fields[field.name]) for field in plain[1]]
        else:
            shape = self._shape(opcode, fields)
            ops = _Operands(self, shape, fields).of(shape.parts)
        editor = self.body.edit()
        handle = editor.insert(shape, ops, self._anchor, self._after, self._located)
        self._anchor = handle if self._after else self._anchor
        return self.body.instruction(handle)

    def _shape(self, opcode: str, fields: dict[str, Any]) -> Shape:
        """The first that the format has, and that has the fields."""
        release = self._release
        shapes = [shape for shape in INSTRUCTIONS.values() if shape.opcode == opcode]
        if release < _EXPLICIT_TYPES and opcode == "getelementptr":
            fields.pop("source_type", None)
            inbounds = fields.pop("flags", 0) & 1
            return FuncCode.INST_INBOUNDS_GEP_OLD if inbounds else FuncCode.INST_GEP_OLD
        for shape in shapes:
            if shape.since <= release < shape.until and fields.keys() <= shape.repeats.keys():
                return shape
        raise ValueError(f"LLVM {release} has no {opcode} with the fields {', '.join(fields)}")

    def call(self, function: Function, *arguments: Value | MetadataArgument) -> Call:
        """With the function's calling convention, and no attributes of its own."""
        type = function.value_type
        given = [a.type if isinstance(a, Value) else None for a in arguments]
        taken = type.parts[1:]
        fits = len(given) == len(taken) or (type.is_vararg and len(given) > len(taken))
        if not fits or any(g not in (None, t) for g, t in zip(given, taken, strict=False)):
            raise ValueError(f"the arguments do not fit the parameters of {function}")
        call = self.add("call", function_type=type, callee=function, arguments=arguments)
        assert isinstance(call, Call)
        call.convention = function.convention
        return call

    def cast(self, opcode: int, source: Value, type: Type) -> Instruction:
        return self.add("cast", source=source, type=type, opcode=opcode)

    def pointer_cast(self, source: Value, type: Type) -> Value:
        """A pointer as another pointer type: itself, a bitcast or an addrspacecast."""
        if source.type is type:
            return source
        same_space = source.type.space == type.space
        return self.cast(Cast.BITCAST if same_space else Cast.ADDRSPACECAST, source, type)


@cache
def _plain_shape(
    opcode: str, release: float, names: tuple[str, ...]
) -> tuple[Shape, list[Field]] | None:
    """The shape and its fields, where laying it out is only a matter of order. That is quicker."""
    for shape in INSTRUCTIONS.values() if opcode in _PLAIN else ():
        if shape.opcode == opcode and shape.since <= release < shape.until:
            fields = [field for field in fields_in(shape.parts) if field.name != "flags"]
            return (shape, fields) if {field.name for field in fields} == set(names) else None
    return None


class _Operands:
    """Lays named fields out as a shape has them."""

    def __init__(self, builder: Builder, shape: Shape, fields: dict[str, Any]) -> None:
        self._body, self._release, self._shape = builder.body, builder._release, shape
        self._fields = dict(fields)
        self._ops: list[int] = []
        self._missing: list[Field] = []
        if shape == FuncCode.INST_ALLOCA:
            self._fields.setdefault("size", self._body.integer(1))
            if self._release < _EXPLICIT_TYPES:
                self._fields["type"] = self._body.module.types.pointer(fields["type"], 0)
            else:
                self._fields["align"] = self._fields.get("align", 0) | ALLOCA_EXPLICIT_TYPE

    def of(self, parts: Parts) -> list[int]:
        self._add(parts, self._fields)
        optional = ("flags", *_OPTIONAL.get(self._shape.opcode, ()))
        while self._missing and self._missing[-1].name in optional:
            self._missing.pop()
        self._fill_gaps()
        return self._ops

    def _add(self, parts: Parts, fields: dict[str, Any]) -> None:
        for at, part in enumerate(parts):
            if isinstance(part, Group):
                self._group(part, fields)
            elif part.since > self._release:
                if fields.get(part.name):
                    raise ValueError(f"the field '{part.name}' needs LLVM {part.since}")
            elif part.kind == "count":
                counted = next(g for g in parts[at:] if isinstance(g, Group))
                self._push(part, len(self._rounds(counted, fields)))
            elif part.kind == "type_of_next":
                self._push(part, fields[part.name.removesuffix("_type")].type)
            elif part.kind == "arguments":
                self._fill_gaps()
                for argument in fields.get(part.name, ()):
                    self._ops.append(self._body.number(_kind_of(argument), argument))
            elif part.name in fields:
                self._push(part, fields[part.name])
            else:
                self._missing.append(part)

    def _push(self, field: Field, thing: Any) -> None:
        self._fill_gaps()
        self._ops.append(self._body.number(field.kind, thing))

    def _fill_gaps(self) -> None:
        for skipped in self._missing:
            if skipped.name not in _DEFAULTS:
                raise ValueError(f"{self._shape.opcode} needs the field '{skipped.name}'")
            self._ops.append(0)
        self._missing.clear()

    def _rounds(self, group: Group, fields: dict[str, Any]) -> list[dict[str, Any]]:
        names = [field.name for field in fields_in(group.parts) if field.name in fields]
        rows = zip(*(fields[name] for name in names), strict=True)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def _group(self, group: Group, fields: dict[str, Any]) -> None:
        if group.condition is None:
            for row in self._rounds(group, fields):
                self._add(group.parts, row)
            return
        inside = list(fields_in(group.parts))
        # A type that the format can state is never left out.
        wanted = [f for f in inside if f.name in fields or f.kind == "type"]
        if any(field.since <= self._release for field in wanted):
            self._add(group.parts, fields)
            self._fill_gaps()
            subject, bits = group.condition[:2]
            if group.kind == "when" and subject == "flags":
                self._ops[self._shape.position(subject)] |= bits


def _kind_of(argument: object) -> str:
    if isinstance(argument, MetadataArgument):
        return "relative_metadata"
    return "block" if isinstance(argument, Block) else "relative"
