"""Itanium names under an address space map. docs/mangling.md explains the dialects.

cursor, types, expressions, names   the grammar: text to a tree, the same in every dialect
tree                                that tree
dialects                            what differs between producers, and which to try first
reading                             the tree as one dialect means it: slots, types and spaces
signature                           how well a reading fits the IR function type
choice                              the reading that fits best
renamer                             that reading, written in another map
"""

from formats.mangling.cursor import ManglingError
from formats.mangling.dialects import Dialect
from formats.mangling.renamer import Renamer
from formats.mangling.signature import Parameter

__all__ = ["Dialect", "ManglingError", "Parameter", "Renamer"]
