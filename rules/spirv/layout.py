"""Finds the types that a reader would lay out otherwise than the module does."""

from formats.ir import Module, Type
from formats.ir.schema import TypeCode
from formats.ir.tables.type_layout import TypeLayout
from formats.light import cache
from rules.downgrade.obstacles import obstruct
from rules.spirv.reader import Reader

# Before this release, the backend makes one type of a packed struct and a plain one like it.
_TELLS_PACKED_APART = 21


def obstruct_layouts(module: Module, reader: Reader) -> None:
    _unnatural(module, reader)
    if reader.is_backend and reader.release < _TELLS_PACKED_APART:
        _packed_twins(module)


def _unnatural(module: Module, reader: Reader) -> None:
    """SPIR-V states no offsets, so a runtime aligns everything naturally."""
    own, types = module.layout, module.types
    if not own.string or (reader.is_backend and "ve" in own.parts):
        return
    bits = 64 if "64" in module.architecture else 32
    natural = TypeLayout([f"p:{bits}:{bits}", "i64:64", "i128:128"])
    # The first field is the size, and the last the offsets.
    moved = {
        id: type.name and f"%{type.name}"
        for id, type in enumerate(map(types.__getitem__, range(len(types.table))))
        if (type.is_struct or type.code == TypeCode.ARRAY or type.space is not None)
        and own.types.place(type)[::2] != natural.place(type)[::2]
    }
    for symbol, id in module.users_of_types(moved):
        if symbol:
            what = moved[id] or ("a pointer" if types[id].space is not None else "an aggregate")
            obstruct(module, "layout", f"of {what}, which is not OpenCL's,", symbol, None)


def _packed_twins(module: Module) -> None:
    types, place = module.types, module.layout.types.place

    @cache
    def unpacked(type: Type) -> object:
        """The same for types that differ only in names and packing."""
        if type.is_struct or type.code == TypeCode.ARRAY:
            return type.length, *map(unpacked, type.parts)
        return type if type.space is None else type.space

    codes = (TypeCode.STRUCT_NAMED, TypeCode.STRUCT_ANON)
    structs = [types[id] for code in codes for id in types.table.with_code(code)]
    packed = {unpacked(type) for type in structs if type.is_packed}
    suspects = [type.id for type in structs if unpacked(type) in packed] if packed else []
    first: dict[object, Type] = {}
    for symbol, id in module.users_of_types(suspects):
        twin = first.setdefault(unpacked(types[id]), types[id]) if symbol else types[id]
        if place(twin)[::2] != place(types[id])[::2]:
            what = "of a packed struct beside a plain one with the same fields,"
            obstruct(module, "layout", what, symbol, _TELLS_PACKED_APART)
