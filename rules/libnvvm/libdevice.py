from collections.abc import Callable

from formats.ir import FUNCTION, AttrKind, Cast, Function, Module, Predicate, Type, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules import Findings, Options, Refusal, note, rule
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.declared import base_name, declared
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower
from rules.downgrade.promise import INSTRUCTIONS
from rules.libnvvm.reader import compiler

_NARROW = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT)
_INT_BITS = 32


# After `downgrade-nvvm-math`, and before the general lowerings, which find no C library to call.
@rule("libnvvm-libdevice", order=INSTRUCTIONS - 1)
def libdevice(module: Module, options: Options) -> Findings:
    """Calls libdevice for the math that PTX has no exact instruction for.

    Before:

        %s = call float @llvm.sin.f32(float %x)

    After:

        %s = call float @__nv_sinf(float %x)

    It covers `sin`, `cos`, `tan`, their inverse and hyperbolic forms, `sincos`, `atan2`, `pow`,
    `powi`, `exp`, `exp2`, `exp10`, `log`, `log2`, `log10`, `ldexp`, `frexp`, `lround` and
    `llround`. A vector gets a call for each element, and `half` is computed as `float`. A note says
    that libdevice has to be added to the program.
    """
    reader = compiler(module, options)
    if not reader:
        return
    families: dict[str, list[Function]] = {}
    for function in declared(module, tuple(LOWERINGS)):
        if (base := base_name(function)) and base in LOWERINGS:
            families.setdefault(base, []).append(function)
    for base, functions in families.items():
        yield from lower(module, reader.release, base, functions, LOWERINGS[base])
    if families and declared(module, "__nv_"):
        yield note("math now calls libdevice: add libdevice.10.bc to libNVVM's program")


def _wide(site: Site, type: Type) -> Type:
    if type.code not in (*_NARROW, TypeCode.DOUBLE):
        raise NoLowering("on a type that libdevice lacks")
    return site.types.get(TypeCode.FLOAT) if type.code in _NARROW else type


def _call(site: Site, name: str, *operands: Value, result: Type | None = None) -> Value:
    """The first operand is a scalar, whose type the result has unless it is given."""
    type, symbols = operands[0].type, site.module.symbols
    wide = _wide(site, type)
    name = f"__nv_{name}{'f' * (wide.code == TypeCode.FLOAT)}"
    arguments = [
        site.cast(Cast.FPEXT, one, wide) if one.type is type and type is not wide else one
        for one in operands
    ]
    signature = site.types.function(result or wide, *(one.type for one in arguments))
    try:
        function = symbols.declare(name, signature)
    except Refusal:
        raise NoLowering(f"in a module that has another @{name}") from None
    if function is site.old.caller:
        raise NoLowering("in the very function that it would call")
    call = site.call(function, *arguments)
    call.attributes = call.attributes.set(FUNCTION, AttrKind.NO_UNWIND)
    return call if result or wide is type else site.cast(Cast.FPTRUNC, call, type)


def _plain(name: str, site: Site) -> Value:
    return site.each_lane(lambda *lanes: [_call(site, name, *lanes)], *site.arguments)[0]


def _sine_and_cosine(site: Site) -> Value:
    return site.struct(site.type, [_plain("sin", site), _plain("cos", site)])


def _with_exponent(name: str, site: Site) -> Value:
    def scalar(number: Value, exponent: Value) -> list[Value]:
        limit = 1 << _INT_BITS - 1
        if (exponent.type.width or 0) > _INT_BITS and name == "powi":
            raise NoLowering(f"with an exponent of more than {_INT_BITS} bits")
        if (exponent.type.width or 0) > _INT_BITS:
            exponent = site.select(site.compare(Predicate.SGT, exponent, -limit), exponent, -limit)
            exponent = site.select(
                site.compare(Predicate.SLT, exponent, limit), exponent, limit - 1
            )
        as_int = site.resize(exponent, site.types.integer(_INT_BITS), signed=True)
        return [_call(site, name, number, as_int)]

    return site.each_lane(scalar, *site.arguments)[0]


def _split(site: Site) -> Value:
    int_type = site.types.integer(_INT_BITS)
    slot = site.temporary(int_type)

    def scalar(number: Value) -> list[Value]:
        fraction = _call(site, "frexp", number, slot)
        exponent = site.add("load", pointer=slot, type=int_type)
        return [fraction, site.resize(exponent, site.type.parts[1].scalar, signed=True)]

    return site.struct(site.type, site.each_lane(scalar, *site.arguments))


def _rounded(site: Site) -> Value:
    def scalar(number: Value) -> list[Value]:
        whole = _call(site, "llround", number, result=site.types.integer(64))
        return [site.resize(whole, site.type.scalar, signed=True)]

    return site.each_lane(scalar, *site.arguments)[0]


_PLAIN = "sin cos tan asin acos atan atan2 sinh cosh tanh pow exp exp2 exp10 log log2 log10"
_BUILDERS: dict[str, Callable[[Site], Value]] = {
    **{name: partial(_plain, name) for name in _PLAIN.split()},
    **{name: partial(_with_exponent, name) for name in ("powi", "ldexp")},
    "sincos": _sine_and_cosine,
    "frexp": _split,
    "lround": _rounded,
    "llround": _rounded,
}
LOWERINGS = {
    f"llvm.{name}": Lowering("calls to libdevice", build) for name, build in _BUILDERS.items()
}
