"""Every record from LLVM 3.2 to 23, declared once. Codes, decoding and renumbering derive from it.

fields        the words in which a record is declared
blocks        block ids, and the blocks that hold no ids
module, types, attributes, constants, instructions, metadata, summary
              the records of one part of a module each
"""

from formats.ir.schema.attributes import AttributeCode, AttrKind, GroupCode
from formats.ir.schema.blocks import BLOCK_NAMES, MAGIC, BlockId, IdentificationCode
from formats.ir.schema.constants import CstCode
from formats.ir.schema.fields import NEWEST_LLVM, SHAPES, Shape
from formats.ir.schema.instructions import BinaryOp, Cast, FuncCode, Predicate
from formats.ir.schema.metadata import AttachmentCode, KindCode, MetadataCode
from formats.ir.schema.module import CallingConv, Linkage, ModuleCode, UseListCode, VstCode
from formats.ir.schema.summary import SummaryCode
from formats.ir.schema.types import TypeCode

__all__ = [
    "BLOCK_NAMES",
    "MAGIC",
    "NEWEST_LLVM",
    "SHAPES",
    "AttachmentCode",
    "AttrKind",
    "AttributeCode",
    "BinaryOp",
    "BlockId",
    "CallingConv",
    "Cast",
    "CstCode",
    "FuncCode",
    "GroupCode",
    "IdentificationCode",
    "KindCode",
    "Linkage",
    "MetadataCode",
    "ModuleCode",
    "Predicate",
    "Shape",
    "SummaryCode",
    "TypeCode",
    "UseListCode",
    "VstCode",
    "describe",
    "shape_of",
]


def shape_of(block_id: int, code: int) -> Shape | None:
    return SHAPES.get(block_id, {}).get(code)


def describe(block_id: int, code: int) -> str:
    """A record, as messages name it."""
    shape = shape_of(block_id, code)
    block = BLOCK_NAMES.get(block_id, block_id)
    return f"record {code if shape is None else shape.name} of the {block} block"
