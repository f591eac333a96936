from formats.ir import Global, Linkage, Module, strip_aliases
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, going_down

_PRIVATE_COMDATS_SINCE, _WEAK_IMPORTS_SINCE, _ALIASES_SINCE = 10, 12, 16


@rule("downgrade-symbols", order=MODULE)
def symbols(module: Module, options: Options) -> Findings:
    """Gives globals a linkage that the target's verifier takes, or refuses them.

    Before, as clang's profile counters are:

        $n = comdat any
        @n = private global i64 0, comdat

    After `--target llvm-9`, where a comdat is named after a symbol in the object file:

        @n = internal global i64 0, comdat

    Refused before LLVM 16 are an `available_externally` alias, and an ifunc or a resolver outside
    address space 0. Before 12, so is an `extern_weak dllimport`.
    """
    release = going_down(module, options)
    if not release or release >= _ALIASES_SINCE:
        return
    for alias in module.symbols.aliases:
        if alias.linkage == Linkage.AVAILABLE_EXTERNALLY:
            obstruct(module, "alias", "that is available_externally", alias, _ALIASES_SINCE)
        elif alias.is_ifunc and (alias.space or strip_aliases(alias.target).type.space):
            obstruct(module, "ifunc", "outside address space 0", alias, _ALIASES_SINCE)
    weak = module.symbols.with_linkage(Linkage.EXTERN_WEAK) if release < _WEAK_IMPORTS_SINCE else ()
    for symbol in weak:
        if symbol.is_dllimport:
            obstruct(module, "import", "that is extern_weak", symbol, _WEAK_IMPORTS_SINCE)
    if release < _PRIVATE_COMDATS_SINCE and (private := _private_keys(module)):
        for symbol in private:
            symbol.linkage = Linkage.INTERNAL
        yield change(None, f"globals that name a comdat ({len(private)})", "private", "internal")


def _private_keys(module: Module) -> list[Global]:
    keys = module.symbols.with_names(module.symbols.comdat_names())
    return [symbol for symbol in keys if symbol.linkage == Linkage.PRIVATE]
