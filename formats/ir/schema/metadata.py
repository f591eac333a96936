"""Metadata, of the module or of one function, and its attachments.

Bit 0 of each debug info node's first operand says that it is distinct. Its other bits tell the
node's versions apart.
"""

from formats.ir.schema.blocks import BlockId
from formats.ir.schema.fields import (
    LENGTH,
    SHAPES,
    Condition,
    Parts,
    Shape,
    between,
    flags,
    has,
    instruction_id,
    mention,
    metadata,
    node,
    number,
    numbers,
    repeat,
    type_of_next,
    typed_operand,
    unless,
    value_as_metadata,
    when,
    wide_integer,
)


def _entry(code: int, *parts: Parts, since: float = 3.2, until: float = 1000) -> Shape:
    """A record that takes the next metadata id."""
    return Shape(code, *parts, role="metadata", since=since, until=until)


def _debug(
    code: int, *parts: Parts, since: float = 3.7, added: dict[int, float] | None = None
) -> Shape:
    return _entry(code, flags("version", added=added), *parts, since=since)


def _node_or_number(condition: Condition, name: str, since: float) -> Parts:
    return when(condition, node(name, since=since)) + unless(condition, number(name))


def _size(name: str, bit: int = 2) -> Parts:
    """From LLVM 21 a bit says that sizes and offsets are metadata."""
    return _node_or_number(has("version", bit), name, since=21)


def _type(bit: int) -> Parts:
    """What derived and composite types start with."""
    return [
        *number("tag"),
        *node("name", "file"),
        *number("line"),
        *node("scope", "base_type"),
        *_size("size", bit),
        *number("align"),
        *_size("offset", bit),
        *flags("flags"),
    ]


_TAG = number("tag")
_LINE = number("line")
_BASIC = _TAG + node("name") + _size("size") + number("align", "encoding")
_PLACE = node("file", since=23) + number("line", since=23) + node("scope", since=23)
_LINKED = node("scope", "name", "linkage_name", "file") + _LINE + node("type")
_ANNOTATIONS = node("annotations", since=14)
_ATTACHMENTS = repeat(number("kinds"), metadata("nodes"))

# Bits of a node's version, of a subprogram's, and of its spFlags.
DISTINCT, HAS_SP_FLAGS, SP_DEFINITION = 1, 4, 8

_SP_FLAGS = has("version", HAS_SP_FLAGS)
_BOUNDS_ARE_NODES = between("version", 4, 5)
_HAS_TEMPLATE_PARAMETERS = between("version", 4)
_HAS_ALIGN = has("version", 2)


class KindCode:
    BLOCKS = (BlockId.METADATA_KIND, BlockId.METADATA)
    # Before LLVM 3.8 it is in a metadata block.
    KIND = Shape(6, number("kind"), numbers("name"))


