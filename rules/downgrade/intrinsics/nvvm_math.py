from formats.ir import FUNCTION, Call, Module, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics import exponents
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.intrinsics.floats import APPROXIMATE_FUNCTIONS
from rules.downgrade.intrinsics.inline_ptx import assembly, inline_ptx, register
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower
from rules.downgrade.promise import INSTRUCTIONS, going_down

# The release from which the backend selects each, PTX's name for it, and whether it needs `afn`.
_SELECTED = {
    "llvm.exp2": (20, "ex2", False),
    "llvm.sin": (21, "sin", True),
    "llvm.cos": (21, "cos", True),
    "llvm.tanh": (22, "tanh", True),
}
_NARROW = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT)


# Before the general lowerings, which refuse math that has no libm to call.
@rule("downgrade-nvvm-math", order=INSTRUCTIONS - 1)
def nvvm_math(module: Module, options: Options) -> Findings:
    """Spells out the approximate instructions that a later NVPTX backend picks by itself.

    Before, for `llvm-20`:

        %s = call afn float @llvm.sin.f32(float %x)

    After:

        %s = call float @llvm.nvvm.sin.approx.f(float %x)

    It covers `exp2`, and `sin`, `cos` and `tanh` with `afn`, on types up to `float`. An older
    backend loads these calls, and then stops at them. So it does at these, which become exact code:

    | before LLVM | `llvm.` | becomes |
    | --- | --- | --- |
    | 22 | `canonicalize` | inline PTX that multiplies by 1, which an optimiser cannot drop |
    | 19 | `ldexp`, `frexp` | operations on the exponent's bits |
    """
    release = going_down(module, options)
    if not release or not module.backend.startswith("nvptx"):
        return
    # libNVVM has its own rules for these.
    if options.target and not options.target.is_libnvvm:
        for base, (since, lowering) in _EXACT.items():
            if release < since and (functions := declared(module, f"{base}.")):
                yield from lower(module, release, base, functions, lowering, since)
    for base, (since, name, needs_afn) in _SELECTED.items():
        if not release < since <= module.format:
            continue
        functions = [f for f in declared(module, f"{base}.") if len(f.parameters) == 1]
        lowered, kept = [], set()
        for call in module.bodies.calls(functions):
            is_allowed = not needs_afn or (call["fast_math"] or 0) & APPROXIMATE_FUNCTIONS
            callee = call.callee
            if is_allowed and _approximate(call, name, release):
                lowered.append(callee)
            else:
                kept.add(callee)
        for function in functions:
            if function in lowered and function not in kept:
                module.symbols.erase(function)
        if lowered:
            yield change(None, f"calls to {base} ({len(lowered)})", base, f"{name}.approx")


def _approximate(call: Call, name: str, release: int) -> bool:
    if call.opcode != "call" or call.type.scalar.code not in _NARROW:
        return False
    site = Site(call, release)
    try:
        site.finish(site.each_lane(partial(_scalar, site, name), *site.arguments)[0])
    except NoLowering:
        return False
    return True


def _scalar(site: Site, name: str, value: Value) -> list[Value]:
    type, value = value.type, exponents.widened(site, value)
    if name == "tanh":
        value = inline_ptx(site, "tanh.approx.f32 $0, $1;", value.type, value)
    else:
        value = site.intrinsic(f"llvm.nvvm.{name}.approx{_ftz(site)}.f", value.type, value)
    return [exponents.narrowed(site, value, type)]


def _ftz(site: Site) -> str:
    """The modifier for a function that flushes the denormals of `float`."""
    attributes = site.old.caller.attributes
    mode = attributes.get(FUNCTION, "denormal-fp-math-f32")
    mode = mode or attributes.get(FUNCTION, "denormal-fp-math")
    return ".ftz" if str(mode).startswith("preserve-sign") else ""


def _canonical(site: Site) -> Value:
    def scalar(value: Value) -> list[Value]:
        wide = exponents.widened(site, value)
        text = f"mul.rn{_ftz(site)}.f32 $0, $1, 0f3F800000;"
        if wide.type.code == TypeCode.DOUBLE:
            text = "mul.rn.f64 $0, $1, 0d3FF0000000000000;"
        kind = register(site, wide.type)
        product = assembly(site, text, [f"={kind}", kind], wide.type, [wide], pure=True)
        return [exponents.narrowed(site, product, value.type)]

    return site.each_lane(scalar, *site.arguments)[0]


_EXACT = {
    "llvm.canonicalize": (22, Lowering("inline PTX", _canonical)),
    **{base: (19, lowering) for base, lowering in exponents.LOWERINGS.items()},
}
