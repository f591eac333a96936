"""Warnings for what remaps validly and reversibly, but may not be good SPIR-V before or after."""

from formats.ir import Function, Global, Module
from formats.light import Iterator
from rules import Findings, Refusal, WarningKind, warning
from rules.maps import GENERIC, PRIVATE
from rules.spir.legality import (
    IllegalCast,
    illegal_casts,
    illegal_pairs,
    kernel_pointers,
    variables_in,
)
from rules.spir.move import Move

STRAY_FUNCTION = WarningKind(
    "stray-function", "A function is defined outside the layout's address space for functions."
)
PRIVATE_GLOBAL = WarningKind(
    "private-global", "A variable at module scope is private or generic, which SPIR-V forbids."
)
FLAT_SPACE = WarningKind(
    "flat-space", "A module seems to use one address space for all kinds of memory."
)
ILLEGAL_CAST = WarningKind(
    "illegal-cast", "A cast is between two named address spaces, or between constant and generic."
)
MOVED_CONSTANT = WarningKind(
    "moved-constant", "A variable that other modules see moves from constant to global memory."
)

_REPAIRS = "The SPIR-V targets repair that"
_ALLOCATORS = frozenset({"malloc", "calloc", "realloc", "aligned_alloc", "_Znwm", "_Znam"})


def stray_functions(module: Module, strays: list[Global]) -> Findings:
    for symbol in strays[:1]:
        yield warning(
            symbol,
            f"it is in address space {symbol.space}, and the layout has functions in "
            f"{module.layout.program_space}: modules in different maps may have been linked",
            STRAY_FUNCTION,
        )


def spirv_doubts(module: Module, move: Move) -> Findings:
    """Runs before anything moves."""
    private, generic = move.source.number(PRIVATE), move.source.number(GENERIC)
    variables = variables_in(module, {private, generic})
    for variable in variables[:1]:
        space = variable.space
        others = f" with {len(variables) - 1} more" if len(variables) > 1 else ""
        moves = f", and moves to {move(space)}" if move(space) != space else ""
        yield warning(
            variable,
            f"this global is in address space {space}{others}{moves}; SPIR-V allows "
            f"neither private nor generic variables at module scope. {_REPAIRS}",
            PRIVATE_GLOBAL,
        )
    casts = _illegal_casts(module, move)
    if found := next(_flat_signs(module, private, casts), None):
        fate = "moves as" if move(private) != private else "is"
        message = f"{found[1]}: {private} may be used as a flat space, but {fate} private"
        advice = ". If it is flat, say --from-map flat" if private == 0 else ""
        yield warning(found[0], message + advice, FLAT_SPACE)
    elif found := next(_kernel_pointers(module, generic), None):
        message = f"{found[1]}, which is generic: a host passes global, constant or local memory"
        yield warning(found[0], f"{message}. {_REPAIRS}", FLAT_SPACE)
    for cast in [cast for cast in casts if private not in cast[1:]][:1]:
        yield warning(
            cast.function, f"{_spell(cast)}, which SPIR-V cannot. {_REPAIRS}", ILLEGAL_CAST
        )


def _illegal_casts(module: Module, move: Move) -> list[IllegalCast]:
    try:
        return list(illegal_casts(module, illegal_pairs(move.source)))
    except Refusal:
        return []  # A body that cannot be decoded can still be remapped.


def _spell(cast: IllegalCast) -> str:
    subject = "it" if cast.function else "a constant"
    return f"{subject} casts from address space {cast.source} to {cast.result}"


def _flat_signs(
    module: Module, private: int, casts: list[IllegalCast]
) -> Iterator[tuple[Function | None, str]]:
    for symbol in module.symbols.with_names(_ALLOCATORS):
        results = symbol.value_type.parts[:1]
        if isinstance(symbol, Function) and any(type.space == private for type in results):
            yield symbol, f"it returns a pointer in address space {private}"
    yield from _kernel_pointers(module, private)
    yield from ((cast.function, _spell(cast)) for cast in casts if private in cast[1:])


def _kernel_pointers(module: Module, space: int) -> Iterator[tuple[Function | None, str]]:
    for kernel, index in kernel_pointers(module, [space]):
        yield kernel, f"the kernel's parameter {index} points into address space {space}"
