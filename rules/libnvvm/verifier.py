from collections import Counter

from formats.ir import (
    FUNCTION,
    Alias,
    Cast,
    Constant,
    CstCode,
    Function,
    Global,
    Linkage,
    Module,
    Variable,
    where,
)
from formats.ir.schema import ModuleCode
from formats.ir.tables.attributes import Key
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE
from rules.libnvvm.reader import compiler
from rules.maps import NvptxSpace

# They concern a CPU's stack, unwinder, linker or C library, and so change no PTX.
_ATTRIBUTES: dict[Key, str] = {
    10: "nobuiltin",
    13: "noimplicitfloat",
    15: "nonlazybind",
    16: "noredzone",
    25: "alignstack",
    26: "ssp",
    27: "sspreq",
    28: "sspstrong",
    33: "uwtable",
    35: "builtin",
    30: "sanitize_address",
    31: "sanitize_thread",
    32: "sanitize_memory",
    40: "jumptable",
    44: "safestack",
}
_FIELDS = (
    *((ModuleCode.FUNCTION, name) for name in ("align", "section", "personality")),
    (ModuleCode.GLOBALVAR, "section"),
)
_PADS = ("landingpad", "resume", "cleanuppad", "catchpad")


@rule("libnvvm-verifier", order=MODULE)
def verifier(module: Module, options: Options) -> Findings:
    """Takes away what libNVVM compiles, but `nvvmVerifyProgram` rejects.

    Before:

        @threadIdx = extern_weak addrspace(1) global %struct.threadIdx
        define void @method(ptr %this) uwtable align 2

    After, for `libnvvm-legacy`:

        @threadIdx = weak addrspace(1) global %struct.threadIdx zeroinitializer
        define void @method(i8* %this)

    `cuda-core` and Numba verify each module before they compile it. So:

    - A function loses its alignment, its section, attributes for a CPU such as `uwtable` and `ssp`,
      and a personality that it does not use. A variable loses its section.
    - A shared variable's zeros, which no GPU sets, become `undef`.
    - A cast between two named address spaces goes by way of the generic one.
    - An `extern_weak` variable, such as clang's `threadIdx`, gets a weak definition. An
      `extern_weak` function is refused if it is used.
    """
    reader = compiler(module, options)
    if not reader:
        return
    counts: Counter[tuple[str, str | None]] = Counter()
    for key in module.attributes.drop(FUNCTION, _ATTRIBUTES):
        counts[f"attribute {_ATTRIBUTES[key]}", None] += 1
    weak = module.symbols.with_linkage(Linkage.EXTERN_WEAK)
    _obstruct_used(module, [symbol for symbol in weak if isinstance(symbol, Function)])
    for shape, name in _FIELDS:
        for symbol in module.symbols.stating(shape, name):
            if not _is_needed(module, symbol, name):
                symbol.clear(shape, name)
                counts[f"{name} of a global", None] += 1
    for symbol in (symbol for symbol in weak if not isinstance(symbol, Alias)):
        _without_extern_weak(module, symbol)
        counts["extern_weak", "weak or external"] += 1
    for variable in where(module.symbols.variables, lambda v: v.space == NvptxSpace.SHARED):
        value = variable.initializer
        if isinstance(value, Constant) and value.record.code == CstCode.NULL:
            variable.initializer = module.constants.get(variable.value_type, CstCode.UNDEF)
            if variable.linkage == Linkage.COMMON:
                variable.linkage = Linkage.WEAK  # A common one has to be zero.
            counts["zeros of a shared variable", "undef"] += 1
    if casts := _split_casts(module, reader.release):
        counts["addrspacecast between named spaces", "two casts"] = casts
    for (before, after), count in counts.items():
        yield change(None, f"{before} ({count})", before, after)


def _is_needed(module: Module, symbol: Global, field: str) -> bool:
    if isinstance(symbol, Function) and field == "personality" and not symbol.is_declaration:
        return bool(module.bodies[symbol].instructions(*_PADS))
    return isinstance(symbol, Variable) and symbol.section in ("", "llvm.metadata")


def _obstruct_used(module: Module, weak: list[Function]) -> None:
    used = {*module.referred_to(weak), *(call.callee for call in module.bodies.calls(weak))}
    for function in (function for function in weak if function in used):
        obstruct(module, "function", f"{function}, which is extern_weak", None, None)


def _without_extern_weak(module: Module, symbol: Global) -> None:
    symbol.linkage = Linkage.EXTERNAL
    if isinstance(symbol, Variable) and not symbol.value_type.is_opaque:
        symbol.linkage = Linkage.WEAK
        symbol.initializer = module.constants.get(symbol.value_type, CstCode.NULL)


def _split_casts(module: Module, release: int) -> int:
    bodies, count = module.bodies, 0
    named = {f for f, source, result in bodies.address_space_casts() if source and result}
    for function in (function for function in bodies.functions if function in named):
        for cast in bodies[function].instructions("cast"):
            source = cast["source"]
            if cast["opcode"] == Cast.ADDRSPACECAST and source.type.space and cast.type.space:
                generic = source.type.in_space(0)
                cast["source"] = Code(cast, release).cast(Cast.ADDRSPACECAST, source, generic)
                count += 1
    return count
