"""The type table. Each record with the role "type" takes the next type id."""

from formats.ir.schema.blocks import BlockId
from formats.ir.schema.fields import Shape, count, counted, number, numbers, repeat, type_id

_STRUCT = number("packed"), repeat(type_id("fields"))
_SIGNATURE = type_id("result"), repeat(type_id("parameters"))


class TypeCode:
    BLOCKS = (BlockId.TYPE,)
    NUMENTRY = Shape(1, number("count"))
    VOID = Shape(2, role="type")
    FLOAT = Shape(3, role="type")
    DOUBLE = Shape(4, role="type")
    LABEL = Shape(5, role="type")
    OPAQUE = Shape(6, number("packed"), role="type")
    INTEGER = Shape(7, number("width"), role="type")
    POINTER = Shape(8, type_id("pointee"), number("address_space"), role="type", until=17)
    HALF = Shape(10, role="type")
    ARRAY = Shape(11, number("length"), type_id("element"), role="type")
    VECTOR = Shape(
        12, number("length"), type_id("element"), number("scalable", since=9), role="type"
    )
    X86_FP80 = Shape(13, role="type")
    FP128 = Shape(14, role="type")
    PPC_FP128 = Shape(15, role="type")
    METADATA = Shape(16, role="type")
    X86_MMX = Shape(17, role="type", until=20)
    STRUCT_ANON = Shape(18, *_STRUCT, role="type")
    # It names the struct or target type that follows.
    STRUCT_NAME = Shape(19, numbers("name"))
    STRUCT_NAMED = Shape(20, *_STRUCT, role="type")
    FUNCTION = Shape(21, number("vararg"), *_SIGNATURE, role="type")
    TOKEN = Shape(22, role="type", since=3.8)
    BFLOAT = Shape(23, role="type", since=11)
    X86_AMX = Shape(24, role="type", since=12)
    OPAQUE_POINTER = Shape(25, number("address_space"), role="type", since=15)
    TARGET_TYPE = Shape(
        26, count("count"), counted(type_id("types")), numbers("integers"), role="type", since=16
    )
    BYTE = Shape(27, number("width"), role="type", since=23)
