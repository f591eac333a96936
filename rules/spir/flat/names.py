"""Mangled names of flat code. Those that a builtin could have get `U3AS4` on each flat pointer."""

from formats.ir import Global, Module
from formats.ir.body import debug_info
from formats.mangling import PREFIXES, Dialect, ManglingError, Renamer
from rules import Finding, Findings, change, warning
from rules.maps import PRIVATE
from rules.spir.flat.pointers import rename_or_merge
from rules.spir.host_names import HostNames
from rules.spir.mangled_names import UNREAD_NAME, Signatures
from rules.spir.move import Move
from rules.spir.names_in_text import NamesInText


class FlatNames:
    """Works the new names out when it is made, which is before the types move."""

    def __init__(self, module: Module, move: Move) -> None:
        self._module = module
        self._renamer = Renamer(move.before, move.after)
        self._signatures = Signatures(module)
        self._warnings: list[Finding] = []
        host_names = HostNames(module, PRIVATE)
        self._symbols = [s for s in module.symbols.with_prefix(PREFIXES) if s not in host_names]
        self._new = {symbol.name: symbol.name for symbol in module.symbols.with_prefix(PREFIXES)}
        self._new |= {symbol.name: self._work_out(symbol.name, symbol) for symbol in self._symbols}

    def _work_out(self, name: str, symbol: Global | None) -> str:
        try:
            signature = self._signatures.of(symbol) if symbol else None
            return self._renamer.rename(name, signature, Dialect.FLAT)
        except ManglingError as error:
            message = f"this name may carry an address space, and is kept: {error.cause}"
            self._warnings.append(warning(name, message, UNREAD_NAME))
            return name

    def _linkage_name(self, name: str) -> str:
        if name not in self._new:
            self._new[name] = self._work_out(name, None)
        return self._new[name]

    def rename(self) -> Findings:
        module = self._module
        names = {s: new for s in self._symbols if (new := self._new[s.name]) != s.name}
        yield from (change(symbol, "name", symbol.name, new) for symbol, new in names.items())
        in_text = NamesInText(module, {symbol.name: new for symbol, new in names.items()})
        yield from in_text.check_assembly(self._renamer.may_change)
        yield from in_text.follow()
        rename_or_merge(module, names)
        if count := debug_info.rename_linkage_names(module.bodies, self._linkage_name):
            yield change(None, f"linkageNames in debug info ({count})", "flat", "private-zero")
        yield from self._warnings
