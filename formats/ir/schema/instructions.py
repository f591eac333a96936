"""A function's own records: its instructions, and what belongs to them."""

from formats.ir.schema.blocks import BlockId
from formats.ir.schema.fields import (
    ALL_BITS,
    REMAINING,
    Parts,
    Shape,
    arguments,
    attribute_list,
    between,
    block,
    block_count,
    bundle_operand,
    callee,
    case_ranges,
    count,
    counted,
    flags,
    has,
    mention,
    metadata,
    node,
    number,
    numbers,
    predecessor,
    relative,
    repeat,
    signed_relative,
    type_id,
    type_of_next,
    unless,
    value,
    value_and_type,
    when,
)


class Cast:
    TRUNC, ZEXT, SEXT, FPTOUI, FPTOSI, UITOFP, SITOFP, FPTRUNC, FPEXT = range(9)
    PTRTOINT, INTTOPTR, BITCAST, ADDRSPACECAST, PTRTOADDR = range(9, 14)


class BinaryOp:
    """On floating-point operands, ADD, SUB, MUL, SDIV and SREM are fadd to frem."""

    ADD, SUB, MUL, UDIV, SDIV, UREM, SREM, SHL, LSHR, ASHR, AND, OR, XOR = range(13)
    DIVISIONS = (UDIV, SDIV, UREM, SREM)


class Predicate:
    """Those of icmp."""

    EQ, NE, UGT, UGE, ULT, ULE, SGT, SGE, SLT, SLE = range(32, 42)


class Ordering:
    MONOTONIC, ACQUIRE, RELEASE, ACQ_REL, SEQ_CST = range(2, 7)


class AtomicOp:
    """The first of atomicrmw's operations."""

    XCHG, ADD, SUB, AND, NAND, OR, XOR, MAX, MIN, UMAX, UMIN = range(11)
    FADD, FSUB, FMAX, FMIN, UINC_WRAP, UDEC_WRAP = range(11, 17)


CASTS_ADDED: dict[int, float] = {Cast.ADDRSPACECAST: 3.4, Cast.PTRTOADDR: 22}
# From fadd, fmax, uinc_wrap, usub_cond, fmaximum and fmaximumnum on.
_RMW_ADDED: dict[int, float] = {11: 9, 13: 15, 15: 16, 17: 20, 19: 21, 21: 23}

# Bits in the flags of calls, invokes and allocas.
CALL_MUSTTAIL, CALL_EXPLICIT_TYPE, CALL_FAST_MATH = 1 << 14, 1 << 15, 1 << 17
INVOKE_EXPLICIT_TYPE = 1 << 13
ALLOCA_EXPLICIT_TYPE = 1 << 6
# LLVM 3.2 and 3.3 start a switch with this number, and write its cases in line, as ranges.
_HAS_RANGES = "magic", ALL_BITS >> 16 << 16, 0x4B5 << 16, 0x4B5 << 16

_STATED = "stated", "type"
_TOKEN = "token", ""
_RETURNED = "returned", "function_type"

_OPERANDS = value_and_type("lhs") + relative("rhs")
_COMPARE = _OPERANDS + number("predicate") + flags("flags", since=3.7)
_OLD_GEP = value_and_type("pointer") + repeat(value_and_type("indices"))
_CHOICES = value_and_type("true") + relative("false")
_CALLEE = callee("callee") + arguments("arguments")
_ACCESS = number("align", "volatile")
_ATOMIC = number("ordering", "sync_scope")
_RMW = number("operation", added=_RMW_ADDED) + number("volatile") + _ATOMIC
_EXCHANGE = (
    relative("new")
    + number("volatile", "ordering", "sync_scope")
    + number("failure_ordering", "weak", since=3.5)
    + number("align", since=13)
)
_CLAUSES = (
    number("cleanup") + count("count") + counted(number("is_filter"), value_and_type("clauses"))
)
_PAD = relative("parent") + count("count") + counted(value_and_type("arguments"))
_VARIABLE = metadata("location", "variable", "expression")


def _loaded(following: int) -> Parts:
    """Only the record's length tells whether the type is there."""
    stated = when(between(REMAINING, following + 1), type_id("type", since=3.7))
    return value_and_type("pointer") + stated


def _debug_record(code: int, *parts: Parts, since: float = 19) -> Shape:
    """In the file it follows the instruction that it precedes in the IR."""
    return Shape(code, *parts, role="debug_record", since=since)


