"""A module's own summary for LTO. The records of a combined index are never edited."""

from formats.ir.schema.blocks import BlockId
from formats.ir.schema.fields import (
    VERSION,
    Parts,
    Shape,
    between,
    count,
    counted,
    flags,
    mention,
    number,
    numbers,
    repeat,
    when,
)

_HEAD = mention("value") + flags("flags")
_VERSIONS_ADDED: dict[int, float] = {2: 4, 3: 5, 4: 6, 5: 8, 6: 9, 8: 10, 9: 11, 10: 19, 11: 20}
_VERSIONS_ADDED[13] = 23


def _function(code: int, *of_each_call: Parts, since: float = 3.9) -> Shape:
    return Shape(
        code,
        _HEAD,
        number("instruction_count"),
        when(between(VERSION, 4), flags("function_flags")),
        count("reference_count"),
        when(between(VERSION, 5), number("read_only_count")),
        when(between(VERSION, 7), number("write_only_count")),
        counted(mention("references")),
        repeat(mention("callees"), when(between(VERSION, 0, 1), number("sites")), *of_each_call),
        since=since,
    )


class SummaryCode:
    BLOCKS = (BlockId.GLOBALVAL_SUMMARY, BlockId.FULL_LTO_GLOBALVAL_SUMMARY)
    PERMODULE = _function(1)
    PERMODULE_PROFILE = _function(2, flags("hotness"))
    PERMODULE_GLOBALVAR_INIT_REFS = Shape(
        3,
        _HEAD,
        when(between(VERSION, 5), flags("variable_flags")),
        repeat(mention("references")),
        since=3.9,
    )
    ALIAS = Shape(7, _HEAD, mention("aliasee"), since=3.9)
    VERSION = Shape(10, number("version", added=_VERSIONS_ADDED), role="version", since=3.9)
    TYPE_TESTS = Shape(11, numbers("guids"), since=4)
    TYPE_TEST_ASSUME_VCALLS = Shape(12, numbers("calls"), since=5)
    TYPE_CHECKED_LOAD_VCALLS = Shape(13, numbers("calls"), since=5)
    TYPE_TEST_ASSUME_CONST_VCALL = Shape(14, numbers("call"), since=5)
    TYPE_CHECKED_LOAD_CONST_VCALL = Shape(15, numbers("call"), since=5)
    # It gives an id after the module's own to a function that is known only by its GUID.
    VALUE_GUID = Shape(16, mention("value"), numbers("guid"), since=5)
    PERMODULE_RELBF = _function(19, number("frequency"), since=7)
    FLAGS = Shape(20, flags("flags"), since=7)
    TYPE_ID_METADATA = Shape(
        22,
        number("name_offset", "name_size"),
        repeat(number("offsets"), mention("vtables")),
        since=9,
    )
    PERMODULE_VTABLE_GLOBALVAR_INIT_REFS = Shape(
        23,
        _HEAD,
        flags("variable_flags"),
        count("reference_count"),
        counted(mention("references")),
        repeat(mention("functions"), number("offsets")),
        since=9,
    )
    BLOCK_COUNT = Shape(24, number("count"), since=11)
    PARAM_ACCESS = Shape(
        25,
        repeat(
            number("parameter", "lower", "upper"),
            count("call_count"),
            counted(number("argument"), mention("callee"), number("call_lower", "call_upper")),
        ),
        since=11,
    )
    PERMODULE_CALLSITE_INFO = Shape(26, mention("callee"), numbers("stack_ids"), since=16)
    PERMODULE_ALLOC_INFO = Shape(27, numbers("contexts"), since=16)
    STACK_IDS = Shape(30, numbers("ids"), since=16)
    ALLOC_CONTEXT_IDS = Shape(31, numbers("ids"), since=20)
    CONTEXT_RADIX_TREE_ARRAY = Shape(32, numbers("entries"), since=20)
