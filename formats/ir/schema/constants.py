"""Constants, of the module or of one function. Each takes the next value id."""

from formats.ir.schema.blocks import BlockId
from formats.ir.schema.fields import (
    LENGTH,
    SHAPES,
    Parts,
    Shape,
    between,
    block_of_function,
    fields_in,
    flags,
    has,
    mention,
    number,
    numbers,
    repeat,
    type_id,
    type_of_next,
    value,
    when,
)
from formats.ir.schema.instructions import CASTS_ADDED


def _constant(code: int, *parts: Parts, since: float = 3.2, until: float = 1000) -> Shape:
    return Shape(code, *parts, role="constant", since=since, until=until)


def _typed(name: str) -> Parts:
    return type_of_next(f"{name}_type") + value(name)


_GEP_OPERANDS = repeat(_typed("operands"))
_OLD_GEP = when(has(LENGTH, 1), type_id("source_type", since=3.7)), _GEP_OPERANDS
_INDEX = when(between(LENGTH, 4), type_of_next("index_type", since=3.5)) + value("index")
_ASSEMBLY = flags("flags"), numbers("text_and_constraints")
_GLOBAL = type_of_next("global_type"), mention("global")
_PTRAUTH = value("pointer", "key", "discriminator", "address_discriminator")


class CstCode:
    BLOCKS = (BlockId.CONSTANTS,)
    # The type of the constants that follow. A block starts out with i32.
    SETTYPE = Shape(1, type_id("type"), role="constant_type")
    NULL = _constant(2)
    UNDEF = _constant(3)
    INTEGER = _constant(4, number("signed"))
    WIDE_INTEGER = _constant(5, numbers("words"))
    FLOAT = _constant(6, numbers("words"))
    AGGREGATE = _constant(7, repeat(value("elements")))
    STRING = _constant(8, numbers("bytes"))
    CSTRING = _constant(9, numbers("bytes"))
    CE_BINOP = _constant(10, number("opcode"), value("lhs", "rhs"), flags("flags"))
    CE_CAST = _constant(11, number("opcode", added=CASTS_ADDED), _typed("source"))
    CE_GEP_OLD = _constant(12, *_OLD_GEP, until=19)
    CE_SELECT = _constant(13, value("condition", "true", "false"), until=17)
    CE_EXTRACTELT = _constant(14, _typed("vector"), _INDEX)
    CE_INSERTELT = _constant(15, value("vector", "element"), _INDEX)
    CE_SHUFFLEVEC = _constant(16, value("first", "second", "mask"))
    CE_CMP = _constant(17, _typed("lhs"), value("rhs"), number("predicate"), until=19)
    INLINEASM_OLD = _constant(18, *_ASSEMBLY, until=3.2)
    CE_SHUFVEC_EX = _constant(19, _typed("first"), value("second", "mask"))
    CE_INBOUNDS_GEP = _constant(20, *_OLD_GEP, until=19)
    BLOCKADDRESS = _constant(21, *_GLOBAL, block_of_function("block"))
    DATA = _constant(22, numbers("elements"))
    INLINEASM_OLD2 = _constant(23, *_ASSEMBLY, until=13)
    CE_GEP_WITH_INRANGE_INDEX_OLD = _constant(
        24, type_id("source_type"), flags("flags"), _GEP_OPERANDS, since=4, until=19
    )
    CE_UNOP = _constant(25, number("opcode"), value("operand"), flags("flags"), since=8, until=16)
    POISON = _constant(26, since=12)
    DSO_LOCAL_EQUIVALENT = _constant(27, *_GLOBAL, since=13)
    INLINEASM_OLD3 = _constant(28, *_ASSEMBLY, since=13, until=14)
    NO_CFI_VALUE = _constant(29, *_GLOBAL, since=14)
    INLINEASM = _constant(30, type_id("function_type"), *_ASSEMBLY, since=14)
    CE_GEP_WITH_INRANGE = _constant(
        31,
        type_id("source_type"),
        flags("flags"),
        number("width"),
        # Wider bounds take more operands, and no target has such pointers.
        when(between("width", 1, 64), number("lower", "upper"), _GEP_OPERANDS),
        since=19,
    )
    CE_GEP = _constant(32, type_id("source_type"), flags("flags"), _GEP_OPERANDS, since=19)
    PTRAUTH = _constant(33, _PTRAUTH, since=19, until=22)
    PTRAUTH2 = _constant(34, _PTRAUTH, value("deactivation_symbol"), since=22)
    BYTE = _constant(35, number("signed"), since=23)
    WIDE_BYTE = _constant(36, numbers("words"), since=23)


INLINE_ASSEMBLY = (
    CstCode.INLINEASM_OLD,
    CstCode.INLINEASM_OLD2,
    CstCode.INLINEASM_OLD3,
    CstCode.INLINEASM,
)
# Pointers in the address space of the global that they mention.
CODE_ADDRESSES = (CstCode.BLOCKADDRESS, CstCode.DSO_LOCAL_EQUIVALENT, CstCode.NO_CFI_VALUE)
# Those that name other values.
COMPOSED = tuple(
    shape
    for shape in SHAPES[BlockId.CONSTANTS].values()
    if any(field.kind in ("value", "mention") for field in fields_in(shape.parts))
)
UNDEFINED = (CstCode.UNDEF, CstCode.POISON)
# Constants of any type, which need no operand.
BLANK = (CstCode.NULL, *UNDEFINED)
