"""Block ids, and the small blocks that hold no ids."""

from formats.ir.schema.fields import Shape, number, numbers

MAGIC = b"BC\xc0\xde"


class BlockId:
    BLOCKINFO = 0
    MODULE = 8
    PARAMATTR = 9
    PARAMATTR_GROUP = 10
    CONSTANTS = 11
    FUNCTION = 12
    IDENTIFICATION = 13
    VALUE_SYMTAB = 14
    METADATA = 15
    METADATA_ATTACHMENT = 16
    TYPE = 17
    USELIST = 18
    MODULE_STRTAB = 19
    GLOBALVAL_SUMMARY = 20
    OPERAND_BUNDLE_TAGS = 21
    METADATA_KIND = 22
    STRTAB = 23
    FULL_LTO_GLOBALVAL_SUMMARY = 24
    SYMTAB = 25
    SYNC_SCOPE_NAMES = 26


BLOCK_NAMES = {id: name for name, id in vars(BlockId).items() if name.isupper()}
# The blocks in a module whose records name values or metadata, besides the bodies.
WITH_IDS = (
    *(BlockId.CONSTANTS, BlockId.METADATA, BlockId.VALUE_SYMTAB, BlockId.USELIST),
    *(BlockId.GLOBALVAL_SUMMARY, BlockId.FULL_LTO_GLOBALVAL_SUMMARY),
)


class IdentificationCode:
    BLOCKS = (BlockId.IDENTIFICATION,)
    STRING = Shape(1, numbers("producer"), since=3.8)
    EPOCH = Shape(2, number("epoch"), since=3.8)


class ModulePathCode:
    BLOCKS = (BlockId.MODULE_STRTAB,)
    ENTRY = Shape(1, number("module"), numbers("path"), since=3.8)
    HASH = Shape(2, numbers("words"), since=3.9)


class BundleTagCode:
    BLOCKS = (BlockId.OPERAND_BUNDLE_TAGS,)
    TAG = Shape(1, numbers("name"), since=3.8)


class SyncScopeCode:
    BLOCKS = (BlockId.SYNC_SCOPE_NAMES,)
    NAME = Shape(1, numbers("name"), since=5)


class BlobCode:
    BLOCKS = (BlockId.STRTAB, BlockId.SYMTAB)
    BLOB = Shape(1, since=5)
