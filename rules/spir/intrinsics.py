"""Renames overloaded intrinsics, and keeps the pointers that an intrinsic fixes in their space."""

import re
from collections.abc import Collection, Generator

from formats.ir import Function, Global, Module, Type
from rules import Finding, Findings, Refusal, change
from rules.maps import GENERIC
from rules.spir.bridge import bridge, is_cast_from
from rules.spir.intrinsic_signature import Signature, is_one_of, pointer_in
from rules.spir.move import Move

# Some releases fix these intrinsics' pointers to space 0. Casting the pointer keeps their meaning.
_TAKE_ANY_CAST = (
    *("va_start", "va_end", "va_copy", "stacksave", "stackrestore", "prefetch"),
    *("annotation", "var.annotation", "ptr.annotation", "invariant.start", "invariant.end"),
    *("returnaddress", "addressofreturnaddress", "frameaddress"),
)
# These access memory of any kind, so their pointer may only be cast to the generic space.
_TAKE_CASTS_TO_GENERIC = (
    *("masked.expandload", "masked.compressstore"),
    *("matrix.column.major.load", "matrix.column.major.store"),
)
TAKE_CASTS = (*_TAKE_ANY_CAST, *_TAKE_CASTS_TO_GENERIC)

# The start of a mangled type that may hold pointers.
_TYPE = r"(?:nx)?v[0-9]|[ap][0-9]|sl_|f_"


def _moved_suffix(suffix: str, move: Move) -> tuple[str, list[int]]:
    """The mangled types after the move, and the spaces that they now name."""
    spaces: list[int] = []

    def moved(match: re.Match[str]) -> str:
        spaces.append(move(int(match[1])))
        return f"p{spaces[-1]}"

    words = suffix.split(".")
    for at, word in enumerate(words):
        if re.match(_TYPE, word):
            # A struct's own name is no part of the mangling.
            head, *rest = re.split(r"(?=s_)", word, maxsplit=1)
            words[at] = "".join([re.sub(r"(?<!f)p([0-9]{1,8})", moved, head), *rest])
    return ".".join(words), spaces


def move_intrinsics(module: Module, move: Move, moved_from: dict[int, int]) -> Findings:
    """Runs after the types have moved. `moved_from` gives the old number of each space that did."""
    names = yield from intrinsic_names(module, move, moved_from)
    changes = [change(function, "name", function.name, name) for function, name in names.items()]
    module.symbols.rename(names)
    yield from changes


def intrinsic_names(
    module: Module, move: Move, moved_from: dict[int, int], but: Collection[Function] = ()
) -> Generator[Finding, None, dict[Global, str]]:
    """The same, but it returns the new names for the caller to give."""
    names: dict[Global, str] = {}
    bridged: dict[Function, Type] = {}
    for function in module.symbols.with_prefix("llvm."):
        if not isinstance(function, Function) or function in but:
            continue
        parts = function.value_type.parts
        renames = _moved_suffix(function.name, move)[0] != function.name
        if not renames and not any(map(pointer_in, parts)):
            continue
        signature = Signature(module, function)
        suffix, named = _moved_suffix(function.name.removeprefix(signature.base), move)
        if signature.base + suffix != function.name:
            names[function] = signature.base + suffix
        takes_casts = is_one_of(function.name, TAKE_CASTS)
        for place, space in signature.fixed_spaces(named, moved_from).items():
            if not takes_casts or parts[place].space is None:
                raise _refusal(module, function, space)
            parts[place] = parts[place].in_space(space)
            bridged[function] = function.value_type.with_parts(parts)

    for call in module.bodies.calls(bridged):
        if callee := call.callee:
            is_plain = call["function_type"] is callee.value_type  # `bridge` refuses any other.
            if is_plain and is_one_of(callee.name, _TAKE_CASTS_TO_GENERIC):
                for given, taken in zip(call["arguments"], bridged[callee].parts[1:], strict=False):
                    fits = given.type is taken or taken.space == move.target.number(GENERIC)
                    if not fits and not is_cast_from(given, taken):
                        raise _refusal(module, callee, taken.space or 0, call.caller)
            bridge(call, callee.value_type, bridged[callee])
            what = f"call to {callee}"
            yield change(
                call.caller, what, "pointers that move", "cast to the spaces that it takes"
            )
    for function, type in bridged.items():
        function.value_type = type
    return names


def _refusal(
    module: Module, intrinsic: Function, space: int, caller: Function | None = None
) -> Refusal:
    caller = caller or next((call.caller for call in module.bodies.calls([intrinsic])), None)
    user = f"{caller} calls" if caller else "the module declares"
    return Refusal(f"{user} {intrinsic}, which is fixed to address space {space}")
