"""The sizes, alignments and field offsets that a data layout gives types. All are in bytes."""

from formats.errors import FormatError, Refusal
from formats.ir.schema import TypeCode
from formats.ir.tables.types import Type
from formats.light import NamedTuple, lru_cache
from formats.text import is_number

_FLOAT_BITS: dict[int, int] = {
    **dict.fromkeys((TypeCode.HALF, TypeCode.BFLOAT), 16),
    **dict.fromkeys((TypeCode.FP128, TypeCode.PPC_FP128), 128),
    TypeCode.FLOAT: 32,
    TypeCode.DOUBLE: 64,
    TypeCode.X86_FP80: 80,
}
_DEFAULTS = "i8:8-i16:16-i32:32-i64:32-p:64:64-a:0"
_DEEPEST = 200


def _numbers(text: str) -> list[int]:
    """Those of `1:64:64`. The first is 0 if it is left out. None at all if one is malformed."""
    first, *others = text.split(":")
    words = [first or "0", *others]
    return [*map(int, words)] if all(is_number(word, 8) for word in words) else []


class PointerPart(NamedTuple):
    """Such as `pu4(name):64:64`."""

    flags: str
    space: int
    name: str
    bits: str

    @staticmethod
    @lru_cache(maxsize=256)
    def parse(part: str) -> "PointerPart | None":
        before, bracket, rest = part.partition("(")
        name, closing, after = rest.partition(")")
        plain = before + after
        flags = plain[1:].partition(":")[0].rstrip("0123456789")
        numbers = _numbers(plain[1 + len(flags) :])
        if not part.startswith("p") or not 3 <= len(numbers) <= 5 or not f"p{flags}".isalpha():
            return None
        bits = after if bracket else part[part.index(":") :]
        is_whole = bits.startswith(":") and plain.count(":") == bits.count(":")
        return PointerPart(flags, numbers[0], bracket + name + closing, bits) if is_whole else None

    def __str__(self) -> str:
        return f"p{self.flags}{self.space or ''}{self.name}{self.bits}"


class Placement(NamedTuple):
    size: int
    """With the padding that an array's element has. 0 for a type that has no size."""
    align: int
    offsets: tuple[int, ...] = ()


class TypeLayout:
    def __init__(self, parts: list[str]) -> None:
        self._aligns: dict[str, dict[int, int]] = {letter: {} for letter in "ifva"}
        self._pointers: dict[int, tuple[int, int]] = {}
        self._indices: dict[int, int] = {}
        self._element_aligned = "ve" in parts
        self._placed: dict[Type, Placement] = {}
        for part in (*_DEFAULTS.split("-"), *parts):
            if pointer := PointerPart.parse(part):
                bits, align, *others = map(int, pointer.bits.split(":")[1:])
                self._pointers[pointer.space] = bits, align // 8 or 1
                self._indices[pointer.space] = others[1] if others[1:] else bits
            elif part[:1] in self._aligns and len(numbers := _numbers(part[1:])) in (2, 3):
                self._aligns[part[0]][numbers[0]] = numbers[1] // 8 or 1

    def pointer(self, space: int) -> tuple[int, int]:
        """The width in bits, and the alignment. A space that is not listed is like space 0."""
        return self._pointers.get(space, self._pointers[0])

    def index_bits(self, space: int) -> int:
        """The width of the offsets that are added to a pointer."""
        return self._indices.get(space, self._indices[0])

    def bits(self, type: Type) -> int:
        """Those of a number, a pointer or a vector. 0 for any other type."""
        scalar = type.scalar
        own = scalar.width or scalar.byte_width or _FLOAT_BITS.get(scalar.code, 0)
        own = own if scalar.space is None else self.pointer(scalar.space)[0]
        return own * (type.length or 0) if type.is_vector else own

    def place(self, type: Type, depth: int = 0) -> Placement:
        if type not in self._placed:
            if depth > _DEEPEST:
                raise Refusal(f"types nest more than {_DEEPEST} deep")
            if type.is_vector and type.scalar.is_vector:
                raise FormatError("a vector's element is a vector")
            self._placed[type] = self._place(type, depth + 1)
        return self._placed[type]

    def _place(self, type: Type, depth: int) -> Placement:
        if type.code == TypeCode.ARRAY:
            element = self.place(type.parts[0], depth)
            return Placement(element.size * (type.length or 0), element.align)
        if not type.is_struct:
            align = self._align(type)
            return Placement(_round_up((self.bits(type) + 7) // 8, align), align)
        end, align, offsets = 0, 1 if type.is_packed else self._aligns["a"][0], []
        for part in type.parts:
            field = self.place(part, depth)
            step = 1 if type.is_packed else field.align
            offsets.append(_round_up(end, step))
            end, align = offsets[-1] + field.size, max(align, step)
        return Placement(_round_up(end, align), align, tuple(offsets))

    def _align(self, type: Type) -> int:
        bits = self.bits(type)
        if type.space is not None:
            return self.pointer(type.space)[1]
        if type.width or type.byte_width:
            listed = self._aligns["i"]
            return listed[min((width for width in listed if width >= bits), default=max(listed))]
        if type.is_vector and self._element_aligned:
            return self._align(type.scalar)
        natural = 1 << max((bits + 7) // 8 - 1, 0).bit_length()
        return self._aligns["v" if type.is_vector else "f"].get(bits, natural)


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align
