"""Spells types as the suffixes of an intrinsic's name do: `llvm.masked.load.v4f32.p1`."""

from formats import limits
from formats.errors import FormatError
from formats.ir import Type
from formats.ir.schema import TypeCode

_SIMPLE: dict[int, str] = {
    TypeCode.VOID: "isVoid",
    TypeCode.METADATA: "Metadata",
    TypeCode.HALF: "f16",
    TypeCode.BFLOAT: "bf16",
    TypeCode.FLOAT: "f32",
    TypeCode.DOUBLE: "f64",
    TypeCode.X86_FP80: "f80",
    TypeCode.FP128: "f128",
    TypeCode.PPC_FP128: "ppcf128",
    TypeCode.X86_MMX: "x86mmx",
    TypeCode.X86_AMX: "x86amx",
}


def mangled_name(base: str, *types: Type) -> str:
    return ".".join([base, *map(mangle, types)])


def mangle(type: Type) -> str:
    words: list[str] = []
    pending: list[Type | str] = [type]
    while pending:
        if len(words) + len(pending) > limits.MANGLED_TYPE_PARTS:
            raise FormatError(
                f"an intrinsic has a type of more than {limits.MANGLED_TYPE_PARTS} parts"
            )
        first = pending.pop()
        if isinstance(first, str):
            words.append(first)
        else:
            pending += reversed(_pieces(first))
    return "".join(words)


def _pieces(type: Type) -> list[Type | str]:
    match type.code:
        case TypeCode.INTEGER:
            return [f"i{type.width}"]
        case TypeCode.BYTE:
            return [f"b{type.byte_width}"]
        case TypeCode.POINTER | TypeCode.OPAQUE_POINTER:
            return [f"p{type.space}", type.pointee or ""]
        case TypeCode.ARRAY:
            return [f"a{type.length}", *type.parts]
        case TypeCode.VECTOR:
            return [f"{'nx' * type.is_scalable}v{type.length}", type.scalar]
        case TypeCode.STRUCT_ANON:
            return ["sl_", *type.parts, "s"]
        case TypeCode.STRUCT_NAMED | TypeCode.OPAQUE:
            return [f"s_{type.name}s"]
        case TypeCode.FUNCTION:
            return ["f_", *type.parts, "vararg" * type.is_vararg, "f"]
        case TypeCode.TARGET_TYPE:
            types, integers = type.target_parameters
            parameters: list[Type | str] = [*types, *map(str, integers)]
            return [f"t{type.name}", *(piece for p in parameters for piece in ("_", p)), "t"]
    return [_SIMPLE.get(type.code, "")]
