"""Moves variables, and the aliases of them, to the global space."""

from collections.abc import Mapping

from formats.ir import Alias, Global, Module, Type, Value, Variable
from formats.ir.body import debug_info
from rules import Findings, change
from rules.maps import GLOBAL
from rules.spir.flat.constants import Address


def variable_behind(value: Value) -> Variable | None:
    """The variable that an address is in, through any aliases."""
    seen = set()
    while isinstance(value := Address.of(value).base, Alias) and value not in seen:
        seen.add(value)
        value = value.target
    return value if isinstance(value, Variable) else None


def with_aliases(module: Module, variables: list[Variable]) -> list[Global]:
    moving = set(variables)
    aliases = module.symbols.aliases
    return [*variables, *(a for a in aliases if a.space != GLOBAL and variable_behind(a) in moving)]


def move(
    module: Module,
    old: Mapping[Global, int],
    expected: Mapping[Global, Type],
    keep_accesses: bool = False,
) -> Findings:
    """`old` has the space that each is in. Every global in `expected` is cast for its users."""
    for symbol in old:
        symbol.move_to(GLOBAL)
    module.cast_uses(expected, expected.__getitem__, keep_accesses=keep_accesses)
    for alias in module.symbols.aliases:
        address = Address.of(alias.target)
        if not alias.is_ifunc and (alias in expected or address.base in expected):
            alias.target = module.constants.cast(address.in_own_space(), alias.type)
    for symbol, space in old.items():
        yield change(symbol, "address space", str(space), str(GLOBAL))
    debug_info.move_variables(module.metadata, {s.id: {space: GLOBAL} for s, space in old.items()})


def to_global(module: Module, variables: list[Variable]) -> Findings:
    symbols = with_aliases(module, variables)
    if symbols:
        spaces, types = {s: s.space for s in symbols}, {s: s.type for s in symbols}
        yield from move(module, spaces, types, keep_accesses=True)
