# cython: annotation_typing=False
"""One function's body, as objects over its arena. They stay valid through every edit."""

import cython
from cython.cimports.formats.ir.body.arena import NONE, type_of
from cython.cimports.formats.ir.tables.type_table import NO_TYPE

from formats.bitstream import Block as RawBlock
from formats.bitstream import Record
from formats.errors import FormatError, Refusal
from formats.ir.body.editor import Editor
from formats.ir.schema import SHAPES, AttachmentCode, BlockId, CstCode, FuncCode
from formats.ir.schema.fields import Shape
from formats.ir.schema.instructions import CALL_MUSTTAIL, CALLS
from formats.ir.tables.attributes import Attributes
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.constants import Constant, check_length, signed_operand
from formats.ir.tables.globals import Function, strip_aliases
from formats.ir.tables.metadata import Metadata, ModuleMetadata, Node, Scope
from formats.ir.tables.metadata_entries import read_entries
from formats.ir.tables.types import Type
from formats.ir.tables.values import NEW, Value
from formats.light import Any, Callable, Collection, Iterable, Iterator, Sequence, cached_property

INSTRUCTIONS = {code: shape for code, shape in SHAPES[BlockId.FUNCTION].items() if shape.opcode}
ACCESSES = ("load", "store", "atomicrmw", "cmpxchg")
# The kinds of operand that use a value.
USES = ("value", "relative", "signed_relative", "value_and_type", "callee")
uses = cython.declare(frozenset, frozenset(USES))
_CONVENTION = 0x3FF
integer_code = cython.declare(cython.int, CstCode.INTEGER)
function_block = cython.declare(cython.int, BlockId.FUNCTION)


def codes_of(opcodes: Collection[str]) -> set[int]:
    """The codes of all the shapes that these instructions have. No opcode means any."""
    known = {shape.opcode for shape in INSTRUCTIONS.values()}
    for opcode in set(opcodes) - known:
        raise ValueError(f"'{opcode}' is no opcode: use {', '.join(sorted(known))}")
    return {code for code, shape in INSTRUCTIONS.items() if not opcodes or shape.opcode in opcodes}


def fields_of(opcode: str) -> list[str]:
    """The names in any of an instruction's shapes."""
    shapes = (shape for shape in reversed(INSTRUCTIONS.values()) if shape.opcode == opcode)
    return list({name: None for shape in shapes for name in shape.repeats})


class Local(Value):
    """An argument, or an instruction."""

    is_local = True

    def __init__(self, body: "Body", id: int) -> None:
        self.module, self.id, self.body = body.module, id, body

    @property
    def type(self) -> Type:
        return self.body.type_of(self.id)

    @property
    def users(self) -> list["Instruction"]:
        """The instructions that use it, each once."""
        body = self.body
        handles = [handle for handle, _, kind in body.editor.uses(self.id) if kind in uses]
        users = (body.user(handle) for handle in dict.fromkeys(handles))
        return [user for user in users if user]

    @property
    def mentions(self) -> int:
        """How many operands name it: its uses, debug info, and its name if it has one."""
        return len(self.body.editor.uses(self.id))

    def replace_uses(self, new: Value, but: Collection["Instruction"] = ()) -> None:
        """Debug info follows. `new` keeps its own operands, so it may be made from this value."""
        body = self.body
        body.edit().replace_uses(self.id, body.id_of(new), {spared.handle for spared in but})

    def take_name(self, other: "Local") -> None:
        self.body.edit().move_name(self.body.id_of(other), self.id)


class LocalConstant(Constant):
    """Its record is a copy."""

    is_local = True

    def __init__(self, body: "Body", id: int, handle: int) -> None:
        self.module, self.id, self.body, self.handle = body.module, id, body, handle
        self.record, self.type_id = body.current().record(handle), body.type_of(id).id
        check_length(self.record)

    def operand(self, id: int) -> Value:
        return self.body.value(id)

    def rewrite(self, type: Type, code: int, *ops: int) -> None:
        """Gives it another record or type. Its users follow, and this object is spent."""
        self.body.edit().set_constant(self.handle, type.id, code, list(ops))
        del self.body._values[self.id]


