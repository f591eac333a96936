"""The type table. A type that is appended or rewritten in its slot moves no id."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from formats import limits
from formats.bitstream import Block, Record
from formats.errors import FormatError
from formats.ir.codes import TypeCode
from formats.ir.records import require

_NO_TYPE = (TypeCode.NUMENTRY, TypeCode.STRUCT_NAME)
_LEAST_OPERANDS = {
    TypeCode.NUMENTRY: 1,
    TypeCode.INTEGER: 1,
    TypeCode.POINTER: 1,
    TypeCode.ARRAY: 2,
    TypeCode.VECTOR: 2,
    TypeCode.STRUCT_ANON: 1,
    TypeCode.STRUCT_NAMED: 1,
    TypeCode.FUNCTION: 2,
    TypeCode.OPAQUE_POINTER: 1,
    TypeCode.TARGET_TYPE: 1,
}
# Its first integer parameter is an address space.
_TYPED_POINTER = "spirv.$TypedPointerType"


class Type:
    """There is one object for each type of a module, so `is` compares them."""

    __slots__ = ("_record", "_table", "id")

    def __init__(self, table: "Types", id: int) -> None:
        self._table = table
        self._record = table.records[id]
        self.id = id

    def _at(self, ids: Iterable[int]) -> list["Type"]:
        return [self._table[id] for id in ids]

    @property
    def code(self) -> int:
        return self._record.code

    @property
    def space(self) -> int | None:
        """The address space, if this is a pointer."""
        record = self._record
        if record.code == TypeCode.POINTER:
            return int(record.get(1))
        return record.get(0) if record.code == TypeCode.OPAQUE_POINTER else None

    @property
    def pointee(self) -> "Type | None":
        """What a typed pointer points to."""
        return self._table[self._record.ops[0]] if self._record.code == TypeCode.POINTER else None

    def in_space(self, space: int) -> "Type":
        """This pointer type, in another address space."""
        return self if self.space == space else self._table.pointer(self.pointee or self, space)

    @property
    def width(self) -> int | None:
        """The bits, if this is an integer."""
        return self._record.ops[0] if self._record.code == TypeCode.INTEGER else None

    @property
    def is_function(self) -> bool:
        return self._record.code == TypeCode.FUNCTION

    @property
    def is_opaque(self) -> bool:
        """A struct without a body."""
        return self._record.code == TypeCode.OPAQUE

    @property
    def is_vararg(self) -> bool:
        return self.is_function and bool(self._record.ops[0])

    @property
    def parts(self) -> list["Type"]:
        """An array's or vector's element, a struct's fields, a function's result and parameters."""
        code, ops = self._record.code, self._record.ops
        if code in (TypeCode.ARRAY, TypeCode.VECTOR):
            return self._at(ops[1:2])
        if code in (TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED, TypeCode.FUNCTION):
            return self._at(ops[1:])
        return []

    def with_parts(self, parts: Sequence["Type"]) -> "Type":
        if list(parts) == self.parts:
            return self
        code, ops = self._record.code, self._record.ops
        code = TypeCode.STRUCT_ANON if code == TypeCode.STRUCT_NAMED else code
        return self._table.get(code, ops[0], *(part.id for part in parts), *ops[1 + len(parts) :])


class Types:
    def __init__(self, block: Block, typed_by_default: bool, touch: Callable[[], None]) -> None:
        self._block = block
        self._touch = touch
        self._views: dict[int, Type] = {}
        self._ids: dict[tuple[int, ...], int] = {}
        self.records = [r for r in block.records if r.code not in _NO_TYPE]
        by_code = block.by_code()
        for code, least in _LEAST_OPERANDS.items():
            if code in by_code:
                require(block, min(by_code[code], key=Record.size), least)
        longest = max(map(Record.size, by_code.get(TypeCode.FUNCTION, ())), default=0)
        if longest - 2 > limits.FUNCTION_PARAMETERS:
            cause = f"a function has more than {limits.FUNCTION_PARAMETERS} parameters"
            raise FormatError(cause, block.start)
        self._count = by_code.get(TypeCode.NUMENTRY, [None])[-1]
        self.typed_pointers = TypeCode.OPAQUE_POINTER not in by_code and (
            typed_by_default or TypeCode.POINTER in by_code
        )
        # Each operand that holds an address space.
        self._spaces = [(record, 0) for record in by_code.get(TypeCode.OPAQUE_POINTER, ())]
        for record in by_code.get(TypeCode.POINTER, ()):
            if record.size() == 1:
                record.ops.append(0)
            self._spaces.append((record, 1))
        for name, record in pairwise(block.records) if TypeCode.TARGET_TYPE in by_code else ():
            if record.code == TypeCode.TARGET_TYPE and name.text() == _TYPED_POINTER:
                require(block, record, record.get(0) + 2)
                self._spaces.append((record, record.get(0) + 1))

    def __getitem__(self, id: int) -> Type:
        view = self._views.get(id)
        if view is None:
            if id >= len(self.records):
                raise FormatError(f"type {id} is not in the type table", self._block.start)
            view = self._views[id] = Type(self, id)
        return view

    def get(self, code: int, *ops: int) -> Type:
        """The type with this record, appended if the module has none."""
        if not self._ids:
            for id, record in enumerate(self.records):
                self._ids.setdefault((record.code, *record.ops), id)
        id = self._ids.setdefault((code, *ops), len(self.records))
        if id == len(self.records):
            self._touch()
            self.records.append(Record(code, list(ops)))
            self._block.items.append(self.records[-1])
            if code in (TypeCode.POINTER, TypeCode.OPAQUE_POINTER):
                self._spaces.append((self.records[-1], len(ops) - 1))
            if self._count is None:
                self._count = Record(TypeCode.NUMENTRY, [0])
                self._block.items.insert(0, self._count)
            self._count.ops[0] = len(self.records)
        return self[id]

    def void(self) -> Type:
        return self.get(TypeCode.VOID)

    def integer(self, width: int) -> Type:
        return self.get(TypeCode.INTEGER, width)

    def function(self, result: Type, *parameters: Type) -> Type:
        return self.get(TypeCode.FUNCTION, 0, result.id, *(type.id for type in parameters))

    def pointer(self, pointee: Type, space: int) -> Type:
        """A typed or an opaque pointer, as the module has them."""
        if self.typed_pointers:
            return self.get(TypeCode.POINTER, pointee.id, space)
        return self.get(TypeCode.OPAQUE_POINTER, space)

    def spaces(self) -> dict[int, int]:
        """How many types there are in each address space."""
        return Counter([record.get(at) for record, at in self._spaces])

    def move_spaces(self, moves: dict[int, int]) -> None:
        """Rewrites each pointer type in its slot, so everything that has the type follows."""
        self._touch()
        self._ids.clear()
        for record, at in self._spaces:
            if (space := record.get(at)) in moves:
                record.set(at, moves[space])
