from formats.errors import FormatError
from formats.ir import Cast, Constant, CstCode, Global, Module, Type, Value, Variable, where
from formats.ir.schema import TypeCode
from formats.ir.schema.constants import BLANK
from formats.ir.tables.constants import GEPS
from formats.ir.tables.selection import of_unusual_type
from formats.light import TYPE_CHECKING, cache
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, going_down

if TYPE_CHECKING:
    from formats.ir.tables.type_layout import TypeLayout

_MISPRINTED = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FP128)
_LARGEST = 1 << 26
_ANY_WIDTH_SINCE, _PACKED_ADDRESSES_SINCE, _HUGE_SINCE = 14, 15, 17
_ODD_VECTORS_SINCE, _LONE_OFFSETS_SINCE = 15, 16
_NVPTX_LAYOUT = ["i64:64", "i128:128", "v16:16", "v32:32"]


class _NoBytes(Exception):
    """The constant's bytes are not known, or cannot be written."""


@rule("downgrade-variables", order=INSTRUCTIONS)
def variables(module: Module, options: Options) -> Findings:
    """Spells out the bytes of the variables that the target's backend would print wrongly.

    Before:

        @big = addrspace(1) constant [1 x i128] [i128 18446744073709551618]

    After `--target llvm-13` for NVPTX, which would print only the lower 64 bits:

        @big = addrspace(1) constant [16 x i8] c"\\02\\00...\\01\\00...", align 16

    | backend | LLVM | misprints |
    | --- | --- | --- |
    | NVPTX | any | the padding of `<3 x float>` and `i48`; vectors of `i1`; a lone `i1`, `half`, `fp128` or integer of an unusual width |
    | NVPTX | before 17 | the size of a variable of 4 GiB or more, which is refused |
    | NVPTX | before 16 | a lone address with an offset, or as an integer, which becomes an array of one |
    | NVPTX | before 15 | an address that is not aligned, in a packed struct, which is refused |
    | NVPTX | before 14 | `fp128`, and integers of other than 8, 16, 32 or 64 bits, in an array or a struct |
    | others | before 15 | vectors of `i1` and of other unusual widths |

    Addresses stay between the bytes, in a packed struct. Such a variable is refused if it holds a
    number that is made of an address, if the module is big-endian, or if it states no layout and is
    not for NVPTX.
    """  # noqa: E501
    release = going_down(module, options)
    if not release or (options.target and options.target.is_libnvvm):
        return
    if module.backend.startswith("nvptx") or (
        release < _ODD_VECTORS_SINCE and any(map(_is_odd_vector, module.types.vectors()))
    ):
        yield from spell_out(module, release)
    if module.backend.startswith("nvptx") and release < _LONE_OFFSETS_SINCE:
        yield from _wrap_addresses(module)


def _wrap_addresses(module: Module) -> Findings:
    """The backend has other code for what is in an array, and only that knows generic addresses."""
    retyped: dict[Global, Type] = {}
    for variable in module.bodies.holders():
        value = variable.initializer
        if isinstance(value, Constant) and _is_computed_address(value):
            retyped[variable] = variable.type
            array = module.types.get(TypeCode.ARRAY, 1, value.type.id)
            variable.initializer = module.constants.aggregate(array, [value])
            variable.value_type = array
    yield from _retyped(module, retyped, "an address", "an array of one")


def _is_computed_address(value: Constant) -> bool:
    if (cast := value.cast_source) and cast[0] == Cast.PTRTOINT:
        return value.type.width == nvptx_layout(value.module).bits(cast[1].type)
    inner = value.strip_casts() if value.type.space == 0 else None
    return isinstance(inner, Constant) and inner.record.code in GEPS


def _retyped(module: Module, former: dict[Global, Type], before: str, after: str) -> Findings:
    if cast := [variable for variable, old in former.items() if variable.type is not old]:
        module.cast_uses(cast, former.__getitem__, keep_aliases=False)
    if former:
        yield change(None, f"types of variables ({len(former)})", before, after)


def _is_odd_vector(type: Type) -> bool:
    return type.is_vector and type.scalar.width not in (None, 8, 16, 32, 64, 128)