class FuncCode:
    BLOCKS = (BlockId.FUNCTION,)
    DECLAREBLOCKS = Shape(1, block_count("count"))
    INST_BINOP = Shape(
        2, _OPERANDS, number("opcode"), flags("flags"), opcode="binop", result=("same", "lhs")
    )
    INST_CAST = Shape(
        3,
        value_and_type("source"),
        type_id("type"),
        number("opcode", added=CASTS_ADDED),
        flags("flags", since=18),
        opcode="cast",
        result=_STATED,
    )
    INST_GEP_OLD = Shape(4, _OLD_GEP, opcode="getelementptr", result=("gep", "pointer"), until=3.7)
    INST_SELECT = Shape(
        5, _CHOICES, relative("condition"), opcode="select", result=("same", "true"), until=3.2
    )
    INST_EXTRACTELT = Shape(
        6, value_and_type("vector", "index"), opcode="extractelement", result=("element", "vector")
    )
    INST_INSERTELT = Shape(
        7,
        value_and_type("vector"),
        relative("element"),
        value_and_type("index"),
        opcode="insertelement",
        result=("same", "vector"),
    )
    INST_SHUFFLEVEC = Shape(
        8,
        value_and_type("first"),
        relative("second"),
        value_and_type("mask"),
        opcode="shufflevector",
        result=("shuffle", "first"),
    )
    INST_CMP = Shape(9, _COMPARE, opcode="cmp", result=("compare", "lhs"), until=3.2)
    INST_RET = Shape(10, value_and_type("value"), opcode="ret", terminator=True)
    INST_BR = Shape(11, block("true", "false"), relative("condition"), opcode="br", terminator=True)
    INST_SWITCH = Shape(
        12,
        when(_HAS_RANGES, number("magic")),
        type_of_next("condition_type"),
        relative("condition"),
        block("default"),
        when(_HAS_RANGES, case_ranges("ranges")),
        unless(_HAS_RANGES, repeat(value("cases"), block("blocks"))),
        opcode="switch",
        terminator=True,
    )
    INST_INVOKE = Shape(
        13,
        attribute_list("attributes"),
        flags("flags"),
        block("normal", "unwind"),
        when(has("flags", INVOKE_EXPLICIT_TYPE), type_id("function_type", since=3.7)),
        _CALLEE,
        opcode="invoke",
        result=_RETURNED,
        terminator=True,
    )
    INST_UNREACHABLE = Shape(15, opcode="unreachable", terminator=True)
    INST_PHI = Shape(
        16,
        type_id("type"),
        repeat(signed_relative("values"), predecessor("blocks")),
        flags("flags", since=10),
        opcode="phi",
        result=_STATED,
    )
    INST_ALLOCA = Shape(
        19,
        # Without ALLOCA_EXPLICIT_TYPE this is the pointer's type.
        type_id("type"),
        type_of_next("size_type"),
        value("size"),
        flags("align", added={ALLOCA_EXPLICIT_TYPE: 3.7}),
        # Only where it is not the data layout's.
        number("address_space", since=15),
        opcode="alloca",
        result=("alloca", "type"),
    )
    INST_LOAD = Shape(20, _loaded(2), _ACCESS, opcode="load", result=("loaded", "type"))
    INST_VAARG = Shape(
        23,
        type_of_next("list_type"),
        relative("list"),
        type_id("type"),
        opcode="va_arg",
        result=_STATED,
    )
    INST_STORE_OLD = Shape(
        24, value_and_type("pointer"), relative("value"), _ACCESS, opcode="store", until=3.7
    )
    INST_EXTRACTVAL = Shape(
        26,
        value_and_type("aggregate"),
        numbers("indices"),
        opcode="extractvalue",
        result=("member", "aggregate"),
    )
    INST_INSERTVAL = Shape(
        27,
        value_and_type("aggregate", "value"),
        numbers("indices"),
        opcode="insertvalue",
        result=("same", "aggregate"),
    )
    INST_CMP2 = Shape(28, _COMPARE, opcode="cmp", result=("compare", "lhs"))
    INST_VSELECT = Shape(
        29,
        _CHOICES,
        value_and_type("condition"),
        flags("flags", since=9),
        opcode="select",
        result=("same", "true"),
    )
    INST_INBOUNDS_GEP_OLD = Shape(
        30, _OLD_GEP, opcode="getelementptr", result=("gep", "pointer"), until=3.7
    )
    INST_INDIRECTBR = Shape(
        31,
        type_of_next("address_type"),
        relative("address"),
        repeat(block("blocks")),
        opcode="indirectbr",
        terminator=True,
    )
    DEBUG_LOC_AGAIN = Shape(33, role="same_location")
    INST_CALL = Shape(
        34,
        attribute_list("attributes"),
        flags("flags"),
        when(has("flags", CALL_FAST_MATH), flags("fast_math", since=3.8)),
        when(has("flags", CALL_EXPLICIT_TYPE), type_id("function_type", since=3.7)),
        _CALLEE,
        opcode="call",
        result=_RETURNED,
    )
    # That of the instruction before it.
    DEBUG_LOC = Shape(
        35,
        number("line", "column"),
        node("scope", "inlined_at"),
        number("is_implicit", since=8),
        number("atom_group", "atom_rank", since=21),
        role="location",
        skips_tail=True,
    )
    INST_FENCE = Shape(36, _ATOMIC, opcode="fence")
    INST_CMPXCHG_OLD = Shape(
        37,
        value_and_type("pointer"),
        relative("expected"),
        _EXCHANGE,
        opcode="cmpxchg",
        result=("exchanged", "weak"),
        until=3.7,
    )
    INST_ATOMICRMW_OLD = Shape(
        38,
        value_and_type("pointer"),
        relative("value"),
        _RMW,
        number("align", since=13),
        opcode="atomicrmw",
        result=("pointee", "pointer"),
        until=13,
    )
    INST_RESUME = Shape(39, value_and_type("value"), opcode="resume", terminator=True)
    INST_LANDINGPAD_OLD = Shape(
        40,
        type_id("type"),
        value_and_type("personality"),
        _CLAUSES,
        opcode="landingpad",
        result=_STATED,
        until=3.7,
    )
    INST_LOADATOMIC = Shape(
        41, _loaded(4), _ACCESS, _ATOMIC, opcode="load", result=("loaded", "type")
    )
    INST_STOREATOMIC_OLD = Shape(
        42,
        value_and_type("pointer"),
        relative("value"),
        _ACCESS,
        _ATOMIC,
        opcode="store",
        until=3.7,
    )
    INST_GEP = Shape(
        43,
        # inbounds is 1. nusw and nuw came later.
        flags("flags", added={2: 19, 4: 19}),
        type_id("source_type"),
        _OLD_GEP,
        opcode="getelementptr",
        result=("gep", "pointer"),
        since=3.7,
    )
    INST_STORE = Shape(44, value_and_type("pointer", "value"), _ACCESS, opcode="store", since=3.7)
    INST_STOREATOMIC = Shape(
        45, value_and_type("pointer", "value"), _ACCESS, _ATOMIC, opcode="store", since=3.7
    )
    INST_CMPXCHG = Shape(
        46,
        value_and_type("pointer", "expected"),
        _EXCHANGE,
        opcode="cmpxchg",
        result=("exchanged", "weak"),
        since=3.7,
    )
    INST_LANDINGPAD = Shape(
        47, type_id("type"), _CLAUSES, opcode="landingpad", result=_STATED, since=3.7
    )
    INST_CLEANUPRET = Shape(
        48, relative("pad"), block("unwind"), opcode="cleanupret", terminator=True, since=3.8
    )
    INST_CATCHRET = Shape(
        49, relative("pad"), block("successor"), opcode="catchret", terminator=True, since=3.8
    )
    INST_CATCHPAD = Shape(50, _PAD, opcode="catchpad", result=_TOKEN, since=3.8)
    INST_CLEANUPPAD = Shape(51, _PAD, opcode="cleanuppad", result=_TOKEN, since=3.8)
    INST_CATCHSWITCH = Shape(
        52,
        relative("parent"),
        count("count"),
        counted(block("handlers")),
        block("unwind"),
        opcode="catchswitch",
        result=_TOKEN,
        terminator=True,
        since=3.8,
    )
    # That of the call after it.
    OPERAND_BUNDLE = Shape(
        55, number("tag"), repeat(bundle_operand("operands")), role="bundle", since=3.8
    )
    INST_UNOP = Shape(
        56,
        value_and_type("operand"),
        number("opcode"),
        flags("flags"),
        opcode="unop",
        result=("same", "operand"),
        since=8,
    )
    INST_CALLBR = Shape(
        57,
        attribute_list("attributes"),
        flags("flags"),
        block("default"),
        count("count"),
        counted(block("blocks")),
        when(has("flags", CALL_EXPLICIT_TYPE), type_id("function_type")),
        _CALLEE,
        opcode="callbr",
        result=_RETURNED,
        terminator=True,
        since=9,
    )
    INST_FREEZE = Shape(
        58, value_and_type("operand"), opcode="freeze", result=("same", "operand"), since=10
    )
    INST_ATOMICRMW = Shape(
        59,
        value_and_type("pointer", "value"),
        _RMW,
        number("align"),
        opcode="atomicrmw",
        result=("same", "value"),
        since=13,
    )
    BLOCKADDR_USERS = Shape(60, repeat(mention("functions")), since=15)
    DEBUG_RECORD_VALUE = _debug_record(61, _VARIABLE, metadata("value"))
    DEBUG_RECORD_DECLARE = _debug_record(62, _VARIABLE, metadata("value"))
    DEBUG_RECORD_ASSIGN = _debug_record(
        63, _VARIABLE, metadata("value", "assign_id", "address_expression", "address")
    )
    DEBUG_RECORD_VALUE_SIMPLE = _debug_record(64, _VARIABLE, value_and_type("value"))
    DEBUG_RECORD_LABEL = _debug_record(65, metadata("location", "label"))
    DEBUG_RECORD_DECLARE_VALUE = _debug_record(66, _VARIABLE, metadata("value"), since=22)


CALLS = (FuncCode.INST_CALL, FuncCode.INST_INVOKE, FuncCode.INST_CALLBR)
