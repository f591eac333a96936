"""Intrinsics that kept their name and signature, while what they may be given grew."""

from collections.abc import Callable

from formats.intrinsics.matching import bits
from formats.ir import BinaryOp, Body, Call, Constant, Function, Module, Value
from formats.ir.schema import TypeCode
from formats.light import NamedTuple, partial
from rules import Findings, change
from rules.downgrade.bfloat.backends import is_bfloat
from rules.downgrade.intrinsics import exponents, floats, integers, libm, moves, signatures, vectors
from rules.downgrade.intrinsics.declared import base_name, declared, module_of
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower_sites, refused
from rules.downgrade.obstacles import obstruct

_AMDGPU_CONSTANT = 4


class Growth(NamedTuple):
    base: str
    since: int
    """The oldest release that takes such a call."""
    what: str
    applies: Callable[[Call], bool]
    lowering: Lowering
    declared_as: Callable[[Function], bool] = bool
    """Spares decoding the calls, where the declaration tells."""

    def concerns(self, function: Function) -> bool:
        """The table is asked last, since that takes longest. All of these have a parameter."""
        is_suspect = bool(function.parameters) and self.declared_as(function)
        return is_suspect and base_name(function) == self.base


def _on_vector(call: Call) -> bool:
    first: Value = call["arguments"][0]
    return first.type.is_vector


def _on_fixed_vector(call: Call) -> bool:
    return _on_vector(call) and not call["arguments"][0].type.is_scalable


def _is_ieee(call: Call) -> bool:
    return call.type.scalar.code != TypeCode.PPC_FP128


def _is_half(call: Call) -> bool:
    return bits(call["arguments"][0].type.scalar) == 16


def _is_bfloat(call: Call) -> bool:
    return is_bfloat(call.type)


def _is_for_x86(function: Function) -> bool:
    return "86" in module_of(function).backend


def _is_for_nvptx(function: Function) -> bool:
    return module_of(function).backend.startswith("nvptx")


def _is_for_amdgpu(function: Function) -> bool:
    return module_of(function).backend == "amdgcn"


def _is_for_gpu(function: Function) -> bool:
    return _is_for_nvptx(function) or _is_for_amdgpu(function)


def _spans_spaces(function: Function) -> bool:
    return len({type.space for type in function.parameters[:2]}) > 1 and _is_for_amdgpu(function)


def _copies_constants(function: Function) -> bool:
    sources = [type.space for type in function.parameters[1:2]]
    return sources == [_AMDGPU_CONSTANT] and _is_for_amdgpu(function)


def _is_wide_for_gpu(width: int, function: Function) -> bool:
    return (function.parameters[0].scalar.width or 0) > width and _is_for_gpu(function)


def _is_wide_for_amdgpu(width: int, function: Function) -> bool:
    return _is_wide_for_gpu(width, function) and _is_for_amdgpu(function)


def _is_byte_for_amdgpu(function: Function) -> bool:
    return function.parameters[0].scalar.width == 8 and _is_for_amdgpu(function)


def _has_odd_width(function: Function) -> bool:
    return (function.value_type.parts[0].scalar.width or 1).bit_count() > 1


def _is_odd_for_nvptx(function: Function) -> bool:
    return _has_odd_width(function) and _is_for_nvptx(function)


def _is_i64_for_nvptx(function: Function) -> bool:
    return function.parameters[0].scalar.width == 64 and _is_for_nvptx(function)


def _has_variable_count(call: Call) -> bool:
    return not isinstance(call["arguments"][2], Constant)


def _gives_vector(function: Function) -> bool:
    return function.value_type.parts[0].is_vector


def _joins_two_vectors(call: Call) -> bool:
    """Of one vector it is a rotation, which is the same to either side for a count of 0.

    A scalable constant has one count for all lanes, and the optimiser sees when that is 0.
    """
    high, low, _ = call["arguments"]
    return high is not low and not call.type.is_scalable


def _is_on_booleans(function: Function) -> bool:
    return function.value_type.parts[0].scalar.width == 1


def _is_long(call: Call) -> bool:
    return call.type.scalar.code in (TypeCode.X86_FP80, TypeCode.FP128)


def _is_variable(index: int, call: Call) -> bool:
    argument = call["arguments"][index]
    return not isinstance(argument, Constant) or argument.integer is None


def by_lane(base: str, site: Site) -> Value:
    result = site.type.scalar
    return site.each_lane(lambda *one: [site.intrinsic(base, result, *one)], *site.arguments)[0]


def _split_by_lane(site: Site) -> Value:
    pair = site.type.with_parts([part.scalar for part in site.type.parts])

    def scalar(number: Value) -> list[Value]:
        both = site.intrinsic("llvm.frexp", pair, number)
        return [site.field(both, 0), site.field(both, 1)]

    return site.struct(site.type, site.each_lane(scalar, *site.arguments))


