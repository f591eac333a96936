"""What each operand of each record means, from LLVM 3.2 to 22. `resolve` runs this table.

    _   no id                           *   no id, to the end of the record
    v   value                           V   value + 1, or 0
    g   names a value, and is no use    w   value wrapped as metadata, after its type
    r   relative value                  p   relative value, and its type if it lies ahead
    s   signed relative value           b   as p, or a marker and relative metadata
    m   metadata                        M   metadata + 1, or 0
    o   a type, and a value or metadata as that type says
    i   instruction                     c   callee as p, then arguments as its type says
    F   the callee's type               T   the result's type
    P   as p, and the result has its type
    G   as p, and the result points into its address space
    L   as p, and the result is what it points to
    W   a wide integer: its length, then its words
    ~   no id, up to the last operand   #   a count
    [ ] as often as the last count      ( ) for as long as all of it fits

A record may stop early. Operands beyond its roles are unknown, and must be 0.
"""

from collections.abc import Iterator
from typing import NamedTuple

from formats.ir.codes import BlockId

# What a record adds. These numbers are repeated in resolve.pxd.
NOTHING, STATEMENT, RESULT, CALL, CONSTANT, SETTYPE, VERSION, METADATA = range(8)

# What a test can look at, besides an operand.
LENGTH, FORMAT = 1 << 20, 1 << 21
ALL = (1 << 64) - 1

Test = tuple[int, int, int, int]


def bits(operand: int, mask: int, value: int | None = None) -> Test:
    """Under the mask the operand has the value, or all bits set."""
    return (operand, mask, mask, mask) if value is None else (operand, mask, value, value)


def between(operand: int, low: int, high: int = ALL) -> Test:
    return operand, ALL, low, high


def length(operands: int) -> Test:
    return between(LENGTH, operands, operands)


ODD = bits(LENGTH, 1)
STRTAB = between(FORMAT, 2)


class Row(NamedTuple):
    """Of the rows for one code, the first whose test holds applies."""

    code: int
    name: str
    adds: int
    roles: str
    when: Test = between(LENGTH, 0)


def _sized(code: int, name: str, flag: int, roles: str) -> Iterator[Row]:
    """From LLVM 21 a flag makes the sizes and offsets, `S`, metadata."""
    yield Row(code, name, METADATA, roles.replace("S", "M"), bits(0, flag))
    yield Row(code, name, METADATA, roles.replace("S", "_"))


def _global(code: int, name: str, roles: str) -> Iterator[Row]:
    """LLVM's reader skips trailing operands here, so dialects put their own there."""
    yield Row(code, name, NOTHING, f"__ {roles} *", STRTAB)
    yield Row(code, name, NOTHING, f"{roles} *")


def _function_summary(code: int, name: str, call: str) -> Iterator[Row]:
    for version, head in ((7, "g___#__"), (5, "g___#_"), (4, "g___#"), (2, "g__#")):
        yield Row(code, name, NOTHING, f"{head} [g] ({call})", between(FORMAT, version))
    yield Row(code, name, NOTHING, f"g__# [g] ({call}_)")


def _plain(adds: int, **codes: int) -> Iterator[Row]:
    return (Row(code, name, adds, "*") for name, code in codes.items())


_MODULE = [
    Row(1, "VERSION", VERSION, "_"),
    *_plain(NOTHING, TRIPLE=2, DATALAYOUT=3, ASM=4, SECTIONNAME=5, DEPLIB=6, GCNAME=11),
    *_plain(NOTHING, COMDAT=12, VSTOFFSET=13, METADATA_VALUES=15, SOURCE_FILENAME=16, HASH=17),
    *_global(7, "GLOBALVAR", "__V"),
    *_global(8, "FUNCTION", "_____ _____ V__VV"),
    *_global(9, "ALIAS_OLD", "_g"),
    *_global(14, "ALIAS", "__g"),
    *_global(18, "IFUNC", "__g"),
]

