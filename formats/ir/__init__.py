"""A module as named things, edited where it stands.

file, module        a bitcode file, and the view of each module in it
types, attributes, symbols, constants, metadata, bodies, layout
                    one part of a module each
values              compiled: functions, variables and aliases, with named fields
body, calls         one function's instructions, decoded for an edit
debug, uses         changes that reach into every part
codes, roles        LLVM's numbers; what each operand of each record means
records, strings    checked access to operands; the record of metadata strings
resolve, walk, survey
                    compiled: runs `roles`, shifts ids, and searches bodies
renumber, writer    places what was added; repairs offsets and the hash

Things that were added have provisional ids, from `walk.NEW` up, until the module is written.
"""

from formats.ir.attributes import FUNCTION, RESULT, Attributes, parameter
from formats.ir.calls import Call
from formats.ir.codes import AttrKind, CallingConv, Linkage
from formats.ir.constants import Constant
from formats.ir.file import BitcodeFile
from formats.ir.metadata import Metadata, Node
from formats.ir.module import Module
from formats.ir.types import Type
from formats.ir.values import Alias, Function, Global, Value, Variable

__all__ = [
    "FUNCTION",
    "RESULT",
    "Alias",
    "AttrKind",
    "Attributes",
    "BitcodeFile",
    "Call",
    "CallingConv",
    "Constant",
    "Function",
    "Global",
    "Linkage",
    "Metadata",
    "Module",
    "Node",
    "Type",
    "Value",
    "Variable",
    "parameter",
]