_LAST_ACTIVE = "llvm.experimental.vector.extract.last.active"
_ACTIVE_LANES = "llvm.get.active.lane.mask"
_SCALARS = "a call for each element"
# They differ only in a floating-point exception, which a GPU does not raise.
_AS_RINT = Lowering("llvm.rint", lambda site: site.forward("llvm.rint", *site.arguments))
_ROUND_AWAY = Lowering("llvm.trunc", floats.round_away)
_ZEROS_OF_A_WORD = Lowering("that on i32", partial(integers.on_a_word, "ctlz"))
_NEGATED = Lowering("xor", lambda site: site.binary(BinaryOp.XOR, site.arguments[0], 1))
_SPLIT_BY_LANE = Lowering(_SCALARS, _split_by_lane)
_AS_OPERAND = Lowering("its operand", lambda site: site.arguments[0])
_FSHR, _COMPRESS = "llvm.fshr", "llvm.experimental.vector.compress"
_FUNNEL_SHIFTS = {
    f"llvm.fsh{side}": Lowering("shifts", partial(integers.funnel_shift, side == "l"))
    for side in "lr"
}
_CHECKED_PRODUCTS = {
    f"llvm.{sign}mul.with.overflow": Lowering(
        "the same in twice the width", partial(integers.checked, BinaryOp.MUL, sign == "s")
    )
    for sign in "su"
}

GROWTHS = (
    *(
        Growth(base, 20, "on AMDGPU", bool, floats.LOWERINGS[base], _is_for_amdgpu)
        for base in ("llvm.lrint", "llvm.llrint", "llvm.lround", "llvm.llround")
    ),
    *(
        Growth(base, since, "on vectors", _on_vector, Lowering(_SCALARS, partial(by_lane, base)))
        for base, since in {
            "llvm.ptrmask": 18,
            "llvm.lrint": 18,
            "llvm.llrint": 18,
            "llvm.lround": 20,
            "llvm.llround": 20,
        }.items()
    ),
    *(
        Growth(
            f"llvm.{name}.inline",
            19,
            "with a variable length",
            partial(_is_variable, 2),
            Lowering(f"llvm.{name}", partial(signatures.not_inline, name)),
        )
        for name in ("memcpy", "memset")
    ),
    *(
        Growth(
            f"llvm.vector.splice.{side}",
            23,
            "with a variable offset",
            partial(_is_variable, 2),
            Lowering("an extract for each element", partial(vectors.splice, side == "left")),
        )
        for side in ("left", "right")
    ),
    *(
        Growth(base, 20, "on fp128", bool, lowering, libm.is_taken_for_long_double)
        for base, lowering in libm.ALL_LOWERINGS.items()
    ),
    Growth(
        "llvm.sincos",
        21,
        "on fp128",
        bool,
        floats.LOWERINGS["llvm.sincos"],
        libm.is_taken_for_long_double,
    ),
    # LLVM 21's x86 backend takes the wrong operand for some negative numbers.
    *(
        Growth(base, 22, "on x86", bool, floats.LOWERINGS[base], _is_for_x86)
        for base in ("llvm.minimumnum", "llvm.maximumnum")
    ),
    # In LLVM 11 its second operand is the last lane that is active.
    Growth(_ACTIVE_LANES, 12, "", bool, vectors.LOWERINGS[_ACTIVE_LANES]),
    # LLVM 7 and 12 to 15 shift odd widths by a wrong amount, or stop. LLVM 7 may hang at others.
    *(
        Growth(base, since, what, bool, lowering, declared_as)
        for base, lowering in _FUNNEL_SHIFTS.items()
        for since, what, declared_as in (
            (8, "on x86", _is_for_x86),
            (16, "of a width that is no power of two", _has_odd_width),
        )
    ),
    # LLVM 8 and 9 may hang where the lanes have different counts.
    *(
        Growth(base, 10, "of vectors on x86", _on_fixed_vector, lowering, _is_for_x86)
        for base, lowering in _FUNNEL_SHIFTS.items()
    ),
    # The optimiser makes it an fshl, which takes the wrong half in each lane whose count is 0.
    Growth(_FSHR, 19, "on vectors", _joins_two_vectors, _FUNNEL_SHIFTS[_FSHR], _gives_vector),
    # The backend shifts an i33 by 31 for these, which NVPTX gets wrong.
    *(
        Growth(base, since, "of an odd width", bool, integers.LOWERINGS[base], _is_odd_for_nvptx)
        for name, since in (("add", 10), ("sub", 10), ("shl", 16))
        for base in (f"llvm.{sign}{name}.sat" for sign in "su")
    ),
    # NVPTX rotates 64 bits by the whole count, and not by its remainder.
    *(
        Growth(base, 20, "of i64 on NVPTX", _has_variable_count, lowering, _is_i64_for_nvptx)
        for base, lowering in _FUNNEL_SHIFTS.items()
    ),
    # GPU backends stop at the counts, and LLVM 9 and 10 may get the reversal wrong.
    *(
        Growth(f"llvm.{name}", 12, "on i1", bool, lowering, _is_on_booleans)
        for names, lowering in (("bitreverse ctpop", _AS_OPERAND), ("ctlz cttz", _NEGATED))
        for name in names.split()
    ),
    *(
        Growth(
            base,
            integers.AMDGPU_WIDE_PICKS_SINCE,
            "of more than 32 bits",
            bool,
            integers.LOWERINGS[base],
            partial(_is_wide_for_amdgpu, 32),
        )
        for base in (f"llvm.{name}" for name in integers.PICKS)
    ),
    # LLVM 18 counts 32 zeros in a byte that is 0.
    Growth("llvm.ctlz", 19, "on i8", bool, _ZEROS_OF_A_WORD, _is_byte_for_amdgpu),
    # Before LLVM 9 the NVPTX backend rounds halves to even. AMDGPU's loses the sign of a zero.
    Growth("llvm.round", 9, "on NVPTX", bool, _ROUND_AWAY, _is_for_nvptx),
    Growth("llvm.round", 18, "on AMDGPU", bool, _ROUND_AWAY, _is_for_amdgpu),
    # Older releases load the rest, but their backends stop or hang at them.
    Growth("llvm.roundeven", 16, "on a GPU", bool, floats.LOWERINGS["llvm.roundeven"], _is_for_gpu),
    Growth(_COMPRESS, 20, "on NVPTX", bool, vectors.LOWERINGS[_COMPRESS], _is_for_nvptx),
    Growth(
        "llvm.memmove", 17, "between address spaces", moves.is_long, moves.AS_LOOP, _spans_spaces
    ),
    # The backend takes each of the last bytes for as aligned as the first, and loads whole words.
    Growth(
        "llvm.memcpy",
        19,
        "of constants, with a variable length",
        partial(_is_variable, 2),
        moves.AS_LOOP,
        _copies_constants,
    ),
    Growth("llvm.nearbyint", 16, "on half", _is_half, _AS_RINT, _is_for_amdgpu),
    *(
        Growth(base, since, f"of more than {width} bits", bool, lowering, partial(is_wide, width))
        for base, lowering in _CHECKED_PRODUCTS.items()
        for since, width, is_wide in ((19, 64, _is_wide_for_gpu), (11, 32, _is_wide_for_amdgpu))
    ),
    *(
        Growth(base, 19, "", _on_fixed_vector, floats.LOWERINGS[base])
        for base in ("llvm.vector.reduce.fminimum", "llvm.vector.reduce.fmaximum")
    ),
    # LLVM 19 may take a signalling NaN for a number.
    *(
        Growth(base, 20, "on half", _is_half, floats.LOWERINGS[base], _is_for_x86)
        for base in ("llvm.minimum", "llvm.maximum")
    ),
    # Its NVPTX backend stops at these for a GPU before sm_80.
    *(
        Growth(base, 20, "on bfloat", _is_bfloat, floats.LOWERINGS[base], _is_for_nvptx)
        for name in ("minimum", "maximum")
        for base in (f"llvm.{name}", f"llvm.vector.reduce.f{name}")
    ),
    # The backend takes an exponent below -20 for -20.
    Growth("llvm.ldexp", 23, "on half", _is_half, exponents.LOWERINGS["llvm.ldexp"], _is_for_nvptx),
    Growth("llvm.modf", 23, "on half", _is_half, floats.LOWERINGS["llvm.modf"]),
    Growth(_LAST_ACTIVE, 23, "", _on_fixed_vector, vectors.LOWERINGS[_LAST_ACTIVE]),
    *(
        Growth("llvm.frexp", since, "on vectors", _on_fixed_vector, _SPLIT_BY_LANE, declared_as)
        for since, declared_as in ((20, bool), (22, _is_for_nvptx))
    ),
    *(
        Growth(f"llvm.{name}", release, what, applies, floats.LOWERINGS[f"llvm.{name}"])
        for name, since in {
            "minimum": 19,
            "maximum": 19,
            "minimumnum": 21,
            "maximumnum": 21,
        }.items()
        for release, what, applies in ((since, "", _is_ieee), (23, "on long doubles", _is_long))
    ),
)


