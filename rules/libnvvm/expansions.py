"""Intrinsics that a compiler lacks, in terms of instructions and of other intrinsics."""

from formats.ir import Type, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules.downgrade.intrinsics import general, libm, signatures
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.hints import DROPPED, OPERAND, unknown_size
from rules.downgrade.intrinsics.lowering import Lowering, Site
from rules.libnvvm import floats, integers, libdevice

# Those that give the same on each element of a vector. The others are listed by their expansions.
_ELEMENTWISE = (
    *("abs", "smin", "smax", "umin", "umax", "bitreverse", "bswap", "ctlz", "cttz", "ctpop"),
    *("uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"),
    *("fshl", "fshr", "fabs", "copysign", "floor", "ceil", "trunc", "rint", "nearbyint", "round"),
    *("roundeven", "sqrt", "fma", "fmuladd", "minnum", "maxnum", "minimum", "maximum"),
    *(f"{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")),
)


def find(base: str, signature: Type) -> Lowering | None:
    name, first = base.removeprefix("llvm."), signature.parts[min(1, len(signature.parts) - 1)]
    if name in _ELEMENTWISE and first.is_vector:
        return Lowering("a call for each element", partial(_by_element, base))
    if base in _OWN:
        return _OWN[base]
    # The general lowerings of these call a C library, or make an older signature.
    is_unfit = base in libm.LOWERINGS or base in signatures.LOWERINGS
    return None if is_unfit else general.LOWERINGS.get(base)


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


_CAST = Lowering("addrspacecast", lambda site: site.pointer_cast(site.arguments[0], site.type))
_OWN = {
    **libdevice.LOWERINGS,
    **floats.LOWERINGS,
    **integers.LOWERINGS,
    **dict.fromkeys(("llvm.annotation", "llvm.ssa.copy", "llvm.expect"), OPERAND),
    "llvm.objectsize": Lowering("the answer for an unknown object", unknown_size),
    "llvm.prefetch": DROPPED,
    "llvm.nvvm.bar.sync": Lowering("llvm.nvvm.barrier.n", _barrier),
    **{
        f"llvm.{name}": Lowering("the same, with an i32", partial(_narrower_match, name))
        for name in ("nvvm.match.any.sync.i64", "nvvm.match.all.sync.i64p")
    },
    **{
        f"llvm.nvvm.ptr.{name}": _CAST
        for space in ("global", "shared", "constant", "local")
        for name in (f"gen.to.{space}", f"{space}.to.gen")
    },
}
