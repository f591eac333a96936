"""An intrinsic names the spaces of its overloaded pointers. Its other pointers cannot move."""

import re
from collections import Counter
from collections.abc import Sequence

from formats.ir import Function, Global, Module, Type
from rules import Findings, Refusal, change
from rules.spir.bridge import bridge
from rules.spir.move import Move

# Fixed to space 0 in some LLVM, and at ease with a cast. The value gives the places that stay
# fixed once the name has one pointer in it; place 0 is the result.
_BRIDGED: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("va_start", "va_end", "va_copy", "stacksave", "stackrestore"), ()),
    **dict.fromkeys(("var.annotation", "annotation", "prefetch"), ()),
    **dict.fromkeys(("returnaddress", "addressofreturnaddress", "frameaddress"), ()),
    "ptr.annotation": (2, 3, 5),
    "invariant.start": (0,),
    "invariant.end": (1,),
}
# One pointer in the name stands for several in the signature.
_MATCHED = (
    *("ptr.annotation", "var.annotation", "va_copy", "ptrmask", "threadlocal.address", "ssa.copy"),
    *("launder.invariant.group", "strip.invariant.group", "invariant.group.barrier"),
    *("preserve", "vector", "experimental.vector", "vp", "masked", "annotation"),
)
# Old names without a pointer, which every LLVM that knows `A` completes from the signature.
_COMPLETED = ("lifetime.start", "lifetime.end", "objectsize", "masked.gather", "masked.scatter")

# The start of a mangled type that may hold pointers.
_TYPE = r"(?:nx)?v[0-9]|[ap][0-9]|sl_|f_"


def _is(name: str, stems: Sequence[str]) -> str | None:
    return next((stem for stem in stems if f"{name}.".startswith(f"llvm.{stem}.")), None)


def _renamed(name: str, move: Move) -> tuple[str, list[int]]:
    """The name after the move, and the spaces that it now names."""
    spaces: list[int] = []

    def moved(match: re.Match[str]) -> str:
        spaces.append(move(int(match[1])))
        return f"p{spaces[-1]}"

    words = name.split(".")
    for at, word in enumerate(words):
        if re.match(_TYPE, word):
            # A struct's own name is no part of the mangling.
            head, *rest = re.split(r"(?=s_)", word, maxsplit=1)
            words[at] = "".join([re.sub(r"(?<!f)p([0-9]{1,8})", moved, head), *rest])
    return ".".join(words), spaces


def _pointer(type: Type) -> Type | None:
    """The type itself, or a pointer in this vector or struct."""
    return next((part for part in (type, *type.parts) if part.space is not None), None)


def _fixed_places(function: Function, named: list[int], pointers: dict[int, int]) -> list[int]:
    name = function.name
    if not named:
        return [] if _is(name, _COMPLETED) else list(pointers)
    if (stem := _is(name, list(_BRIDGED))) and _BRIDGED[stem] and len(named) == 1:
        return [place for place in _BRIDGED[stem] if place in pointers]
    if _is(name, _MATCHED):
        return []
    # Which of two pointers in one space the name stands for cannot be told.
    unnamed = Counter(pointers.values()) - Counter(named)
    return [place for place, space in pointers.items() if space in unnamed]


def move_intrinsics(module: Module, move: Move, moved_from: dict[int, int]) -> Findings:
    """Runs after the types have moved. `moved_from` gives the old number of each space that did."""
    names: dict[Global, str] = {}
    bridged: dict[Function, Type] = {}
    for function in module.symbols.with_prefix("llvm."):
        if not isinstance(function, Function):
            continue
        name, named = _renamed(function.name, move)
        if name != function.name:
            names[function] = name
        parts = function.value_type.parts
        found = {place: _pointer(part) for place, part in enumerate(parts)}
        pointers = {place: type.space or 0 for place, type in found.items() if type}
        fixed = [p for p in _fixed_places(function, named, pointers) if pointers[p] in moved_from]
        if not fixed:
            continue
        if not _is(function.name, list(_BRIDGED)) or any(parts[p].space is None for p in fixed):
            raise _refusal(module, function, moved_from[pointers[fixed[0]]])
        for place in fixed:
            parts[place] = parts[place].in_space(moved_from[pointers[place]])
        bridged[function] = function.value_type.with_parts(parts)

    for call in module.bodies.calls(bridged):
        if callee := call.callee:
            bridge(call, callee.value_type, bridged[callee])
            what = f"call to {callee}"
            yield change(
                call.caller, what, "pointers that move", "cast to the spaces that it takes"
            )
    for function, type in bridged.items():
        function.value_type = type
    changes = [change(function, "name", function.name, name) for function, name in names.items()]
    module.symbols.rename(names)
    yield from changes


def _refusal(module: Module, intrinsic: Function, space: int) -> Refusal:
    callers = [str(call.caller) for call in module.bodies.calls([intrinsic])]
    user = f"{callers[0]} calls" if callers else "the module declares"
    return Refusal(f"{user} {intrinsic}, which is fixed to address space {space}")
