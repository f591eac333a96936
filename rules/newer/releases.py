"""Which releases lie between a module and a newer reader."""

from formats.ir import Global, Module
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import promised
from rules.options import Options


def later_releases(module: Module, options: Options) -> range:
    """Those after the module's own, up to and including the reader's newest."""
    release, target = promised(options), options.target
    if not release or not target:
        return range(0)
    return range(int(module.format) + 1, max(release, target.later_llvm) + 1)


def outdated(module: Module, kind: str, what: str, where: Global | None, since: int) -> None:
    """An obstacle for every reader from the release `since` on."""
    obstruct(module, kind, f"{what} (LLVM {since - 1} was the last to take it)", where, None)