class Block:
    """A basic block. When it is split, this stays the first part."""

    def __init__(self, body: "Body", start: int) -> None:
        self.body = body
        self.start = start

    def __iter__(self) -> Iterator["Instruction"]:
        body = self.body
        handles = [body.editor.boundary_node(self.start)]
        while handles[-1] >= 0:
            handles.append(body.editor.neighbour(handles[-1], True))
        return iter([body.instruction(handle) for handle in handles[1:-1]])

    @property
    def terminator(self) -> "Instruction":
        editor = self.body.editor
        end = editor.boundary(editor.boundary_node(self.start), True)
        return self.body.instruction(editor.neighbour(editor.boundary_node(end), False))


class Instruction(Local):
    """`instruction[name]` is one of its shape's fields. One without a result has the id -1."""

    def __init__(self, body: "Body", handle: int, id: int, shape: Shape) -> None:
        self.module, self.id, self.body = body.module, id, body
        self.handle, self.shape = handle, shape

    @property
    def opcode(self) -> str:
        return self.shape.opcode

    @property
    def function(self) -> Function:
        return self.body.function

    @property
    def has_result(self) -> bool:
        return self.id >= 0

    @property
    def type(self) -> Type:
        return self.body.type_of(self.id) if self.has_result else self.body.module.types.void()

    @property
    def block(self) -> Block:
        return self.body.block(self.body.editor.boundary(self.handle, False))

    @property
    def next(self) -> "Instruction | None":
        """None for a block's last instruction."""
        handle = self.body.editor.neighbour(self.handle, True)
        return None if handle < 0 else self.body.instruction(handle)

    @property
    def previous(self) -> "Instruction | None":
        """None for a block's first instruction."""
        handle = self.body.editor.neighbour(self.handle, False)
        return None if handle < 0 else self.body.instruction(handle)

    @property
    def is_annotated(self) -> bool:
        """It has a debug location, debug records, operand bundles or attachments."""
        return self.body.editor.is_annotated(self.handle)

    @property
    def operands(self) -> list[Value]:
        """The values that it uses, in the order of its fields."""
        body = self.body
        return [body.value(id) for _, kind, id in body.editor.operands(self.handle) if kind in uses]

    @property
    def successors(self) -> list[Block]:
        body = self.body
        return [
            body.block(n) for _, kind, n in body.editor.operands(self.handle) if kind == "block"
        ]

    def accesses(self, field: str) -> bool:
        """Whether it reads or writes memory through a field, which may be in any address space."""
        return field == "pointer" and self.opcode in ACCESSES

    def _repeats(self, name: str) -> bool:
        repeats = self.shape.repeats.get(name)
        if repeats is None and name not in fields_of(self.opcode):
            raise KeyError(f"{self.opcode} has the fields {', '.join(fields_of(self.opcode))}")
        return bool(repeats)

    def __getitem__(self, name: str) -> Any:
        """A list for a field that repeats, and None for one that the record lacks."""
        body = self.body
        places = body.current().field(self.handle, name)
        if self._repeats(name):
            return [body.read(kind, number) for _, kind, number in places]
        return body.read(places[0][1], places[0][2]) if places else None

    def __setitem__(self, name: str, new: Any) -> None:
        """The record keeps its length: replace the instruction to add or remove operands."""
        body = self.body
        places = body.current().field(self.handle, name)
        given = new if self._repeats(name) else [new]
        if len(given) != len(places):
            raise ValueError(f"this {self.opcode} has {len(places)} operand(s) named '{name}'")
        for (at, kind, old), one in zip(places, given, strict=True):
            if (number := body.number(kind, one, old)) != old or kind == "attributes":
                body.edit().set(self.handle, at, number)

    def erase(self) -> None:
        """Nothing may use it by the time the module is written."""
        self.body.edit().erase(self.handle)

    def replace(self, new: Value) -> None:
        """Gives its uses to another value, and erases it.

        An instruction that has no debug location takes this one's. It takes the name too, and, if
        it has the same opcode and type, the attachments.
        """
        if self.has_result:
            self.replace_uses(new)
        if isinstance(new, Instruction) and new.body is self.body:
            alike = new.opcode == self.opcode and new.type is self.type
            self.body.edit().take_over(self.handle, new.handle, alike)
            if self.has_result:
                new.take_name(self)
        self.erase()

    def split_block(self) -> "Instruction":
        """Starts a new block here, and returns the branch to it that now ends the old one."""
        return self.body.instruction(self.body.edit().split(self.handle))


