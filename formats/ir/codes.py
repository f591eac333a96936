"""The numbers of LLVMBitCodes.h that are used by name. `roles` lists every record.

They are plain integers, since enums are slow to create and to compare.
"""

MAGIC = b"BC\xc0\xde"
NEWEST_LLVM = 22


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


class IdentificationCode:
    STRING = 1
    EPOCH = 2


class ModuleCode:
    VERSION = 1
    TRIPLE = 2
    DATALAYOUT = 3
    ASM = 4
    SECTIONNAME = 5
    GLOBALVAR = 7
    FUNCTION = 8
    ALIAS_OLD = 9
    COMDAT = 12
    VSTOFFSET = 13
    ALIAS = 14
    METADATA_VALUES = 15
    HASH = 17
    IFUNC = 18


class AttributeCode:
    ENTRY_OLD = 1
    ENTRY = 2
    GRP_ENTRY = 3


class TypeCode:
    NUMENTRY = 1
    VOID = 2
    LABEL = 5
    OPAQUE = 6
    INTEGER = 7
    POINTER = 8
    ARRAY = 11
    VECTOR = 12
    METADATA = 16
    STRUCT_ANON = 18
    STRUCT_NAME = 19
    STRUCT_NAMED = 20
    FUNCTION = 21
    OPAQUE_POINTER = 25
    TARGET_TYPE = 26


class VstCode:
    ENTRY = 1
    FNENTRY = 3


class MetadataCode:
    STRING_OLD = 1
    VALUE = 2
    NODE = 3
    NAME = 4
    DISTINCT_NODE = 5
    KIND = 6
    OLD_NODE = 8
    NAMED_NODE = 10
    DERIVED_TYPE = 17
    SUBPROGRAM = 21
    GLOBAL_VAR = 27
    EXPRESSION = 29
    STRINGS = 35
    INDEX_OFFSET = 38
    INDEX = 39


class CstCode:
    SETTYPE = 1
    NULL = 2
    UNDEF = 3
    INTEGER = 4
    AGGREGATE = 7
    STRING = 8
    CSTRING = 9
    CE_CAST = 11
    BLOCKADDRESS = 21
    POISON = 26
    DSO_LOCAL_EQUIVALENT = 27
    NO_CFI_VALUE = 29
    INLINEASMS = (18, 23, 28, 30)


class FuncCode:
    INST_CAST = 3
    INST_INVOKE = 13
    INST_ALLOCA = 19
    INST_CALL = 34
    OPERAND_BUNDLE = 55


class Cast:
    BITCAST = 11
    ADDRSPACECAST = 12


class CallingConv:
    C = 0
    PTX_KERNEL = 71
    SPIR_KERNEL = 76


class Linkage:
    EXTERNAL = 0
    APPENDING = 2
    INTERNAL = 3
    PRIVATE = 9
    AVAILABLE_EXTERNALLY = 12


class AttrKind:
    BY_VAL = 3
    READ_NONE = 20
    READ_ONLY = 21
    STACK_ALIGNMENT = 25
    STRUCT_RET = 29
    WRITEONLY = 52
    SPECULATABLE = 53
    BYREF = 69
