"""SPIR-V's readers take far fewer intrinsics than their LLVM has."""

from formats.intrinsics import RELEASES, lookup
from formats.ir import BinaryOp, CallingConv, Function, Module, Predicate, Value
from formats.ir.schema import TypeCode
from formats.light import partial, re
from formats.mangling.overloads import Layers, Overload
from rules import Findings, Options, rule
from rules.downgrade.intrinsics import floats, hints, integers, vectors
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.declared import base_name, declared
from rules.downgrade.intrinsics.grown import by_lane
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower, refused
from rules.spirv import bit_counts
from rules.spirv.integers import odd_width
from rules.spirv.reader import CODE, Reader, spirv_reader

_NEVER = 1000
# The first translator and the first backend that were seen to take each. Both make fmin of
# `minimum`, which loses NaNs. A translator keeps them in `vector.reduce.fmin`, and gets some
# classes of `is.fpclass` wrong.
_TAKEN = {
    r"sqrt|sin|cos|exp2?|log(2|10)?|pow|powi|fabs|floor|ceil|trunc|rint|nearbyint|round(even)?"
    r"|minnum|maxnum|copysign|fma|fmuladd|arithmetic\.fence|bswap|ctpop|ctlz|cttz|abs"
    r"|[su](min|max)|fsh[lr]|expect|assume|is\.constant|trap|mem(cpy|move|set)"
    r"|lifetime\.(start|end)|stack(save|restore)|dbg\.\w+|experimental\.noalias\.scope\.decl"
    r"|(var|ptr)\.annotation": (14, 20),
    r"bitreverse": (19, _NEVER),
    r"a?tan|asin|acos|(sin|cos|tan)h|[su](add|sub)\.sat|ubsantrap"
    r"|vector\.reduce\.(f?add|f?mul|and|or|xor|[su](min|max))": (19, 20),
    r"vector\.reduce\.f(min|max)": (_NEVER, 20),
    r"fpto[su]i\.sat": (19, 22),
    r"is\.fpclass": (_NEVER, 22),
    r"frexp": (19, 23),
    r"experimental\.constrained\.(f(add|sub|mul|div|rem|ma|muladd|cmps?|pext|ptrunc|pto[su]i)"
    r"|[su]itofp)": (14, _NEVER),
    r"atan2|[su]cmp|debugtrap|spv\..*": (_NEVER, 20),
    r"masked\.(load|store)|va_(start|end|copy)": (_NEVER, 23),
}
# None takes these on booleans, or without an extension on odd integers.
_ON_NUMBERS = (
    r"[su](min|max|cmp|add\.sat|sub\.sat)|abs|vector\.reduce\..*|ctpop|ct[lt]z|bswap|bitreverse"
    r"|fsh[lr]|fpto[su]i\.sat|experimental\.constrained\.(fpto[su]i|[su]itofp)"
)
_MANGLED: dict[int, str] = {TypeCode.HALF: "Dh", TypeCode.FLOAT: "f", TypeCode.DOUBLE: "d"}


def base_of(function: Function) -> str:
    """A reader upgrades a signature from before LLVM 7, so then the name has to tell."""
    known = lookup(function.name, RELEASES[0])
    return base_name(function) or (known.name if known else function.name)


def takes(reader: Reader, function: Function) -> bool:
    name = base_of(function).removeprefix("llvm.")
    # The result, and the first parameter.
    for type in function.value_type.parts[:2]:
        is_no_number = type.scalar.width == 1 or odd_width(type)
        if is_no_number and re.fullmatch(_ON_NUMBERS, name):
            return False
    if name == "powi" and function.value_type.parts[0].is_vector:
        return False
    if reader.is_backend and name.startswith("vector.reduce.") and _has_three_lanes(function):
        return False
    since = (since for names, since in _TAKEN.items() if re.fullmatch(names, name))
    return reader.release >= next(since, (_NEVER, _NEVER))[reader.is_backend]


def _has_three_lanes(function: Function) -> bool:
    return any(type.is_vector and type.length == 3 for type in function.parameters)


def needs_builtins(module: Module, reader: Reader) -> bool:
    """Whether this rule is going to call one of OpenCL's."""
    functions = declared(module, tuple(f"llvm.{name}." for name in _MATH))
    return not all(takes(reader, function) for function in functions)


def _builtin(name: str, site: Site) -> Value:
    """OpenCL's function of the same name."""

    def mangled(value: Value) -> Layers:
        scalar = value.type.scalar
        letter = "i" if scalar.width == 32 else _MANGLED.get(scalar.code)
        if letter is None:
            raise NoLowering("on a type that OpenCL lacks")
        return (f"Dv{value.type.length}_", letter) if value.type.is_vector else (letter,)

    overload = Overload(f"_Z{len(name)}{name}", tuple(map(mangled, site.arguments)), "")
    type = site.types.function(site.type, *(argument.type for argument in site.arguments))
    function = site.module.symbols.declare(str(overload), type)
    if not function.is_declaration:
        raise NoLowering(f"in a module that defines {name}")
    function.convention = CallingConv.SPIR_FUNC
    return site.call(function, *site.arguments)


