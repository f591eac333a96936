"""Migrates LLVM bitcode without loading it into LLVM. The names below are the public API.

engine, text, llvm      bytes in, bytes and findings out; `.ll` text; llvmlite in a child process
inputs, job, thin       from the command line's paths to one file's outcome
files, pool, batch      atomic writes; worker processes; a whole run
report, console, terminal, describe
                        JSON; plain lines; progress and tables; `inspect`
link, response, depfile, plugins
                        what builds need
cli                     the command line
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