_CONSTANTS = [
    Row(1, "SETTYPE", SETTYPE, "_"),
    *_plain(CONSTANT, NULL=2, UNDEF=3, INTEGER=4, WIDE_INTEGER=5, FLOAT=6, STRING=8, CSTRING=9),
    *_plain(CONSTANT, DATA=22, POISON=26),
    *_plain(CONSTANT, INLINEASM_OLD=18, INLINEASM_OLD2=23, INLINEASM_OLD3=28, INLINEASM=30),
    Row(7, "AGGREGATE", CONSTANT, "(v)"),
    Row(10, "CE_BINOP", CONSTANT, "_vv_"),
    Row(11, "CE_CAST", CONSTANT, "__v"),
    Row(12, "CE_GEP_OLD", CONSTANT, "_(_v)", ODD),
    Row(12, "CE_GEP_OLD", CONSTANT, "(_v)"),
    Row(13, "CE_SELECT", CONSTANT, "vvv"),
    Row(14, "CE_EXTRACTELT", CONSTANT, "_vv", length(3)),
    Row(14, "CE_EXTRACTELT", CONSTANT, "_v_v"),
    Row(15, "CE_INSERTELT", CONSTANT, "vvv", length(3)),
    Row(15, "CE_INSERTELT", CONSTANT, "vv_v"),
    Row(16, "CE_SHUFFLEVEC", CONSTANT, "vvv"),
    Row(17, "CE_CMP", CONSTANT, "_vv_"),
    Row(19, "CE_SHUFVEC_EX", CONSTANT, "_vvv"),
    Row(20, "CE_INBOUNDS_GEP", CONSTANT, "_(_v)", ODD),
    Row(20, "CE_INBOUNDS_GEP", CONSTANT, "(_v)"),
    Row(21, "BLOCKADDRESS", CONSTANT, "_g_"),
    Row(24, "CE_GEP_WITH_INRANGE_INDEX_OLD", CONSTANT, "__(_v)"),
    Row(25, "CE_UNOP", CONSTANT, "_v_"),
    Row(27, "DSO_LOCAL_EQUIVALENT", CONSTANT, "_g"),
    Row(29, "NO_CFI_VALUE", CONSTANT, "_g"),
    Row(31, "CE_GEP_WITH_INRANGE", CONSTANT, "_____(_v)", between(2, 1, 64)),
    Row(32, "CE_GEP", CONSTANT, "__(_v)"),
    Row(33, "PTRAUTH", CONSTANT, "vvvv"),
    Row(34, "PTRAUTH2", CONSTANT, "vvvvv"),
]

_EXPLICIT_TYPE, _FMF = 1 << 15, 1 << 17

