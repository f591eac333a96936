"""Casts between typed pointers, and the constants that need them. `typed_pointers` says where.

An opaque pointer type stays in the table, and is written as `i8*`. So every type that is made of
one follows, and only values whose pointee matters get another type. A constant keeps its type: one
that computes another pointer becomes a cast of that, which LLVM folds where it is cast back.
"""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Record
from cython.cimports.formats.ir.body.arena import (
    NEW,
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_local,
    type_of,
)
from cython.cimports.formats.ir.body.operands import OperandReader
from cython.cimports.formats.ir.body.plans import (
    BUNDLE,
    CONSTANT,
    MENTION,
    TYPE_OF_NEXT,
    VALUE,
    find_plan,
    plans,
)
from cython.cimports.formats.ir.body.pointer_casts import DECIDED, Facts, FactsPointer, is_opaque
from cython.cimports.formats.ir.body.result_types import _field_number, _like, _member
from cython.cimports.formats.ir.tables.constants import geps
from cython.cimports.formats.ir.tables.globals import Global, type_field
from cython.cimports.formats.ir.tables.type_table import NO_TYPE, TypeTable, type_record

from formats.errors import FormatError, Refusal
from formats.ir.schema import BlockId, Cast, CstCode, FuncCode, TypeCode
from formats.ir.tables.constants import Constants
from formats.light import Iterable

typed_pointer = cython.declare(cython.ulonglong, TypeCode.POINTER)
opaque_pointer = cython.declare(cython.ulonglong, TypeCode.OPAQUE_POINTER)
vector = cython.declare(cython.ulonglong, TypeCode.VECTOR)
function_block = cython.declare(cython.ulonglong, BlockId.FUNCTION)
constants_block = cython.declare(cython.ulonglong, BlockId.CONSTANTS)
bitcast = cython.declare(cython.ulonglong, Cast.BITCAST)
inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
inst_phi = cython.declare(cython.ulonglong, FuncCode.INST_PHI)
ce_cast = cython.declare(cython.ulonglong, CstCode.CE_CAST)
aggregate = cython.declare(cython.ulonglong, CstCode.AGGREGATE)
undef = cython.declare(cython.ulonglong, CstCode.UNDEF)
inline_asm = cython.declare(cython.ulonglong, CstCode.INLINEASM)
# These have the type of the global that they mention.
_STAND_INS = (CstCode.DSO_LOCAL_EQUIVALENT, CstCode.NO_CFI_VALUE)
stand_ins = cython.declare(cython.ulonglong, sum([1 << code for code in _STAND_INS]))
MOST_IDLE_FACTS = cython.declare(cython.ulonglong, 1 << 15)


def _key(id: cython.ulonglong, type_id: cython.ulonglong) -> cython.ulonglong:
    return (id << 1 | (id >= NEW)) << 31 ^ type_id


