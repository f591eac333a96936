from formats.intrinsics import RELEASES, lookup
from formats.ir import BinaryOp, Cast, Function, Module, Predicate, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules import Findings, Options, WarningKind, rule, warning
from rules.downgrade.intrinsics.code import FloatPredicate, NoLowering, declare
from rules.downgrade.intrinsics.declared import base_name, declared, has, lacking, module_of
from rules.downgrade.intrinsics.exponents import as_i32, narrowed, widened
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower, lower_all, rename
from rules.downgrade.intrinsics.same_bits import keep_names
from rules.downgrade.promise import INSTRUCTIONS, going_down

LESS_ACCURATE = WarningKind(
    "less-accurate", "The target's backend computes a math intrinsic less accurately."
)

_AMDGCN = "llvm.amdgcn."
# They move bits between lanes. Each has the release from which its backend takes any type.
_LANE_OPERATIONS = {
    **dict.fromkeys(("readfirstlane", "readlane", "writelane"), 19),
    **dict.fromkeys(("permlane16", "permlanex16", "permlane64"), 19),
    **dict.fromkeys(("set.inactive", "update.dpp", "mov.dpp8"), 20),
    **dict.fromkeys(("permlane.bcast", "permlane.up", "permlane.down", "permlane.xor"), 23),
}
# Before these releases each is the bare instruction: not correctly rounded, or without denormals.
_ACCURATE_SINCE: dict[tuple[str, int], int] = {
    ("llvm.sqrt", TypeCode.FLOAT): 18,
    ("llvm.sqrt", TypeCode.DOUBLE): 17,
    **{(f"llvm.{name}", TypeCode.FLOAT): 17 for name in ("exp", "exp2", "log", "log2", "log10")},
}
_NAMES = {
    "llvm.ldexp": f"{_AMDGCN}ldexp",
    f"{_AMDGCN}exp2": "llvm.exp2",
    f"{_AMDGCN}log": "llvm.log2",
    f"{_AMDGCN}sqrt": "llvm.sqrt",
}
_MOST_WORDS = 1024


@rule("downgrade-amdgpu", order=INSTRUCTIONS)
def amdgpu(module: Module, options: Options) -> Findings:
    """Gives AMDGPU's lane operations and math their older forms.

    Before, for `llvm-18`:

        %first = call float @llvm.amdgcn.readfirstlane.f32(float %x)

    After:

        %bits = bitcast float %x to i32
        %lane = call i32 @llvm.amdgcn.readfirstlane(i32 %bits)
        %first = bitcast i32 %lane to float

    | before LLVM | what | becomes |
    | --- | --- | --- |
    | 23, 20, 19 | lane operations on any type | one for each 32 bits |
    | 22 | `make.buffer.rsrc` with an `i64` size | the same with its low 32 bits |
    | 19 | `fdot2` on `bfloat` | the same on `i16` |
    | 17 | `llvm.ldexp`, `llvm.frexp` | `amdgcn.ldexp`, `amdgcn.frexp.mant` and `.exp` |
    | 17 | `amdgcn.exp2`, `amdgcn.log` | `llvm.exp2`, `llvm.log2`, which are the bare instructions |
    | 11; 9 | `amdgcn.sqrt`, `ballot`; `wavefrontsize` | `llvm.sqrt`, `amdgcn.icmp`; 64 |

    `llvm.sqrt` is correctly rounded only from LLVM 18, and `llvm.exp` and `llvm.log` and their kin
    heed denormals only from 17. They stay, with a warning.
    """
    release = going_down(module, options)
    if not release or module.backend not in ("amdgcn", "r600"):
        return
    if module.backend == "amdgcn":
        yield from _accuracy(module, release)
    yield from rename(module, release, _with_other_names(module, release))
    if module.backend == "amdgcn":
        yield from lower_all(module, release, _GCN_MATH)
    yield from _lane_operations(module, release)
    yield from lower_all(module, release, _OTHERS)
    yield from keep_names(module, release, _AMDGCN)


def _with_other_names(module: Module, release: int) -> list[tuple[Function, str]]:
    """Where a new name is enough, no body has to be decoded."""
    functions = lacking(module, release, tuple(_NAMES))
    found = [(function, _NAMES.get(base_name(function) or "")) for function in functions]
    return [
        (function, name)
        for function, name in found
        if name and not (name.startswith(_AMDGCN) and _needs_conversion(function))
    ]


def _needs_conversion(function: Function) -> bool:
    is_plain = function.value_type.parts[0].code in (TypeCode.FLOAT, TypeCode.DOUBLE)
    return not is_plain or module_of(function).backend != "amdgcn"


def _accuracy(module: Module, release: int) -> Findings:
    names: dict[str, None] = {}
    prefixes = tuple(f"{base}." for base, _ in _ACCURATE_SINCE)
    for function in declared(module, prefixes):
        base = function.name.rpartition(".")[0]
        since = _ACCURATE_SINCE.get((base, function.value_type.parts[0].scalar.code), 0)
        if release < since <= module.format:
            names[base] = None
    if names:
        message = f"LLVM {release} computes {', '.join(sorted(names))} less accurately on AMDGPU"
        yield warning(None, message, LESS_ACCURATE)


