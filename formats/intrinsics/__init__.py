"""The names and signatures of each LLVM release's intrinsics, for every target.

pattern     one type of a signature, and its spelling in the table
table       finds an intrinsic in table.txt, which tools/make_intrinsics.py writes
upgrades    the older forms that each reader rewrites on loading; tools/make_upgrades.py asks them
matching    whether a module's function type fits a signature
mangling    the suffixes that spell overloaded types

Nothing is read until the first lookup, and then only the lines that it needs are parsed.
"""

from formats.intrinsics.mangling import mangle, mangled_name
from formats.intrinsics.matching import overloaded_types
from formats.intrinsics.pattern import Pattern
from formats.intrinsics.table import RELEASES, Intrinsic, intrinsics, lookup, releases_with

__all__ = [
    "RELEASES",
    "Intrinsic",
    "Pattern",
    "intrinsics",
    "lookup",
    "mangle",
    "mangled_name",
    "overloaded_types",
    "releases_with",
]
