"""One function body, decoded with absolute ids so that it can be edited."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from formats import limits
from formats.bitstream import Block, Record
from formats.ir import roles
from formats.ir.codes import BlockId, Cast, CstCode, FuncCode
from formats.ir.metadata import Scope, read_entries
from formats.ir.resolve import SAME_SPACE_ONLY, UNKNOWN_TYPE, Role
from formats.ir.types import Type
from formats.ir.values import Value
from formats.ir.walk import NEW, Walker

if TYPE_CHECKING:
    from formats.ir.values import Function


class Line:
    """A record, with the role of each operand.

    `value` is the id of its result, and `index` its number among the original instructions.
    """

    __slots__ = ("block_id", "index", "is_instruction", "record", "roles", "type_id", "value")

    def __init__(self, block_id: int, record: Record, roles: list[int]) -> None:
        self.block_id = block_id
        self.record = record
        self.roles = roles
        self.is_instruction = False
        self.index: int | None = None
        self.value: int | None = None
        self.type_id = UNKNOWN_TYPE

    def operands(self, *wanted: int) -> list[int]:
        """The indexes of the operands that have one of these roles."""
        return [at for at, role in enumerate(self.roles) if role in wanted]


class Body:
    def __init__(self, function: "Function", block: Block, walker: Walker) -> None:
        self.function = function
        self.module = function.module
        self.edited = False
        self._block = block
        self._first = self.module.value_count
        self._next = self._first + len(function.parameters)
        self._instructions = 0
        self._nested: dict[Block, list[Line]] = {}
        self._before: dict[Line, list[Line]] = {}
        self._after: dict[Line, list[Line]] = {}
        self._removed: set[Line] = set()
        self.definitions: dict[int, Line] = {}
        self._items = [self._lift(walker, block, item) for item in block.items]
        # The block stays as it was, for searches and in case nothing is edited.
        block.revert()

    def _lift(self, walker: Walker, block: Block, item: object) -> object:
        if isinstance(item, Block) and block is self._block and item.id in roles.ROWS:
            lines = [self._lift(walker, item, record) for record in item.records]
            self._nested[item] = [line for line in lines if isinstance(line, Line)]
        if not isinstance(item, Record):
            return item
        marks, adds, value, type_id = walker.lift(block.id, block.start, item)
        line = Line(block.id, item, marks)
        if adds in (roles.STATEMENT, roles.RESULT):
            line.is_instruction, line.index = True, self._instructions
            self._instructions += 1
        if adds in (roles.RESULT, roles.CONSTANT):
            line.value, line.type_id, self._next = value, type_id, value + 1
            self.definitions[value] = line
        return line

    def touch(self) -> None:
        self.edited = True
        self.module.touch()

    def __iter__(self) -> Iterator[Line]:
        """Every line, also those of nested blocks, in order."""
        for item in self._edited_items():
            if isinstance(item, Line):
                yield item
            elif isinstance(item, Block):
                yield from self._nested.get(item, ())

    def lines_in(self, block_id: int) -> list[Line]:
        return [line for line in self if line.block_id == block_id]

    def blocks(self, block_id: int) -> list[Block]:
        """Records that hold no ids may be added to these."""
        return [block for block in self._nested if block.id == block_id]

    @cached_property
    def scope(self) -> Scope:
        blocks = self.blocks(BlockId.METADATA)
        entries = [entry for block in blocks for entry in read_entries(block, self.module.llvm)]
        return Scope(self.module, entries, self.module.metadata)

    def module_value(self, id: int) -> Value | None:
        """The module's value that an id names, looking through the body's constant casts."""
        for _ in range(limits.CAST_DEPTH):
            if not self._first <= id < NEW:
                return self.module.value(id)
            line = self.definitions.get(id)
            if not line or (line.block_id, line.record.code) != (
                BlockId.CONSTANTS,
                CstCode.CE_CAST,
            ):
                break
            if len(line.roles) < 3 or line.record.ops[0] not in (Cast.BITCAST, Cast.ADDRSPACECAST):
                break
            id = line.record.ops[2]
        return None

    def type_of(self, id: int) -> Type | None:
        """The type of a pointer, where the records state it."""
        types, parameters = self.module.types, self.function.parameters
        if not self._first <= id < NEW:
            return self.module.value(id).type
        if id - self._first < len(parameters):
            return parameters[id - self._first]
        line = self.definitions.get(id)
        if line is None:
            return None
        is_alloca = line.is_instruction and line.record.code == FuncCode.INST_ALLOCA
        if is_alloca and line.type_id == UNKNOWN_TYPE and line.record.ops:
            return types.pointer(types[line.record.ops[0]], self.module.layout.alloca_space)
        type_id = line.type_id if types.typed_pointers else line.type_id & ~SAME_SPACE_ONLY
        return types[type_id] if type_id < UNKNOWN_TYPE else None

    def fresh_id(self) -> int:
        self._next += 1
        return self._next - 1

    def add_cast(self, source: int, source_type: Type, type: Type, value: int) -> Line:
        """An addrspacecast instruction with the result `value`, to be placed."""
        ops, marks = [source, source_type.id], [Role.OF_RELATIVE, Role.OF_NO_ID]
        record = Record(FuncCode.INST_CAST, [*ops, type.id, Cast.ADDRSPACECAST])
        line = Line(BlockId.FUNCTION, record, [*marks, Role.OF_NO_ID, Role.OF_NO_ID])
        line.is_instruction, line.value, line.type_id = True, value, type.id
        self.definitions[value] = line
        return line

    def insert_before(self, instruction: Line, line: Line) -> None:
        """Operand bundles belong to the instruction after them."""
        at = self._places[instruction]
        while at and _is_bundle(self._items[at - 1]):
            at -= 1
        self._place(self._before, at, line)

    def insert_after(self, instruction: Line, line: Line) -> None:
        """Debug locations and records belong to the instruction before them."""
        self._place(self._after, self._last(instruction), line)

    def _place(self, side: dict[Line, list[Line]], at: int, line: Line) -> None:
        anchor = self._items[at]
        assert isinstance(anchor, Line)
        self.touch()
        side.setdefault(anchor, []).append(line)

    def _last(self, instruction: Line) -> int:
        at = self._places[instruction]
        while at + 1 < len(self._items):
            item = self._items[at + 1]
            if not isinstance(item, Line) or item.is_instruction or _is_bundle(item):
                break
            at += 1
        return at

    def following(self, instruction: Line) -> Line | None:
        """The original instruction that comes next."""
        at = self._last(instruction) + 1
        return next((item for item in self._items[at : at + 1] if isinstance(item, Line)), None)

    @cached_property
    def _places(self) -> dict[Line, int]:
        return {item: at for at, item in enumerate(self._items) if isinstance(item, Line)}

    @cached_property
    def _references(self) -> tuple[Counter[int], set[int]]:
        """How often each value is referred to, and which instructions have attachments."""
        values = (line.record.ops[at] for line in self for at in line.operands(*Role.VALUES))
        attached = (line.record.ops[0] for line in self if line.operands(Role.OF_INSTRUCTION))
        return Counter(values), set(attached)

    def references(self, id: int) -> int:
        """How often the body referred to a value when this was first asked: uses and its name."""
        return self._references[0][id]

    def remove(self, instruction: Line) -> bool:
        """Removes an original instruction, unless it has debug info or attachments."""
        if instruction not in self._places or instruction.index in self._references[1]:
            return False
        if self._last(instruction) != self._places[instruction]:
            return False
        self.touch()
        self._removed.add(instruction)
        return True

    def _edited_items(self) -> Iterator[object]:
        for item in self._items:
            if not isinstance(item, Line):
                yield item
                continue
            yield from self._before.get(item, ())
            if item not in self._removed:
                yield item
            yield from self._after.get(item, ())

    def lower(self, walker: Walker) -> None:
        """Puts the edited body into its block, with the ids that the walker's shifts give."""
        lines = list(self)
        arguments = len(self.function.parameters)
        values = list(range(self._next - self._first))
        results = [line.value for line in lines if line.value is not None]
        for place, value in enumerate(results, arguments):
            values[value - self._first] = place
        indexes = [0] * self._instructions
        for place, line in enumerate(line for line in lines if line.is_instruction):
            if line.index is not None:
                indexes[line.index] = place
        walker.values.set_locals(values)
        walker.instructions.set_locals(indexes)
        base, position = self._first + len(self.module.added_values), arguments
        for line in lines:
            if line.index is None and line.is_instruction:
                _drop_source_type(line, values, self._first, position)
            walker.lower(line.record, line.roles, base + position)
            position += line.value is not None
        walker.values.set_locals([])
        walker.instructions.set_locals([])
        items = list(self._edited_items())
        for item in items:
            if isinstance(item, Block) and item not in self._nested:
                walker.renumber(item)
        self._block.items = [item.record if isinstance(item, Line) else item for item in items]


def _is_bundle(item: object) -> bool:
    return isinstance(item, Line) and item.record.code == FuncCode.OPERAND_BUNDLE


def _drop_source_type(cast: Line, places: list[int], first: int, position: int) -> None:
    """An added cast states its source's type only if the source lies ahead."""
    local = cast.record.ops[0] - first
    if not 0 <= local < len(places) or places[local] < position:
        del cast.record.ops[1], cast.roles[1]
