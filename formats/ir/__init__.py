"""A module as named things, edited where it stands. Imports run down this list.

file        a bitcode file: its modules, and the tables that they share
write/      gives ids to what was added, and repairs what a module says of itself
memory_types  the operands outside instructions that say how memory is laid out
module      one module, with all its parts
body/       function bodies: index, decode, edit and encode
tables/     types, attributes, globals, constants and metadata
schema/     every record of LLVM 3.2 to 23, with named fields

What is added has a provisional id until the module is written.
"""

from formats.ir.file import BitcodeFile
from formats.ir.module import Module
from formats.ir.schema import (
    NEWEST_LLVM,
    AttrKind,
    BinaryOp,
    CallingConv,
    Cast,
    CstCode,
    Linkage,
    Predicate,
)
from formats.ir.tables.attributes import FUNCTION, RESULT, Attributes, parameter
from formats.ir.tables.constants import Constant
from formats.ir.tables.data_layout import DataLayout
from formats.ir.tables.globals import Alias, Function, Global, Variable, strip_aliases
from formats.ir.tables.metadata import Metadata, Node
from formats.ir.tables.selection import where
from formats.ir.tables.types import Type
from formats.ir.tables.values import Value
from formats.light import TYPE_CHECKING

if TYPE_CHECKING:
    from formats.ir.body.body import Block, Body, Call, Instruction, Local
    from formats.ir.body.builder import Builder

__all__ = [
    "FUNCTION",
    "NEWEST_LLVM",
    "RESULT",
    "Alias",
    "AttrKind",
    "Attributes",
    "BinaryOp",
    "BitcodeFile",
    "Block",
    "Body",
    "Builder",
    "Call",
    "CallingConv",
    "Cast",
    "Constant",
    "CstCode",
    "DataLayout",
    "Function",
    "Global",
    "Instruction",
    "Linkage",
    "Local",
    "Metadata",
    "Module",
    "Node",
    "Predicate",
    "Type",
    "Value",
    "Variable",
    "parameter",
    "strip_aliases",
    "where",
]


def __getattr__(name: str) -> object:
    """Most runs look at no instruction, so those classes load when one is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from formats.ir.body import body, builder

    return getattr(builder if name == "Builder" else body, name)