_FUNCTION = [
    Row(1, "DECLAREBLOCKS", NOTHING, "_"),
    Row(2, "INST_BINOP", RESULT, "pr__"),
    Row(3, "INST_CAST", RESULT, "pT__"),
    Row(4, "INST_GEP_OLD", RESULT, "Pp", length(2)),
    Row(4, "INST_GEP_OLD", RESULT, "G(p)"),
    Row(5, "INST_SELECT", RESULT, "Prr"),
    Row(6, "INST_EXTRACTELT", RESULT, "pp"),
    Row(7, "INST_INSERTELT", RESULT, "prp"),
    Row(8, "INST_SHUFFLEVEC", RESULT, "prp"),
    Row(9, "INST_CMP", RESULT, "pr__"),
    Row(10, "INST_RET", STATEMENT, "(p)"),
    Row(11, "INST_BR", STATEMENT, "__r"),
    # LLVM 3.2 and 3.3 mark a switch whose case ranges are written in line.
    Row(12, "INST_SWITCH", STATEMENT, "__r*", bits(0, ALL << 16 & ALL, 0x4B5 << 16)),
    Row(12, "INST_SWITCH", STATEMENT, "_r_(v_)"),
    Row(13, "INST_INVOKE", CALL, "____Fc", bits(1, 1 << 13)),
    Row(13, "INST_INVOKE", CALL, "____c"),
    Row(15, "INST_UNREACHABLE", STATEMENT, ""),
    Row(16, "INST_PHI", RESULT, "T(s_)_"),
    Row(19, "INST_ALLOCA", RESULT, "__v__", bits(3, 1 << 6)),
    Row(19, "INST_ALLOCA", RESULT, "T_v_"),
    Row(20, "INST_LOAD", RESULT, "L(T__)__"),
    Row(23, "INST_VAARG", RESULT, "_rT"),
    Row(24, "INST_STORE_OLD", STATEMENT, "pr__"),
    Row(26, "INST_EXTRACTVAL", RESULT, "p*"),
    Row(27, "INST_INSERTVAL", RESULT, "pp*"),
    Row(28, "INST_CMP2", RESULT, "pr__"),
    Row(29, "INST_VSELECT", RESULT, "Prp_"),
    Row(30, "INST_INBOUNDS_GEP_OLD", RESULT, "Pp", length(2)),
    Row(30, "INST_INBOUNDS_GEP_OLD", RESULT, "G(p)"),
    Row(31, "INST_INDIRECTBR", STATEMENT, "_r*"),
    Row(33, "DEBUG_LOC_AGAIN", NOTHING, ""),
    Row(34, "INST_CALL", CALL, "___Fc", bits(1, _EXPLICIT_TYPE | _FMF)),
    Row(34, "INST_CALL", CALL, "__Fc", bits(1, _EXPLICIT_TYPE)),
    Row(34, "INST_CALL", CALL, "__c", bits(1, _FMF, 0)),
    Row(35, "DEBUG_LOC", NOTHING, "__MM___"),
    Row(36, "INST_FENCE", STATEMENT, "__"),
    Row(37, "INST_CMPXCHG_OLD", RESULT, "prr_____"),
    Row(38, "INST_ATOMICRMW_OLD", RESULT, "pr_____"),
    Row(39, "INST_RESUME", STATEMENT, "p"),
    Row(40, "INST_LANDINGPAD_OLD", RESULT, "Tp_#[_p]"),
    Row(41, "INST_LOADATOMIC", RESULT, "L(T____)____"),
    Row(42, "INST_STOREATOMIC_OLD", STATEMENT, "pr____"),
    Row(43, "INST_GEP", RESULT, "__G(p)"),
    Row(44, "INST_STORE", STATEMENT, "pp__"),
    Row(45, "INST_STOREATOMIC", STATEMENT, "pp____"),
    Row(46, "INST_CMPXCHG", RESULT, "ppr______"),
    Row(47, "INST_LANDINGPAD", RESULT, "T_#[_p]"),
    Row(48, "INST_CLEANUPRET", STATEMENT, "r_"),
    Row(49, "INST_CATCHRET", STATEMENT, "r_"),
    Row(50, "INST_CATCHPAD", RESULT, "r#[p]"),
    Row(51, "INST_CLEANUPPAD", RESULT, "r#[p]"),
    Row(52, "INST_CATCHSWITCH", RESULT, "r#[_]_"),
    Row(55, "OPERAND_BUNDLE", NOTHING, "_(b)"),
    Row(56, "INST_UNOP", RESULT, "p__"),
    Row(57, "INST_CALLBR", CALL, "___#[_]Fc"),
    Row(58, "INST_FREEZE", RESULT, "P"),
    Row(59, "INST_ATOMICRMW", RESULT, "pp_____"),
    Row(60, "BLOCKADDR_USERS", NOTHING, "(g)"),
    Row(61, "DEBUG_RECORD_VALUE", NOTHING, "mmmm"),
    Row(62, "DEBUG_RECORD_DECLARE", NOTHING, "mmmm"),
    Row(63, "DEBUG_RECORD_ASSIGN", NOTHING, "mmmmmmm"),
    Row(64, "DEBUG_RECORD_VALUE_SIMPLE", NOTHING, "mmmp"),
    Row(65, "DEBUG_RECORD_LABEL", NOTHING, "mm"),
    Row(66, "DEBUG_RECORD_DECLARE_VALUE", NOTHING, "mmmm"),
]