class Call(Instruction):
    """A call, invoke or callbr."""

    @property
    def caller(self) -> Function:
        return self.body.function

    @property
    def callee(self) -> Function | None:
        """The function, also through casts and aliases. None for a call through a pointer."""
        value = self["callee"]
        value = None if value is None else strip_aliases(value)
        return value if isinstance(value, Function) else None

    @property
    def signature(self) -> Type:
        """The function type. Before LLVM 3.7 only the callee's pointer states it."""
        type: Type = self["function_type"] or self["callee"].type.pointee
        return type

    def redirect(self, function: Function) -> None:
        """Calls another function of the same type instead."""
        old = self["callee"]
        alike = isinstance(old, Function) and old.value_type is function.value_type
        if not alike or old.space != function.space:
            raise Refusal(f"a call in {self.caller} cannot be redirected to {function}")
        self["callee"] = function

    @property
    def _convention_bit(self) -> int:
        return 0 if self.shape == FuncCode.INST_INVOKE else 1

    @property
    def convention(self) -> int:
        return int(self["flags"] >> self._convention_bit & _CONVENTION)

    @convention.setter
    def convention(self, convention: int) -> None:
        shift = self._convention_bit
        self["flags"] = self["flags"] & ~(_CONVENTION << shift) | convention << shift

    @property
    def is_musttail(self) -> bool:
        return self.shape == FuncCode.INST_CALL and bool(self["flags"] & CALL_MUSTTAIL)

    @property
    def attributes(self) -> Attributes:
        attributes: Attributes = self["attributes"]
        return attributes

    @attributes.setter
    def attributes(self, attributes: Attributes) -> None:
        self["attributes"] = attributes


class MetadataArgument:
    """Metadata that a call passes. Another call in the same function may pass it too."""

    def __init__(self, body: "Body", id: int) -> None:
        self.body, self.id = body, id

    @property
    def metadata(self) -> Metadata:
        return self.body.metadata[self.id]


class Attachment:
    """A node that is attached to an instruction, or to the function."""

    def __init__(self, body: "Body", handle: int, position: int) -> None:
        self.body, self.handle, self.position = body, handle, position

    @property
    def node(self) -> Node | None:
        found = self.body.metadata[self.body.editor.record(self.handle).ops[self.position]]
        return found if isinstance(found, Node) else None

    @property
    def instruction(self) -> Instruction | None:
        """None if it is the function's."""
        first = self.body.editor.record(self.handle).get(0)
        return None if self.position & 1 else self.body.instruction(first)

    def replace(self, node: Node) -> None:
        self.body.edit().set(self.handle, self.position, node.module_id)

    def remove(self) -> None:
        """The others of the same instruction have to be asked for again."""
        editor = self.body.edit()
        ops = editor.record(self.handle).ops
        del ops[self.position - 1 : self.position + 1]
        if len(ops) > 1:
            editor.rewrite(self.handle, AttachmentCode.ATTACHMENT, ops)
        else:
            editor.drop(self.handle)


