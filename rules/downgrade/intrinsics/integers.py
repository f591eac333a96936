"""Expands intrinsics on integers, and on vectors of them."""

from formats import limits
from formats.ir import FUNCTION, BinaryOp, Cast, Predicate, Value
from formats.light import partial
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

_DIVISIONS = {
    "sdiv": BinaryOp.SDIV,
    "udiv": BinaryOp.UDIV,
    "srem": BinaryOp.SREM,
    "urem": BinaryOp.UREM,
}
# The predicate under which each takes its first operand.
PICKS = {"smax": Predicate.SGT, "smin": Predicate.SLT, "umax": Predicate.UGT, "umin": Predicate.ULT}
_PICKS_SINCE, _SATURATING_SINCE = 12, 8
# The release before clamps only the lower 32 bits.
AMDGPU_WIDE_PICKS_SINCE = 13
_WORD = 64


def pick(name: str, code: Code, lhs: Value, rhs: Value) -> Value:
    """`smax` or one of its kin, in the form that the release has."""
    is_wide_for_amdgpu = (lhs.type.scalar.width or 0) > 32 and code.module.backend == "amdgcn"
    if code.release >= (AMDGPU_WIDE_PICKS_SINCE if is_wide_for_amdgpu else _PICKS_SINCE):
        return code.intrinsic(f"llvm.{name}", lhs.type, lhs, rhs)
    return code.select(code.compare(PICKS[name], lhs, rhs), lhs, rhs)


def clamped_difference(code: Code, lhs: Value, rhs: Value) -> Value:
    """`usub.sat`, in the form that the release has."""
    if code.release >= _SATURATING_SINCE:
        return code.intrinsic("llvm.usub.sat", lhs.type, lhs, rhs)
    return _compared_difference(code, lhs, rhs)


def _compared_difference(code: Code, lhs: Value, rhs: Value) -> Value:
    difference = code.binary(BinaryOp.SUB, lhs, rhs)
    return code.select(code.compare(Predicate.UGT, lhs, rhs), difference, 0)


def _picked(name: str, site: Site) -> Value:
    return pick(name, site, *site.arguments)


def _absolute(site: Site) -> Value:
    value = site.arguments[0]
    negated = site.binary(BinaryOp.SUB, site.integer(site.type, 0), value)
    return site.select(site.compare(Predicate.SLT, value, 0), negated, value)


def _clamped_sum(site: Site) -> Value:
    total = site.binary(BinaryOp.ADD, *site.arguments)
    return site.select(site.compare(Predicate.UGE, total, site.arguments[0]), total, -1)


def _limit(site: Site, value: Value) -> Value:
    """The least signed number for a value that is negative, and else the greatest."""
    top = 1 << (site.type.scalar.width or 1) - 1
    return site.select(site.compare(Predicate.SLT, value, 0), site.integer(site.type, top), top - 1)


def _clamped_signed(opcode: int, site: Site) -> Value:
    lhs, rhs = site.arguments
    result = site.binary(opcode, lhs, rhs)
    # Without an overflow, the result is less than `lhs` just if the step is downwards.
    is_down = site.compare(Predicate.SLT if opcode == BinaryOp.ADD else Predicate.SGT, rhs, 0)
    is_right = site.compare(Predicate.EQ, is_down, site.compare(Predicate.SLT, result, lhs))
    return site.select(is_right, result, _limit(site, lhs))


def _clamped_shift(signed: bool, site: Site) -> Value:
    value, count = site.arguments
    shifted = site.binary(BinaryOp.SHL, value, count)
    back = site.binary(BinaryOp.ASHR if signed else BinaryOp.LSHR, shifted, count)
    is_right = site.compare(Predicate.EQ, back, value)
    return site.select(is_right, shifted, _limit(site, value) if signed else -1)


def funnel_shift(to_left: bool, site: Site) -> Value:
    """The other half moves in two steps, since a shift by the whole width would be poison."""
    high, low, count = site.arguments
    width = site.type.scalar.width or 1
    if width == 1:
        return high if to_left else low
    count = site.binary(BinaryOp.UREM, count, width)
    rest = site.binary(BinaryOp.SUB, site.integer(site.type, width - 1), count)
    if to_left:
        low = site.binary(BinaryOp.LSHR, low, 1)
    else:
        high, count, rest = site.binary(BinaryOp.SHL, high, 1), rest, count
    return site.either(
        site.binary(BinaryOp.SHL, high, count), site.binary(BinaryOp.LSHR, low, rest)
    )