def _with_overflow(is_signed: bool, opcode: int, site: Site) -> Value:
    lhs, rhs = site.arguments
    result = site.binary(opcode, lhs, rhs)
    if opcode == BinaryOp.MUL:
        overflows = _product_overflows(site, is_signed, lhs, rhs, result)
    elif is_signed:
        shrinks = Predicate.SLT if opcode == BinaryOp.ADD else Predicate.SGT
        should, does = site.compare(shrinks, rhs, 0), site.compare(Predicate.SLT, result, lhs)
        overflows = site.binary(BinaryOp.XOR, should, does)
    else:
        wrapped = Predicate.ULT if opcode == BinaryOp.ADD else Predicate.UGT
        overflows = site.compare(wrapped, result, lhs)
    return site.struct(site.type, [result, overflows])


def _product_overflows(
    site: Site, is_signed: bool, lhs: Value, rhs: Value, product: Value
) -> Value:
    """It divides again, since SPIR-V has no integer twice as wide as the widest."""
    is_special = site.compare(Predicate.EQ, lhs, 0)
    if is_signed:
        negates = site.compare(Predicate.EQ, lhs, -1)
        is_special = site.either(is_special, negates)
    divisor = site.select(is_special, site.integer(lhs.type, 1), lhs)
    back = site.binary(BinaryOp.SDIV if is_signed else BinaryOp.UDIV, product, divisor)
    differs = site.compare(Predicate.NE, site.select(is_special, rhs, back), rhs)
    if not is_signed:
        return differs
    is_least = site.compare(Predicate.EQ, rhs, 1 << (rhs.type.scalar.width or 1) - 1)
    return site.either(differs, site.both(negates, is_least))


def _without_intrinsics(lowering: Lowering, site: Site) -> Value | None:
    """For a later release, some would only call the same intrinsic again."""
    site.release = RELEASES[0]
    return lowering.build(site)


_MATH = ("tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp10", "ldexp")
_LOWERINGS = {
    **hints.LOWERINGS,
    **integers.LOWERINGS,
    **{
        base: lowering._replace(build=partial(_without_intrinsics, lowering))
        for base, lowering in integers.LOWERINGS.items()
        if base.removeprefix("llvm.") in (*integers.PICKS, "usub.sat")
    },
    **bit_counts.LOWERINGS,
    "llvm.powi": Lowering("a call for each element", partial(by_lane, "llvm.powi")),
    **floats.LOWERINGS,
    **vectors.LOWERINGS,
    **{f"llvm.{name}": Lowering(f"OpenCL's {name}", partial(_builtin, name)) for name in _MATH},
    **{
        f"llvm.{sign}{name}.with.overflow": Lowering(
            "the operation and compares", partial(_with_overflow, sign == "s", opcode)
        )
        for sign in "su"
        for name, opcode in (("add", BinaryOp.ADD), ("sub", BinaryOp.SUB), ("mul", BinaryOp.MUL))
    },
    **{
        f"llvm.{name}.inline": Lowering(
            f"llvm.{name}", partial(lambda base, s: s.forward(base, *s.arguments), f"llvm.{name}")
        )
        for name in ("memcpy", "memset")
    },
    **dict.fromkeys(("llvm.donothing", "llvm.sideeffect", "llvm.invariant.end"), hints.DROPPED),
    "llvm.invariant.start": Lowering(None, lambda site: site.body.undef(site.type)),
    "llvm.launder.invariant.group": hints.OPERAND,
    "llvm.strip.invariant.group": hints.OPERAND,
    "llvm.objectsize": Lowering("an unknown size", hints.unknown_size),
}


@rule("spirv-intrinsics", order=CODE)
def intrinsics(module: Module, options: Options) -> Findings:
    """Replaces the intrinsics that a SPIR-V target's LLVM has, but that it cannot translate.

    Before:

        %sum = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %v)
        %t = call float @llvm.tan.f32(float %x)

    After `--target llvm-spirv-15`, the elements are added one by one, and:

        %t = call spir_func float @_Z3tanf(float %x)

    They become instructions, as in [`downgrade-intrinsics`](#downgrade-intrinsics), or OpenCL's
    math functions. `minimum` and `maximum` become compares for every reader, since each would lose
    NaNs. A translator also gets `is.fpclass`, `vector.reduce.fmin` and `fmax` wrong, so they are
    expanded too. So are those on booleans and odd integers, and for the backend a reduction of
    three elements, before which it may drop a `trunc`.
    `spirv-check` refuses what is left.
    """
    reader = spirv_reader(module, options)
    while reader:
        # One lowering may call another intrinsic.
        families: dict[str, list[Function]] = {}
        for function in declared(module):
            base = base_of(function)
            if (
                base in _LOWERINGS
                and not takes(reader, function)
                and function not in refused(module)
            ):
                families.setdefault(base, []).append(function)
        if not families:
            return
        base, functions = families.popitem()
        yield from lower(module, reader.release, base, functions, _LOWERINGS[base])
