"""A pass that gives every pointer a pointee, as LLVM had them before 15.

Some results have a type by themselves, such as an alloca's. Others are *open*: a load of a pointer,
a phi or an inttoptr can give any. Each body is walked four times, over the records with pointers:

1. forwards, results take the types that their operands decide;
2. backwards, an open value takes the first type that a user needs;
3. forwards, those that are still open follow their operands;
4. an operand of another type than its user needs gets a cast.
"""

from itertools import chain

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_field,
    find_local,
    is_terminator,
    plan_of,
    type_of,
)
from cython.cimports.formats.ir.body.decode import Decoder
from cython.cimports.formats.ir.body.plans import (
    BOUNDARY,
    CALLEE,
    CONSTANT,
    INSTRUCTION,
    MENTION,
    TYPE,
    VALUE,
)
from cython.cimports.formats.ir.body.pointer_casts import (
    DECIDED,
    OPEN,
    OPEN_SLOT,
    FactsPointer,
    PointerCasts,
    is_opaque,
)
from cython.cimports.formats.ir.body.result_types import _member
from cython.cimports.formats.ir.body.typed_pointers import CAST, WISH
from cython.cimports.formats.ir.tables.constants import check_length, source_at
from cython.cimports.formats.ir.tables.type_table import NO_TYPE, type_record

from formats import limits
from formats.errors import FormatError
from formats.ir.body.bodies import Bodies
from formats.ir.body.passes import Pass
from formats.ir.schema import SHAPES, BlockId, Cast, CstCode, FuncCode, TypeCode
from formats.ir.schema.constants import COMPOSED
from formats.ir.tables.constants import Constant, ConstantTypes
from formats.ir.tables.globals import Function, Variable
from formats.ir.tables.selection import where
from formats.ir.tables.values import Value
from formats.light import Mapping


def _codes(*opcodes: str) -> int:
    return sum(
        [1 << shape for shape in SHAPES[BlockId.FUNCTION].values() if shape.opcode in opcodes]
    )


def _among(codes: cython.ulonglong, code: cython.ulonglong) -> cython.bint:
    return code < 64 and codes >> code & 1


calls = cython.declare(cython.ulonglong, _codes("call", "invoke", "callbr"))
loads = cython.declare(cython.ulonglong, _codes("load"))
stores = cython.declare(cython.ulonglong, _codes("store"))
atomics = cython.declare(cython.ulonglong, _codes("cmpxchg", "atomicrmw"))
compares = cython.declare(cython.ulonglong, _codes("cmp"))
# Their pointer operands have the type of the result.
merges = cython.declare(cython.ulonglong, _codes("phi", "select", "freeze"))
exits = cython.declare(cython.ulonglong, _codes("ret", "resume"))
pads = cython.declare(cython.ulonglong, _codes("landingpad", "catchpad", "cleanuppad"))
without_pointers = cython.declare(cython.ulonglong, _codes("binop", "unop", "br", "switch"))
take_any_pointer = cython.declare(
    cython.ulonglong, _codes("va_arg", "indirectbr", "extractelement", "catchpad", "cleanuppad")
)
with_operands = cython.declare(
    cython.ulonglong, sum({1 << code for code in (CstCode.INLINEASM, *COMPOSED)})
)
inst_alloca = cython.declare(cython.ulonglong, FuncCode.INST_ALLOCA)
inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
inst_gep = cython.declare(cython.ulonglong, FuncCode.INST_GEP)
inst_phi = cython.declare(cython.ulonglong, FuncCode.INST_PHI)
inst_ret = cython.declare(cython.ulonglong, FuncCode.INST_RET)
inst_extractelement = cython.declare(cython.ulonglong, FuncCode.INST_EXTRACTELT)
inst_catchswitch = cython.declare(cython.ulonglong, FuncCode.INST_CATCHSWITCH)
inline_asm = cython.declare(cython.ulonglong, CstCode.INLINEASM)
addrspacecast = cython.declare(cython.ulonglong, Cast.ADDRSPACECAST)
metadata_block = cython.declare(cython.ulonglong, BlockId.METADATA)
# In an alloca's flags. Such a slot has to keep its type.
inalloca_or_swifterror = cython.declare(cython.ulonglong, 1 << 5 | 1 << 7)


def _holds_pointer(variable: Variable) -> bool:
    return variable.value_type.space is not None