# Spaces count off fives.
_METADATA = [
    *_plain(METADATA, STRING_OLD=1, EXPRESSION=29),
    *_plain(NOTHING, NAME=4, KIND=6, STRINGS=35, INDEX_OFFSET=38, INDEX=39),
    Row(2, "VALUE", METADATA, "_w"),
    Row(3, "NODE", METADATA, "(M)"),
    Row(5, "DISTINCT_NODE", METADATA, "(M)"),
    Row(7, "LOCATION", METADATA, "___mM ___"),
    Row(8, "OLD_NODE", METADATA, "(o)"),
    Row(9, "OLD_FN_NODE", METADATA, "(o)"),
    Row(10, "NAMED_NODE", NOTHING, "(m)"),
    Row(12, "GENERIC_DEBUG", METADATA, "___(M)"),
    Row(13, "SUBRANGE", METADATA, "___", between(0, 0, 1)),
    Row(13, "SUBRANGE", METADATA, "_M_", between(0, 2, 3)),
    Row(13, "SUBRANGE", METADATA, "_MMMM", between(0, 4, 5)),
    Row(14, "ENUMERATOR", METADATA, "__M*"),
    *_sized(15, "BASIC_TYPE", 2, "__MS_ ____"),
    Row(16, "FILE", METADATA, "_MM_M M"),
    *_sized(17, "DERIVED_TYPE", 2, "__MM_ MMS_S _M_M_"),
    *_sized(18, "COMPOSITE_TYPE", 4, "__MM_ MMS_S _M_MM MMMMM MM_M_ M"),
    Row(19, "SUBROUTINE_TYPE", METADATA, "__M_"),
    Row(20, "COMPILE_UNIT", METADATA, "__MM_ M_M_M MMMM_ M____ MM_"),
    Row(21, "SUBPROGRAM", METADATA, "_MMMM _M_M_ __MMM M_MMM _", bits(0, 4)),
    Row(21, "SUBPROGRAM", METADATA, "_MMMM _M___ M____ MMMM_ M"),
    Row(22, "LEXICAL_BLOCK", METADATA, "_MM__"),
    Row(23, "LEXICAL_BLOCK_FILE", METADATA, "_MM_"),
    Row(24, "NAMESPACE", METADATA, "_MMM_"),
    Row(25, "TEMPLATE_TYPE", METADATA, "_MM_"),
    Row(26, "TEMPLATE_VALUE", METADATA, "__MMM", length(5)),
    Row(26, "TEMPLATE_VALUE", METADATA, "__MM_ M"),
    Row(27, "GLOBAL_VAR", METADATA, "_MMMM _M__M M_M"),
    Row(28, "LOCAL_VAR", METADATA, "_MMM_ M___M", bits(0, 2)),
    Row(28, "LOCAL_VAR", METADATA, "_MMM_ M__", length(8)),
    Row(28, "LOCAL_VAR", METADATA, "__MMM _M__M"),
    Row(30, "OBJC_PROPERTY", METADATA, "_MM_M M_M"),
    Row(31, "IMPORTED_ENTITY", METADATA, "__MM_ MMM"),
    Row(32, "MODULE", METADATA, "_MMMM MM__"),
    Row(33, "MACRO", METADATA, "___MM"),
    Row(34, "MACRO_FILE", METADATA, "___MM"),
    Row(36, "GLOBAL_DECL_ATTACHMENT", NOTHING, "g(_m)"),
    Row(37, "GLOBAL_VAR_EXPR", METADATA, "_MM"),
    Row(40, "LABEL", METADATA, "_MMM_ __"),
    Row(41, "STRING_TYPE", METADATA, "__MMM ___", length(8)),
    *_sized(41, "STRING_TYPE", 2, "__MMM MS__"),
    Row(44, "COMMON_BLOCK", METADATA, "_MMMM _"),
    Row(45, "GENERIC_SUBRANGE", METADATA, "_MMMM"),
    Row(46, "ARG_LIST", METADATA, "(m)"),
    Row(47, "ASSIGN_ID", METADATA, "_"),
    *_sized(48, "SUBRANGE_TYPE", 2, "_MM_M S__MM MMM"),
    *_sized(49, "FIXED_POINT_TYPE", 2, "__MS_ ____ WW"),
]

