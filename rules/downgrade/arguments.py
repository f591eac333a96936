"""Finds the arguments that an older backend passes elsewhere."""

from collections.abc import Iterator

from formats.ir import AttrKind, Function, Linkage, Module, Type, Value
from formats.light import TYPE_CHECKING
from rules.downgrade.obstacles import obstruct

if TYPE_CHECKING:
    from formats.ir.tables.type_layout import TypeLayout

_INTEGER_REGISTERS, _VECTOR_REGISTERS = 6, 8


def obstruct_passed(module: Module, code: int, name: str, since: int) -> None:
    """For a kind of number that would come in other registers, wherever other code may pass one."""
    for function, signature, arguments, _ in _signatures(module):
        types = (signature.parts[0], *arguments)
        if any(scalar.scalar.code == code for type in types for scalar in _scalars(type)):
            what = f"of type {name}, which would be passed elsewhere"
            obstruct(module, "argument", what, function, since)


def check_arguments(module: Module, release: int, new: "TypeLayout", old: "TypeLayout") -> None:
    """For the integers that it aligns less. Other code, and `va_arg`, expect the later place."""
    # These pass wide integers as several narrow ones, or by reference.
    is_win64 = module.backend == "x86_64" and "windows" in module.triple
    if module.backend.startswith(("wasm", "s390x")) or is_win64:
        return
    for function, _, parameters, has_copies in _signatures(module):
        scalars = [scalar for type in parameters for scalar in _scalars(type)]
        # On AIX it is a double that is aligned less, and not as an argument.
        wide = [bool(s.width) and new.place(s).align != old.place(s).align for s in scalars]
        if not any(wide):
            continue
        if module.backend.startswith(("x86_64", "amd64")):
            stays = _stays_on_x86_64(scalars, wide, has_copies)
        else:
            # Those at the start are in the same place whatever their alignment.
            is_ptx = module.backend.startswith("nvptx")
            stays = not is_ptx and wide == sorted(wide, reverse=True)
        if not stays:
            what = f"of type i{scalars[wide.index(True)].width}, which would be passed elsewhere"
            obstruct(module, "argument", what, function, release)


def _signatures(module: Module) -> Iterator[tuple[Function, Type, list[Type], bool]]:
    """Each function or caller, the signature, the passed types, and whether any is `byval`.

    Inside the module both sides agree.
    """
    functions = [f for f in module.symbols.functions if not f.name.startswith("llvm.")]
    for function in functions:
        if function.linkage not in (Linkage.INTERNAL, Linkage.PRIVATE):
            has_copies = bool(function.attributes.slots(AttrKind.BY_VAL))
            yield function, function.value_type, function.parameters, has_copies
    for call in module.bodies.calls():
        if call.signature.is_vararg or call.callee is None:
            types = [value.type for value in call["arguments"] if isinstance(value, Value)]
            yield call.caller, call.signature, types, bool(call.attributes.slots(AttrKind.BY_VAL))


def _scalars(type: Type) -> Iterator[Type]:
    """Enough of an aggregate's to fill the registers."""
    waiting, seen = [type], 0
    while waiting and seen < 256:
        type, seen = waiting.pop(), seen + 1
        if type.is_struct:
            waiting += reversed(type.parts)
        elif type.length is not None and not type.is_vector:
            waiting += type.parts * min(type.length, 16)
        else:
            yield type


def _stays_on_x86_64(scalars: list[Type], wide: list[bool], has_copies: bool) -> bool:
    """Before LLVM 18 an i128 may be split between the last register and the stack, and is aligned
    to 8 there."""
    integers = vectors = stack = 0
    for scalar, is_wide in zip(scalars, wide, strict=True):
        if scalar.width is None and scalar.space is None:
            # An x86_fp80 goes on the stack, where it leaves the alignment at 16.
            vectors += 1
            continue
        words = ((scalar.width or 64) + 63) // 64
        if is_wide and integers + words > _INTEGER_REGISTERS:
            is_unsure = has_copies or vectors > _VECTOR_REGISTERS
            if is_unsure or integers < _INTEGER_REGISTERS or stack % 2:
                return False
        stack += max(0, min(words, integers + words - _INTEGER_REGISTERS))
        integers += words
    return True
