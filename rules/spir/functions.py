"""Moves globals, and keeps functions valid where they part from the space that they were in.

Under opaque pointers a function's address has the same type as a pointer to data in its space.
When that space moves and the function does not, each use of its address needs a cast.
"""

from itertools import groupby
from operator import attrgetter

from formats.ir import Alias, Function, Global, Module, strip_aliases
from rules import Findings, change
from rules.spir.arrays import Arrays, is_llvm_array
from rules.spir.move import Move


def _is_code(symbol: Global) -> bool:
    if isinstance(symbol, Alias):
        target = strip_aliases(symbol)
        return isinstance(target, Function) or (isinstance(target, Alias) and target.is_ifunc)
    return isinstance(symbol, Function)


class Globals:
    """Made before the types and the layout move, since old records take their space from those."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._program_space = module.layout.program_space
        self._arrays = Arrays(module)
        symbols = module.symbols
        self._data = {s: s.space for s in (*symbols.variables, *symbols.aliases) if not _is_code(s)}
        self._code: dict[int, list[Global]] = {}
        code = (*symbols.functions, *filter(_is_code, symbols.aliases))
        for space, run in groupby(code, attrgetter("space")):
            self._code.setdefault(space, []).extend(run)

    def spaces(self) -> set[int]:
        return {*self._code, *(old for s, old in self._data.items() if not is_llvm_array(s))}

    def strays(self) -> list[Global]:
        """Definitions outside the layout's space for functions."""
        others = (code for space, code in self._code.items() if space != self._program_space)
        return [symbol for code in others for symbol in code if not symbol.is_declaration]

    def move(self, move: Move, program_space: int, pinned: bool) -> Findings:
        for symbol, old in self._data.items():
            new = old if is_llvm_array(symbol) else move(old)
            if symbol.space != new:
                symbol.move_to(new)
            if new != old:
                yield change(symbol, "address space", str(old), str(new))

        parted: dict[Global, int] = {}
        for old, symbols in sorted(self._code.items()):
            new = program_space if pinned or old == self._program_space else move(old)
            if new != move(old):
                parted.update(dict.fromkeys(symbols, move(old)))
            for symbol in symbols if new != old or new != move(old) else ():
                symbol.move_to(new)
            if new != old:
                yield change(
                    None, f"address space of functions ({len(symbols)})", str(old), str(new)
                )
        if parted:
            yield from self._cast(parted)
        yield from self._arrays.move(move, program_space)

    def _cast(self, parted: dict[Global, int]) -> Findings:
        module = self._module
        cast = module.cast_uses(parted, lambda symbol: symbol.type.in_space(parted[symbol]))
        for symbol in parted:
            if symbol in cast:
                after = f"addrspacecast to {parted[symbol]}"
                yield change(symbol, "address", f"in {symbol.space}", after)
            if isinstance(symbol, Alias) and not isinstance(symbol.target, Global):
                type = symbol.target.type.in_space(symbol.space)
                symbol.target = module.constants.cast(symbol.target.strip_casts(), type)
