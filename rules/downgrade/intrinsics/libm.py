"""Calls the C library for a math intrinsic, as the backend of a release that has it would."""

from formats.ir import FUNCTION, AttrKind, Cast, Function, Module, Type, Value, parameter
from formats.ir.schema import TypeCode
from formats.light import partial, re
from rules.downgrade.alike import with_funclets
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.declared import module_of
from rules.downgrade.intrinsics.integers import pick
from rules.downgrade.intrinsics.lowering import Lowering, Site

_APPLE = "darwin|macos|ios|tvos|watchos|xros"
_HOSTED = (
    rf"-(linux|{_APPLE}|windows|mingw|cygwin|(free|net|open)bsd|dragonfly|solaris|illumos|aix"
    r"|fuchsia|haiku|hurd|wasi|emscripten)"
)
_DEVICE = r"^(nvptx|amdgcn|r600|spir|bpf|dxil)|-none$"
# Where `long double` has each of these types.
_LONG_DOUBLE: dict[int, str] = {
    TypeCode.X86_FP80: r"^(x86_64|i386)(?!.*(android|msvc|windows$))",
    TypeCode.FP128: r"^(aarch64|riscv|s390x|loongarch|mips64|sparc(v9|64)).*-(linux|\w+bsd)"
    r"|^x86_64.*android|^wasm",
    TypeCode.PPC_FP128: r"^powerpc.*-linux(?!.*musl)",
}
_FLOAT128 = r"^(x86_64|i386|powerpc64le).*-linux-gnu"
_INT_BITS = 32

_TRIGONOMETRY = ("tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh")


def _on(module: Module, pattern: str) -> bool:
    return bool(re.search(pattern, module.backend + module.triple[len(module.architecture) :]))


def _variant(site: Site, name: str, type: Type) -> tuple[str, Type]:
    """The library's function for a scalar type, and the type in which it computes."""
    module, code = site.module, type.code
    if not _on(module, _HOSTED) or _on(module, _DEVICE):
        raise NoLowering("on a target without a C library")
    if name == "exp10" and _on(module, _APPLE) and code not in _LONG_DOUBLE:
        name = "__exp10"
    elif name == "exp10" and not _on(module, r"-linux(?!.*android)|wasi|emscripten"):
        raise NoLowering("on a target whose C library lacks it")
    if code in _LONG_DOUBLE:
        if _on(module, _LONG_DOUBLE[code]):
            return f"{name}l", type
        if code == TypeCode.FP128 and _on(module, _FLOAT128):
            return f"{name}f128", type
        raise NoLowering("on a type that the C library lacks")
    # Microsoft's library has these only as inline functions of its headers.
    is_inline = name in ("ldexp", "frexp") or _on(module, "^i386")
    if code == TypeCode.DOUBLE or (is_inline and _on(module, r"-windows(-msvc|$)")):
        return name, site.types.get(TypeCode.DOUBLE)
    return f"{name}f", site.types.get(TypeCode.FLOAT)


def _declare(site: Site, name: str, type: Type) -> Function:
    for symbol in site.module.symbols.with_names([name]):
        if not symbol.is_declaration:
            # It may be something else, or be the very function that uses the intrinsic.
            raise NoLowering(f"in a module that defines {symbol}")
        if not isinstance(symbol, Function) or symbol.value_type is not type or symbol.convention:
            raise NoLowering(f"in a module that declares {symbol} otherwise")
    return site.module.symbols.declare(name, type)


def _call(site: Site, name: str, *operands: Value) -> Value:
    """The first operand is a scalar of the result's type."""
    type = operands[0].type
    name, wide = _variant(site, name, type)
    widened = [
        site.cast(Cast.FPEXT, one, wide) if one.type is type and type is not wide else one
        for one in operands
    ]
    function = _declare(site, name, site.types.function(wide, *(one.type for one in widened)))
    call = site.with_fast_math(function, wide, *widened)
    attributes = call.attributes.set(FUNCTION, AttrKind.NO_UNWIND)
    if site.old.caller.attributes.slots(AttrKind.STRICT_FP):
        attributes = attributes.set(FUNCTION, AttrKind.STRICT_FP)
    if widened[-1].type.width:
        # RISC-V and PowerPC, among others, expect an int to fill its register.
        attributes = attributes.set(parameter(len(widened) - 1), AttrKind.S_EXT)
    call.attributes = attributes
    return call if wide is type else site.cast(Cast.FPTRUNC, call, type)


def _operands(site: Site) -> list[Value]:
    """Without the metadata of a constrained intrinsic: the library follows the environment."""
    if site.old.caller.id in with_funclets(site.module):
        # A call there that does not name its funclet is taken for unreachable.
        raise NoLowering("in a function with funclets")
    return [argument for argument in site.arguments if isinstance(argument, Value)]


def _plain(name: str, site: Site) -> Value:
    return site.each_lane(lambda *lanes: [_call(site, name, *lanes)], *_operands(site))[0]


def _scale(site: Site) -> Value:
    def scalar(number: Value, exponent: Value) -> list[Value]:
        type, limit = exponent.type, 1 << _INT_BITS - 1
        if (type.width or 0) > _INT_BITS:
            exponent = pick("smax", site, exponent, site.integer(type, -limit))
            exponent = pick("smin", site, exponent, site.integer(type, limit - 1))
        as_int = site.resize(exponent, site.types.integer(_INT_BITS), signed=True)
        return [_call(site, "ldexp", number, as_int)]

    return site.each_lane(scalar, *_operands(site))[0]


def _split(site: Site) -> Value:
    operands, int_type = _operands(site), site.types.integer(_INT_BITS)
    slot = site.temporary(int_type)

    def scalar(number: Value) -> list[Value]:
        fraction = _call(site, "frexp", number, slot)
        exponent = site.add("load", pointer=slot, type=int_type)
        return [fraction, site.resize(exponent, site.type.parts[1].scalar, signed=True)]

    return site.struct(site.type, site.each_lane(scalar, *operands))


_LIBRARY = "calls to the C library"

LOWERINGS = {
    **{
        f"{prefix}.{name}": Lowering(_LIBRARY, partial(_plain, name))
        for name in _TRIGONOMETRY
        for prefix in ("llvm", "llvm.experimental.constrained")
    },
    "llvm.exp10": Lowering(_LIBRARY, partial(_plain, "exp10")),
    "llvm.ldexp": Lowering(_LIBRARY, _scale),
    "llvm.experimental.constrained.ldexp": Lowering(_LIBRARY, _scale),
    "llvm.frexp": Lowering(_LIBRARY, _split),
}

# The intrinsics that every release has, and that are calls to these functions on a wide type.
_ALWAYS = (
    *("sin", "cos", "pow", "exp", "exp2", "log", "log2", "log10", "sqrt", "fma"),
    *("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"),
)
ALL_LOWERINGS = {
    **LOWERINGS,
    **{f"llvm.{name}": Lowering(_LIBRARY, partial(_plain, name)) for name in _ALWAYS},
    "llvm.minnum": Lowering(_LIBRARY, partial(_plain, "fmin")),
    "llvm.maxnum": Lowering(_LIBRARY, partial(_plain, "fmax")),
}


def is_taken_for_long_double(function: Function) -> bool:
    """An older x86 backend passes fp128 to `sinl` and its kin, which take x86_fp80."""
    is_fp128 = any(type.scalar.code == TypeCode.FP128 for type in function.parameters[:1])
    return is_fp128 and _on(module_of(function), r"^x86_64.*-linux-gnu")
