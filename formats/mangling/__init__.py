"""Itanium names under an address space map. docs/mangling.md explains the dialects.

cursor, types, expressions, names   the grammar, which is the same in every dialect
tree        what the grammar makes of a name
dialects    the producers, and which to try first
reading     a tree as one dialect means it: slots, types and spaces
lowering    the IR parameters that a reading predicts
signature   how well they fit the real ones
choice      the reading that fits best
rewriting   that reading, written in another map
shapes      overloads that are renamed alike
parameters  the types that a plain function's name gives its parameters
overloads   the parameters of an OpenCL C function, to write them as today's clang does
renamer, interface   the way in
"""

from formats.mangling.dialects import Dialect
from formats.mangling.interface import ManglingError, Parameter
from formats.mangling.renamer import PREFIXES, SIGNS, Renamer

__all__ = ["PREFIXES", "SIGNS", "Dialect", "ManglingError", "Parameter", "Renamer"]
