from functools import cache

from formats.ir import Constant, CstCode, Global, Module, Type, Value, Variable
from formats.ir.schema import TypeCode
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.libnvvm.reader import EARLY, compiler

_BLANK = (CstCode.NULL, CstCode.UNDEF, CstCode.POISON)
_MISPRINTED = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FP128)
_LARGEST = 1 << 26


class _NoBytes(Exception):
    """The constant has an address in it."""


@rule("libnvvm-variables", order=EARLY)
def variables(module: Module, options: Options) -> Findings:
    """Spells out the bytes of the variables that libNVVM would print wrongly.

    Before:

        @scale = addrspace(4) constant half 1.0

    After:

        @scale = addrspace(4) constant [2 x i8] c"\\00<", align 2

    Its compilers leave out the padding of `<3 x float>` and `i48` in an initialiser, which silently
    moves all that follows. They also misprint vectors of `i1`, and a lone `i1`, `half`, `fp128`
    or integer of an unusual width. Such a variable is refused if it holds an address too.
    """
    if not compiler(module, options):
        return

    @cache
    def is_padded(type: Type) -> bool:
        if type.is_struct or type.code == TypeCode.ARRAY:
            return any(map(is_padded, type.parts))
        layout = module.layout.types
        is_packed = type.is_vector and layout.bits(type.scalar) % 8 != 0
        return is_packed or (layout.bits(type) + 7) // 8 != layout.place(type).size

    @cache
    def is_misprinted(type: Type) -> bool:
        has_bytes = module.layout.types.place(type).size > 0
        return has_bytes and (type.width == 1 or type.code in _MISPRINTED or is_padded(type))

    retyped: dict[Global, Type] = {}
    for variable in module.symbols.variables:
        type = variable.value_type
        has_no_ptx_type = type.width not in (None, 1, 8, 16, 32, 64, 128)
        if has_no_ptx_type or (
            not variable.is_declaration and is_misprinted(type) and has_value(variable)
        ):
            old = variable.type
            try:
                _as_bytes(module, variable)
                retyped[variable] = old
            except _NoBytes:
                what = "that libNVVM misprints, and that has no plain bytes"
                obstruct(module, "initialiser", what, variable, None)
    if cast := [variable for variable, old in retyped.items() if variable.type is not old]:
        module.cast_uses(cast, retyped.__getitem__, keep_aliases=False)
    if retyped:
        yield change(None, f"types of variables ({len(retyped)})", "a misprinted type", "bytes")


def has_value(variable: Variable) -> bool:
    """Other than zeros or `undef`."""
    value = variable.initializer
    return value is not None and not (isinstance(value, Constant) and value.record.code in _BLANK)


def _as_bytes(module: Module, variable: Variable) -> None:
    from formats.ir.memory_types import set_alignment, states_alignment

    place, value = module.layout.types.place(variable.value_type), variable.initializer
    if place.size > _LARGEST:
        raise _NoBytes
    type = module.types.get(TypeCode.ARRAY, place.size, module.types.integer(8).id)
    if isinstance(value, Constant) and not has_value(variable):
        variable.initializer = module.constants.get(type, value.record.code)
    elif value:
        variable.initializer = module.constants.get(type, CstCode.STRING, *_bytes(module, value))
    if not states_alignment(variable):
        set_alignment(variable, place.align)
    variable.value_type = type


def _bytes(module: Module, value: Value) -> bytes:
    """As many as an element of an array has."""
    if not isinstance(value, Constant):
        raise _NoBytes
    layout, type, code = module.layout.types, value.type, value.record.code
    place = layout.place(type)
    if code in _BLANK:
        return bytes(place.size)
    if type.is_struct or type.code == TypeCode.ARRAY:
        if code == CstCode.AGGREGATE:
            parts = [_bytes(module, part) for part in value.operands]
        else:
            size = layout.place(type.parts[0]).size
            parts = [number.to_bytes(size, "little") for number in _data(value)]
        data = bytearray()
        for at, part in enumerate(parts):
            data += bytes(place.offsets[at] - len(data) if type.is_struct else 0) + part
        return bytes(data.ljust(place.size, b"\0"))
    width = layout.bits(type.scalar)
    if code == CstCode.AGGREGATE:
        lanes = [int.from_bytes(_bytes(module, part), "little") for part in value.operands]
    elif code == CstCode.DATA:
        lanes = _data(value)
    else:
        lanes = [_number(value) % (1 << width)] * (type.length or 1)
    number = sum(lane << at * width for at, lane in enumerate(lanes))
    return number.to_bytes(place.size, "little")


def _data(value: Constant) -> list[int]:
    if value.record.code not in (CstCode.DATA, CstCode.STRING, CstCode.CSTRING):
        raise _NoBytes
    return list(value.record.ops)


def _number(value: Constant) -> int:
    """The bits of a scalar, or of each element of a splat."""
    words = list(value.record.ops)
    if value.record.code in (CstCode.INTEGER, CstCode.WIDE_INTEGER):
        words = [(-(word >> 1) or -1 << 63) if word & 1 else word >> 1 for word in words]
    elif value.record.code != CstCode.FLOAT or value.type.scalar.code == TypeCode.X86_FP80:
        raise _NoBytes
    return sum(word % (1 << 64) << 64 * at for at, word in enumerate(words))
