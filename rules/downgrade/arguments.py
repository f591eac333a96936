"""Finds the arguments that an older backend passes elsewhere."""

from collections.abc import Callable, Iterator

from formats.ir import AttrKind, Function, Module, Type, Value
from formats.light import TYPE_CHECKING
from rules.downgrade.obstacles import obstruct

if TYPE_CHECKING:
    from formats.ir.tables.type_layout import TypeLayout

_INTEGER_REGISTERS, _VECTOR_REGISTERS = 6, 8
# From a result, the arguments and whether any is `byval`: the type that is passed elsewhere.
Moved = Callable[[Type, list[Type], bool], str | None]


def obstruct_passed(module: Module, code: int, name: str, since: int) -> None:
    """For a kind of number that would come in other registers, wherever other code may pass one."""

    def moved(result: Type, arguments: list[Type], _: bool) -> str | None:
        scalars = (scalar for type in (result, *arguments) for scalar in _scalars(type))
        return name if any(scalar.scalar.code == code for scalar in scalars) else None

    _obstruct_moved(module, moved, since)


def check_arguments(module: Module, release: int, new: "TypeLayout", old: "TypeLayout") -> None:
    """For the integers that it aligns less. Other code, and `va_arg`, expect the later place."""
    # These pass wide integers as several narrow ones, or by reference.
    is_win64 = module.backend == "x86_64" and "windows" in module.triple
    if module.backend.startswith(("wasm", "s390x")) or is_win64:
        return

    def moved(_: Type, arguments: list[Type], has_copies: bool) -> str | None:
        scalars = [scalar for type in arguments for scalar in _scalars(type)]
        # On AIX it is a double that is aligned less, and not as an argument.
        wide = [bool(s.width) and new.place(s).align != old.place(s).align for s in scalars]
        if not any(wide):
            return None
        if module.backend == "x86_64":
            stays = _stays_on_x86_64(scalars, wide, has_copies)
        else:
            # Those at the start are in the same place whatever their alignment.
            is_ptx = module.backend.startswith("nvptx")
            stays = not is_ptx and wide == sorted(wide, reverse=True)
        return None if stays else f"i{scalars[wide.index(True)].width}"

    _obstruct_moved(module, moved, release)


def _obstruct_moved(module: Module, moved: Moved, since: int) -> None:
    """Where both sides of a call are surely in the module, they agree."""
    found: list[tuple[Function, str]] = []
    for function in module.symbols.functions:
        if not function.name.startswith("llvm."):
            has_copies = bool(function.attributes.slots(AttrKind.BY_VAL))
            if name := moved(function.value_type.parts[0], function.parameters, has_copies):
                found.append((function, name))
    own = module.kept_inside(function for function, _ in found)
    found = [(function, name) for function, name in found if function not in own]
    for call in module.bodies.calls():
        if call.signature.is_vararg or call.callee is None:
            types = [value.type for value in call["arguments"] if isinstance(value, Value)]
            has_copies = bool(call.attributes.slots(AttrKind.BY_VAL))
            if name := moved(call.signature.parts[0], types, has_copies):
                found.append((call.caller, name))
    for function, name in found:
        what = f"of type {name}, which would be passed elsewhere"
        obstruct(module, "argument", what, function, since)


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
