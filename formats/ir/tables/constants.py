"""The module's constants. They are shared, so an edit makes new ones."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.scanner import AT_END, AT_RECORD, Scanner
from cython.cimports.formats.bitstream.tree import Block, Record

from formats import limits
from formats.errors import Refusal
from formats.ir.schema import BlockId, Cast, CstCode
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.records import too_short
from formats.ir.tables.types import Type
from formats.ir.tables.values import NEW, Value
from formats.light import Any, Collection, Iterator, Sequence, cached_property

settype = cython.declare(cython.ulonglong, CstCode.SETTYPE)
integer = cython.declare(cython.ulonglong, CstCode.INTEGER)
null = cython.declare(cython.ulonglong, CstCode.NULL)
numbers = cython.declare(cython.ulonglong, 1 << CstCode.NULL | 1 << CstCode.INTEGER)
data = cython.declare(cython.ulonglong, CstCode.DATA)
ce_cast = cython.declare(cython.ulonglong, CstCode.CE_CAST)
POINTER_CASTS = (Cast.BITCAST, Cast.ADDRSPACECAST)
pointer_casts = cython.declare(cython.ulonglong, sum([1 << cast for cast in POINTER_CASTS]))
cast_depth = cython.declare(cython.int, limits.CAST_DEPTH)
# Where the pointer is in each record of a getelementptr. The old ones may lack their first field.
GEPS: dict[int, int | None] = {
    **dict.fromkeys((CstCode.CE_GEP_OLD, CstCode.CE_INBOUNDS_GEP), None),
    **dict.fromkeys((CstCode.CE_GEP, CstCode.CE_GEP_WITH_INRANGE_INDEX_OLD), 3),
    CstCode.CE_GEP_WITH_INRANGE: 6,
}
geps = sum([1 << code for code in GEPS])


def source_at(record: Record) -> cython.Py_ssize_t:
    """The operand that a cast or a getelementptr starts from, or 0. The one before has its type."""
    if record.code == ce_cast:
        return 2
    if not geps >> min(record.code, 63) & 1:
        return 0
    return GEPS[record.code] or 1 + (record.size() & 1)


def check_length(record: Record) -> cython.int:
    """For the operands that a constant's methods take without asking."""
    least: cython.Py_ssize_t = record.code == integer
    if record.code == ce_cast or geps >> min(record.code, 63) & 1:
        least = source_at(record) + 1
    if record.size() < least:
        raise too_short(BlockId.CONSTANTS, record)
    return 0


def field_number(code: cython.ulonglong, first: cython.ulonglong) -> cython.ulonglong:
    """The field that a constant picks as an index into a struct, from its first operand."""
    return first >> 1 if code == integer else first if code == data else 0


class ConstantTypes:
    """The type id and the `field_number` of each constant that was read, from a quick scan.

    `codes` has a bit for each code that occurs. Those from 63 up share the last.
    """

    def __init__(self, blocks: list[Block], i32: cython.ulonglong, typed: cython.bint) -> None:
        self.type_ids, self.fields = Operands(), Operands()
        self.codes: int = 0
        scanner: Scanner = Scanner()
        ops: Operands = scanner.cursor.ops
        # Only a typed pointer's getelementptr needs the fields.
        wanted: cython.ulonglong = 1 << settype | (1 << integer | 1 << data if typed else 0)
        for block in blocks:
            scanner.open(block)
            type_id: cython.ulonglong = i32
            while True:
                found: cython.int = scanner.step(wanted, ~wanted)
                for _ in range(scanner.passed):
                    self.type_ids.push(type_id)
                    self.fields.push(0)
                if found == AT_END:
                    break
                self.codes |= cython.cast(cython.ulonglong, 1) << min(scanner.cursor.code, 63)
                if found == AT_RECORD and scanner.cursor.code != settype:
                    self.type_ids.push(type_id)
                    self.fields.push(
                        field_number(scanner.cursor.code, ops.at[0] if ops.size else 0)
                    )
                elif found == AT_RECORD and ops.size:
                    type_id = ops.at[0]
            self.codes |= scanner.cursor.skipped

    def __len__(self) -> int:
        return int(self.type_ids.size)

    def type_id(self, index: cython.Py_ssize_t) -> int:
        if not 0 <= index < self.type_ids.size:
            raise IndexError(index)
        return int(self.type_ids.at[index])


