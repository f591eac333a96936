"""The module block's own records, and the tables that name values."""

from formats.ir.schema.blocks import BlockId
from formats.ir.schema.fields import (
    VERSION,
    Parts,
    Shape,
    attribute_list,
    between,
    block,
    flags,
    mention,
    number,
    numbers,
    repeat,
    type_id,
    unless,
    value_or_null,
    when,
)

_HAS_STRTAB = between(VERSION, 2)
_NAME = when(_HAS_STRTAB, number("name_offset", "name_size", since=5))
_PARTITION = number("partition_offset", "partition_size", since=9)
_PREEMPTION = number("dso_local", since=6)
# In a variable's flags: its type is that of its value, and its address space is in the upper bits.
EXPLICIT_TYPE = 2


def _global(code: int, *parts: Parts, since: float = 3.2, until: float = 1000) -> Shape:
    """LLVM skips trailing operands here, so dialects put numbers of their own there."""
    return Shape(code, _NAME, *parts, numbers("dialect"), since=since, until=until, skips_tail=True)


class ModuleCode:
    BLOCKS = (BlockId.MODULE,)
    VERSION = Shape(1, number("version", added={2: 5}), role="version")
    TRIPLE = Shape(2, numbers("text"))
    DATALAYOUT = Shape(3, numbers("text"))
    ASM = Shape(4, numbers("text"))
    SECTIONNAME = Shape(5, numbers("text"))
    DEPLIB = Shape(6, numbers("text"), until=3.3)
    GLOBALVAR = _global(
        7,
        type_id("type"),
        flags("flags", added={EXPLICIT_TYPE: 3.7}),
        value_or_null("initializer"),
        number("linkage", "align", "section", "visibility", "thread_local", "unnamed_addr"),
        number("externally_initialized", since=3.3),
        number("dll_storage_class", "comdat", since=3.5),
        attribute_list("attributes", since=5),
        _PREEMPTION,
        _PARTITION,
        flags("sanitizer", since=15),
        number("code_model", since=18),
    )
    FUNCTION = _global(
        8,
        type_id("type"),
        number("calling_conv", "is_declaration", "linkage"),
        attribute_list("attributes"),
        number("align", "section", "visibility", "gc", "unnamed_addr"),
        value_or_null("prologue", since=3.4),
        number("dll_storage_class", "comdat", since=3.5),
        value_or_null("prefix", since=3.6),
        value_or_null("personality", since=3.7),
        _PREEMPTION,
        number("address_space", since=8),
        _PARTITION,
        number("preferred_align", since=23),
    )
    ALIAS_OLD = _global(
        9,
        type_id("type"),
        mention("target"),
        number("linkage", "visibility"),
        number("dll_storage_class", "thread_local", "unnamed_addr", since=3.5),
        until=3.8,
    )
    GCNAME = Shape(11, numbers("text"))
    COMDAT = Shape(
        12,
        _NAME,
        number("selection_kind"),
        unless(_HAS_STRTAB, number("name_size"), numbers("name")),
        since=3.5,
    )
    VSTOFFSET = Shape(13, number("offset"), since=3.8)
    ALIAS = _global(
        14,
        type_id("type"),
        number("address_space"),
        mention("target"),
        number("linkage", "visibility", "dll_storage_class", "thread_local", "unnamed_addr"),
        _PREEMPTION,
        _PARTITION,
        since=3.8,
    )
    METADATA_VALUES = Shape(15, number("count"), since=3.8, until=3.9)
    SOURCE_FILENAME = Shape(16, numbers("text"), since=3.9)
    HASH = Shape(17, numbers("words"), since=3.9)
    IFUNC = _global(
        18,
        type_id("type"),
        number("address_space"),
        mention("target"),
        number("linkage", "visibility"),
        number("dso_local", since=14),
        number("partition_offset", "partition_size", since=14),
        since=3.9,
    )
    ASM_PROPERTY = Shape(19, numbers("key_and_value"), since=23)
    # One GUID for each of the module's values, in the order of their ids. Constants have 0.
    GUIDLIST = Shape(20, repeat(number("upper_half", "lower_half")), since=23)


class VstCode:
    BLOCKS = (BlockId.VALUE_SYMTAB,)
    ENTRY = Shape(1, mention("value"), numbers("name"))
    BBENTRY = Shape(2, block("block"), numbers("name"))
    FNENTRY = Shape(3, mention("value"), number("offset"), numbers("name"), since=3.8)
    COMBINED_ENTRY = Shape(5, mention("value"), number("guid"), since=3.9, until=5)


class UseListCode:
    BLOCKS = (BlockId.USELIST,)
    DEFAULT = Shape(1, repeat(number("order"), leave=1), mention("value"))
    BB = Shape(2, repeat(number("order"), leave=1), block("block"), since=3.6)


class CallingConv:
    C = 0
    PTX_KERNEL = 71
    SPIR_FUNC = 75
    SPIR_KERNEL = 76
    AMDGPU_KERNEL = 91
    AMDGPU_SHADERS = (87, 88, 89, 90, 93, 95, 96)


class Linkage:
    EXTERNAL = 0
    APPENDING = 2
    INTERNAL = 3
    EXTERN_WEAK = 7
    COMMON = 8
    PRIVATE = 9
    AVAILABLE_EXTERNALLY = 12
    WEAK = 16
    LINKONCE = 18
    LOCAL = (INTERNAL, PRIVATE)
    STRONG = (EXTERNAL, *LOCAL)
