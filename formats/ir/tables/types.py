# cython: annotation_typing=False
"""Types as objects."""

import cython

from formats.bitstream import Block
from formats.errors import FormatError
from formats.ir.schema import TypeCode
from formats.ir.tables.type_table import TypeTable
from formats.light import Callable, Collection, Sequence, cached_property

# Its first integer parameter is an address space.
_TYPED_POINTER = "spirv.$TypedPointerType"
_WITH_SPACE = (TypeCode.POINTER, TypeCode.OPAQUE_POINTER, TypeCode.TARGET_TYPE)

integer = cython.declare(cython.int, TypeCode.INTEGER)
vector = cython.declare(cython.int, TypeCode.VECTOR)
array = cython.declare(cython.int, TypeCode.ARRAY)
function = cython.declare(cython.int, TypeCode.FUNCTION)
typed_pointer = cython.declare(cython.int, TypeCode.POINTER)
opaque_pointer = cython.declare(cython.int, TypeCode.OPAQUE_POINTER)
target_type = cython.declare(cython.int, TypeCode.TARGET_TYPE)


class Type:
    """There is one object for each type of a module, so `is` compares them."""

    def __init__(self, types: "Types", id: int) -> None:
        self._types = types
        self._ops = types.table.operands(id)
        self.code: int = types.table.code(id)
        self._code = min(self.code, 255)
        self.id = id

    @property
    def space(self) -> int | None:
        """The address space, if this is a pointer."""
        if self._code == opaque_pointer:
            return self._ops[0]
        return self._ops[1] if self._code == typed_pointer else None

    @property
    def pointee(self) -> "Type | None":
        """What a pointer points to, if it is typed or will be written so."""
        if self._code == opaque_pointer and self._types.become_typed:
            return self._types.at(self._types.table.default_pointee)
        return self._types.at(self._ops[0]) if self._code == typed_pointer else None

    def in_space(self, space: int) -> "Type":
        """This pointer type, in another address space."""
        return self if self.space == space else self._types.pointer(self.pointee or self, space)

    @property
    def width(self) -> int | None:
        """The bits, if this is an integer."""
        return self._ops[0] if self._code == integer else None

    @property
    def byte_width(self) -> int | None:
        """The bits, if this is a byte type such as `b8`."""
        return self._ops[0] if self.code == TypeCode.BYTE and self._ops else None

    @property
    def length(self) -> int | None:
        """The elements of an array or a vector. A scalable vector has a multiple of them."""
        return self._ops[0] if self._code in (array, vector) else None

    @property
    def is_vector(self) -> bool:
        return bool(self._code == vector)

    @property
    def is_struct(self) -> bool:
        """A struct with a body."""
        return self.code in (TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED)

    @property
    def is_packed(self) -> bool:
        return self.is_struct and bool(self._ops[0])

    @property
    def is_scalable(self) -> bool:
        return self._code == vector and len(self._ops) > 2 and bool(self._ops[2])

    @property
    def scalar(self) -> "Type":
        """A vector's element, or else the type itself."""
        return self._types.at(self._ops[1]) if self._code == vector else self

    def with_scalar(self, scalar: "Type") -> "Type":
        """A vector that is as long as this one, or else the scalar."""
        return self.with_parts([scalar]) if self.is_vector else scalar

    @property
    def name(self) -> str:
        """That of a struct or a target type, if it has one."""
        return self._types.names.get(self.id, "")

    @property
    def target_parameters(self) -> tuple[list["Type"], list[int]]:
        """A target type's types and integers."""
        end = 1 + self._ops[0]
        return [self._types[id] for id in self._ops[1:end]], self._ops[end:]

    @property
    def is_function(self) -> bool:
        return bool(self._code == function)

    @property
    def is_opaque(self) -> bool:
        """A struct without a body."""
        return self.code == TypeCode.OPAQUE

    @property
    def is_vararg(self) -> bool:
        return self.is_function and bool(self._ops[0])

    @property
    def parts(self) -> list["Type"]:
        """An array's or vector's element, a struct's fields, a function's result and parameters."""
        if self._code in (typed_pointer, target_type):
            return []
        types = self._types
        first, end = types.table.part_range(self.id)
        return [types.at(id) for id in self._ops[first:end]]

    def with_parts(self, parts: Sequence["Type"]) -> "Type":
        old = self.parts
        if list(parts) == old:
            return self
        code = TypeCode.STRUCT_ANON if self.code == TypeCode.STRUCT_NAMED else self.code
        ids = (part.id for part in parts)
        return self._types.get(code, self._ops[0], *ids, *self._ops[1 + len(old) :])


