"""The type of an instruction's result, by the rule and the field that its shape names.

    stated      the field                       same        the field's type
    element     its element's type              pointee     what it points to
    loaded      the field, or else what the first operand points to
    compare     i1, or as many as the field has elements
    shuffle     the field's elements, as many as the mask has
    member      the part of the field that the indices after it pick
    gep         a pointer like the field, or a vector of them
    alloca      a pointer to the field          token       a token
    exchanged   the expected value's type and an i1, unless the record stops before the field
    returned    the result of the function type in the field, or else of the callee's

An instruction that makes no sense gets NO_TYPE. LLVM's verifier is the one to turn it down.
"""

import cython
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    LocalPointer,
    NodePointer,
    OperandPointer,
    find_field,
    find_local,
    module_index,
    plan_of,
    type_of,
)
from cython.cimports.formats.ir.body.plans import (
    ALLOCA,
    CALLEE,
    COMPARE,
    ELEMENT,
    EXCHANGED,
    GEP,
    LOADED,
    MEMBER,
    NO_RESULT,
    POINTEE,
    RETURNED,
    SAME,
    SHUFFLE,
    STATED,
    TOKEN,
    VALUE_AND_TYPE,
)
from cython.cimports.formats.ir.body.result_types import NO_VALUE
from cython.cimports.formats.ir.tables.constants import field_number
from cython.cimports.formats.ir.tables.type_table import NO_TYPE, type_record

from formats.errors import Refusal
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.instructions import ALLOCA_EXPLICIT_TYPE

void = cython.declare(cython.ulonglong, TypeCode.VOID)
token = cython.declare(cython.ulonglong, TypeCode.TOKEN)
typed_pointer = cython.declare(cython.ulonglong, TypeCode.POINTER)
array = cython.declare(cython.ulonglong, TypeCode.ARRAY)
vector = cython.declare(cython.ulonglong, TypeCode.VECTOR)
literal_struct = cython.declare(cython.ulonglong, TypeCode.STRUCT_ANON)
named_struct = cython.declare(cython.ulonglong, TypeCode.STRUCT_NAMED)
alloca_flags = cython.declare(cython.Py_ssize_t, FuncCode.INST_ALLOCA.position("align"))
alloca_space = cython.declare(cython.Py_ssize_t, FuncCode.INST_ALLOCA.position("address_space"))
explicit_type = cython.declare(cython.ulonglong, ALLOCA_EXPLICIT_TYPE)


def result_type(arena: Arena, node: NodePointer) -> cython.ulonglong:
    rule: cython.int = plan_of(node).result
    if rule == NO_RESULT:
        return NO_VALUE
    first: OperandPointer = arena.operands + node.first
    if rule == SAME and node.count and first.field == plan_of(node).result_field:
        return type_of(arena, first.value)
    ops = cython.declare(cython.ulonglong[3], [1, 0, 0])
    end: OperandPointer = first + node.count
    field: OperandPointer = find_field(arena, node, plan_of(node).result_field)
    if rule == RETURNED:
        return _returned(arena, field, first, end)
    if rule == TOKEN:
        return arena.types.intern(token, ops, 0)
    if rule in (STATED, LOADED) and field:
        return field.value
    if rule == LOADED and node.count:
        return arena.types.pointee(type_of(arena, first.value))
    if rule == EXCHANGED and node.count >= 2:
        expected: cython.ulonglong = arena.types.pointee(type_of(arena, first.value))
        if first[1].kind == VALUE_AND_TYPE:
            expected = type_of(arena, first[1].value)
        if not field or expected == NO_TYPE:
            return expected
        ops[0], ops[1], ops[2] = 0, expected, arena.module.i1
        return arena.types.intern(literal_struct, ops, 3)
    if not field:
        return NO_TYPE
    if rule == ALLOCA:
        return _allocated(arena, field, end)
    if rule == GEP:
        return _address(arena, field, end)

    given: cython.ulonglong = type_of(arena, field.value)
    if rule == SAME:
        return given
    if rule == POINTEE:
        return arena.types.pointee(given)
    if rule == ELEMENT:
        return _member(arena, given, 0)
    if rule == COMPARE:
        return _like(arena, given, arena.module.i1)
    if rule == SHUFFLE and node.count >= 3:
        return _like(arena, type_of(arena, first[2].value), _member(arena, given, 0))
    if rule == MEMBER:
        while field + 1 < end:
            field += 1
            given = _member(arena, given, field.value)
        return given
    return NO_TYPE