_SUMMARY = [
    Row(10, "VERSION", VERSION, "_"),
    *_function_summary(1, "PERMODULE", "g"),
    *_function_summary(2, "PERMODULE_PROFILE", "g_"),
    *_function_summary(19, "PERMODULE_RELBF", "g_"),
    Row(3, "PERMODULE_GLOBALVAR_INIT_REFS", NOTHING, "g__(g)", between(FORMAT, 5)),
    Row(3, "PERMODULE_GLOBALVAR_INIT_REFS", NOTHING, "g_(g)"),
    Row(7, "ALIAS", NOTHING, "g_g"),
    Row(16, "VALUE_GUID", NOTHING, "g*"),
    Row(22, "TYPE_ID_METADATA", NOTHING, "__(_g)"),
    Row(23, "PERMODULE_VTABLE_GLOBALVAR_INIT_REFS", NOTHING, "g__#[g](g_)"),
    Row(25, "PARAM_ACCESS", NOTHING, "(___#[_g__])"),
    Row(26, "PERMODULE_CALLSITE_INFO", NOTHING, "g*"),
    *_plain(NOTHING, TYPE_TESTS=11, TYPE_TEST_ASSUME_VCALLS=12, TYPE_CHECKED_LOAD_VCALLS=13),
    *_plain(NOTHING, TYPE_TEST_ASSUME_CONST_VCALL=14, TYPE_CHECKED_LOAD_CONST_VCALL=15),
    *_plain(NOTHING, FLAGS=20, BLOCK_COUNT=24, PERMODULE_ALLOC_INFO=27, STACK_IDS=30),
    *_plain(NOTHING, ALLOC_CONTEXT_IDS=31, CONTEXT_RADIX_TREE_ARRAY=32),
]

ROWS = {
    BlockId.MODULE: _MODULE,
    BlockId.CONSTANTS: _CONSTANTS,
    BlockId.FUNCTION: _FUNCTION,
    BlockId.METADATA: _METADATA,
    BlockId.METADATA_ATTACHMENT: [
        Row(11, "ATTACHMENT", NOTHING, "i(_m)", ODD),
        Row(11, "ATTACHMENT", NOTHING, "(_m)"),
    ],
    BlockId.VALUE_SYMTAB: [
        Row(1, "ENTRY", NOTHING, "g*"),
        Row(2, "BBENTRY", NOTHING, "*"),
        Row(3, "FNENTRY", NOTHING, "g*"),
    ],
    BlockId.USELIST: [Row(1, "DEFAULT", NOTHING, "~g"), Row(2, "BB", NOTHING, "*")],
    BlockId.GLOBALVAL_SUMMARY: _SUMMARY,
    BlockId.FULL_LTO_GLOBALVAL_SUMMARY: _SUMMARY,
}

# Blocks that hold no value or metadata ids.
WITHOUT_IDS = frozenset(
    {
        BlockId.BLOCKINFO,
        BlockId.PARAMATTR,
        BlockId.PARAMATTR_GROUP,
        BlockId.TYPE,
        BlockId.MODULE_STRTAB,
        BlockId.OPERAND_BUNDLE_TAGS,
        BlockId.METADATA_KIND,
        BlockId.SYNC_SCOPE_NAMES,
    }
)

BLOCK_NAMES = {number: name for name, number in vars(BlockId).items() if name.isupper()}


def record_name(block_id: int, code: int) -> str | None:
    return next((row.name for row in ROWS.get(block_id, ()) if row.code == code), None)


def describe(block_id: int, code: int) -> str:
    block = BLOCK_NAMES.get(block_id, block_id)
    return f"record {record_name(block_id, code) or code} of the {block} block"


BLOCKS, CODES = 32, 128


def compiled() -> list[int]:
    """The table as numbers for `resolve`.

    It starts with the offset of the first row for each block and code. A row is the offset of the
    next, its test, what it adds, and its roles up to a 0. After an opening bracket come the least
    number of operands inside it, and the offset past its closing bracket, which is a 0 as well.
    """
    table = [0] * (BLOCKS * CODES)
    for block_id, rows in ROWS.items():
        for row in reversed(rows):
            head = block_id * CODES + row.code
            following, table[head] = table[head], len(table)
            table += (following, *row.when, row.adds)
            opened = []
            roles = row.roles.replace(" ", "")
            for index, role in enumerate(roles):
                table.append(0 if role in ")]" else ord(role))
                if role in "([":
                    inside = roles[index + 1 :].split(")")[0].split("[")[0].split("]")[0]
                    table += (len(inside), 0)
                    opened.append(len(table) - 1)
                elif role in ")]":
                    table[opened.pop()] = len(table)
            table.append(0)
    return table