class Types:
    """`released` has the types that an edit stopped using in some place, and that may be unused."""

    def __init__(self, block: Block, typed_by_default: bool, retyped: Callable[[], None]) -> None:
        self.block = block
        self.table = table = TypeTable(block)
        self.released: set[int] = set()
        # Each type that has become equal to an earlier one, with that one. It is not written.
        self.merged: dict[int, int] = {}
        self.added_names: dict[int, str] = {}
        self._retyped = retyped
        self._views: dict[int, Type] = {}
        self._made: set[int] = set()
        self.typed_pointers = table.typed_pointers = not table.with_code(
            TypeCode.OPAQUE_POINTER
        ) and (typed_by_default or bool(table.with_code(TypeCode.POINTER)))
        if table.with_code(TypeCode.TARGET_TYPE):
            names = self.target_names.items()
            table.target_pointers = {id for id, name in names if name == _TYPED_POINTER}

    def __getitem__(self, id: int) -> Type:
        return self.at(id)

    def at(self, id: int) -> Type:
        view = self._views.get(id)
        if view is None:
            if id >= len(self.table):
                raise FormatError(f"type {id} is not in the type table", self.block.start)
            view = self._views[id] = Type(self, id)
        return view

    def vectors(self) -> list[Type]:
        return [self.at(id) for id in self.table.with_code(TypeCode.VECTOR)]

    def widths(self) -> list[int]:
        """Those of the integer types."""
        return [self.table.operands(id)[0] for id in self.table.with_code(TypeCode.INTEGER)]

    def _make(self, id: int) -> Type:
        self._made.add(id)
        return self[id]

    def get(self, code: int, *ops: int) -> Type:
        """The type with this record."""
        return self._make(self.table.get(code, list(ops)))

    def void(self) -> Type:
        return self.get(TypeCode.VOID)

    def integer(self, width: int) -> Type:
        return self._make(self.table.integer(width))

    def function(self, result: Type, *parameters: Type) -> Type:
        return self.get(TypeCode.FUNCTION, 0, result.id, *(type.id for type in parameters))

    def pointer(self, pointee: Type, space: int) -> Type:
        """A typed or an opaque pointer, as the module has them."""
        return self._make(self.table.pointer(pointee.id, space))

    def opaque(self, name: str) -> Type:
        """The struct without a body that has this name."""
        return self._named(name, TypeCode.OPAQUE, [0])

    def target(self, name: str, types: Sequence[Type] = (), integers: Sequence[int] = ()) -> Type:
        """A target extension type."""
        ops = [len(types), *(type.id for type in types), *integers]
        known = self.target_names
        type = self._named(name, TypeCode.TARGET_TYPE, ops)
        known[type.id] = name
        return type

    def _named(self, name: str, code: int, ops: list[int]) -> Type:
        table = self.table
        for id in (id for id, known in self.names.items() if known == name):
            if table.code(id) == code and table.operands(id) == ops:
                return self[id]
        id = table.add(code, ops)
        self.names[id] = self.added_names[id] = name
        return self._make(id)

    @cached_property
    def names(self) -> dict[int, str]:
        """Those of structs and target types, by id."""
        return self.table.names(self.block)

    @cached_property
    def target_names(self) -> dict[int, str]:
        """The name of each target type, by its id."""
        ids = self.table.with_code(TypeCode.TARGET_TYPE)
        return {id: self.names.get(id, "") for id in ids}

    def make_pointer(self, id: int, space: int, pointee: Type | None = None) -> None:
        """Rewrites a target type in its slot as a pointer, so all that has it follows.

        A pointee is only for a module whose pointers are all written as typed ones.
        """
        del self.target_names[id]
        self.names.pop(id, None)
        self.added_names.pop(id, None)
        if pointee:
            self._rewrite(id, TypeCode.POINTER, [pointee.id, space])
        else:
            self._rewrite(id, TypeCode.OPAQUE_POINTER, [space])

    def make_integer(self, id: int, width: int) -> None:
        """The same for a floating-point type. Its constants and instructions are the caller's."""
        self._rewrite(id, TypeCode.INTEGER, [width])

    def _rewrite(self, id: int, code: int, ops: list[int]) -> None:
        self._retyped()
        self.released.update(self.table.operands(id)[slice(*self.table.part_range(id))])
        self.table.rewrite(id, code, ops)
        self._views.pop(id, None)

    @property
    def become_typed(self) -> bool:
        """Whether its opaque pointers will be written as typed ones."""
        return bool(self.table.code(self.table.default_pointee))

    def typed_pointer(self, pointee: Type, like: Type) -> Type:
        """For types that `become_typed`: the pointer, or vector of them, with another pointee."""
        space = like.scalar.space
        if space is None:
            raise FormatError("an attribute or a signature needs a pointer", self.block.start)
        if pointee.id == self.table.default_pointee:
            return like.with_scalar(self.get(TypeCode.OPAQUE_POINTER, space))
        return like.with_scalar(self.get(TypeCode.POINTER, pointee.id, space))

    def spaces(self) -> dict[int, int]:
        """How many types there are in each address space, without those that were only inferred."""
        return self.table.spaces(self._made)

    def move_spaces(self, moves: dict[int, int], but: Collection[int] = ()) -> None:
        """Rewrites each pointer type in its slot, so everything that has the type follows."""
        self._retyped()
        self.table.move_spaces(moves, but)
        for view in self._views.values():
            if view.code in _WITH_SPACE:
                view._ops = self.table.operands(view.id)

    def merge_equal(self) -> None:
        """Makes one type of those that have become equal. Older `Type` objects may be spent."""
        self.merged = self.table.merge_equal()
        self._views = {id: one for id, one in self._views.items() if id not in self.merged}
        for id, view in self._views.items():
            view._ops = self.table.operands(id)
        self._views |= {id: self[first] for id, first in self.merged.items()}