class PointerCasts:
    """`globals` has the typed pointer of each global, by `module_index`, and else NO_TYPE.

    `assembly` has the operands of inline assembly by its id: each call makes its own constant.
    """

    def __init__(self, types: TypeTable, constants: Constants) -> None:
        self.types, self.constants = types, constants
        self.globals, self.ops = Operands(), Operands()
        self.memory, self.fact_count = Operands(), 0
        self.assembly: dict[int, list[int]] = {}
        self.own_assembly: dict[int, list[int]] = {}
        self.shared: dict[int, int] = {}
        self.nearby: dict[int, int] = {}
        self.count: int = 0

    def take_globals(self, symbols: Iterable[Global], program_space: cython.ulonglong) -> None:
        symbol: Global
        for symbol in symbols:
            id: cython.ulonglong = symbol.id
            index: cython.Py_ssize_t = id if id < NEW else self.constants.end + id - NEW
            while self.globals.size <= index:
                self.globals.push(NO_TYPE)
            opaque: cython.ulonglong = symbol.type_id(self.types, program_space)
            if opaque != self.scalar(opaque):
                raise FormatError(f"the address of {symbol} is a vector")
            self.globals.at[index] = self.pointer_to(symbol._get(type_field), opaque)

    def start(self, arena: Arena) -> cython.int:
        i: cython.Py_ssize_t
        self.arena = arena
        self.reader: OperandReader = None
        self.constants_end = NONE
        self.shared.clear()
        self.nearby.clear()
        self.own_assembly.clear()
        self.memory.reserve((arena.local_count + 1) * cython.sizeof(Facts) // 8)
        self.facts: FactsPointer = cython.cast(FactsPointer, self.memory.at)
        self.fact_count = arena.local_count
        entry: cython.int = arena.boundaries.at[0] if arena.boundaries.size else NONE
        for i in range(arena.local_count):
            self.facts[i] = Facts(arena.locals[i].type, entry, NONE, DECIDED)
        return 0

    def finish(self) -> cython.int:
        """Frees the facts of a huge body, whose encoding needs the room."""
        if self.fact_count > MOST_IDLE_FACTS:
            self.memory, self.facts, self.fact_count = Operands(), cython.NULL, 0
        return 0

    # Types

    def scalar(self, type_id: cython.ulonglong) -> cython.ulonglong:
        record: cython.p_ulonglong = type_record(self.types, type_id)
        return record[3] if record[0] == vector else type_id

    def opaque_type(self, id: cython.ulonglong) -> cython.ulonglong:
        index: cython.ulonglong = id - self.arena.first_local
        return self.facts[index].opaque_type if index < self.fact_count else type_of(self.arena, id)

    def was_opaque(self, id: cython.ulonglong) -> cython.bint:
        return is_opaque(self.types, self.opaque_type(id))

    def typed(self, id: cython.ulonglong) -> cython.ulonglong:
        """The type that a value is written with."""
        first_local: cython.ulonglong = self.arena.first_local
        if id < first_local or id >= NEW:
            index: cython.ulonglong = id if id < NEW else first_local + id - NEW
            is_listed: cython.bint = index < cython.cast(cython.ulonglong, self.globals.size)
            if is_listed and self.globals.at[index] != NO_TYPE:
                return self.globals.at[index]
        return type_of(self.arena, id)

    def is_constant(self, id: cython.ulonglong) -> cython.bint:
        local: LocalPointer = find_local(self.arena, id)
        return not local or (local.node != NONE and self.arena.nodes[local.node].role == CONSTANT)

    def pointee(self, type_id: cython.ulonglong) -> cython.ulonglong:
        if is_opaque(self.types, type_id):
            return self.types.default_pointee
        return self.types.pointee(self.scalar(type_id))

    def pointer_to(self, pointee: cython.ulonglong, like: cython.ulonglong) -> cython.ulonglong:
        """In the address space of the pointer `like`, and as many as that has elements."""
        record: cython.p_ulonglong = type_record(self.types, self.scalar(like))
        if record[0] not in (typed_pointer, opaque_pointer) or not self.types.code(pointee):
            raise FormatError("a record has operands of the wrong types")
        ops = cython.declare(
            cython.ulonglong[2], [pointee, record[2 + (record[0] == typed_pointer)]]
        )
        if pointee == self.types.default_pointee:
            made: cython.ulonglong = self.types.intern(opaque_pointer, ops + 1, 1)
        else:
            made = self.types.intern(typed_pointer, ops, 2)
        return made if like == self.scalar(like) else _like(self.arena, like, made)

    def is_alike(self, type_id: cython.ulonglong, opaque: cython.ulonglong) -> cython.bint:
        """Whether a type is this opaque pointer, but for its pointee."""
        if self.pointee(type_id) == NO_TYPE or not is_opaque(self.types, opaque):
            return False
        byte: cython.ulonglong = self.types.default_pointee
        return self.pointer_to(byte, type_id) == self.pointer_to(byte, opaque)

    def address(
        self, handle: cython.int, source: cython.ulonglong, like: cython.ulonglong
    ) -> cython.ulonglong:
        """The type of a getelementptr, be it a constant or an instruction."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        node: NodePointer = arena.nodes + handle
        seen: cython.int = 0
        for i in range(node.first, node.first + node.count):
            if arena.operands[i].kind >= VALUE:
                # The pointer comes first, and then an index that steps over whole pointees.
                seen += 1
                if seen > 2:
                    source = _member(arena, source, _field_number(arena, arena.operands[i].value))
        return self.pointer_to(source, like)

    # Casts

    def restate(self, handle: cython.int) -> cython.void:
        """Mends the types that a record states for its operands."""
        i: cython.Py_ssize_t
        node: NodePointer = self.arena.nodes + handle
        ops: OperandPointer = self.arena.operands + node.first
        for i in range(node.count - 1):
            # In a blockaddress, Zig states the function's own type, which later readers ignore.
            is_pointer: cython.bint = (
                is_opaque(self.types, ops[i].value) or ops[i + 1].kind == MENTION
            )
            if ops[i].kind == TYPE_OF_NEXT and is_pointer:
                ops[i].value = self.typed(ops[i + 1].value)

    def convert(
        self, handle: cython.int, index: cython.Py_ssize_t, type_id: cython.ulonglong
    ) -> cython.int:
        """Casts the pointer that the arena's operand names, unless it has the type."""
        arena: Arena = self.arena
        id: cython.ulonglong = arena.operands[index].value
        actual: cython.ulonglong = self.typed(id)
        # The table may have an opaque pointer twice.
        if actual == type_id or (is_opaque(self.types, actual) and is_opaque(self.types, type_id)):
            return 0
        if self.is_constant(id):
            id = self.cast_constant(id, type_id)
        else:
            id = self.cast_local(id, type_id, handle)
        arena.operands[index].value = id
        if index > arena.nodes[handle].first and arena.operands[index - 1].kind == TYPE_OF_NEXT:
            arena.operands[index - 1].value = type_id
        return 0

    def make(
        self, block_id: cython.ulonglong, code: cython.ulonglong, following: cython.int
    ) -> cython.int:
        """A record of `ops`. A constant goes last among the function's."""
        if self.reader is None:
            self.reader = OperandReader(self.arena, False)
        if block_id == constants_block and self.constants_end == NONE:
            self.constants_end = self.arena.constants_end()
        handle: cython.int = self.reader.read(block_id, code, find_plan(block_id, code), self.ops)
        self.arena.link(handle, self.constants_end if following == NONE else following)
        return handle

    def cast_constant(self, id: cython.ulonglong, type_id: cython.ulonglong) -> cython.ulonglong:
        arena: Arena = self.arena
        if not arena.boundaries.size:
            type = self.constants.types[type_id]
            return self.constants.get(type, ce_cast, bitcast, self.typed(id), id).id
        key = _key(id, type_id)
        if (made := self.shared.get(key)) is None:
            code: cython.ulonglong = ce_cast
            if assembly := self.own_assembly.get(id) or self.assembly.get(id):
                code = inline_asm
                self.ops.load([self.pointee(type_id), *assembly])
            else:
                self.ops.size = 0
                self.ops.push(bitcast)
                self.ops.push(self.typed(id))
                self.ops.push(id)
            handle: cython.int = self.make(constants_block, code, NONE)
            made = self.shared[key] = arena.first_local + arena.add_local(type_id, handle)
        return made

    def cast_local(
        self, id: cython.ulonglong, type_id: cython.ulonglong, user: cython.int
    ) -> cython.ulonglong:
        """One cast follows the value and serves all. Failing that, one serves a block."""
        arena: Arena = self.arena
        index: cython.ulonglong = id - arena.first_local
        if index >= self.fact_count:
            raise FormatError(f"value {id} is not defined", arena.offset)
        anchor: cython.int = self.facts[index].anchor
        first: cython.int = self.facts[index].cast
        if first != NONE and arena.locals[first].type == type_id:
            return arena.first_local + first
        casts: dict[int, int] = self.nearby if anchor == NONE else self.shared
        key: cython.ulonglong = _key(id, type_id)
        if casts and (made := casts.get(key)) is not None:
            return made
        located: cython.int = user
        following: cython.int = user
        if anchor != NONE:
            located, following = anchor, arena.nodes[anchor].next
        elif arena.nodes[user].code == inst_phi:
            raise Refusal("a phi takes the typed pointer that an invoke returns", arena.offset)
        while anchor == NONE and arena.nodes[arena.nodes[following].previous].role == BUNDLE:
            following = arena.nodes[following].previous
        if following == NONE:
            raise FormatError("a block has no terminator", arena.offset)
        self.ops.size = 0
        self.ops.push(id)
        self.ops.push(type_id)
        self.ops.push(bitcast)
        handle: cython.int = self.make(function_block, inst_cast, following)
        arena.nodes[handle].location = arena.nodes[located].location
        self.count += 1
        local: cython.int = arena.add_local(type_id, handle)
        if first == NONE and anchor != NONE:
            self.facts[index].cast = local
        else:
            casts[key] = arena.first_local + local
        return arena.first_local + local

    # Constants

    def constant(self, handle: cython.int, id: cython.ulonglong) -> cython.ulonglong:
        """Casts a constant's operands, and returns the type that it then has by itself."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        node: NodePointer = arena.nodes + handle
        code: cython.ulonglong = node.code
        first: cython.Py_ssize_t = node.first
        own: cython.ulonglong = type_of(arena, id)
        self.restate(handle)
        if code == ce_cast or not node.count:
            return own
        if code == inline_asm:
            text = [arena.operands[i].value for i in range(first + 1, first + node.count)]
            (self.own_assembly if arena.boundaries.size else self.assembly)[id] = text
            node.code, node.count, node.plan = undef, 0, find_plan(constants_block, undef) - plans
            return own
        source: cython.ulonglong = arena.operands[first].value
        result: cython.ulonglong = self.address(handle, source, own) if geps >> code & 1 else own
        for i in range(first, first + node.count):
            operand: cython.ulonglong = arena.operands[i].value
            if arena.operands[i].kind == MENTION and stand_ins >> code & 1:
                result = self.typed(operand)
            if arena.operands[i].kind != VALUE or not self.was_opaque(operand):
                continue
            needed: cython.ulonglong = self.opaque_type(operand)
            if code == aggregate:
                needed = _member(arena, own, i - first)
            elif geps >> code & 1:
                needed = self.pointer_to(source, needed)
            self.convert(handle, i, needed)
        return result

    def own_constant(self, handle: cython.int) -> cython.int:
        arena: Arena = self.arena
        slot: cython.int = arena.nodes[handle].local
        result: cython.ulonglong = self.constant(handle, arena.first_local + slot)
        if result != arena.locals[slot].type:
            self.ops.size = 0
            self.ops.push(bitcast)
            self.ops.push(result)
            self.ops.push(arena.first_local + arena.add_local(result, handle))
            cast: cython.int = self.make(constants_block, ce_cast, arena.nodes[handle].next)
            arena.nodes[cast].local, arena.locals[slot].node = slot, cast
        return 0

    def module_constant(self, arena: Arena, record: Record, id: cython.ulonglong) -> cython.int:
        """The arena holds the record, which is rewritten."""
        i: cython.Py_ssize_t
        self.start(arena)
        result: cython.ulonglong = self.constant(0, id)
        self.ops.size = 0
        for i in range(arena.nodes.count):
            self.ops.push(arena.operands[i].value)
        if result == type_of(arena, id):
            record.code = arena.nodes.code
            record.store(self.ops)
        else:
            type = self.constants.types[result]
            moved = self.constants.get(type, record.code, *self.ops.as_list())
            record.code, record.ops = ce_cast, [bitcast, result, moved.id]
        return 0

    def module_value(self, arena: Arena, id: cython.ulonglong, type_id: cython.ulonglong) -> int:
        """One of the module's pointers, or a cast of it. The arena holds any record of its."""
        self.start(arena)
        actual: cython.ulonglong = self.typed(id)
        fits = actual == type_id or (
            is_opaque(self.types, actual) and is_opaque(self.types, type_id)
        )
        return int(id if fits or not self.was_opaque(id) else self.cast_constant(id, type_id))
