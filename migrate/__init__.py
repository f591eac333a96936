"""Migrates LLVM bitcode without loading it into LLVM. The names below are the public API.

engine, text, llvm      bytes in, bytes and findings out; `.ll` text; llvmlite in a child process
inputs, job, thin       from the command line's paths to one file's outcome
files, pool, batch, tally
                        atomic writes; worker processes; a whole run, and its counts
report, console, terminal, describe
                        JSON; plain lines; progress and tables; `inspect`
linker, linker_line, response, depfile, plugins
                        what builds need
cli, syntax, typer_app, commands
                        the command line
"""

from formats.errors import BcmigrateError, FormatError, Refusal
from migrate.engine import ModuleInfo, Result, audit, upgrade
from migrate.version import VERSION as __version__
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
