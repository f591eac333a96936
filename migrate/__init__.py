"""Migrates LLVM bitcode without loading it into LLVM. The names in `__all__` are the public API.

engine              bytes in, bytes and findings out
rule_run            one rule on one module
text                `.ll` text, by way of bitcode
verify              `--verify` and `--verify-with`
llvm, llvm_child    llvmlite, in a child process
outcome             a file's job, and what came of it
cli/                the command line
inspection/         `inspect`
link/               what builds need: wrapping a linker, response files, depfiles
batch/              from paths to outcomes, in worker processes
diff/               how a module's text changes
output/             everything that is written: files, lines, tables and reports

A folder imports only those below it in this list.
"""

from formats.errors import BcmigrateError, FormatError, Refusal
from formats.light import TYPE_CHECKING
from migrate.version import VERSION as __version__

if TYPE_CHECKING:
    from migrate.engine import ModuleInfo, Result, audit, upgrade
    from rules import Finding, Options

__all__ = [
    "BcmigrateError",
    "Finding",
    "FormatError",
    "ModuleInfo",
    "Options",
    "Refusal",
    "Result",
    "__version__",
    "audit",
    "upgrade",
]


def __getattr__(name: str) -> object:
    """The engine loads when it is needed, so that the command can turn the collector off first."""
    if name not in (*__all__, "engine"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import migrate.engine as engine

    return engine if name == "engine" else getattr(engine, name)