def on_a_word(name: str, site: Site) -> Value:
    """Counts or reverses the bits of a narrower number on 32 or 64."""
    width = site.type.scalar.width or 0
    if width > 64:
        raise NoLowering("on more than 64 bits")
    word = site.integer_type(site.type, 32 if width < 32 else 64)
    spare, value = (word.scalar.width or 0) - width, site.resize(site.arguments[0], word)
    if name in ("ctlz", "cttz"):
        # A bit just beyond the number ends the count of a zero.
        if name == "cttz":
            value = site.either(value, 1 << width)
        else:
            value = site.either(site.binary(BinaryOp.SHL, value, spare), (1 << spare) >> 1)
        result: Value = site.intrinsic(f"llvm.{name}", word, value, site.body.integer(0, 1))
    else:
        result = site.intrinsic(f"llvm.{name}", word, value)
        result = result if name == "ctpop" else site.binary(BinaryOp.LSHR, result, spare)
    return site.resize(result, site.type)


def _with_overflow(base: str, site: Site) -> Value:
    pair = site.type.with_parts([part.scalar for part in site.type.parts])

    def scalar(*operands: Value) -> list[Value]:
        both = site.intrinsic(base, pair, *operands)
        return [site.field(both, 0), site.field(both, 1)]

    return site.struct(site.type, site.each_lane(scalar, *site.arguments))


def checked(opcode: int, signed: bool, site: Site) -> Value:
    """It overflows if the result in twice the width does not come back from a truncation."""
    type = site.arguments[0].type
    if opcode == BinaryOp.MUL and not signed and type.scalar.width == 2 * _WORD:
        return _product_by_halves(site)
    wide = site.integer_type(type, max(32, 1 << (2 * (type.scalar.width or 0) - 1).bit_length()))
    exact = site.binary(opcode, *(site.resize(one, wide, signed) for one in site.arguments))
    low = site.resize(exact, type)
    overflows = site.compare(Predicate.NE, site.resize(low, wide, signed), exact)
    return site.struct(site.type, [low, overflows])


def _product_by_halves(site: Site) -> Value:
    """The optimiser would turn the wider product back into the intrinsic, and then crash."""
    multiply, add = (partial(site.binary, opcode) for opcode in (BinaryOp.MUL, BinaryOp.ADD))
    a, c = (site.binary(BinaryOp.LSHR, operand, _WORD) for operand in site.arguments)
    b, d = (site.both(operand, (1 << _WORD) - 1) for operand in site.arguments)
    # Unless both upper halves are set, this sum fits.
    carry = site.binary(BinaryOp.LSHR, multiply(b, d), _WORD)
    upper = add(add(multiply(a, d), multiply(b, c)), carry)
    are_both = site.both(site.compare(Predicate.NE, a, 0), site.compare(Predicate.NE, c, 0))
    overflows = site.either(are_both, site.compare(Predicate.UGE, upper, 1 << _WORD))
    return site.struct(site.type, [multiply(*site.arguments), overflows])


def _masked_pointer(site: Site) -> Value:
    """An offset keeps what the pointer may access, which `inttoptr` would lose."""

    def scalar(pointer: Value, mask: Value) -> list[Value]:
        byte = site.types.integer(8)
        word = site.types.integer(site.module.layout.types.bits(pointer.type))
        cleared = site.binary(BinaryOp.XOR, site.resize(mask, word), -1)
        excess = site.both(site.cast(Cast.PTRTOINT, pointer, word), cleared)
        offset = site.binary(BinaryOp.SUB, site.integer(word, 0), excess)
        start = site.pointer_cast(pointer, site.types.pointer(byte, pointer.type.space or 0))
        moved = site.add("getelementptr", source_type=byte, pointer=start, indices=[offset])
        return [site.pointer_cast(moved, site.type.scalar)]

    return site.each_lane(scalar, *site.arguments)[0]


def _three_way(less: int, greater: int, site: Site) -> Value:
    lhs, rhs = site.arguments
    above = site.resize(site.compare(greater, lhs, rhs), site.type)
    return site.select(site.compare(less, lhs, rhs), site.integer(site.type, -1), above)


