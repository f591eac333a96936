"""Which releases lie between a module and a newer reader."""

from formats.ir import Global, Module
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import promised
from rules.options import Options


def later_releases(module: Module, options: Options) -> range:
    """Those after the module's own, up to and including the reader's."""
    release = promised(options)
    return range(int(module.format) + 1, release + 1) if release else range(0)


def outdated(module: Module, kind: str, what: str, where: Global | None, since: int) -> None:
    """An obstacle for every reader from the release `since` on."""
    obstruct(module, kind, f"{what} (LLVM {since - 1} was the last to take it)", where, None)
