"""Values, and the module's constants. Constants are shared, so none is edited in its slot."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from formats.bitstream import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.codes import BlockId, Cast, CstCode
from formats.ir.records import require
from formats.ir.types import Type
from formats.ir.walk import NEW

if TYPE_CHECKING:
    from formats.ir.module import Module

_LEAST_OPERANDS = {CstCode.SETTYPE: 1, CstCode.INTEGER: 1, CstCode.CE_CAST: 3}
# Constants whose type is that of the function that they name in their second operand.
CODE_ADDRESSES = (CstCode.BLOCKADDRESS, CstCode.DSO_LOCAL_EQUIVALENT, CstCode.NO_CFI_VALUE)


class Value:
    """A global or a constant. There is one object for each, so `is` compares them."""

    __slots__ = ("id", "module", "record")

    def __init__(self, module: "Module", record: Record, id: int) -> None:
        self.module = module
        self.record = record
        self.id = id

    @property
    def type(self) -> Type:
        raise NotImplementedError

    def strip_casts(self, address_spaces: bool = True) -> "Value":
        """The value under any bitcasts, and under addrspacecasts unless told otherwise."""
        opcodes = (Cast.BITCAST, Cast.ADDRSPACECAST) if address_spaces else (Cast.BITCAST,)
        value, seen = self, set()
        while isinstance(value, Constant) and value.cast_opcode in opcodes:
            if value in seen:
                raise FormatError("a constant is a cast of itself", self.module.block.start)
            seen.add(value)
            value = value.operands[0]
        return value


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
        op = self.record.ops[0] if code == CstCode.INTEGER else 0
        signed = -(op >> 1) if op & 1 else op >> 1
        return (1 << 63 if op == 1 else signed) & ((1 << width) - 1)

    @property
    def cast_opcode(self) -> int | None:
        return self.record.ops[0] if self.record.code == CstCode.CE_CAST else None

    @property
    def operands(self) -> list[Value]:
        """An aggregate's elements, or a cast's source."""
        code, ops = self.record.code, self.record.ops
        ids = ops if code == CstCode.AGGREGATE else ops[2:3] if code == CstCode.CE_CAST else []
        return [self.module.value(id) for id in ids]


class Constants:
    def __init__(self, module: "Module") -> None:
        self._module = module
        self._integers: dict[tuple[int | None, int | None], Constant] = {}
        self._made: dict[tuple[int, ...], Constant] = {}
        self.original: list[Constant] = []
        self.added: list[Constant] = []
        id = len(module.symbols.original)
        for block in module.find_blocks(BlockId.CONSTANTS):
            type_id = None
            for record in block.records:
                require(block, record, _LEAST_OPERANDS.get(record.code, 0))
                if record.code == CstCode.SETTYPE:
                    type_id = record.ops[0]
                    continue
                if type_id is None:
                    type_id = self._default_type(block)
                self.original.append(Constant(module, record, id, type_id))
                id += 1

    def _default_type(self, block: Block) -> int:
        """A block starts out with i32."""
        types = self._module.types
        for id in range(len(types.records)):
            if types[id].width == 32:
                return id
        raise FormatError("a constant has no type", block.start)

    def __iter__(self) -> Iterator[Constant]:
        return iter([*self.original, *self.added])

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
            self._integers = {(c.type.width, c.integer): c for c in self.original}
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
