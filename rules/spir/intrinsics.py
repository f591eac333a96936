"""Renames overloaded intrinsics, and keeps the pointers that an intrinsic fixes in their space."""

from formats.ir import Function, Global, Module, Type
from formats.ir.tables.data_layout import SPACE_DIGITS
from formats.light import Collection, Generator, lru_cache
from rules import Finding, Findings, Refusal, change
from rules.maps import GENERIC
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
# These are overloaded, but the verifier takes only some spaces, by AMDGPU's numbers on any triple.
_ONLY_IN = {"amdgcn.cooperative.atomic": (0, 1), "amdgcn.s.prefetch.data": (0, 1, 4)}

_DIGITS = "0123456789"
# How a mangled type that may hold pointers starts.
_TYPES = ("sl_", "f_", *(kind + digit for kind in ("nxv", "v", "a", "p") for digit in _DIGITS))


@lru_cache(maxsize=1024)  # The modules of a batch share their intrinsics.
def _moved_suffix(suffix: str, move: Move) -> tuple[str, list[int]]:
    """The mangled types after the move, and the spaces that they now name."""
    spaces: list[int] = []
    words = suffix.split(".")
    for at, word in enumerate(words):
        if not word.startswith(_TYPES):
            continue
        # A struct's own name is no part of the mangling.
        head, *name = word.partition("s_")
        words[at], *pieces = head.split("p")
        for piece in pieces:
            digits = piece.removesuffix(piece.lstrip(_DIGITS))[:SPACE_DIGITS]
            # `x86_fp80` is no pointer.
            if digits and not words[at].endswith("f"):
                spaces.append(move(int(digits)))
                piece = f"{spaces[-1]}{piece[len(digits) :]}"
            words[at] += f"p{piece}"
        words[at] += "".join(name)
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
            if named[0] in moved_from and not _verifier_takes(module, function, named[0]):
                raise _refusal(module, function, moved_from[named[0]])
        takes_casts = is_one_of(function.name, TAKE_CASTS)
        for place, space in signature.fixed_spaces(named, moved_from).items():
            if not takes_casts or parts[place].space is None:
                raise _refusal(module, function, space)
            parts[place] = parts[place].in_space(space)
            bridged[function] = function.value_type.with_parts(parts)

    if bridged:
        yield from _bridge_calls(module, move, bridged)
    return names


def _verifier_takes(module: Module, intrinsic: Function, space: int) -> bool:
    if is_one_of(intrinsic.name, ["thread.pointer"]):
        return space == module.layout.globals_space
    limits = (spaces for stem, spaces in _ONLY_IN.items() if is_one_of(intrinsic.name, [stem]))
    return all(space in spaces for spaces in limits)


def _bridge_calls(module: Module, move: Move, bridged: dict[Function, Type]) -> Findings:
    """Gives each intrinsic its type in `bridged`."""
    from rules.spir.bridge import bridge, is_cast_from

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


def _refusal(
    module: Module, intrinsic: Function, space: int, caller: Function | None = None
) -> Refusal:
    caller = caller or next((call.caller for call in module.bodies.calls([intrinsic])), None)
    user = f"{caller} calls" if caller else "the module declares"
    return Refusal(f"{user} {intrinsic}, which is fixed to address space {space}")