class Constant(Value):
    def __init__(self, module: ModuleBlock, record: Record, id: int, type_id: int) -> None:
        self.module, self.id, self.record, self.type_id = module, id, record, type_id

    def operand(self, id: int) -> Value:
        value: Value = self.module.value(id)
        return value

    @property
    def type(self) -> Type:
        type: Type = self.module.types[self.type_id]
        return type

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
        if self.record.code != ce_cast:
            return None
        return self.record.get(0), self.operand(self.record.get(2))

    @property
    def same_as(self) -> Value | None:
        if self.record.code not in GEPS:
            return None
        at = source_at(self.record)
        for id in self.record.ops[at + 2 :: 2]:
            if not isinstance(index := self.operand(id), Constant) or index.integer != 0:
                return None
        pointer = self.operand(self.record.get(at))
        return pointer if pointer.type is self.type else None

    @property
    def operands(self) -> list[Value]:
        """An aggregate's elements."""
        ids = self.record.ops if self.record.code == CstCode.AGGREGATE else []
        return [self.operand(id) for id in ids]


def _is_like(record: Record, codes: Collection[int], opcode: int | None) -> bool:
    return record.code in codes and (opcode is None or not record.size() or record.get(0) == opcode)


def signed_operand(number: int, width: int) -> int:
    """How an INTEGER record spells a number: its magnitude, with the sign in bit 0."""
    if not 1 <= width <= 64 or not -(1 << width - 1) <= number < 1 << width:
        raise Refusal(f"{number} does not fit i{width}")
    if 0 <= number < 1 << width - 1:
        return number << 1
    number &= (1 << width) - 1
    signed = number - (number >> width - 1 << width)
    return (signed << 1 if signed >= 0 else -signed << 1 | 1) & (1 << 64) - 1