def _lane_operations(module: Module, release: int) -> Findings:
    functions = declared(module, tuple(_AMDGCN + name for name in _LANE_OPERATIONS))
    for name, since in _LANE_OPERATIONS.items():
        base = _AMDGCN + name
        older = lookup(base, release) if functions and release < since else None
        if older and older.name == base:
            # Some that a release has for any integer, it selects only for these.
            widths = (32,) if name == "mov.dpp8" else (32, 64)
            family = [
                function
                for function in functions
                if base_name(function) == base
                and not (has(function, release) and function.value_type.parts[0].width in widths)
            ]
            if family:
                lowering = Lowering("the same on each i32", partial(_by_words, base))
                yield from lower(module, release, base, family, lowering)


def _by_words(base: str, site: Site) -> Value:
    type, layout = site.type, site.module.layout.types
    count = -(-layout.bits(type) // 32)
    # Pointers from space 7 on are no integers.
    if not 0 < count <= _MOST_WORDS or type.is_scalable or (type.scalar.space or 0) >= 7:
        raise NoLowering("on this type")
    if count > 1 and site.bundles:
        raise NoLowering("with an operand bundle")
    i32 = site.types.integer(32)
    words = i32 if count == 1 else site.vector_type(i32, count)
    numbers = type
    if type.scalar.space is not None:
        numbers = site.integer_type(type, layout.bits(type.scalar))
    exact, rounded = site.types.integer(layout.bits(type)), site.types.integer(32 * count)

    def split(value: Value) -> list[Value]:
        if numbers is not type:
            value = site.cast(Cast.PTRTOINT, value, numbers)
        if exact is not rounded:
            value = site.resize(site.bitcast(value, exact), rounded)
        value = site.bitcast(value, words)
        return site.elements(value) if count > 1 else [value]

    newest = lookup(base, RELEASES[-1])
    assert newest
    columns = [
        [argument] * count if pattern.role == "fixed" else split(argument)
        for pattern, argument in zip(newest.signature[1:], site.arguments, strict=True)
    ]
    moved = [site.forward(base, *row, result=i32) for row in zip(*columns, strict=True)]
    result = site.vector(moved) if count > 1 else moved[0]
    if exact is not rounded:
        result = site.resize(site.bitcast(result, rounded), exact)
    result = site.bitcast(result, numbers)
    return result if numbers is type else site.cast(Cast.INTTOPTR, result, type)


def _ldexp(site: Site) -> Value:
    value, exponent = widened(site, site.arguments[0]), as_i32(site, site.arguments[1])
    element = value.type.scalar
    type = site.types.function(element, element, exponent.type.scalar)
    ldexp = declare(site.module, site.release, f"{_AMDGCN}ldexp", type)

    def scalar(*arguments: Value) -> list[Value]:
        return [site.add("call", function_type=type, callee=ldexp, arguments=arguments)]

    return narrowed(site, site.each_lane(scalar, value, exponent)[0], site.type)


def _frexp(site: Site) -> Value:
    types, value = site.type.parts, widened(site, site.arguments[0])

    def scalar(value: Value) -> list[Value]:
        fraction = site.intrinsic(f"{_AMDGCN}frexp.mant", value.type, value)
        return [fraction, site.intrinsic(f"{_AMDGCN}frexp.exp", site.types.integer(32), value)]

    fraction, exponent = site.each_lane(scalar, value)
    # On gfx6 the instruction is wrong for an infinity or a NaN, and only for these is x - x a NaN.
    zero = site.binary(BinaryOp.SUB, value, value)
    fraction = site.select(site.compare(FloatPredicate.ORD, zero, zero), fraction, value)
    fraction = narrowed(site, fraction, types[0])
    return site.struct(site.type, [fraction, site.resize(exponent, types[1], signed=True)])


def buffer_resource(size_bits: int, site: Site) -> Value:
    pointer, stride, size, flags = site.arguments
    size = site.resize(size, site.types.integer(size_bits))
    return site.forward(f"{_AMDGCN}make.buffer.rsrc", pointer, stride, size, flags)


def _ballot(site: Site) -> Value:
    vote = site.resize(site.arguments[0], site.types.integer(32))
    operands = vote, site.integer(vote.type, 0), site.body.integer(Predicate.NE)
    return site.forward(f"{_AMDGCN}icmp", *operands)


_GCN_MATH = {
    "llvm.ldexp": Lowering(f"{_AMDGCN}ldexp", _ldexp),
    "llvm.frexp": Lowering(f"{_AMDGCN}frexp.mant and .exp", _frexp),
}
_OTHERS = {
    f"{_AMDGCN}ballot": Lowering(f"{_AMDGCN}icmp", _ballot),
    # The first GPU with waves of 32 came with the intrinsic.
    f"{_AMDGCN}wavefrontsize": Lowering("64", lambda site: site.integer(site.type, 64)),
    f"{_AMDGCN}make.buffer.rsrc": Lowering("the same, with an i32", partial(buffer_resource, 32)),
}
