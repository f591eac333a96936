"""Expands intrinsics that move or search the elements of vectors, whose length must be fixed."""

from functools import partial, reduce

from formats.ir import BinaryOp, Predicate, Value
from rules.downgrade.intrinsics.code import Loop, NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

_SPLICE_IS_STABLE = 19


def _interleave(site: Site) -> Value:
    count, total = len(site.arguments), site.lanes(site.type)
    length = total // count
    result = site.body.undef(site.type)
    for index, part in enumerate(site.arguments):
        spread = site.shuffle(part, part, [lane // count % length for lane in range(total)])
        lanes = [lane + total * (lane % count == index) for lane in range(total)]
        result = site.shuffle(result, spread, lanes)
    return result


def _deinterleave(site: Site) -> Value:
    (vector,) = site.arguments
    count, total = len(site.type.parts), site.lanes(vector.type)
    parts = [site.shuffle(vector, vector, range(first, total, count)) for first in range(count)]
    return site.struct(site.type, parts)


def splice(from_left: bool, site: Site) -> Value:
    """A window into the two vectors, which starts in the first, or ends in the second."""
    first, second, offset = site.arguments
    known = site.immediate(2)
    if site.type.is_scalable and known is not None and known < (site.type.length or 0):
        if not known:
            return first if from_left else second
        prefix = "llvm" if site.release >= _SPLICE_IS_STABLE else "llvm.experimental"
        signed = site.body.integer(known if from_left else -known)
        return site.forward(f"{prefix}.vector.splice", first, second, signed)
    length = site.lanes(site.type)
    if known is not None and known <= length:
        start = known if from_left else length - known
        return site.shuffle(first, second, range(start, start + length))
    both = site.shuffle(first, second, range(2 * length))
    step = BinaryOp.ADD if from_left else BinaryOp.SUB
    lanes = (site.body.integer(lane + length * (not from_left)) for lane in range(length))
    indices = [site.binary(step, lane, offset) for lane in lanes]
    return site.vector([site.add("extractelement", vector=both, index=at) for at in indices])


def _partial_sum(site: Site) -> Value:
    """Which elements meet in which lane is not specified."""
    total, vector = site.arguments
    length = site.lanes(site.type)
    for start in range(0, site.lanes(vector.type), length):
        part = site.shuffle(vector, vector, range(start, start + length))
        total = site.binary(BinaryOp.ADD, total, part)
    return total


def _trailing_zeros(site: Site) -> Value:
    vector = site.arguments[0]
    is_set = site.elements(site.compare(Predicate.NE, vector, 0))
    count = site.integer(site.type, len(is_set))
    for lane in reversed(range(len(is_set))):
        count = site.select(is_set[lane], site.integer(site.type, lane), count)
    return count


def _last_active(site: Site) -> Value:
    vector, mask, result = site.arguments
    for element, is_active in zip(site.elements(vector), site.elements(mask), strict=True):
        result = site.select(is_active, element, result)
    return result


def _compress(site: Site) -> Value:
    vector, mask, result = site.arguments
    count = site.integer(site.types.integer(32), 0)
    for element, is_active in zip(site.elements(vector), site.elements(mask), strict=True):
        longer = site.add("insertelement", vector=result, element=element, index=count)
        result = site.select(is_active, longer, result)
        count = site.binary(BinaryOp.ADD, count, site.resize(is_active, count.type))
    return result


def _match(site: Site) -> Value:
    vector, needles, mask = site.arguments
    length = site.lanes(vector.type)
    splats = (
        site.shuffle(needles, needles, [at] * length) for at in range(site.lanes(needles.type))
    )
    found = reduce(site.either, [site.compare(Predicate.EQ, vector, splat) for splat in splats])
    return site.select(mask, found, 0)


def _fill(site: Site) -> None:
    """`llvm.experimental.memset.pattern` counts copies of the pattern, not bytes."""
    pointer, pattern, count, _ = site.arguments
    if (count.type.width or 0) > 64:
        raise NoLowering("with a count of more than 64 bits")
    count = site.resize(count, site.types.integer(64))
    is_empty = site.compare(Predicate.EQ, count, 0)
    loop = Loop(site.old, site.release, site.integer(count.type, 0))
    code, index = loop.code, loop.phi
    place = code.add("getelementptr", source_type=pattern.type, pointer=pointer, indices=[index])
    code.add("store", pointer=place, value=pattern, align=1, volatile=site.immediate(3))
    following = code.binary(BinaryOp.ADD, index, 1)
    loop.until(code.compare(Predicate.EQ, following, count), following)
    loop.skip_if(is_empty)


_SHUFFLES, _SELECTS = "shuffles", "a select for each element"
_PARTIAL_SUM = Lowering("shuffles and additions", _partial_sum)

LOWERINGS = {
    **{f"llvm.vector.interleave{n}": Lowering(_SHUFFLES, _interleave) for n in range(2, 9)},
    **{f"llvm.vector.deinterleave{n}": Lowering(_SHUFFLES, _deinterleave) for n in range(2, 9)},
    "llvm.experimental.vector.interleave2": Lowering(_SHUFFLES, _interleave),
    "llvm.experimental.vector.deinterleave2": Lowering(_SHUFFLES, _deinterleave),
    "llvm.vector.splice.left": Lowering(_SHUFFLES, partial(splice, True)),
    "llvm.vector.splice.right": Lowering(_SHUFFLES, partial(splice, False)),
    "llvm.vector.partial.reduce.add": _PARTIAL_SUM,
    "llvm.vector.partial.reduce.fadd": _PARTIAL_SUM,
    "llvm.experimental.vector.partial.reduce.add": _PARTIAL_SUM,
    "llvm.experimental.cttz.elts": Lowering(_SELECTS, _trailing_zeros),
    "llvm.experimental.vector.extract.last.active": Lowering(_SELECTS, _last_active),
    "llvm.experimental.vector.compress": Lowering(_SELECTS, _compress),
    "llvm.experimental.vector.match": Lowering("a compare for each element", _match),
    "llvm.experimental.memset.pattern": Lowering("a loop of stores", _fill),
}
