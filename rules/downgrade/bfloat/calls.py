from collections import Counter
from collections.abc import Iterator

from formats.ir import BinaryOp, Cast, Instruction, Module, Type, Value
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.instructions import AtomicOp
from formats.light import partial
from rules import Findings, Options, change, rule
from rules.downgrade import atomics
from rules.downgrade.alike import one_of_each, sites_of
from rules.downgrade.bfloat.arithmetic import SIGN, bits_of, float_type, widened
from rules.downgrade.bfloat.backends import is_bfloat, lacks
from rules.downgrade.intrinsics import vectors
from rules.downgrade.intrinsics.code import FloatPredicate, NoLowering
from rules.downgrade.intrinsics.declared import base_name, declared
from rules.downgrade.intrinsics.floats import Format
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, going_down

# A float has all that they need.
_THROUGH_FLOAT = (
    *("sqrt", "fmuladd", "powi", "pow", "ldexp", "frexp", "modf", "canonicalize"),
    *("sin", "cos", "tan", "sincos", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("exp", "exp2", "exp10", "log", "log2", "log10", "arithmetic.fence", "is.fpclass"),
    *("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"),
    *("lround", "llround", "lrint", "llrint", "fptosi.sat", "fptoui.sat"),
    *(f"{end}{kind}" for end in ("min", "max") for kind in ("num", "imum", "imumnum")),
    *(f"vector.reduce.f{end}{kind}" for end in ("min", "max") for kind in ("", "imum")),
)
_ATOMICS = (
    *(FuncCode.INST_ATOMICRMW, FuncCode.INST_ATOMICRMW_OLD),
    *(FuncCode.INST_LOADATOMIC, FuncCode.INST_STOREATOMIC),
)


# Before the rules on atomics and on intrinsics, which then see to what it makes.
@rule("downgrade-bfloat-calls", order=INSTRUCTIONS - 3)
def bfloat_calls(module: Module, options: Options) -> Findings:
    """Leaves `bfloat` only to plain instructions, where `downgrade-bfloat` has to replace it.

    Before, for `llvm-16` on NVPTX:

        %r = call bfloat @llvm.sqrt.bf16(bfloat %x)

    After, where `%wide` has the bits of `%x` in its upper half:

        %root = call float @llvm.sqrt.f32(float %wide)
        %r = fptrunc float %root to bfloat

    An atomic operation becomes one on an integer, in a `cmpxchg` loop if it computes. `llvm.fma`
    goes through `double`, so that it is rounded only once.
    """
    release, count = going_down(module, options), Counter[str]()
    if not release or not lacks(module, options)[1]:
        return
    for atomic in one_of_each(module, sites_of(module, _ATOMICS), count):
        if is_bfloat(atomics.type_in_memory(atomic)):
            count[atomic.opcode] += 1
            try:
                _on_integer(atomic, release)
            except NoLowering as why:
                what = f"{atomic.opcode} on bfloat {why}"
                obstruct(module, "instruction", what, atomic.function, None)
    for opcode, total in count.items():
        yield change(None, f"atomic {opcode} on bfloat ({total})", "bfloat", "an integer")
    for base, lowering in _lowerings():
        named = (f for f in declared(module, f"{base}.") if base_name(f) == base)
        if functions := [f for f in named if any(map(is_bfloat, f.parameters))]:
            # What it declares is of the module's own release, and is lowered in its turn.
            yield from lower(module, int(module.format), f"{base} on bfloat", functions, lowering)


def _on_integer(atomic: Instruction, release: int) -> None:
    operation = atomic["operation"] if atomic.opcode == "atomicrmw" else AtomicOp.XCHG
    if operation & atomics.ELEMENTWISE:
        for one in atomics.by_element(atomic, operation & ~atomics.ELEMENTWISE, release):
            _on_integer(one, release)
    elif operation == AtomicOp.XCHG:
        atomics.through_integer(atomic, release)
    elif operation < len(atomics.OPERATIONS):
        atomics.exchange_loop(atomic, atomics.OPERATIONS[operation][2], release)


def _lowerings() -> Iterator[tuple[str, Lowering]]:
    # Each step of these is rounded.
    for base in ("llvm.vector.reduce.fadd", "llvm.vector.reduce.fmul"):
        yield base, vectors.LOWERINGS[base]
    for base in ("llvm.fabs", "llvm.copysign"):
        yield base, Lowering("masks", _with_sign)
    yield "llvm.fma", Lowering("a product and a sum of doubles", _fused)
    for name in _THROUGH_FLOAT:
        yield f"llvm.{name}", Lowering("the same on float", partial(_as_float, f"llvm.{name}"))


def _with_sign(site: Site) -> Value:
    size, *signs = (bits_of(site, argument) for argument in site.arguments)
    bits = site.both(size, SIGN - 1)
    for sign in signs:
        bits = site.either(bits, site.both(sign, SIGN))
    return site.bitcast(bits, site.type)


def _fused(site: Site) -> Value:
    """The product is exact. An addend too small to change it still has to decide a tie."""
    double = site.type.with_scalar(site.types.get(TypeCode.DOUBLE))
    x, y, addend = (site.cast(Cast.FPEXT, widened(site, one), double) for one in site.arguments)
    zero, one = site.body.null(double), Format(double).power(0)
    product = site.binary(BinaryOp.MUL, x, y)
    total = site.binary(BinaryOp.ADD, product, addend)
    is_lost = site.compare(FloatPredicate.OEQ, total, product)
    is_lost = site.both(is_lost, site.compare(FloatPredicate.ONE, addend, zero))
    grows = site.compare(FloatPredicate.OGT, site.binary(BinaryOp.MUL, product, addend), zero)
    factor = site.select(grows, site.number(double, one + 2), site.number(double, one - 2))
    total = site.select(is_lost, site.binary(BinaryOp.MUL, product, factor), total)
    return site.cast(Cast.FPTRUNC, total, site.type)


def _as_float(base: str, site: Site) -> Value:
    def narrowed(value: Value, type: Type) -> Value:
        if type.is_struct:
            fields = [narrowed(site.field(value, at), part) for at, part in enumerate(type.parts)]
            return site.struct(type, fields)
        return site.cast(Cast.FPTRUNC, value, type) if is_bfloat(type) else value

    # Shifted bits keep a signalling NaN, which `llvm.is.fpclass` can tell from a quiet one.
    arguments = [widened(site, one) if is_bfloat(one.type) else one for one in site.arguments]
    return narrowed(site.forward(base, *arguments, result=float_type(site, site.type)), site.type)
