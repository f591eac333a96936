"""Intrinsics that a compiler lacks, in terms of instructions and of other intrinsics."""

from functools import partial

from formats.ir import BinaryOp, Cast, Predicate, Type, Value
from formats.ir.schema import TypeCode
from rules.downgrade.intrinsics import general, libm, signatures
from rules.downgrade.intrinsics.code import FloatPredicate, NoLowering
from rules.downgrade.intrinsics.hints import DROPPED
from rules.downgrade.intrinsics.lowering import Lowering, Site
from rules.libnvvm import libdevice

_HALVES = (TypeCode.HALF, TypeCode.BFLOAT)
# Those that give the same on each element of a vector. The others are listed by their expansions.
_ELEMENTWISE = (
    *("abs", "smin", "smax", "umin", "umax", "bitreverse", "bswap", "ctlz", "cttz", "ctpop"),
    *("fshl", "fshr", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "nearbyint", "round"),
    *("roundeven", "sqrt", "fma", "fmuladd", "minnum", "maxnum", "minimum", "maximum"),
    *(f"{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")),
)
_HALF_OF_ONE = {32: 0x3F000000, 64: 0x3FE0000000000000}


def find(base: str, signature: Type) -> Lowering | None:
    name, first = base.removeprefix("llvm."), signature.parts[min(1, len(signature.parts) - 1)]
    if name in _ELEMENTWISE and first.is_vector:
        return Lowering("a call for each element", partial(_by_element, base))
    if name == "round" and first.code in _HALVES:
        return Lowering("the same on float", _round_as_float)
    if name == "ctpop" and first.width == 1:
        return _OPERAND
    if base in libm.LOWERINGS or base in signatures.LOWERINGS:
        return _OWN.get(name) or libdevice.LOWERINGS.get(base)
    return _OWN.get(name) or general.LOWERINGS.get(base)


def _by_element(base: str, site: Site) -> Value:
    type = site.type
    if not type.is_struct:
        scalar = partial(site.with_fast_math, base, type.scalar)
        return site.each_lane(lambda *lanes: [scalar(*lanes)], *site.arguments)[0]
    pair = site.types.get(TypeCode.STRUCT_ANON, 0, *(part.scalar.id for part in type.parts))

    def both(*lanes: Value) -> list[Value]:
        call = site.intrinsic(base, pair, *lanes)
        return [site.field(call, 0), site.field(call, 1)]

    return site.struct(type, site.each_lane(both, *site.arguments))


def _round(site: Site) -> Value:
    """Halfway cases go away from zero. The fraction is exact, where adding 0.5 would not be."""
    (number,), type = site.arguments, site.type
    width = site.module.layout.types.bits(type)
    if width not in _HALF_OF_ONE:
        raise NoLowering
    half = site.number(type, _HALF_OF_ONE[width])
    whole = site.intrinsic("llvm.trunc", type, number)
    fraction = site.intrinsic("llvm.fabs", type, site.binary(BinaryOp.SUB, number, whole))
    one = site.intrinsic("llvm.copysign", type, site.binary(BinaryOp.ADD, half, half), number)
    is_up = site.compare(FloatPredicate.OGE, fraction, half)
    return site.select(is_up, site.binary(BinaryOp.ADD, whole, one), whole)


def _round_as_float(site: Site) -> Value:
    wide = site.cast(Cast.FPEXT, site.arguments[0], site.types.get(TypeCode.FLOAT))
    return site.cast(Cast.FPTRUNC, site.intrinsic("llvm.round", wide.type, wide), site.type)


def _checked_product(signed: bool, site: Site) -> Value:
    """It overflows if the product in twice the width does not come back from a truncation."""
    type = site.arguments[0].type
    if not signed and type.width == 128:
        return _checked_by_halves(site)
    wide = site.types.integer(2 * (type.width or 0))
    lhs, rhs = (site.resize(operand, wide, signed) for operand in site.arguments)
    product = site.binary(BinaryOp.MUL, lhs, rhs)
    low = site.resize(product, type)
    overflows = site.compare(Predicate.NE, site.resize(low, wide, signed), product)
    return site.struct(site.type, [low, overflows])


def _checked_by_halves(site: Site) -> Value:
    """The optimiser would turn the wider product back into the intrinsic, and then crash."""
    multiply, add = (partial(site.binary, opcode) for opcode in (BinaryOp.MUL, BinaryOp.ADD))
    a, c = (site.binary(BinaryOp.LSHR, operand, 64) for operand in site.arguments)
    b, d = (site.both(operand, (1 << 64) - 1) for operand in site.arguments)
    # Unless both upper halves are set, this sum fits.
    upper = add(add(multiply(a, d), multiply(b, c)), site.binary(BinaryOp.LSHR, multiply(b, d), 64))
    are_both = site.both(site.compare(Predicate.NE, a, 0), site.compare(Predicate.NE, c, 0))
    overflows = site.either(are_both, site.compare(Predicate.UGE, upper, 1 << 64))
    return site.struct(site.type, [multiply(*site.arguments), overflows])


def _narrower_match(name: str, site: Site) -> Value:
    """Before LLVM 17 these gave the mask of a warp's 32 lanes as an i64."""
    i32, type = site.types.integer(32), site.type
    if (type.parts[0] if type.is_struct else type) is i32:
        raise NoLowering
    pair = site.types.get(TypeCode.STRUCT_ANON, 0, i32.id, site.types.integer(1).id)
    signature = site.types.function(
        pair if type.is_struct else i32, *(a.type for a in site.arguments)
    )
    call = site.call(site.module.symbols.declare(f"llvm.{name}", signature), *site.arguments)
    if not type.is_struct:
        return site.resize(call, type)
    return site.struct(type, [site.resize(site.field(call, 0), type.parts[0]), site.field(call, 1)])


def _barrier(site: Site) -> None:
    site.forward("llvm.nvvm.barrier.n", *site.arguments)


_OPERAND = Lowering("its operand", lambda site: site.arguments[0])
_OWN = {
    "round": Lowering("llvm.trunc and a correction", _round),
    "smul.with.overflow": Lowering("a wider product", partial(_checked_product, True)),
    "umul.with.overflow": Lowering("a wider product", partial(_checked_product, False)),
    **dict.fromkeys(("annotation", "ssa.copy", "expect"), _OPERAND),
    "prefetch": DROPPED,
    "nvvm.bar.sync": Lowering("llvm.nvvm.barrier.n", _barrier),
    **{
        name: Lowering("the same, with an i32", partial(_narrower_match, name))
        for name in ("nvvm.match.any.sync.i64", "nvvm.match.all.sync.i64p")
    },
}