class MetadataCode:
    BLOCKS = (BlockId.METADATA,)
    STRING_OLD = _entry(1, numbers("text"), until=3.9)
    VALUE = _entry(2, type_of_next("type"), value_as_metadata("value"), since=3.6)
    NODE = _entry(3, repeat(node("operands")), since=3.6)
    # It names the NAMED_NODE that follows.
    NAME = Shape(4, numbers("name"))
    DISTINCT_NODE = _entry(5, repeat(node("operands")), since=3.6)
    LOCATION = _debug(
        7,
        number("line", "column"),
        metadata("scope"),
        node("inlined_at"),
        number("is_implicit", since=8),
        number("atom_group", "atom_rank", since=21),
        since=3.6,
    )
    OLD_NODE = _entry(8, repeat(typed_operand("operands")), until=3.6)
    OLD_FN_NODE = _entry(9, repeat(typed_operand("operands")), until=3.6)
    NAMED_NODE = Shape(10, repeat(metadata("nodes")))
    GENERIC_DEBUG = _debug(12, number("tag", "tag_version"), repeat(node("operands")))
    SUBRANGE = _debug(
        13,
        when(_BOUNDS_ARE_NODES, node("count", "lower", "upper", "stride", since=11)),
        when(
            between("version", 0, 3),
            _node_or_number(has("version", 2), "count", since=7),
            number("lower"),
        ),
    )
    # With bit 4 the second operand is a width, and the value follows the name.
    ENUMERATOR = _debug(14, number("value"), node("name"), numbers("words"), added={2: 7, 4: 11})
    BASIC_TYPE = _debug(
        15,
        _BASIC,
        flags("flags", since=8),
        number("extra_inhabitants", since=20),
        number("data_size", since=22),
        _PLACE,
    )
    FILE = _debug(
        16,
        node("filename", "directory"),
        number("checksum_kind", since=4, added={3: 11}),
        node("checksum", since=4),
        node("source", since=7),
    )
    DERIVED_TYPE = _debug(
        17,
        _type(2),
        node("extra_data"),
        number("address_space", since=5),  # plus 1, or 0
        _ANNOTATIONS,
        number("ptrauth", since=19),
    )
    COMPOSITE_TYPE = _debug(
        18,
        _type(4),
        node("elements"),
        number("runtime_language"),
        node("vtable_holder", "template_parameters", "identifier"),
        node("discriminator", since=7),
        node("data_location", since=11),
        node("associated", "allocated", "rank", since=12),
        _ANNOTATIONS,
        number("extra_inhabitants", since=20),
        node("specification", since=20),
        number("enum_kind", since=21),
        node("bit_stride", since=21),
    )
    SUBROUTINE_TYPE = _debug(19, flags("flags"), node("types"), number("calling_conv", since=3.9))
    COMPILE_UNIT = _debug(
        20,
        flags("language", added={1 << 63: 22}),  # The top bit marks a name of DWARF 6.
        node("file", "producer"),
        number("is_optimized"),
        node("flags"),
        number("runtime_version"),
        node("split_debug_filename"),
        number("emission_kind"),
        node("enums", "retained_types", "subprograms", "globals", "imports"),
        number("dwo_id"),
        node("macros", since=3.8),
        number("split_debug_inlining", since=4),
        number("debug_info_for_profiling", since=5),
        number("name_table_kind", since=6),
        number("ranges_base_address", since=11),
        node("sysroot", "sdk", since=11),
        number("language_version", since=22),
        number("dialect", since=23),
    )
    SUBPROGRAM = _debug(
        21,
        _LINKED,
        unless(_SP_FLAGS, number("is_local", "is_definition")),
        number("scope_line"),
        node("containing_type"),
        when(_SP_FLAGS, flags("sp_flags", since=8)),
        unless(_SP_FLAGS, number("virtuality")),
        number("virtual_index"),
        flags("flags"),
        unless(_SP_FLAGS, number("is_optimized")),
        # LLVM 3.7 has the function here, and 3.8 nothing.
        when(_SP_FLAGS, node("unit")),
        unless(_SP_FLAGS, when(between(LENGTH, 19), node("unit"))),
        node("template_parameters", "declaration", "retained_nodes"),
        number("this_adjustment", since=3.9),
        node("thrown_types", since=5),
        _ANNOTATIONS,
        node("target_function_name", since=15),
        number("key_instructions", since=21),
    )
    LEXICAL_BLOCK = _debug(22, node("scope", "file"), number("line", "column"))
    LEXICAL_BLOCK_FILE = _debug(23, node("scope", "file"), number("discriminator"))
    NAMESPACE = _debug(
        24, node("scope"), when(between(LENGTH, 5), node("file")), node("name"), _LINE
    )
    TEMPLATE_TYPE = _debug(25, node("name", "type"), number("is_default", since=11))
    TEMPLATE_VALUE = _debug(
        26,
        _TAG,
        node("name", "type"),
        when(between(LENGTH, 6), number("is_default", since=11)),
        node("value"),
    )
    GLOBAL_VAR = _debug(
        27,
        _LINKED,
        number("is_local", "is_definition"),
        unless(_HAS_TEMPLATE_PARAMETERS, node("variable")),
        node("declaration"),
        when(_HAS_TEMPLATE_PARAMETERS, node("template_parameters", since=8)),
        number("align", since=4),
        _ANNOTATIONS,
    )
    LOCAL_VAR = _debug(
        28,
        unless(_HAS_ALIGN, when(between(LENGTH, 9), _TAG)),
        node("scope", "name", "file"),
        _LINE,
        node("type"),
        number("argument"),
        flags("flags"),
        when(_HAS_ALIGN, number("align", since=4), _ANNOTATIONS),
        unless(_HAS_ALIGN, node("inlined_at")),
    )
    # Upstream has versions 0 to 3. ROCm's version 16 holds ids.
    EXPRESSION = _debug(29, when(between("version", 0, 7), numbers("elements")))
    OBJC_PROPERTY = _debug(
        30, node("name", "file"), _LINE, node("getter", "setter"), flags("flags"), node("type")
    )
    IMPORTED_ENTITY = _debug(
        31,
        _TAG,
        node("scope", "entity"),
        _LINE,
        node("name"),
        node("file", since=5),
        node("elements", since=14),
    )
    MODULE = _debug(
        32,
        when(between(LENGTH, 8), node("file", since=11)),
        node("scope", "name", "configuration_macros", "include_path", "api_notes"),
        number("line", since=11),
        number("is_declaration", since=12),
    )
    MACRO = _debug(33, number("macinfo_type", "line"), node("name", "value"), since=3.8)
    MACRO_FILE = _debug(34, number("macinfo_type", "line"), node("file", "elements"), since=3.8)
    # Its blob holds `count` strings, and each takes an id.
    STRINGS = Shape(35, number("count", "offset"), since=3.9)
    GLOBAL_DECL_ATTACHMENT = Shape(36, mention("global"), _ATTACHMENTS, since=3.9)
    GLOBAL_VAR_EXPR = _debug(37, node("variable", "expression"), since=4)
    INDEX_OFFSET = Shape(38, number("lower_half", "upper_half"), since=4)
    INDEX = Shape(39, numbers("distances"), since=4)
    LABEL = _debug(
        40,
        node("scope", "name", "file"),
        _LINE,
        number("column", "coro_suspend_index", since=21),
        since=7,
    )
    STRING_TYPE = _debug(
        41,
        _TAG,
        node("name", "length", "length_expression"),
        when(between(LENGTH, 9), node("location_expression", since=14)),
        _size("size"),
        number("align", "encoding"),
        since=12,
    )
    COMMON_BLOCK = _debug(44, node("scope", "declaration", "name", "file"), _LINE, since=9)
    GENERIC_SUBRANGE = _debug(45, node("count", "lower", "upper", "stride"), since=12)
    ARG_LIST = _entry(46, repeat(metadata("values")), since=13)
    ASSIGN_ID = _debug(47, since=16)
    SUBRANGE_TYPE = _debug(
        48,
        node("name", "file"),
        _LINE,
        node("scope"),
        _size("size"),
        number("align"),
        flags("flags"),
        node("base_type", "lower", "upper", "stride", "bias"),
        since=21,
    )
    FIXED_POINT_TYPE = _debug(
        49,
        _BASIC,
        flags("flags"),
        number("kind", "factor"),
        wide_integer("numerator", "denominator"),
        _PLACE,
        since=21,
    )


# A bit for the code of each record that takes a metadata id.
TAKE_IDS = sum(1 << code for code in SHAPES[BlockId.METADATA].values() if code.role == "metadata")


class AttachmentCode:
    BLOCKS = (BlockId.METADATA_ATTACHMENT,)
    # Without an instruction, they are the function's.
    ATTACHMENT = Shape(11, when(has(LENGTH, 1), instruction_id("instruction")), _ATTACHMENTS)