def _returned(
    arena: Arena, stated: OperandPointer, operand: OperandPointer, end: OperandPointer
) -> cython.ulonglong:
    function: cython.ulonglong = stated.value if stated else NO_TYPE
    while not stated and operand < end:
        if operand.kind == CALLEE:
            function = type_of(arena, operand.value)
            break
        operand += 1
    signature: cython.p_ulonglong = arena.types.signature(function)
    if not signature:
        raise Refusal("cannot follow the ids: a call has no function type", arena.offset)
    return NO_VALUE if type_record(arena.types, signature[3])[0] == void else signature[3]


def _like(arena: Arena, shape: cython.ulonglong, element: cython.ulonglong) -> cython.ulonglong:
    """A vector of `element` as long as `shape`, or `element` itself if `shape` is no vector."""
    record: cython.p_ulonglong = type_record(arena.types, shape)
    if record[0] != vector or element == NO_TYPE:
        return element
    scalable: cython.bint = record[1] > 2 and record[4]
    ops = cython.declare(cython.ulonglong[3], [record[2], element, 1])
    return arena.types.intern(vector, ops, 2 + scalable)


def _member(arena: Arena, aggregate: cython.ulonglong, index: cython.ulonglong) -> cython.ulonglong:
    record: cython.p_ulonglong = type_record(arena.types, aggregate)
    if record[0] in (array, vector):
        return record[3]
    if record[0] in (literal_struct, named_struct) and index < record[1] - 1:
        return record[3 + index]
    return NO_TYPE


def _field_number(arena: Arena, id: cython.ulonglong) -> cython.ulonglong:
    local: LocalPointer = find_local(arena, id)
    if not local:
        index: cython.Py_ssize_t = module_index(arena.module, id)
        return 0 if index == NONE else arena.module.fields.at[index]
    if local.node == NONE or not arena.nodes[local.node].count:
        return 0
    node: NodePointer = arena.nodes + local.node
    return field_number(node.code, arena.operands[node.first].value)


def _address(arena: Arena, pointer: OperandPointer, end: OperandPointer) -> cython.ulonglong:
    shape: cython.ulonglong = type_of(arena, pointer.value)
    scalar: cython.ulonglong = shape
    if type_record(arena.types, shape)[0] == vector:
        scalar = _member(arena, shape, 0)
    typed: cython.bint = type_record(arena.types, scalar)[0] == typed_pointer
    pointee: cython.ulonglong = type_record(arena.types, scalar)[2] if typed else NO_TYPE
    index: OperandPointer = pointer + 1
    while index < end:
        if type_record(arena.types, type_of(arena, index.value))[0] == vector:
            shape = type_of(arena, index.value)
        # The first index steps over whole pointees.
        if typed and index > pointer + 1:
            pointee = _member(arena, pointee, _field_number(arena, index.value))
        index += 1
    if typed:
        scalar = arena.types.pointer(pointee, type_record(arena.types, scalar)[3])
    return _like(arena, shape, scalar)


def _allocated(arena: Arena, stated: OperandPointer, end: OperandPointer) -> cython.ulonglong:
    allocated: cython.ulonglong = stated.value
    if end - stated <= alloca_flags or not stated[alloca_flags].value & explicit_type:
        allocated = arena.types.pointee(allocated)
    if end - stated > alloca_space:
        return arena.types.pointer(allocated, stated[alloca_space].value)
    return arena.types.pointer(allocated, arena.module.alloca_space)
