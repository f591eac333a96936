"""Attribute lists, and the groups that they are made of."""

from formats.ir.schema.blocks import BlockId
from formats.ir.schema.fields import Shape, number, numbers, repeat


class AttributeCode:
    BLOCKS = (BlockId.PARAMATTR,)
    ENTRY_OLD = Shape(1, repeat(number("slot", "bits")), until=3.3)
    ENTRY = Shape(2, numbers("groups"), since=3.3)


class GroupCode:
    BLOCKS = (BlockId.PARAMATTR_GROUP,)
    # Each attribute starts with its `Encoding`. `tables.attributes` reads them, and their types.
    ENTRY = Shape(3, number("id", "slot"), numbers("attributes"), since=3.3)


class Encoding:
    ENUM = 0
    INTEGER = 1
    STRING = 3
    STRING_WITH_VALUE = 4
    WITHOUT_TYPE = 5
    TYPE = 6
    RANGE = 7
    RANGE_LIST = 8


class AttrKind:
    ALIGNMENT = 1
    BY_VAL = 3
    NO_INLINE = 14
    NO_UNWIND = 18
    READ_NONE = 20
    READ_ONLY = 21
    RETURNED = 22
    S_EXT = 24
    STACK_ALIGNMENT = 25
    STRUCT_RET = 29
    IN_ALLOCA = 38
    CONVERGENT = 43
    SWIFT_ERROR = 47
    WRITEONLY = 52
    SPECULATABLE = 53
    STRICT_FP = 54
    PREALLOCATED = 65
    BYREF = 69
    VSCALE_RANGE = 74
    ELEMENTTYPE = 77
    PRESPLIT_COROUTINE = 83
    MEMORY = 86


# Kinds are numbered as they were added: the first that each release brought.
# LLVM 12 has a number for noprofile (73), but cannot read it.
KINDS_ADDED: dict[int, float] = {
    38: 3.5,
    42: 3.7,
    47: 3.8,
    51: 3.9,
    53: 5,
    54: 6,
    56: 7,
    59: 8,
    60: 9,
    65: 11,
    69: 12,
    73: 13,
    78: 14,
    79: 15,
    85: 16,
    87: 17,
    88: 18,
    92: 19,
    96: 20,
    103: 21,
    104: 22,
    106: 23,
}
# `memory` holds the version of its encoding in its top byte.
MEMORY_VERSIONS_ADDED: dict[int, float] = {1 << 56: 21, 2 << 56: 23}
TYPED_ATTRIBUTES_SINCE = 9
