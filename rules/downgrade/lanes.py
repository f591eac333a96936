from collections import Counter

from formats.ir import Constant, Module, Type
from formats.ir.body.body import codes_of
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each, sites_of
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.promise import MODULE, going_down

_ODD_LANES_SINCE = 19


@rule("downgrade-lanes", order=MODULE)
def lanes(module: Module, options: Options) -> Findings:
    """Widens a vector of odd integers where an index that is no constant picks its lane.

    Before:

        %x = extractelement <4 x i33> %v, i32 %i

    After `--target llvm-18`, whose backends would store the lanes packed, and read them as bytes:

        %wide = zext <4 x i33> %v to <4 x i64>
        %lane = extractelement <4 x i64> %wide, i32 %i
        %x = trunc i64 %lane to i33
    """
    release = going_down(module, options)
    if not release or not release < _ODD_LANES_SINCE <= module.format:
        return
    if not any(map(_has_odd_lanes, module.types.vectors())):
        return
    counts: Counter[str] = Counter()
    sites = sites_of(module, codes_of(["extractelement", "insertelement"]))
    for old in one_of_each(module, sites, counts):
        type = old["vector"].type
        if _has_odd_lanes(type) and not isinstance(old["index"], Constant):
            code = Code(old, release)
            wide = code.integer_type(type, 1 << type.scalar.width.bit_length())
            fields = {"vector": code.resize(old["vector"], wide), "index": old["index"]}
            if old.opcode == "insertelement":
                fields["element"] = code.resize(old["element"], wide.scalar)
            old.replace(code.resize(code.add(old.opcode, **fields), old.type))
            counts[old.opcode] += 1
    for opcode, count in counts.items():
        yield change(None, f"{opcode} with a variable index ({count})", "iN", "the next width")


def _has_odd_lanes(vector: Type) -> bool:
    """The backends widen those of less than a byte by themselves."""
    width = vector.scalar.width or 0
    return width > 8 and width % 8 != 0
