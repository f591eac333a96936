"""Values, and the module's constants. Constants are shared, so none is edited in its slot."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from formats.bitstream import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.codes import BlockId, Cast, CstCode
from formats.ir.records import require
from formats.ir.survey import constant_types
from formats.ir.types import Type
from formats.ir.values import Value
from formats.ir.walk import NEW

if TYPE_CHECKING:
    from formats.ir.module import Module

_LEAST_OPERANDS = {CstCode.INTEGER: 1, CstCode.CE_CAST: 3}
# Constants whose type is that of the function that they name in their second operand.
CODE_ADDRESSES = (CstCode.BLOCKADDRESS, CstCode.DSO_LOCAL_EQUIVALENT, CstCode.NO_CFI_VALUE)


class Constant(Value):
    __slots__ = ("type_id",)

    def __init__(self, module: "Module", record: Record, id: int, type_id: int) -> None:
        super().__init__(module, record, id)
        self.type_id = type_id

    @property
    def type(self) -> Type:
        return self.module.types[self.type_id]

    @property
    def integer(self) -> int | None:
        """The value without a sign, if this is an integer of up to 64 bits."""
        code, width = self.record.code, self.type.width
        if width is None or width > 64 or code not in (CstCode.NULL, CstCode.INTEGER):
            return None
        op = self.record.get(0) if code == CstCode.INTEGER else 0
        signed = -(op >> 1) if op & 1 else op >> 1
        return (1 << 63 if op == 1 else signed) & ((1 << width) - 1)

    @property
    def is_string(self) -> bool:
        """Bytes, and not all of them 0."""
        return self.record.code in (CstCode.STRING, CstCode.CSTRING)

    @property
    def cast_source(self) -> tuple[int, Value] | None:
        if self.record.code != CstCode.CE_CAST:
            return None
        return self.record.get(0), self.module.value(self.record.get(2))

    @property
    def operands(self) -> list[Value]:
        """An aggregate's elements."""
        ids = self.record.ops if self.record.code == CstCode.AGGREGATE else []
        return [self.module.value(id) for id in ids]


class Constants:
    def __init__(self, module: "Module") -> None:
        self._module = module
        self._integers: dict[tuple[int | None, int | None], Constant] = {}
        self._made: dict[tuple[int, ...], Constant] = {}
        self._views: dict[int, Constant] = {}
        self._first = len(module.symbols.original)
        self.added: list[Constant] = []
        self._blocks = module.find_blocks(BlockId.CONSTANTS)
        # The type of each constant that was read.
        self.type_ids: list[int] = []
        for block in self._blocks:
            stated = constant_types(block)
            default = self._default_type(block) if stated and stated[0] is None else 0
            self.type_ids += [default if id is None else id for id in stated]

    @cached_property
    def _records(self) -> list[Record]:
        return [r for block in self._blocks for r in block.records if r.code != CstCode.SETTYPE]

    def at(self, index: int) -> Constant:
        if index not in self._views:
            module, record = self._module, self._records[index]
            require(self._blocks[0], record, _LEAST_OPERANDS.get(record.code, 0))
            self._views[index] = Constant(module, record, self._first + index, self.type_ids[index])
        return self._views[index]

    def with_code(self, *codes: int) -> list[Constant]:
        found = [self.at(i) for i, record in enumerate(self._records) if record.code in codes]
        return found + [constant for constant in self.added if constant.record.code in codes]

    def _default_type(self, block: Block) -> int:
        """A block starts out with i32."""
        types = self._module.types
        for id in range(len(types.records)):
            if types[id].width == 32:
                return id
        raise FormatError("a constant has no type", block.start)

    def __iter__(self) -> Iterator[Constant]:
        return iter([*map(self.at, range(len(self._records))), *self.added])

    def get(self, type: Type, code: int, *ops: int) -> Constant:
        """A constant with this record, added if it was not added before."""
        key = (type.id, code, *ops)
        known = self._made.get(key)
        if known is None or (known.type_id, known.record.code, *known.record.ops) != key:
            module = self._module
            id = NEW + len(module.added_values)
            known = self._made[key] = Constant(module, Record(code, list(ops)), id, type.id)
            module.touch()
            module.added_values.append(known)
            self.added.append(known)
        return known

    def integer(self, number: int, width: int = 32) -> Constant:
        if not 1 <= width <= 64 or not -(1 << width - 1) <= number < 1 << width:
            raise Refusal(f"{number} does not fit i{width}")
        number &= (1 << width) - 1
        if not self._integers:
            self._integers = {
                (c.type.width, c.integer): c for c in self.with_code(CstCode.NULL, CstCode.INTEGER)
            }
        if (width, number) not in self._integers:
            signed = number - (number >> width - 1 << width)
            op = (signed << 1 if signed >= 0 else -signed << 1 | 1) & (1 << 64) - 1
            type = self._module.types.integer(width)
            self._integers[width, number] = self.get(type, CstCode.INTEGER, op)
        return self._integers[width, number]

    def aggregate(self, type: Type, elements: Sequence[Value]) -> Constant:
        return self.get(type, CstCode.AGGREGATE, *(element.id for element in elements))

    def cast(self, value: Value, type: Type) -> Value:
        """A pointer as another pointer type: itself, a bitcast or an addrspacecast."""
        source = value.type
        if source is type:
            return value
        if source.space is None or type.space is None:
            raise Refusal("only a pointer can be cast to a pointer")
        opcode = Cast.BITCAST if source.space == type.space else Cast.ADDRSPACECAST
        return self.get(type, CstCode.CE_CAST, opcode, source.id, value.id)
