"""Mends what refers to code, when the types of pointers move and the code does not."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from formats.bitstream import Record
from formats.errors import Refusal
from formats.ir.codes import BlockId, Cast, CstCode, TypeCode
from formats.ir.constants import CODE_ADDRESSES, Constant
from formats.ir.resolve import Role
from formats.ir.types import Type
from formats.ir.values import Global, Value
from formats.ir.walk import USED

if TYPE_CHECKING:
    from formats.ir.module import Module


def cast_uses(module: "Module", expected: Mapping[Global, Callable[[], Type]]) -> set[Global]:
    """Casts each global to the type that its users expect, and returns those that needed it.

    Calls to it stay direct, and metadata names it with its new type. Aliases are not changed.
    """
    by_id = {symbol.id: symbol for symbol in expected}
    cast: set[Global] = set()

    def mend(record: Record, roles: list[int]) -> bool:
        places = [
            (at, role, by_id[record.ops[at]])
            for at, role in enumerate(roles)
            if (role == Role.OF_WRAPPED or role in Role.USES) and record.ops[at] in by_id
        ]
        for at, role, symbol in places:
            if role == Role.OF_WRAPPED:
                record.ops[at - 1] = symbol.type.id
            else:
                record.ops[at] = replacement(symbol).id
        return bool(places)

    def replacement(symbol: Global) -> Value:
        cast.add(symbol)
        return module.constants.cast(symbol, expected[symbol]())

    for constant in module.constants:
        if (symbol := _code_address(constant.record, by_id)) is not None:
            _cast_in_place(constant, symbol)
            cast.add(symbol)
        else:
            mend(constant.record, _roles(module, BlockId.CONSTANTS, constant.record))
    for variable in module.symbols.variables:
        if isinstance(value := variable.initializer, Global) and value in expected:
            variable.initializer = replacement(value)
    for entry in (*module.metadata.entries, *module.metadata.added):
        if isinstance(entry, Record) and mend(entry, _roles(module, BlockId.METADATA, entry)):
            module.metadata.touch()
    for body in module.bodies.referring_to(expected, USED):
        for line in body:
            if line.block_id == BlockId.CONSTANTS and (symbol := _code_address(line.record, by_id)):
                raise Refusal(
                    f"{body.function} takes an address inside {symbol}, which cannot move"
                )
            if mend(line.record, line.roles):
                body.touch()
    return cast


def takes_function_addresses(module: "Module") -> bool:
    """Whether anything other than a call refers to a function."""
    functions = module.symbols.functions
    ids = {function.id for function in functions}
    records = [(BlockId.METADATA, e) for e in module.metadata.entries if isinstance(e, Record)]
    records += [(BlockId.CONSTANTS, constant.record) for constant in module.constants]
    for block_id, record in records:
        if not ids.isdisjoint(record.ops):
            marks = zip(record.ops, _roles(module, block_id, record), strict=True)
            if any(id in ids and role in (*Role.USES, Role.OF_WRAPPED) for id, role in marks):
                return True
    held = [v.initializer for v in module.symbols.variables]
    held += [alias.target for alias in module.symbols.aliases]
    if any(value and value.id in ids for value in held):
        return True
    lines = (line for body in module.bodies.referring_to(functions, USED) for line in body)
    wanted = (*Role.USES, Role.OF_WRAPPED)
    return any(line.record.ops[at] in ids for line in lines for at in line.operands(*wanted))


def keep_inline_asm_in_zero(module: "Module") -> None:
    """Inline assembly is a constant in space 0, whatever type its record states.

    A release build of LLVM overlooks another type, and one with assertions aborts on it.
    """
    for index in module.bodies.survey.assembling:
        body = module.bodies.lift(index)
        for block in body.blocks(BlockId.CONSTANTS):
            items: list[object] = []
            stated = None
            for item in block.items:
                code = item.code if isinstance(item, Record) else None
                if isinstance(item, Record) and code == CstCode.SETTYPE and item.size():
                    stated = module.types[item.get(0)]
                if code in CstCode.INLINEASMS and stated and stated.space:
                    body.touch()
                    zero, back = (
                        Record(CstCode.SETTYPE, [t.id]) for t in (stated.in_space(0), stated)
                    )
                    items += [zero, item, back]
                else:
                    items.append(item)
            block.items = items


def _roles(module: "Module", block_id: int, record: Record) -> list[int]:
    copy = Record(record.code, record.ops)
    return module.bodies.walker.lift(block_id, module.block.start, copy)[0]


def _code_address(record: Record, by_id: Mapping[int, Global]) -> Global | None:
    return by_id.get(record.ops[1]) if record.code in CODE_ADDRESSES and record.ops[1:] else None


def _cast_in_place(constant: Constant, function: Global) -> None:
    """A blockaddress is in its function's space, so its slot becomes a cast of a new one."""
    record, type = constant.record, constant.type.in_space(function.space)
    moved = function.module.constants.get(type, record.code, function.type.id, *record.ops[1:])
    record.code, record.ops = CstCode.CE_CAST, [Cast.ADDRSPACECAST, type.id, moved.id]


def entry_spaces(array: Type) -> list[int | None]:
    """The address space of an array's elements, or of each of their fields."""
    elements = array.parts if array.code == TypeCode.ARRAY else []
    return [field.space for element in elements for field in _fields(element)]


def with_entry_spaces(array: Value, spaces: Sequence[int | None]) -> Value:
    """An array whose pointers are cast to these spaces."""
    (element,) = array.type.parts
    pairs = zip(_fields(element), spaces, strict=True)
    fields = [field if space is None else field.in_space(space) for field, space in pairs]
    element = element.with_parts(fields) if element.parts else fields[0]
    return _converted(array, array.type.with_parts([element]))


def _fields(element: Type) -> list[Type]:
    return element.parts or [element]


def _converted(value: Value, type: Type, depth: int = 2) -> Value:
    constants = value.module.constants
    if type is value.type:
        return value
    if isinstance(value, Constant):
        if value.record.code in (CstCode.NULL, CstCode.UNDEF, CstCode.POISON):
            return constants.get(type, value.record.code)
        if value.record.code == CstCode.AGGREGATE and depth:
            parts = zip(value.operands, cycle(type.parts))
            return constants.aggregate(type, [_converted(*part, depth - 1) for part in parts])
    return constants.cast(value.strip_casts(), type)
