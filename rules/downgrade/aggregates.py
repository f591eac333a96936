"""Older NVPTX backends pass some structs and arrays wrongly."""

from collections.abc import Iterator

from formats.ir import AttrKind, Module, Type
from formats.ir.schema import TypeCode
from formats.light import cache
from rules import Findings, Options, change, rule
from rules.downgrade.passing import Passing, is_aggregate, twins
from rules.downgrade.promise import MODULE, promised
from rules.downgrade.variables import byte_array, nvptx_layout

_UNALIGNED_SINCE, _WIDE_ELEMENTS_SINCE, _WIDE_FIELDS_SINCE = 19, 20, 8
_SIGN_EXTENDS_BOOLEANS = range(21, 23)
_MOST_ALIGNED = 128


@rule("downgrade-aggregates", order=MODULE)
def aggregates(module: Module, options: Options) -> Findings:
    """Passes a struct or an array as another type, where the target's NVPTX backend gets it wrong.

    Before:

        define <{ i8, i32 }> @make()

    After `--target llvm-18`, of whose PTX `ptxas` would put the `i32` at the start:

        define [5 x i8] @make()

    | LLVM | an argument, a result or a `byval` copy with | has instead |
    | --- | --- | --- |
    | before 19; `libnvvm-legacy` | a field that is not aligned | the bytes of each packed struct |
    | before 20; `libnvvm-legacy` | `i128` in an array, or for `llvm-7` in a struct | `<2 x i64>` |
    | 21 and 22; `libnvvm` | `i1`, in a copy | `i8` |

    Both types have the same place in PTX's calls, so modules that are migrated apart still link.
    A call in other bitcode keeps the old type, and so is no longer inlined: migrate that too.
    Kernels stay as they are. So does a module that is no newer than its target, but for libNVVM.
    """
    release, target = promised(options), options.target
    if not release or not target or not module.backend.startswith("nvptx"):
        return
    if module.format <= release and not target.is_libnvvm:
        return
    faults = _Faults(module, release, target.is_libnvvm)
    if not faults.may_be_met():
        return
    mended, copied = (twins(module, one) for one in (faults.replacement, faults.in_a_copy))

    def twin(type: Type) -> Type:
        return mended(type) if faults.is_met(type) else type

    passing = Passing(module, release, "such an aggregate", twin, lambda type: copied(twin(type)))
    if count := passing.apply():
        what = f"functions and calls that pass aggregates ({count})"
        yield change(None, what, "a type that is passed wrongly", "another with its layout")


class _Faults:
    def __init__(self, module: Module, release: int, is_libnvvm: bool) -> None:
        self._module, self._layout = module, nvptx_layout(module)
        self._unaligned = release < _UNALIGNED_SINCE
        self._wide = release < _WIDE_ELEMENTS_SINCE
        self._only_in_arrays = release >= _WIDE_FIELDS_SINCE or is_libnvvm
        self._booleans = not self._unaligned if is_libnvvm else release in _SIGN_EXTENDS_BOOLEANS
        self._is_aligned, self._has = cache(self._is_aligned_at), cache(self._has_integer)

    def may_be_met(self) -> bool:
        """By the types alone, which spares most modules a look at their calls."""
        types = self._module.types
        ordinary = types.table.ordinary()

        def unusual(*codes: int) -> Iterator[Type]:
            ids = (id for code in codes for id in types.table.with_code(code))
            return (types[id] for id in ids if not ordinary[id])

        passed = {part for signature in unusual(TypeCode.FUNCTION) for part in signature.parts}
        if any(map(self.is_met, passed)):
            return True
        if not self._module.attributes.lists_with([AttrKind.BY_VAL]):
            return False
        copied = unusual(TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED, TypeCode.ARRAY)
        return any(self.is_met(type) or (self._booleans and self._has(type, 1)) for type in copied)

    def is_met(self, type: Type) -> bool:
        if not is_aggregate(type) or not self._layout.place(type).size:
            return False
        if self._unaligned and not self._is_aligned(type, 0):
            return True
        return self._wide and self._has(type, 128, self._only_in_arrays)

    def replacement(self, type: Type) -> Type | None:
        types = self._module.types
        if self._unaligned and type.is_packed:
            return byte_array(self._module, self._layout.place(type).size)
        if self._wide and type.width == 128:
            return types.get(TypeCode.VECTOR, 2, types.integer(64).id)
        return type if type.is_vector else None

    def in_a_copy(self, type: Type) -> Type | None:
        if not self._booleans or type.is_vector:
            return type
        return self._module.types.integer(8) if type.width == 1 else None

    def _is_aligned_at(self, type: Type, offset: int) -> bool:
        place = self._layout.place(type)
        if type.is_struct:
            fields = zip(type.parts, place.offsets, strict=True)
        elif type.code == TypeCode.ARRAY:
            # If two elements in a row are aligned, all are.
            (element,), count = type.parts, min(type.length or 0, 2)
            size = self._layout.place(element).size
            fields = zip([element] * count, (size * at for at in range(count)), strict=True)
        else:
            return offset % min(place.align, _MOST_ALIGNED) == 0
        return all(self._is_aligned(part, (offset + at) % _MOST_ALIGNED) for part, at in fields)

    def _has_integer(self, type: Type, width: int, in_an_array: bool = False) -> bool:
        if is_aggregate(type):
            self._layout.place(type)  # It refuses a type that nests too deep.
            return any(self._has(p, width, in_an_array and type.is_struct) for p in type.parts)
        return type.width == width and not in_an_array
