"""The names that PTX cannot spell."""

from collections import Counter

from formats.ir import Global, Linkage, Module
from formats.ir.tables.selection import having_letters
from formats.light import re
from rules import Findings, Options, change, rule
from rules.downgrade.promise import MODULE, going_down

_ESCAPE = "_$_"
_ESCAPES_ALL_SINCE = 19


@rule("downgrade-ptx-names", order=MODULE)
def ptx_names(module: Module, options: Options) -> Findings:
    """Renames the local symbols at which an NVPTX backend before LLVM 19 would stop.

    Before, as Zig names a function:

        define internal void @"fmt.Writer(u8)"()

    After `--target llvm-18`, which replaces little but the dots by itself:

        define internal void @"fmt_$_Writer_$_u8_$_"()
    """
    release = going_down(module, options)
    if release and release < _ESCAPES_ALL_SINCE and module.backend.startswith("nvptx"):
        yield from rename_locals(module, oddly_named(module), keeps_dots=True)


def oddly_named(module: Module) -> list[Global]:
    """Those whose name is no identifier, found without making a string of each name."""
    symbols = module.symbols
    others = bytes(byte for byte in range(256) if not _is_identifier(f"a{byte:c}"))
    odd = {*having_letters([*symbols], others), *symbols.with_names(["_", "$"])}
    odd.update(symbols.with_prefix(tuple("0123456789")))
    odd.difference_update(symbols.with_prefix("llvm."))
    return [*filter(odd.__contains__, symbols)] if odd else []


def rename_locals(module: Module, symbols: list[Global], keeps_dots: bool) -> Findings:
    """With `keeps_dots`, a name stays if the reader only has to replace those."""

    def as_read(symbol: Global) -> str:
        return symbol.name.replace(".", _ESCAPE) if keeps_dots else symbol.name

    odd = [s for s in symbols if s.linkage in Linkage.LOCAL and not _is_identifier(as_read(s))]
    if not odd:
        return
    taken = set(map(as_read, module.symbols))
    repeats: Counter[str] = Counter()
    renames: dict[Global, str] = {}
    for symbol in odd:
        name = stem = re.sub(r"[^\w$]|^(?=\d|.$)", _ESCAPE, symbol.name, flags=re.ASCII)
        while name in taken:
            repeats[stem] += 1
            name = f"{stem}{repeats[stem]}"
        taken.add(name)
        renames[symbol] = name
    yield change(None, f"names of local symbols ({len(odd)})", odd[0].name, renames[odd[0]])
    module.symbols.rename(renames)


def _is_identifier(name: str) -> bool:
    """As in C, and `$` is like `_`. Neither may stand alone."""
    word = name.replace("$", "_")
    return word.isascii() and word.isidentifier() and word != "_"
