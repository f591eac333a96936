# cython: annotation_typing=False
"""Whether a function's type fits an intrinsic's signature, as LLVM's verifier decides it.

Pointees are not compared: they tell no two intrinsics apart, and readers from 15 on drop them.
"""

from formats.intrinsics.pattern import Pattern
from formats.intrinsics.table import Intrinsic
from formats.ir import Type
from formats.ir.schema import TypeCode

FLOAT_BITS: dict[int, int] = {
    TypeCode.HALF: 16,
    TypeCode.BFLOAT: 16,
    TypeCode.FLOAT: 32,
    TypeCode.DOUBLE: 64,
    TypeCode.X86_FP80: 80,
    TypeCode.FP128: 128,
    TypeCode.PPC_FP128: 128,
}
_CODES: dict[str, int] = {
    "void": TypeCode.VOID,
    "half": TypeCode.HALF,
    "bfloat": TypeCode.BFLOAT,
    "float": TypeCode.FLOAT,
    "double": TypeCode.DOUBLE,
    "fp128": TypeCode.FP128,
    "ppc_fp128": TypeCode.PPC_FP128,
    "token": TypeCode.TOKEN,
    "metadata": TypeCode.METADATA,
    "x86_amx": TypeCode.X86_AMX,
}
# WebAssembly's references: pointers in these spaces, and target types from LLVM 23.
_REFERENCES = {"externref": 10, "funcref": 20, "exnref": 30}
_MMX_IS_VECTOR, _REFERENCES_ARE_TYPES = 20, 23


def overloaded_types(intrinsic: Intrinsic, type: Type, release: int) -> list[Type] | None:
    """The types that a function of this type chose, as its name lists them. None for a misfit."""
    patterns, types = list(intrinsic.signature), type.parts
    is_vararg = patterns[-1].kind == "..."
    if is_vararg != type.is_vararg or len(patterns) - is_vararg != len(types):
        return None
    match = _Match(release)
    if not all(map(match.fits, patterns, types)):
        return None
    # A pattern may refer to an overloaded type that comes after it.
    while match.deferred:
        if not match.follows(*match.deferred.pop()):
            return None
    return [match.chosen[number] for number in sorted(match.chosen)]


def bits(scalar: Type) -> int:
    """0 for what is no number."""
    return scalar.width or FLOAT_BITS.get(scalar.code, 0)


def _lanes(type: Type) -> tuple[int, bool]:
    return (type.length or 0, type.is_scalable) if type.is_vector else (0, False)


class _Match:
    def __init__(self, release: int) -> None:
        self.release = release
        self.chosen: dict[int, Type] = {}
        self.deferred: list[tuple[Pattern, Type]] = []

    def fits(self, pattern: Pattern, type: Type) -> bool:
        role = pattern.role
        if role == "fixed":
            return self._is(pattern, type)
        if role == "matched" or pattern.kind == "anyptrs":
            self.deferred.append((pattern, type))
        if role == "matched":
            return True
        self.chosen[pattern.number or 0] = type
        kind, scalar = pattern.kind, type.scalar
        wants_vector = "vector" in kind or kind == "anyptrs"
        wants_scalar = "scalar" in kind or kind == "anyptr"
        return not (
            (wants_vector and not type.is_vector)
            or (wants_scalar and type.is_vector)
            or ("int" in kind and scalar.width is None)
            or ("float" in kind and scalar.code not in FLOAT_BITS)
            or ("ptr" in kind and scalar.space is None)
        )

    def _is(self, pattern: Pattern, type: Type) -> bool:
        kind = pattern.kind
        if kind == "ptr":
            # Up to LLVM 16 the verifier lets a pointer to a matched type into any space, as in
            # `llvm.masked.expandload`. It is declared in 0, and later releases insist on that.
            is_loose = any(part.role == "matched" for part in pattern.parts)
            return type.space == pattern.number or (is_loose and type.space is not None)
        if kind in ("vector", "scalable"):
            lanes = pattern.number, kind == "scalable"
            return _lanes(type) == lanes and self.fits(pattern.parts[0], type.scalar)
        if kind == "struct":
            is_struct = type.code in (TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED)
            alike = is_struct and len(type.parts) == len(pattern.parts)
            return alike and all(map(self.fits, pattern.parts, type.parts))
        if kind == "x86_mmx":
            is_vector = _lanes(type) == (1, False) and type.scalar.width == 64
            return type.code == TypeCode.X86_MMX or (is_vector and self.release >= _MMX_IS_VECTOR)
        if kind == "svcount":
            return type.code == TypeCode.TARGET_TYPE and type.name == "aarch64.svcount"
        if kind in _REFERENCES:
            if self.release >= _REFERENCES_ARE_TYPES:
                return type.code == TypeCode.TARGET_TYPE and type.name == f"wasm.{kind}"
            return type.space == _REFERENCES[kind]
        return type.code == _CODES[kind] if kind in _CODES else kind == f"i{type.width}"

    def follows(self, pattern: Pattern, type: Type) -> bool:
        kind = pattern.kind
        other = self.chosen[(pattern.parts[0] if kind == "anyptrs" else pattern).number or 0]
        (length, is_scalable), width = _lanes(other), bits(other.scalar)
        alike = _lanes(type) == _lanes(other)
        same_class = (type.scalar.width is None) == (other.scalar.width is None)
        match kind.rstrip("0123456789"):
            case "same":
                return type is other
            case "element":
                return other.is_vector and type is other.scalar
            case "anyptrs":
                return alike
            case "like":
                return alike and self.fits(pattern.parts[0], type.scalar)
            case "as_int":
                return alike and type.scalar.width == width
            case "extended":
                return alike and type.scalar.width == 2 * width
            case "truncated":
                return alike and same_class and 2 * bits(type.scalar) == width
            case "shortened":
                ratio = int(kind.removeprefix("shortened"))
                shorter = _lanes(type) == (length / ratio, is_scalable)
                return shorter and type.scalar is other.scalar
        ratio = int(kind.removeprefix("subdivided"))
        longer = _lanes(type) == (length * ratio, is_scalable)
        return longer and same_class and bits(type.scalar) * ratio == width
