"""Expands intrinsics on integers, and on vectors of them."""

from functools import partial

from formats import limits
from formats.ir import FUNCTION, BinaryOp, Predicate, Value
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

_DIVISIONS = {
    "sdiv": BinaryOp.SDIV,
    "udiv": BinaryOp.UDIV,
    "srem": BinaryOp.SREM,
    "urem": BinaryOp.UREM,
}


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
    widths = (32, 64) if site.module.architecture == "x86_64" else ()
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

LOWERINGS = {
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