class Constants:
    """Their ids follow those of the globals, from `first` up to `end`."""

    def __init__(self, module: ModuleBlock, first: int) -> None:
        self._module = module
        self._integers: dict[int, dict[int, int]] = {}
        self._made: dict[tuple[int, ...], Constant] = {}
        self._views: dict[int, Constant] = {}
        self.added: list[Constant] = []
        self._blocks = blocks = module.find_blocks(BlockId.CONSTANTS)
        if blocks and module.block.index(blocks[0]) < module.after_globals():
            raise Refusal("constants come before a global, which no LLVM writes", blocks[0].start)
        self.types = types = module.types
        self.scanned = ConstantTypes(blocks, types.integer(32).id, types.typed_pointers)
        self.first, self.end = first, first + len(self.scanned)

    @cached_property
    def records(self) -> list[Record]:
        """Those that were read, in the order of their ids."""
        record: Record
        return [
            record for block in self._blocks for record in block.records if record.code != settype
        ]

    def at(self, index: int) -> Constant:
        view = self._views.get(index)
        if view is None:
            id, type_id = self.first + index, self.scanned.type_id(index)
            view = self._views[index] = Constant(self._module, self.record(id), id, type_id)
        return view

    def record(self, id: int) -> Record:
        """A constant's, without making an object for it."""
        record: Record
        if id >= NEW:
            record = self._module.added_values[id - NEW].record  # type: ignore[attr-defined]
            return record
        record = self.records[id - self.first]
        check_length(record)
        return record

    def past_conversions(self, id: int) -> int:
        """Follows casts and getelementptrs inwards, to the source of the last `ptrtoint` or such.

        It may stop at an earlier one. Without any, this is `id` itself.
        """
        at: cython.Py_ssize_t
        found: cython.ulonglong = id
        inner: cython.ulonglong = id
        first: cython.ulonglong = self.first
        records: list[Record] = self.records
        for _ in range(cast_depth):
            if inner - first >= cython.cast(cython.ulonglong, len(records)):
                break
            record: Record = records[inner - first]
            check_length(record)
            if not (at := source_at(record)):
                break
            inner = record.get(at)
            if record.code == ce_cast and not pointer_casts >> min(record.get(0), 63) & 1:
                found = inner
        return int(found)

    def may_have(self, wanted: cython.ulonglong) -> bool:
        """By a bit for each code. Once a block is decoded, its records may have been edited."""
        block: Block
        record: Record
        codes: cython.ulonglong = cython.cast(ConstantTypes, self.scanned).codes
        are_decoded = any([block.decoded is not None for block in self._blocks])  # noqa: C419
        if are_decoded and not codes & wanted:
            for record in self.records:
                codes |= cython.cast(cython.ulonglong, 1) << min(record.code, 63)
        return bool(codes & wanted)

    def ids(self, *codes: int, opcode: int | None = None) -> list[int]:
        """Of those with one of the codes. With an `opcode`, only the expressions that have it."""
        id: cython.Py_ssize_t
        record: Record
        wanted: cython.ulonglong = sum({1 << min(code, 63) for code in codes})
        first: cython.ulonglong = opcode or 0
        found = []
        for id, record in enumerate(self.records if self.may_have(wanted) else (), self.first):
            is_wanted: cython.bint = wanted >> min(record.code, 63) & 1
            if is_wanted and opcode is not None and record.size():
                is_wanted = record.get(0) == first
            is_certain: cython.bint = opcode is None and record.code < 63
            if is_wanted and (is_certain or _is_like(record, codes, opcode)):
                found.append(id)
        return found + [c.id for c in self.added if _is_like(c.record, codes, opcode)]

    def geps_on(self, ids: Collection[int]) -> list[Constant]:
        """The getelementptrs that were read, and start from one of these values."""
        id: cython.Py_ssize_t
        record: Record
        found: list[Any] = []
        for id, record in enumerate(self.records if self.may_have(geps) else (), self.first):
            if geps >> min(record.code, 63) & 1:
                check_length(record)
                if record.get(source_at(record)) in ids:
                    found.append(self._module.value(id))
        return found

    def with_code(self, *codes: int, opcode: int | None = None) -> list[Constant]:
        """The same as objects."""
        found: list[Any] = [self._module.value(id) for id in self.ids(*codes, opcode=opcode)]
        return found

    def __iter__(self) -> Iterator[Constant]:
        return iter([*map(self.at, range(len(self.records))), *self.added])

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

    def _numbers_of(self, type_id: cython.ulonglong) -> dict[int, int]:
        """The id of each integer of a type, by its operand."""
        record: Record
        index: cython.Py_ssize_t
        type_ids: Operands = cython.cast(ConstantTypes, self.scanned).type_ids
        found = {}
        for index, record in enumerate(self.records if self.may_have(numbers) else ()):
            if (
                index < type_ids.size
                and type_ids.at[index] == type_id
                and record.code in (null, integer)
            ):
                check_length(record)
                found[record.get(0) if record.code == integer else 0] = self.first + index
        for constant in self.added:
            record = constant.record
            if constant.type_id == type_id and record.code in (null, integer):
                found[record.get(0) if record.code == integer else 0] = constant.id
        return found

    def integer(self, number: int, width: int = 32) -> Constant:
        operand = signed_operand(number, width)
        type = self.types.integer(width)
        if type.id not in self._integers:
            self._integers[type.id] = self._numbers_of(type.id)
        id = self._integers[type.id].get(operand)
        known: Any = None if id is None else self._module.value(id)
        return known or self.get(type, CstCode.INTEGER, operand)

    def aggregate(self, type: Type, elements: Sequence[Value]) -> Constant:
        return self.get(type, CstCode.AGGREGATE, *(element.module_id for element in elements))

    def cast(self, value: Value, type: Type) -> Value:
        """A pointer as another pointer type: itself, a bitcast or an addrspacecast."""
        source = value.type
        if source is type:
            return value
        if source.space is None or type.space is None:
            raise Refusal("only a pointer can be cast to a pointer")
        opcode = Cast.BITCAST if source.space == type.space else Cast.ADDRSPACECAST
        return self.get(type, CstCode.CE_CAST, opcode, source.id, value.module_id)
