# cython: annotation_typing=False
"""Makes instructions from named fields, in the shape that the module's format has for them."""

import cython

from formats.ir.body.body import INSTRUCTIONS, Block, Body, Call, Instruction, MetadataArgument
from formats.ir.schema import Cast, FuncCode
from formats.ir.schema.fields import (
    EXPLICIT_TYPES_LLVM,
    NEWEST_LLVM,
    OLDEST_LLVM,
    Field,
    Group,
    Parts,
    Shape,
    fields_in,
)
from formats.ir.schema.instructions import ALLOCA_EXPLICIT_TYPE
from formats.ir.tables.globals import Function
from formats.ir.tables.types import Type
from formats.ir.tables.values import Value
from formats.light import Any, lru_cache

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
_OLD_INBOUNDS = "getelementptr inbounds"


class Builder:
    """Adds instructions before or after one, in the order in which they are made.

    They take that instruction's debug location, unless `located` is false.
    """

    def __init__(self, anchor: Instruction, after: bool = False, located: bool = True) -> None:
        self.body = anchor.body
        self._anchor, self._after = anchor.handle, after
        self._located = anchor.handle if located else -1
        self._release: float = min(max(anchor.module.format, OLDEST_LLVM), NEWEST_LLVM)

    def add(self, opcode: str, /, **fields: Any) -> Instruction:
        """Any instruction. `docs/plugins.md` lists the fields of each."""
        body = self.body
        if self._release < EXPLICIT_TYPES_LLVM and opcode == "getelementptr":
            fields.pop("source_type", None)
            opcode = _OLD_INBOUNDS if fields.pop("flags", 0) & 1 else opcode
        elif opcode == "alloca":
            self._complete_alloca(fields)
        key: list[Any] = [opcode, self._release]
        for name, given in fields.items():
            key.append((name, len(given)) if isinstance(given, (list, tuple, range)) else name)
        layout = cython.cast(_Layout, _layout(*key))
        ops = layout.operands(body, fields)
        handle = body.edit().insert(layout.shape, ops, self._anchor, self._after, self._located)
        self._anchor = handle if self._after else self._anchor
        return body.instruction(handle)

    def _complete_alloca(self, fields: dict[str, Any]) -> None:
        if "size" not in fields:
            fields["size"] = self.body.integer(1)
        if self._release < EXPLICIT_TYPES_LLVM:
            fields["type"] = self.body.module.types.pointer(fields["type"], 0)
        else:
            fields["align"] = fields.get("align", 0) | ALLOCA_EXPLICIT_TYPE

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
        if function.convention:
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


@lru_cache(maxsize=1024)
def _layout(opcode: str, release: float, *fields: str | tuple[str, int]) -> "_Layout":
    """In the first shape that the format has, and that has the fields. A list has its length."""
    given = dict([(field, -1) if isinstance(field, str) else field for field in fields])
    names = list(given)
    if opcode == _OLD_INBOUNDS:
        return _Layout(FuncCode.INST_INBOUNDS_GEP_OLD, release, given)
    for shape in INSTRUCTIONS.values():
        is_known = shape.opcode == opcode and shape.since <= release < shape.until
        if is_known and given.keys() <= shape.repeats.keys():
            return _Layout(shape, release, given)
    raise ValueError(f"LLVM {release} has no {opcode} with the fields {', '.join(names)}")


class _Layout:
    """Where named fields go in a shape.

    Each of `_slots` has an operand's kind, the field and the index in it that it is taken from, and
    bits that it has besides. One without a field is only those bits.
    """

    def __init__(self, shape: Shape, release: float, lengths: dict[str, int]) -> None:
        self.shape, self._release, self._lengths = shape, release, lengths
        self._slots: list[tuple[str, str, int, int]] = []
        self._missing: list[Field] = []
        self._too_new: list[Field] = []
        self._add(shape.parts, -1)
        optional = ("flags", *_OPTIONAL.get(shape.opcode, ()))
        while self._missing and self._missing[-1].name in optional:
            self._missing.pop()
        self._fill_gaps()

    def operands(self, body: Body, fields: dict[str, Any]) -> list[int]:
        for field in self._too_new:
            if fields[field.name]:
                raise ValueError(f"the field '{field.name}' needs LLVM {field.since}")
        ops = []
        for kind, name, index, bits in self._slots:
            if not name:
                ops.append(bits)
                continue
            thing = fields[name] if index < 0 else fields[name][index]
            if kind == "type_of_next":
                thing = thing.type
            ops.append(body.number(_kind_of(thing) if kind == "arguments" else kind, thing) | bits)
        return ops

    def _add(self, parts: Parts, index: int) -> None:
        for at, part in enumerate(parts):
            if isinstance(part, Group):
                self._group(part, index)
            elif part.since > self._release:
                self._too_new += [part] * (part.name in self._lengths)
            elif part.kind == "count":
                counted = [group for group in parts[at:] if isinstance(group, Group)]
                self._push("number", "", -1, self._rounds(counted[0]))
            elif part.kind == "type_of_next":
                self._push(part.kind, part.name.removesuffix("_type"), index, 0)
            elif part.kind == "arguments":
                self._fill_gaps()
                for each in range(self._lengths.get(part.name, 0)):
                    self._push(part.kind, part.name, each, 0)
            elif part.name in self._lengths:
                self._push(part.kind, part.name, index, 0)
            else:
                self._missing.append(part)

    def _push(self, kind: str, name: str, index: int, bits: int) -> None:
        self._fill_gaps()
        self._slots.append((kind, name, index, bits))

    def _fill_gaps(self) -> None:
        for skipped in self._missing:
            if skipped.name not in _DEFAULTS:
                raise ValueError(f"{self.shape.opcode} needs the field '{skipped.name}'")
            self._slots.append(("number", "", -1, 0))
        self._missing.clear()

    def _rounds(self, group: Group) -> int:
        names = [field.name for field in fields_in(group.parts) if field.name in self._lengths]
        lengths = {self._lengths[name] for name in names} or {0}
        if len(lengths) > 1 or -1 in lengths:
            raise ValueError(f"the fields {', '.join(names)} have to be lists of one length")
        return lengths.pop()

    def _group(self, group: Group, index: int) -> None:
        if group.condition is None:
            for each in range(self._rounds(group)):
                self._add(group.parts, each)
            return
        # A type that the format can state is never left out.
        wanted = [f for f in fields_in(group.parts) if f.name in self._lengths or f.kind == "type"]
        if any([field.since <= self._release for field in wanted]):  # noqa: C419
            self._add(group.parts, index)
            self._fill_gaps()
            subject, bits = group.condition[:2]
            if group.kind == "when" and subject == "flags":
                kind, name, _, others = self._slots[self.shape.position(subject)]
                self._slots[self.shape.position(subject)] = kind, name, -1, others | bits


def _kind_of(argument: object) -> str:
    if isinstance(argument, MetadataArgument):
        return "relative_metadata"
    return "block" if isinstance(argument, Block) else "relative"
