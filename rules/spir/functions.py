"""Moves globals, and keeps functions valid where they part from the space that they were in.

Under opaque pointers a function's address has the same type as a pointer to data in its space.
When that space moves and the function does not, each use of its address needs a cast.
"""

from formats.ir import Alias, Function, Global, Module, strip_aliases
from rules import Findings, Refusal, change
from rules.spir import marker
from rules.spir.arrays import Arrays, is_llvm_array
from rules.spir.marker import Fact
from rules.spir.move import Move

# Their argument has to be the function itself, and no cast of it.
_TAKE_FUNCTIONS = ("llvm.amdgcn.call.whole.wave", "llvm.icall.branch.funnel")
# Before this, each label of a callbr is also among its arguments, as a blockaddress.
_CALLBR_WITHOUT_ADDRESSES = 15


def _code_behind(symbol: Global) -> Global | None:
    """The function or ifunc that a symbol is, or that it is an alias of."""
    target = strip_aliases(symbol) if isinstance(symbol, Alias) else symbol
    if isinstance(target, Function) or (isinstance(target, Alias) and target.is_ifunc):
        return target
    return None


class Globals:
    """Notes each global's space before the types and the layout move.

    An old record states no space of its own, so later it could not tell where it was.
    """

    def __init__(self, module: Module) -> None:
        self._module = module
        self._program_space = module.layout.program_space
        self._arrays = Arrays(module)
        symbols = module.symbols
        # An alias that casts a function to another space moves with that space, as data does.
        marked = {fact.spellings[0] for fact in marker.read(module, "alias")}
        aliases = {
            alias: None
            for alias in symbols.aliases
            if (code := _code_behind(alias)) and code.space == alias.space
            if alias.name not in marked
        }
        others = (*symbols.variables, *symbols.aliases)
        self._data = {symbol: symbol.space for symbol in others if symbol not in aliases}
        self._code = symbols.functions_by_space()
        for alias in aliases:
            self._code.setdefault(alias.space, []).append(alias)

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
            if new != old or new != move(old):
                self._module.symbols.move(symbols, new)
            if new != old:
                yield change(
                    None, f"address space of functions ({len(symbols)})", str(old), str(new)
                )
        if parted:
            yield from self._cast(parted)
        yield from self._arrays.move(move, program_space)
        facts = [
            Fact("alias", move.target, (alias.name,))
            for alias in self._module.symbols.aliases
            if alias in self._data and (code := _code_behind(alias)) and code.space == alias.space
        ]
        yield from marker.write(self._module, "alias", facts)

    def _cast(self, parted: dict[Global, int]) -> Findings:
        """`parted` has the space in which each one's users expect its address."""
        module = self._module
        _refuse_uses_without_casts(module, parted)
        cast = module.cast_uses(parted, lambda symbol: symbol.type.in_space(parted[symbol]))
        for symbol in parted:
            if symbol in cast:
                after = f"addrspacecast to {parted[symbol]}"
                yield change(symbol, "address", f"in {symbol.space}", after)
        for alias in module.symbols.aliases:
            target = alias.target
            if isinstance(target, Global):
                is_stale = not alias.is_ifunc and target.space != alias.space
            else:
                is_stale = alias in parted
            if is_stale:
                type = target.type.in_space(alias.space)
                alias.target = module.constants.cast(target.strip_casts(), type)


def _refuse_uses_without_casts(module: Module, parted: dict[Global, int]) -> None:
    intrinsics = [f for f in module.symbols.with_prefix(_TAKE_FUNCTIONS) if isinstance(f, Function)]
    for call in module.bodies.calls(intrinsics):
        for argument in call["arguments"]:
            if argument in parted and argument.space != parted[argument]:
                raise Refusal(
                    f"{call.caller} passes {argument} to {call.callee}, which takes no cast of a "
                    f"function: functions have to move with their address space"
                )
    if module.format < _CALLBR_WITHOUT_ADDRESSES:
        for callbr in module.bodies.instructions("callbr"):
            if parted.get(callbr.function) and callbr["blocks"]:
                raise Refusal(
                    f"{callbr.function} has a callbr, whose block addresses take no cast before "
                    f"LLVM 15: functions have to move with their address space"
                )