def spell_out(module: Module, release: int) -> Findings:
    backend = _Backend(module, release)
    retyped: dict[Global, Type] = {}
    unusual = of_unusual_type(module.symbols.variables, module.types)
    for variable in where(unusual, backend.may_fail_at, by_type=True):
        type = variable.value_type
        is_defined = not variable.is_declaration
        if is_defined and backend.is_too_large(type):
            obstruct(module, "variable", "of 4 GiB or more", variable, _HUGE_SINCE)
        if backend.lacks(type) or (is_defined and backend.misprints(type) and has_value(variable)):
            old = variable.type
            try:
                _as_bytes(module, backend, variable)
                retyped[variable] = old
            except _NoBytes:
                what = "that the backend misprints, and that has no plain bytes"
                obstruct(module, "initialiser", what, variable, None)
    yield from _retyped(module, retyped, "a misprinted type", "bytes")


def nvptx_layout(module: Module) -> "TypeLayout":
    """The backend's, in so far as the module states none."""
    from formats.ir.tables.type_layout import TypeLayout

    return TypeLayout([*_NVPTX_LAYOUT, *module.layout.parts])


class _Backend:
    def __init__(self, module: Module, release: int) -> None:
        self.layout = module.layout.types if module.layout.string else nvptx_layout(module)
        self._release, self._is_nvptx = release, module.backend.startswith("nvptx")
        self.misprints, self._as_part = cache(self._misprints), cache(self._misprints_as_part)
        self._has_address = cache(self._holds_address)

    def may_fail_at(self, variable: Variable) -> bool:
        tests = () if variable.is_declaration else (self.is_too_large, self.misprints)
        return any(test(variable.value_type) for test in (self.lacks, *tests))

    def is_too_large(self, type: Type) -> bool:
        is_limited = self._is_nvptx and self._release < _HUGE_SINCE
        return is_limited and self.layout.place(type).size >= 1 << 32

    def takes_address_at(self, offset: int) -> bool:
        is_strict = self._is_nvptx and self._release < _PACKED_ADDRESSES_SINCE
        return not is_strict or offset % (self.layout.pointer(0)[0] // 8) == 0

    def lacks(self, type: Type) -> bool:
        return self._is_nvptx and type.width not in (None, 1, 8, 16, 32, 64, 128)

    def _misprints(self, type: Type) -> bool:
        if not self._is_nvptx:
            return _is_odd_vector(type) or any(map(self.misprints, type.parts))
        if not self.layout.place(type).size or type.width == 128:
            return False
        return type.width == 1 or type.code in _MISPRINTED or self._as_part(type)

    def _misprints_as_part(self, type: Type) -> bool:
        layout, release = self.layout, self._release
        if type.is_packed:
            places = zip(type.parts, layout.place(type).offsets, strict=False)
            if any(self._has_address(p) and not self.takes_address_at(at) for p, at in places):
                return True
        if type.is_struct or type.code == TypeCode.ARRAY:
            return any(map(self._as_part, type.parts))
        bits = layout.bits(type.scalar)
        if release < _ANY_WIDTH_SINCE and bits not in (8, 16, 32, 64):
            return True
        is_packed = type.is_vector and bits % 8 != 0
        return is_packed or (layout.bits(type) + 7) // 8 != layout.place(type).size

    def _holds_address(self, type: Type) -> bool:
        return type.space is not None or any(map(self._has_address, type.parts))


def has_value(variable: Variable) -> bool:
    """Other than zeros or `undef`."""
    value = variable.initializer
    return value is not None and not (isinstance(value, Constant) and value.record.code in BLANK)


def _as_bytes(module: Module, backend: _Backend, variable: Variable) -> None:
    from formats.ir.memory_types import set_alignment, states_alignment

    place, value = backend.layout.place(variable.value_type), variable.initializer
    is_placed = module.layout.string or module.backend.startswith("nvptx")
    if place.size > _LARGEST or "E" in module.layout.parts or not is_placed:
        raise _NoBytes
    type = byte_array(module, place.size)
    if isinstance(value, Constant) and not has_value(variable):
        variable.initializer = module.constants.get(type, value.record.code)
    elif value:
        variable.initializer = value = _spelled(module, backend, value)
        type = value.type
    if not states_alignment(variable):
        set_alignment(variable, place.align)
    variable.value_type = type


def byte_array(module: Module, size: int) -> Type:
    return module.types.get(TypeCode.ARRAY, size, module.types.integer(8).id)


def _spelled(module: Module, backend: _Backend, value: Value) -> Value:
    """An array of bytes, or a packed struct of such arrays with the addresses between them."""
    addresses: dict[int, Value] = {}
    data, constants = _bytes(backend.layout, value, 0, addresses), module.constants
    if not all(map(backend.takes_address_at, addresses)):
        raise _NoBytes
    fields: list[Value] = []
    start = 0
    for offset, address in (*addresses.items(), (len(data), None)):
        if run := data[start:offset]:
            fields.append(constants.get(byte_array(module, len(run)), CstCode.STRING, *run))
        if address:
            fields.append(address)
            start = offset + backend.layout.place(address.type).size
    if len(fields) == 1 and not addresses:
        return fields[0]
    type = module.types.get(TypeCode.STRUCT_ANON, 1, *(field.type.id for field in fields))
    return constants.aggregate(type, fields)


def _bytes(layout: "TypeLayout", value: Value, at: int, addresses: dict[int, Value]) -> bytes:
    """As many as an element of an array has. An address is zeros, and is listed by its offset."""
    type, place = value.type, layout.place(value.type)
    if isinstance(value, Constant) and value.record.code in BLANK:
        return bytes(place.size)
    if type.space is not None:
        addresses[at] = value
        return bytes(place.size)
    if not isinstance(value, Constant) or type.scalar.space is not None:
        raise _NoBytes
    code = value.record.code
    if type.is_struct or type.code == TypeCode.ARRAY:
        if code != CstCode.AGGREGATE:
            elements, size = _data(layout, value), layout.place(type.parts[0]).size
            numbers = b"".join(number.to_bytes(size, "little") for number in elements)
            return numbers.ljust(place.size, b"\0")
        data = bytearray()
        for index, part in enumerate(_elements(value)):
            data += bytes(place.offsets[index] - len(data) if type.is_struct else 0)
            data += _bytes(layout, part, at + len(data), addresses)
        return bytes(data.ljust(place.size, b"\0"))
    width = layout.bits(type.scalar)
    if code == CstCode.AGGREGATE:
        lanes = [int.from_bytes(_bytes(layout, part, 0, {}), "little") for part in _elements(value)]
    elif code == CstCode.DATA:
        lanes = _data(layout, value)
    else:
        lanes = [_number(value) % (1 << width)] * (type.length or 1)
    number = sum(lane << at * width for at, lane in enumerate(lanes))
    return number.to_bytes(place.size, "little")


def _elements(value: Constant) -> list[Value]:
    """With the right types, a constant cannot be part of itself."""
    elements = value.operands
    _check_count(value, len(elements))
    if not {element.type for element in elements} <= set(value.type.parts):
        raise FormatError("a constant has an element of another type")
    return elements


def _data(layout: "TypeLayout", value: Constant) -> list[int]:
    """As LLVM does, it cuts each number to its type."""
    if value.record.code not in (CstCode.DATA, CstCode.STRING, CstCode.CSTRING):
        raise _NoBytes
    _check_count(value, value.record.size() + (value.record.code == CstCode.CSTRING))
    limit = 1 << layout.bits(value.type.parts[0])
    return [number % limit for number in value.record.ops]


def _check_count(value: Constant, count: int) -> None:
    if count != (len(value.type.parts) if value.type.is_struct else value.type.length):
        raise FormatError("a constant has another number of elements than its type")


def _number(value: Constant) -> int:
    """The bits of a scalar, or of each element of a splat."""
    words = list(value.record.ops)
    if value.record.code in (CstCode.INTEGER, CstCode.WIDE_INTEGER):
        words = [(-(word >> 1) or -1 << 63) if word & 1 else word >> 1 for word in words]
    elif value.record.code != CstCode.FLOAT or value.type.scalar.code == TypeCode.X86_FP80:
        raise _NoBytes
    return sum(word % (1 << 64) << 64 * at for at, word in enumerate(words))
