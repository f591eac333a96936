"""Expands intrinsics that move or search the elements of vectors, whose length must be fixed."""

from formats.ir import BinaryOp, Predicate, Value
from formats.light import partial, reduce
from rules.downgrade.intrinsics.code import Loop, NoLowering
from rules.downgrade.intrinsics.integers import PICKS, pick
from rules.downgrade.intrinsics.lowering import Lowering, Site

BEYOND_VECTORS = "with an offset beyond its vectors"
_SPLICE_IS_STABLE = 19
_REASSOCIATE = 1 << 7
_REDUCED = {
    **dict.fromkeys(("add", "fadd"), BinaryOp.ADD),
    **dict.fromkeys(("mul", "fmul"), BinaryOp.MUL),
    "and": BinaryOp.AND,
    "or": BinaryOp.OR,
    "xor": BinaryOp.XOR,
}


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


def splice_start(length: int, index: int) -> int | None:
    """The first lane that a signed i32 picks. None if the vectors have no such lane."""
    start = index if index < 1 << 31 else length + index - (1 << 32)
    return start if 0 <= start < length else None


def _signed_splice(site: Site) -> Value:
    first, second, _ = site.arguments
    length = site.lanes(site.type)
    if (start := splice_start(length, site.immediate(2) or 0)) is None:
        raise NoLowering(BEYOND_VECTORS)
    return site.shuffle(first, second, range(start, start + length))


def _reverse(site: Site) -> Value:
    (vector,) = site.arguments
    return site.shuffle(vector, vector, range(site.lanes(site.type))[::-1])


def _steps(site: Site) -> Value:
    return site.constant_vector(site.type.scalar, range(site.lanes(site.type)))


def _part(site: Site) -> Value:
    vector, start = site.arguments[0], site.immediate(1) or 0
    site.lanes(vector.type)
    return site.shuffle(vector, vector, range(start, start + site.lanes(site.type)))


def _with_part(site: Site) -> Value:
    vector, part, _ = site.arguments
    start, length, total = site.immediate(2) or 0, site.lanes(part.type), site.lanes(site.type)
    spread = site.shuffle(part, part, [(lane - start) % length for lane in range(total)])
    lanes = [lane + total * (start <= lane < start + length) for lane in range(total)]
    return site.shuffle(vector, spread, lanes)


def _active_lanes(site: Site) -> Value:
    base, count = site.arguments
    if site.module.format < 12:
        raise NoLowering("with a last lane in place of a count")
    # The sum of the base and a lane's number might wrap, and this difference does not.
    left = site.select(
        site.compare(Predicate.ULT, base, count), site.binary(BinaryOp.SUB, count, base), 0
    )
    length = site.lanes(site.type)
    left = site.resize(left, site.types.integer(max(left.type.width or 0, 32)))
    one = site.vector([left])
    steps = site.constant_vector(left.type, range(length))
    return site.compare(Predicate.ULT, steps, site.shuffle(one, one, [0] * length))


def _reduce(name: str, site: Site) -> Value:
    """By halves where the order is free, as a vectoriser of these releases did it."""

    def step(lhs: Value, rhs: Value) -> Value:
        if name in PICKS:
            return pick(name, site, lhs, rhs)
        if name in ("fmax", "fmin"):
            return site.with_fast_math(f"llvm.{name[1:]}num", lhs.type, lhs, rhs)
        flags = {"flags": site.fast_math} if site.fast_math else {}
        return site.add("binop", lhs=lhs, rhs=rhs, opcode=_REDUCED[name], **flags)

    *start, vector = site.arguments
    length = site.lanes(vector.type)
    while length % 2 == 0 and length > 2 and (not start or site.fast_math & _REASSOCIATE):
        length //= 2
        vector = step(*(site.shuffle(vector, vector, range(at, at + length)) for at in (0, length)))
    return reduce(step, [*start, *site.elements(vector)])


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
        kept = site.add("extractelement", vector=result, index=count)
        chosen = site.select(is_active, element, kept)
        result = site.add("insertelement", vector=result, element=chosen, index=count)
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

_REDUCTIONS = {
    name: Lowering("shuffles and the operation", partial(_reduce, name))
    for name in (*_REDUCED, *PICKS, "fmax", "fmin")
}

LOWERINGS = {
    **{f"llvm.vector.reduce.{name}": lowering for name, lowering in _REDUCTIONS.items()},
    # LLVM 9 to 11 call them so. Older ones have the names with other meanings.
    **{
        f"llvm.experimental.vector.reduce.{'v2.' * (name in ('fadd', 'fmul'))}{name}": lowering
        for name, lowering in _REDUCTIONS.items()
    },
    **{
        f"llvm.{prefix}{name}": lowering
        for prefix in ("", "experimental.")
        for name, lowering in {
            "vector.extract": Lowering(_SHUFFLES, _part),
            "vector.insert": Lowering(_SHUFFLES, _with_part),
            "vector.reverse": Lowering(_SHUFFLES, _reverse),
            "vector.splice": Lowering(_SHUFFLES, _signed_splice),
            "stepvector": Lowering("a constant", _steps),
        }.items()
    },
    "llvm.get.active.lane.mask": Lowering("a compare", _active_lanes),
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