class Body:
    """`keep` is told of the first edit.

    `sync` brings the types of the module's values up to date, and tells how often they changed.
    """

    def __init__(
        self,
        function: Function,
        editor: Editor,
        metadata: ModuleMetadata,
        sync: Callable[[], int],
        keep: Callable[["Body"], None],
    ) -> None:
        self.function = function
        self.module: ModuleBlock = function.module
        self._editor = editor
        self._module_metadata = metadata
        self._sync, self._keep = sync, keep
        self._retypings = self.module.retypings
        self._types, self._added_values = self.module.types, self.module.added_values
        self._added = len(self._added_values)
        self._is_kept = False
        self._generation = sync()
        self._first_local: int = editor.first_local
        self._values: dict[int, Value] = {}
        self._instructions: dict[int, Instruction] = {}
        self._blocks: dict[int, Block] = {}

    @property
    def editor(self) -> Editor:
        """For questions. Its types follow the edits that were made to the module."""
        return self.current()

    def current(self) -> Editor:
        retypings = self.module.retypings
        if self._retypings != retypings or self._added != len(self._added_values):
            generation = self._sync()
            if self._generation != generation:
                self._editor.refresh()
            self._retypings, self._added = retypings, len(self._added_values)
            self._generation = generation
        return self._editor

    def edit(self) -> Editor:
        """For edits."""
        self.module.revision += 1
        if not self._is_kept:
            self._keep(self)
            self._is_kept = True
        return self.current()

    def __iter__(self) -> Iterator[Instruction]:
        return iter(self.instructions())

    def instructions(self, *opcodes: str) -> list[Instruction]:
        handles = self.editor.find(BlockId.FUNCTION, codes_of(opcodes))
        return [self.instruction(handle) for handle in handles]

    def calls(self, handles: Iterable[int] | None = None) -> list[Call]:
        """All, or those with these handles."""
        handles = self.editor.find(BlockId.FUNCTION, CALLS) if handles is None else handles
        found = [self.instruction(handle) for handle in handles]
        return [call for call in found if isinstance(call, Call)]

    @property
    def first(self) -> Instruction:
        return self.instruction(self.editor.neighbour(self.editor.boundary_node(0), True))

    @property
    def arguments(self) -> list[Local]:
        arguments = [self.value(id) for id in self.editor.arguments()]
        return [argument for argument in arguments if isinstance(argument, Local)]

    @property
    def blocks(self) -> list[Block]:
        return [self.block(start) for start in self.editor.boundaries()[:-1]]

    def constants(self, *codes: int) -> list[LocalConstant]:
        editor = self.editor
        found = (self.value(editor.result(h) or 0) for h in editor.find(BlockId.CONSTANTS, codes))
        return [constant for constant in found if isinstance(constant, LocalConstant)]

    def constant(self, type: Type, code: int, *ops: int) -> Value:
        """A constant of the function's own. Unlike the module's, it moves no other body's ids."""
        return self.value(self.edit().add_constant(type.id, code, list(ops)))

    def integer(self, number: int, width: int = 32) -> Value:
        operand, type = signed_operand(number, width), self._types.integer(width)
        return self.value(self.edit().add_constant(type.id, integer_code, [operand]))

    def undef(self, type: Type) -> Value:
        return self.constant(type, CstCode.UNDEF)

    def null(self, type: Type) -> Value:
        return self.constant(type, CstCode.NULL)

    def records(self, block_id: int, codes: Sequence[int] | None) -> list[tuple[int, Record]]:
        """Copies of those in a nested block, each with its handle."""
        editor = self.editor
        return [(handle, editor.record(handle)) for handle in editor.find(block_id, codes)]

    def own_metadata(self, codes: Sequence[int]) -> list[tuple[int, int, Record]]:
        """The id, handle and a copy of each of the function's own nodes with one of the codes."""
        editor, first = self.editor, len(self._module_metadata.entries)
        found = editor.metadata_entries(codes)
        return [(first + index, handle, editor.record(handle)) for index, handle in found]

    def set_operand(self, handle: int, position: int, number: int) -> None:
        """Of any record. A constant's object has a copy of its record, and so is spent."""
        editor = self.edit()
        editor.set(handle, position, number)
        if editor.place(handle)[0] == BlockId.CONSTANTS:
            self._values.pop(editor.result(handle) or 0, None)

    def forget_metadata(self) -> None:
        """Comes after edits to the function's own nodes, of which `metadata` has copies."""
        vars(self).pop("metadata", None)

    @cached_property
    def metadata(self) -> Scope:
        return Scope(self.module, self.value, self._own_entries, self._module_metadata)

    def _own_entries(self) -> list[Record | str]:
        records: list[object] = [record for _, record in self.records(BlockId.METADATA, None)]
        return read_entries(self.module, [RawBlock(BlockId.METADATA, records)])

    def attachments(self, kind: int) -> Iterator[Attachment]:
        for handle, record in self.records(
            BlockId.METADATA_ATTACHMENT, [AttachmentCode.ATTACHMENT]
        ):
            first = record.size() & 1
            for at in range(first, record.size(), 2):
                if record.get(at) == kind:
                    yield Attachment(self, handle, at + 1)

    def attached(self, name: str) -> Node | None:
        """The node of this kind that the function itself has."""
        kind = self._module_metadata.kinds.get(name)
        for found in () if kind is None else self.attachments(kind):
            if found.position & 1:
                return found.node
        return None

    def attach(self, name: str, node: Node) -> None:
        """Gives the function a node of a kind that it lacks."""
        self.edit().attach(self._module_metadata.add_kind(name), node.module_id)

    # Between objects and the arena's numbers

    def instruction(self, handle: int) -> Instruction:
        made = self._instructions.get(handle)
        if made is None:
            editor = self.current()
            node = editor.node(handle)
            id = -1 if node.local == NONE else self._first_local + node.local
            shape = INSTRUCTIONS[node.code]
            made = (Call if shape in CALLS else Instruction)(self, handle, id, shape)
            self._instructions[handle] = made
        return made

    def block(self, start: int) -> Block:
        if start not in self._blocks:
            self._blocks[start] = Block(self, start)
        return self._blocks[start]

    def user(self, handle: int) -> Instruction | None:
        """The instruction that a record is, or that it is an operand bundle of."""
        block_id, code = self.editor.place(handle)
        if (block_id, code) == (BlockId.FUNCTION, FuncCode.OPERAND_BUNDLE):
            return self.instruction(self.editor.neighbour(handle, True))
        is_instruction = block_id == BlockId.FUNCTION and code in INSTRUCTIONS
        return self.instruction(handle) if is_instruction else None

    def value(self, id: int) -> Value:
        value = self._values.get(id)
        if value is not None:
            return value
        if not self._first_local <= id < NEW:
            value = self.module.value(id)
            if isinstance(value, Function):
                self._values[id] = value
            return value
        handle = self.current().definition(id)
        if handle is None:
            value = Local(self, id)
        elif handle in self._instructions or self._editor.node(handle).block_id == function_block:
            # Not kept by its id, which a recipe may give to another instruction.
            return self.instruction(handle)
        else:
            value = LocalConstant(self, id, handle)
        self._values[id] = value
        return value

    def id_of(self, value: Value) -> int:
        if value.id < 0 or _owner(value, self) is not self or value.module is not self.module:
            raise ValueError(f"the value has no result, or is not one that {self.function} can use")
        return value.id

    def type_of(self, id: int) -> Type:
        type_id = type_of(self.current().arena, id)
        if type_id == NO_TYPE:
            raise FormatError(f"an instruction of {self.function} has operands of the wrong types")
        return self._types.at(type_id)

    def read(self, kind: str, number: int) -> Any:
        """What an operand of this kind stands for."""
        if kind in uses:
            return self.value(number)
        if kind in ("type", "type_of_next"):
            return self.module.types[number]
        if kind == "block":
            return self.block(number)
        if kind == "predecessor":
            editor = self.editor
            return self.block(editor.boundary(editor.boundary_node(number), False))
        if kind == "attributes":
            return self.module.attributes[number]
        return MetadataArgument(self, number) if kind == "relative_metadata" else number

    def number(self, kind: str, thing: Any, old: int = 0) -> int:
        """The operand of this kind that stands for a thing, in the place of the operand `old`."""
        if isinstance(thing, Value) and kind in uses and _owner(thing, self) is self:
            return self.id_of(thing)
        if kind == "number" and type(thing) is int:
            return thing
        expected = _CLASSES.get(kind, Value if kind in uses else int)
        if not isinstance(thing, expected) or getattr(thing, "body", self) is not self:
            raise ValueError(f"a {kind} operand of {self.function} cannot be {thing!r}")
        if isinstance(thing, Block):
            editor = self.editor
            start = editor.boundary_node(thing.start)
            return editor.boundary(start, True) if kind == "predecessor" else thing.start
        if isinstance(thing, Attributes):
            return self.module.attributes.replace(old, thing)
        if isinstance(thing, (Type, MetadataArgument)):
            return thing.id
        assert isinstance(thing, int)
        return thing


def _owner(value: Value, otherwise: Body) -> Body:
    owner: Body = otherwise
    if isinstance(value, Local):
        owner = cython.cast(Local, value).body
    elif isinstance(value, LocalConstant):
        owner = cython.cast(LocalConstant, value).body
    return owner


_CLASSES: dict[str, type] = {
    **dict.fromkeys(("type", "type_of_next"), Type),
    **dict.fromkeys(("block", "predecessor"), Block),
    "attributes": Attributes,
    "relative_metadata": MetadataArgument,
}