def _positions(site: Site) -> range:
    width = site.type.scalar.width or 0
    if width > limits.LOWERED_ELEMENTS:
        raise NoLowering(f"on more than {limits.LOWERED_ELEMENTS} bits")
    return range(width)


def _bit(site: Site, value: Value, position: int) -> Value:
    return site.both(site.binary(BinaryOp.LSHR, value, position), 1)


def _carryless_product(site: Site) -> Value:
    lhs, rhs = site.arguments
    product = site.integer(site.type, 0)
    for position in _positions(site):
        term = site.binary(BinaryOp.MUL, lhs, site.both(rhs, 1 << position))
        product = site.binary(BinaryOp.XOR, product, term)
    return product


def _with_bmi2(site: Site, name: str) -> Value | None:
    """The x86 instruction, which is what the source asked for in most cases."""
    features = str(site.old.caller.attributes.get(FUNCTION, "target-features")).split(",")
    widths = (32, 64) if site.module.backend == "x86_64" else ()
    if "+bmi2" in features and "-bmi2" not in features and site.type.width in widths:
        return site.forward(f"llvm.x86.bmi.{name}.{site.type.width}", *site.arguments)
    return None


def _extract_bits(site: Site) -> Value:
    if native := _with_bmi2(site, "pext"):
        return native
    value, mask = site.arguments
    chosen = site.both(value, mask)
    *lower, top = _positions(site)
    result = _bit(site, chosen, top)
    for position in reversed(lower):
        shifted = site.binary(BinaryOp.SHL, result, _bit(site, mask, position))
        result = site.either(shifted, _bit(site, chosen, position))
    return result


def _deposit_bits(site: Site) -> Value:
    if native := _with_bmi2(site, "pdep"):
        return native
    value, mask = site.arguments
    taken = site.both(mask, 1)
    result = site.both(value, taken)
    for position in _positions(site)[1:]:
        value = site.binary(BinaryOp.LSHR, value, taken)
        taken = _bit(site, mask, position)
        result = site.either(result, site.binary(BinaryOp.SHL, site.both(value, taken), position))
    return result


def _masked_division(opcode: int, site: Site) -> Value:
    dividend, divisor, mask = site.arguments
    return site.binary(opcode, dividend, site.select(mask, divisor, 1))


_COMPARES, _BITS = "compares and a select", "shifts and masks"

_OVERFLOWING = [
    f"llvm.{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")
]

LOWERINGS = {
    **{f"llvm.{name}": Lowering(_COMPARES, partial(_picked, name)) for name in PICKS},
    "llvm.abs": Lowering(_COMPARES, _absolute),
    "llvm.uadd.sat": Lowering(_COMPARES, _clamped_sum),
    "llvm.usub.sat": Lowering(_COMPARES, lambda site: _compared_difference(site, *site.arguments)),
    "llvm.sadd.sat": Lowering(_COMPARES, partial(_clamped_signed, BinaryOp.ADD)),
    "llvm.ssub.sat": Lowering(_COMPARES, partial(_clamped_signed, BinaryOp.SUB)),
    "llvm.sshl.sat": Lowering(_COMPARES, partial(_clamped_shift, True)),
    "llvm.ushl.sat": Lowering(_COMPARES, partial(_clamped_shift, False)),
    **{
        base: Lowering("a call for each element", partial(_with_overflow, base))
        for base in _OVERFLOWING
    },
    "llvm.ptrmask": Lowering("an offset", _masked_pointer),
    "llvm.scmp": Lowering(_COMPARES, partial(_three_way, Predicate.SLT, Predicate.SGT)),
    "llvm.ucmp": Lowering(_COMPARES, partial(_three_way, Predicate.ULT, Predicate.UGT)),
    "llvm.clmul": Lowering("a product for each bit", _carryless_product),
    "llvm.pext": Lowering(f"{_BITS}, or x86's own", _extract_bits),
    "llvm.pdep": Lowering(f"{_BITS}, or x86's own", _deposit_bits),
    **{
        f"llvm.masked.{name}": Lowering("with 1 in idle lanes", partial(_masked_division, opcode))
        for name, opcode in _DIVISIONS.items()
    },
}