def _base(value: Value) -> Value:
    """What an address is computed from. Zig names a function by a getelementptr of 0 bytes."""
    for _ in range(limits.CAST_DEPTH):
        if not isinstance(value, Constant) or not (at := source_at(value.record)):
            break
        value = value.operand(value.record.get(at))
    return value


class TypedPointers(Pass):
    """The functions have their new types already, and `former_types` has the old ones, by id.

    `pointees` has, for each attribute list, what its parameters have to point to, by index.
    """

    # It follows the passes that add records with pointers.
    order = 1
    marks_edits = True

    def __init__(
        self,
        bodies: Bodies,
        former_types: Mapping[int, int],
        pointees: Mapping[int, Mapping[int, int]],
    ) -> None:
        self.bodies = bodies
        self.casts: PointerCasts = PointerCasts(bodies.module.types.table, bodies.constants)
        self.former_types, self.pointees = dict(former_types), dict(pointees)
        self.merged_types = bodies.module.types.merged
        self.call_types: dict[tuple[int, int], int] = {}
        self.handles, self.blocks = Operands(), Operands()

    def take_tally(self) -> int:
        count, self.casts.count = int(self.casts.count), 0
        return count

    def add_tally(self, tally: int) -> None:
        self.casts.count += tally

    def prepare(self) -> None:
        """Casts the operands of the module's constants and globals."""
        bodies, casts = self.bodies, self.casts
        module, constants = bodies.module, bodies.constants
        # Every method of `casts` may look at its arena.
        casts.start(bodies.decoder.empty())
        casts.take_globals(bodies.symbols, module.layout.program_space)
        blocks, i32 = module.find_blocks(BlockId.CONSTANTS), module.types.integer(32).id
        bodies.decoder.scratch.take_fields(ConstantTypes(blocks, i32, True))
        decoder: Decoder = bodies.decoder
        block: Block = Block(BlockId.CONSTANTS, [])
        decoder.start_block()
        added = [(constant.id, constant.record) for constant in constants.added]
        read = constants.records if constants.may_have(with_operands) else ()
        record: Record
        for id, record in chain(enumerate(read, constants.first), added):
            if _among(with_operands, record.code):
                check_length(record)
                casts.module_constant(decoder.record(block, record), record, id)

        arena = bodies.decoder.empty()
        for variable in where(bodies.symbols.variables, _holds_pointer, by_type=True):
            if value := variable.initializer:
                id = casts.module_value(arena, value.id, variable.value_type.id)
                variable.initializer = module.value(id)
        for alias in bodies.symbols.aliases:
            if not alias.is_ifunc:
                own = casts.pointer_to(alias.value_type.id, alias.type.id)
                alias.target = module.value(casts.module_value(arena, alias.target.id, own))

    def visit(self, arena: Arena) -> cython.int:
        i: cython.Py_ssize_t
        casts: PointerCasts = self.casts
        if not arena.boundaries.size:
            if arena.node_count and arena.nodes.block_id == metadata_block:
                casts.start(arena)
                casts.restate(0)
            return 0
        self.arena = arena
        casts.start(arena)
        self.signature = casts.pointee(casts.typed(arena.owner.id))
        signature: cython.p_ulonglong = arena.types.signature(self.signature)
        if not signature or signature[1] - 2 != arena.arguments.size:
            raise FormatError("a function's type does not fit its arguments", arena.offset)
        self.collect()
        for i in range(arena.arguments.size):
            arena.locals[arena.arguments.at[i]].type = signature[4 + i]
        last: cython.Py_ssize_t = self.handles.size - 1
        for i in range(last, -1, -1):
            self.infer(self.handles.at[i], False)
        self.stage = WISH
        for i in range(last + 1):
            self.constrain(self.handles.at[i])
        for i in range(last, -1, -1):
            self.infer(self.handles.at[i], True)
        self.stage = CAST
        for i in range(last, -1, -1):
            if casts.nearby and self.blocks.at[i] != self.blocks.at[i + 1]:
                casts.nearby.clear()
            self.constrain(self.handles.at[i])
        return casts.finish()

    def collect(self) -> cython.int:
        """Lists the records with pointers, from the last to the first, each with its block."""
        arena: Arena = self.arena
        facts: FactsPointer = self.casts.facts
        self.handles.size = self.blocks.size = 0
        block: cython.int = 0
        following: cython.int = NONE
        anchor: cython.int = NONE
        handle: cython.int = arena.tail
        while handle != NONE:
            node: NodePointer = arena.nodes + handle
            block += node.role == BOUNDARY
            if node.role == INSTRUCTION:
                # Nothing may stand among a block's phis, or before its pad.
                after: cython.ulonglong = 0 if following == NONE else arena.nodes[following].code
                if node.code != inst_phi or after not in (inst_phi, inst_catchswitch):
                    anchor = following if node.code == inst_phi and _among(pads, after) else handle
                if is_terminator(node) or (node.code == inst_phi and after == inst_catchswitch):
                    anchor = NONE
                if node.local != NONE:
                    facts[node.local].anchor = anchor
                    if is_opaque(arena.types, arena.locals[node.local].type):
                        facts[node.local].state = OPEN
                following = handle
            is_plain: cython.bint = node.role == INSTRUCTION and _among(without_pointers, node.code)
            if not is_plain and node.plan and self.has_pointers(handle):
                node.bits = 0
                self.handles.push(handle)
                self.blocks.push(block)
            handle = node.previous
        self.blocks.push(block)
        return self.keep_allocas_first(following)

    def keep_allocas_first(self, first: cython.int) -> cython.int:
        """Their casts, and the arguments', follow the last of them. SPIR-V's translator insists."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        facts: FactsPointer = self.casts.facts
        last: cython.int = NONE
        handle: cython.int = first
        while handle != NONE:
            if arena.nodes[handle].role == INSTRUCTION:
                if arena.nodes[handle].code != inst_alloca:
                    break
                last = handle
            handle = arena.nodes[handle].next
        while first != handle:
            if arena.nodes[first].role == INSTRUCTION and arena.nodes[first].local != NONE:
                facts[arena.nodes[first].local].anchor = last
            first = arena.nodes[first].next
        for i in range(arena.arguments.size if last != NONE else 0):
            facts[arena.arguments.at[i]].anchor = last
        return 0

    def has_pointers(self, handle: cython.int) -> cython.bint:
        i: cython.Py_ssize_t
        node: NodePointer = self.arena.nodes + handle
        if node.local != NONE and is_opaque(self.arena.types, self.arena.locals[node.local].type):
            return True
        ops: OperandPointer = self.arena.operands + node.first
        casts: PointerCasts = self.casts
        for i in range(node.count):
            if ops[i].kind == CALLEE and i:
                # Most calls are direct, and pass no pointer.
                if self.arena.types.pointee(casts.typed(ops[i].value)) != ops[i - 1].value:
                    return True
            elif ops[i].kind >= MENTION and is_opaque(
                casts.types, type_of(self.arena, ops[i].value)
            ):
                return True
        return False

    def state(self, id: cython.ulonglong) -> cython.int:
        index: cython.ulonglong = id - self.arena.first_local
        return self.casts.facts[index].state if index < self.casts.fact_count else DECIDED

    # From operands to results

    def infer(self, handle: cython.int, is_last: cython.bint) -> cython.int:
        arena: Arena = self.arena
        casts: PointerCasts = self.casts
        node: NodePointer = arena.nodes + handle
        if node.role != INSTRUCTION:
            return 0
        code: cython.ulonglong = node.code
        found: cython.ulonglong = NO_TYPE
        if _among(calls, code) and not is_last:
            found = self.call_type(handle)
            found = type_record(arena.types, found)[3]
        if node.local == NONE or casts.facts[node.local].state == DECIDED:
            return 0
        if not node.count:
            raise FormatError("a record of a function is too short", arena.offset)
        ops: OperandPointer = arena.operands + node.first
        opaque: cython.ulonglong = casts.facts[node.local].opaque_type
        source: cython.ulonglong = ops[0].value
        if code == inst_gep and node.count > 2:
            found = casts.address(handle, ops[1].value, opaque)
        elif code == inst_alloca and node.count > 3:
            if not is_last:
                found = casts.pointer_to(source, opaque)
            if (
                not is_last
                and is_opaque(arena.types, source)
                and not ops[3].value & inalloca_or_swifterror
            ):
                arena.locals[node.local].type, casts.facts[node.local].state = found, OPEN_SLOT
                return 0
        elif _among(loads, code):
            held: cython.ulonglong = casts.pointee(casts.typed(source))
            if self.state(source) == DECIDED and casts.is_alike(held, opaque):
                found = held
        elif code == inst_cast and node.count > 2:
            pointee: cython.ulonglong = casts.pointee(casts.typed(source))
            is_known: cython.bint = self.state(source) == DECIDED and pointee != NO_TYPE
            if is_known and (is_last or ops[2].value == addrspacecast):
                found = casts.pointer_to(pointee, opaque)
        elif _among(merges, code):
            found = self.merged(handle, is_last)
        elif code == inst_extractelement:
            # A vector's type has to be decided before that of its element is.
            if self.state(source) != DECIDED:
                casts.facts[source - arena.first_local].state = DECIDED
            found = _member(arena, casts.typed(source), 0)
        elif found == NO_TYPE:
            found = opaque
        if found != NO_TYPE:
            arena.locals[node.local].type = found
        if found != NO_TYPE or is_last:
            casts.facts[node.local].state = DECIDED
        return 0

    def merged(self, handle: cython.int, is_last: cython.bint) -> cython.ulonglong:
        """The type that the operands agree on, or in the end any of theirs. Constants take any."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        casts: PointerCasts = self.casts
        node: NodePointer = arena.nodes + handle
        opaque: cython.ulonglong = casts.facts[node.local].opaque_type
        found: cython.ulonglong = NO_TYPE
        agree: cython.bint = True
        # Where no cast fits, the values on both sides of an edge are plain `i8*`.
        if casts.facts[node.local].anchor == NONE:
            return opaque
        for i in range(node.first, node.first + node.count):
            id: cython.ulonglong = arena.operands[i].value
            if arena.operands[i].kind < VALUE or not casts.was_opaque(id) or casts.is_constant(id):
                continue
            index: cython.ulonglong = id - arena.first_local
            is_listed: cython.bint = index < casts.fact_count
            if node.code == inst_phi and is_listed and casts.facts[index].anchor == NONE:
                return opaque
            if self.state(id) != DECIDED or (found != NO_TYPE and casts.typed(id) != found):
                agree = False
            else:
                found = casts.typed(id)
        return found if agree or is_last else NO_TYPE

    def call_type(self, handle: cython.int) -> cython.ulonglong:
        """Gives a call its callee's new type, and the pointees that its own attributes name."""
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        casts: PointerCasts = self.casts
        node: NodePointer = arena.nodes + handle
        stated: OperandPointer = find_field(arena, node, plan_of(node).result_field)
        if not stated or stated + 1 == arena.operands + node.first + node.count:
            raise FormatError("a call through an opaque pointer states no type", arena.offset)
        callee: cython.ulonglong = stated[1].value
        if self.merged_types:
            stated.value = self.merged_types.get(stated.value, stated.value)
        if self.former_types and self.former_types.get(callee) == stated.value:
            stated.value = casts.pointee(casts.typed(callee))
        if self.is_assembly(callee):
            count: cython.Py_ssize_t = arena.operands + node.first + node.count - stated - 2
            stated.value = self.with_functions(stated.value, stated + 2, count)
        attributes: cython.ulonglong = arena.operands[node.first].value
        if attributes and self.pointees and attributes in self.pointees:
            key = stated.value, attributes
            if key not in self.call_types:
                ops = arena.types.operands(stated.value)
                for i, pointee in self.pointees[attributes].items():
                    if 2 + i < len(ops):
                        ops[2 + i] = casts.pointer_to(pointee, ops[2 + i])
                self.call_types[key] = arena.types.get(TypeCode.FUNCTION, ops)
            stated.value = self.call_types[key]
        if arena.types.code(stated.value) != TypeCode.FUNCTION:
            raise FormatError("a call has no function type", arena.offset)
        return stated.value

    def is_assembly(self, id: cython.ulonglong) -> cython.bint:
        local: LocalPointer = find_local(self.arena, id)
        if not local:
            return bool(self.casts.assembly) and id in self.casts.assembly
        return self.casts.is_constant(id) and self.arena.nodes[local.node].code == inline_asm

    def with_functions(
        self, signature: cython.ulonglong, arguments: OperandPointer, count: cython.Py_ssize_t
    ) -> cython.ulonglong:
        """The constraint `X` gives assembly a function's name, but a register for a cast of it."""
        i: cython.Py_ssize_t
        casts: PointerCasts = self.casts
        ops = casts.types.operands(signature)
        for i in range(min(count, len(ops) - 2)):
            if arguments[i].kind < VALUE or find_local(self.arena, arguments[i].value):
                continue
            function = _base(self.bodies.module.value(arguments[i].value))
            if isinstance(function, Function) and casts.is_alike(
                casts.typed(function.id), ops[2 + i]
            ):
                ops[2 + i] = casts.typed(function.id)
        is_same = ops == casts.types.operands(signature)
        return signature if is_same else casts.types.get(casts.types.code(signature), ops)

    # From users to operands. `index` is that of an operand in the arena.

    def need(
        self, handle: cython.int, index: cython.Py_ssize_t, type_id: cython.ulonglong
    ) -> cython.int:
        arena: Arena = self.arena
        casts: PointerCasts = self.casts
        id: cython.ulonglong = arena.operands[index].value
        if arena.operands[index].kind < VALUE or not casts.was_opaque(id):
            return 0
        if self.stage == CAST:
            return casts.convert(handle, index, type_id)
        state: cython.int = self.state(id)
        if state == DECIDED or not casts.is_alike(type_id, casts.opaque_type(id)):
            return 0
        local: LocalPointer = find_local(arena, id)
        # A slot for a pointer may hold any other, but nothing else.
        held: cython.ulonglong = arena.operands[arena.nodes[local.node].first].value
        if state == OPEN or casts.is_alike(casts.pointee(type_id), held):
            local.type, casts.facts[id - arena.first_local].state = type_id, DECIDED
        return 0

    def prefer(self, index: cython.Py_ssize_t, type_id: cython.ulonglong) -> cython.int:
        """The type that an open value ends with, unless something else decides."""
        id: cython.ulonglong = self.arena.operands[index].value
        if self.state(id) == OPEN and self.casts.is_alike(type_id, self.casts.opaque_type(id)):
            find_local(self.arena, id).type = type_id
        return 0

    def need_pointer(
        self, handle: cython.int, index: cython.Py_ssize_t, pointee: cython.ulonglong
    ) -> cython.int:
        id: cython.ulonglong = self.arena.operands[index].value
        if self.state(id) == DECIDED and self.stage == WISH:
            return 0
        return self.need(handle, index, self.casts.pointer_to(pointee, self.casts.opaque_type(id)))

    def need_all(
        self,
        handle: cython.int,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        type_id: cython.ulonglong,
    ) -> cython.int:
        """With NO_TYPE, each operand needs the type that it had."""
        i: cython.Py_ssize_t
        for i in range(start, end):
            had: cython.ulonglong = self.casts.opaque_type(self.arena.operands[i].value)
            self.need(handle, i, had if type_id == NO_TYPE else type_id)
        return 0

    def constrain(self, handle: cython.int) -> cython.int:
        arena: Arena = self.arena
        casts: PointerCasts = self.casts
        node: NodePointer = arena.nodes + handle
        if node.role != INSTRUCTION:
            if self.stage == CAST and node.role == CONSTANT:
                casts.own_constant(handle)
            elif self.stage == CAST:
                casts.restate(handle)
            return 0
        code: cython.ulonglong = node.code
        first: cython.Py_ssize_t = node.first
        end: cython.Py_ssize_t = first + node.count
        own: cython.ulonglong = NO_TYPE if node.local == NONE else arena.locals[node.local].type
        is_open: cython.bint = node.local != NONE and casts.facts[node.local].state != DECIDED
        if node.count < (1 if _among(exits | merges | pads, code) else 2):
            raise FormatError("a record of a function is too short", arena.offset)
        if _among(loads, code):
            self.load(handle)
        elif _among(stores, code):
            self.store(handle)
        elif _among(calls, code):
            self.call(handle)
        elif code == inst_gep and node.count > 2:
            self.need_pointer(handle, first + 2, arena.operands[first + 1].value)
        elif _among(compares, code):
            self.compare(handle)
        elif _among(atomics, code):
            self.need_pointer(handle, first, casts.opaque_type(arena.operands[first + 1].value))
            self.need_all(handle, first + 1, end, NO_TYPE)
        elif code == inst_ret:
            self.need(handle, first, type_record(arena.types, self.signature)[3])
        elif code == inst_alloca:
            if self.stage == CAST:
                arena.operands[first].value = casts.pointee(own)
        elif code == inst_cast:
            arena.operands[first + 1].value = own
            # LLVM lets it change the pointee too, but SPIR-V does not.
            if node.count > 2 and arena.operands[first + 2].value == addrspacecast and not is_open:
                self.need_pointer(handle, first, casts.pointee(own))
        elif _among(merges, code):
            if arena.operands[first].kind == TYPE:
                arena.operands[first].value = own
            if not is_open:
                self.need_all(handle, first, end, own)
        elif not _among(take_any_pointer, code):
            self.need_all(handle, first, end, NO_TYPE)
        elif self.stage == CAST:
            casts.restate(handle)
        return 0

    def load(self, handle: cython.int) -> cython.int:
        arena: Arena = self.arena
        casts: PointerCasts = self.casts
        node: NodePointer = arena.nodes + handle
        local: LocalPointer = arena.locals + node.local
        pointer: cython.ulonglong = arena.operands[node.first].value
        if self.stage == WISH and is_opaque(arena.types, casts.facts[node.local].opaque_type):
            # A cast of the result, and not of a slot, lets LLVM keep the slot in a register.
            held: cython.ulonglong = casts.pointee(casts.typed(pointer))
            opaque: cython.ulonglong = casts.facts[node.local].opaque_type
            if self.state(pointer) == DECIDED and casts.is_alike(held, opaque):
                local.type, casts.facts[node.local].state = held, DECIDED
            if casts.facts[node.local].state != DECIDED:
                return self.prefer(node.first, casts.pointer_to(opaque, casts.opaque_type(pointer)))
        if arena.operands[node.first + 1].kind == TYPE:
            arena.operands[node.first + 1].value = local.type
        return self.need_pointer(handle, node.first, local.type)

    def store(self, handle: cython.int) -> cython.int:
        casts: PointerCasts = self.casts
        first: cython.Py_ssize_t = self.arena.nodes[handle].first
        pointer: cython.ulonglong = self.arena.operands[first].value
        value: cython.ulonglong = self.arena.operands[first + 1].value
        if not casts.was_opaque(value):
            return self.need_pointer(handle, first, casts.typed(value))
        held: cython.ulonglong = casts.pointee(casts.typed(pointer))
        if self.state(pointer) == DECIDED and casts.is_alike(held, casts.opaque_type(value)):
            return self.need(handle, first + 1, held)
        if self.stage == WISH and (self.state(value) != DECIDED or casts.is_constant(value)):
            plain: cython.ulonglong = casts.opaque_type(value)
            return self.prefer(first, casts.pointer_to(plain, casts.opaque_type(pointer)))
        return self.need_pointer(handle, first, casts.typed(value))

    def compare(self, handle: cython.int) -> cython.int:
        """One side takes the type of the other: a constant if there is one, since that is free."""
        casts: PointerCasts = self.casts
        kept: cython.Py_ssize_t = self.arena.nodes[handle].first
        other: cython.Py_ssize_t = kept + 1
        left: cython.ulonglong = self.arena.operands[kept].value
        if casts.is_constant(left) or self.state(left) != DECIDED:
            kept, other = other, kept
        id: cython.ulonglong = self.arena.operands[kept].value
        if self.stage == CAST:
            return self.need(handle, other, casts.typed(id))
        if self.state(id) == DECIDED and not casts.is_constant(id):
            self.prefer(other, casts.typed(id))
        return 0

    def call(self, handle: cython.int) -> cython.int:
        i: cython.Py_ssize_t
        arena: Arena = self.arena
        casts: PointerCasts = self.casts
        first: cython.Py_ssize_t = arena.nodes[handle].first
        end: cython.Py_ssize_t = first + arena.nodes[handle].count
        callee: cython.Py_ssize_t = first + 1
        while callee < end - 1 and arena.operands[callee].kind != CALLEE:
            callee += 1
        signature: cython.ulonglong = arena.operands[callee - 1].value
        self.need_pointer(handle, callee, signature)
        for i in range(end - callee - 1):
            index: cython.Py_ssize_t = callee + 1 + i
            id: cython.ulonglong = arena.operands[index].value
            record: cython.p_ulonglong = type_record(arena.types, signature)
            if 2 + i < record[1]:
                self.need(handle, index, record[4 + i])
            elif i in (named := self.pointees.get(arena.operands[first].value, ())):
                self.need_pointer(handle, index, named[i])
            elif casts.is_constant(id):
                self.need(handle, index, casts.opaque_type(id))
        return 0