def lower_grown(module: Module, release: int) -> Findings:
    growths = [growth for growth in GROWTHS if release < growth.since]
    given = set(declared(module, tuple(growth.base for growth in growths))) - refused(module)
    for growth in growths if given else ():
        found = [f for f in declared(module, growth.base) if f in given and growth.concerns(f)]
        if found:
            yield from lower_growth(module, release, growth, found)


def lower_growth(
    module: Module, release: int, growth: Growth, functions: list[Function]
) -> Findings:
    what, revision = f"{growth.base} {growth.what}".rstrip(), module.revision
    sites: dict[Body, list[int]] = {}
    emptied, needed = set(), set()
    for call in module.bodies.calls(functions):
        if growth.applies(call):
            emptied.add(call.callee)
            sites.setdefault(call.body, []).append(call.handle)
        else:
            needed.add(call.callee)
    lowered = sum(map(len, sites.values()))
    for call, why in lower_sites(module, release, growth.lowering, sites.items()):
        lowered -= 1
        needed.add(call.callee)
        obstruct(module, "intrinsic", f"{what} {why}".rstrip(), call.caller, growth.since)
    module.symbols.erase(*(f for f in functions if f in emptied and f not in needed))
    if module.revision != revision:
        yield change(None, f"calls to {what} ({lowered})", growth.base, growth.lowering.after)
