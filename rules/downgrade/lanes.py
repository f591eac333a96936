"""Lanes that are not whole bytes lie packed in memory. Older backends look for them elsewhere."""

from collections import Counter

from formats.ir import Cast, Constant, Instruction, Module, Type
from formats.ir.body.edits import WIDTH_OF, Edit
from formats.ir.schema import FuncCode
from formats.ir.schema.fields import equals
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, going_down

_INDEXED_SINCE, _LOADED_SINCE = 19, 11
_READS = (FuncCode.INST_LOAD, FuncCode.INST_CAST)


@rule("downgrade-lanes", order=MODULE)
def lanes(module: Module, options: Options) -> Findings:
    """Sees to vectors whose lanes are not whole bytes, of which older backends read wrong bits.

    Before:

        %x = extractelement <4 x i33> %v, i32 %i

    After `--target llvm-18`:

        %wide = zext <4 x i33> %v to <4 x i64>
        %lane = extractelement <4 x i64> %wide, i32 %i
        %x = trunc i64 %lane to i33

    Before LLVM 11, a `load` of such a vector, or a `bitcast` to one, also of `i1`, takes the lanes
    out of an integer with shifts. On a big-endian machine it is refused.
    """
    release = going_down(module, options)
    if not release:
        return
    lost, searches = range(release + 1, int(module.format) + 1), list[Edit]()
    widths = {vector.scalar.width or 0 for vector in module.types.vectors() if _is_packed(vector)}
    if _INDEXED_SINCE in lost and max(widths, default=0) > 8:
        searches += [Edit(FuncCode.INST_EXTRACTELT, "find"), Edit(FuncCode.INST_INSERTELT, "find")]
    for width in sorted(widths) if _LOADED_SINCE in lost else ():
        searches += [Edit(shape, "find", when=equals(WIDTH_OF, width)) for shape in _READS]
    counts: Counter[str] = Counter()
    for old in one_of_each(module, module.bodies.having(searches), counts):
        mend = _unpack if old.opcode in ("load", "cast") else _widen
        try:
            counts[old.opcode] += mend(Code(old, release), old)
        except NoLowering as why:
            what = f"{old.opcode} of packed lanes {why}"
            obstruct(module, "instruction", what, old.function, _LOADED_SINCE)
    for opcode, count in (+counts).items():
        yield change(None, f"{opcode} of packed lanes ({count})", opcode, "with other integers")


def _is_packed(type: Type) -> bool:
    return type.is_vector and (type.scalar.width or 0) % 8 != 0


def _widen(code: Code, old: Instruction) -> bool:
    type = old["vector"].type
    # The backends widen lanes of less than a byte by themselves.
    if not _is_packed(type) or type.scalar.width < 8 or isinstance(old["index"], Constant):
        return False
    wide = code.integer_type(type, 1 << type.scalar.width.bit_length())
    fields = {"vector": code.resize(old["vector"], wide), "index": old["index"]}
    if old.opcode == "insertelement":
        fields["element"] = code.resize(old["element"], wide.scalar)
    old.replace(code.resize(code.add(old.opcode, **fields), old.type))
    return True


def _unpack(code: Code, old: Instruction) -> bool:
    is_cast = old.opcode == "cast"
    if not _is_packed(old.type) or (is_cast and old["opcode"] != Cast.BITCAST):
        return False
    if "E" in old.module.layout.parts:
        raise NoLowering("on a big-endian machine")
    word = code.types.integer(code.lanes(old.type) * (old.type.scalar.width or 0))
    if is_cast:
        bits = code.bitcast(old["source"], word)
    else:
        fields = {"align": old["align"] or 1, "volatile": old["volatile"]}
        bits = code.add("load", pointer=code.pointing_to(old["pointer"], word), type=word, **fields)
    old.replace(code.unpacked(bits, old.type))
    return True
