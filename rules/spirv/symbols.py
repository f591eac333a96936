from collections import Counter

from formats.ir import FUNCTION, Function, Global, Linkage, Module, Variable, where
from formats.ir.tables.attributes import Key
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.spir.flat.kernels import drop_summary
from rules.spirv.reader import CODE, spirv_reader

# The backend runs LLVM's passes for these, and then cannot translate what they add.
_HOOKS = (
    *("instrument-function-entry-inlined", "instrument-function-exit-inlined"),
    *("function-instrument", "xray-instruction-threshold", "fentry-call"),
    *("patchable-function", "patchable-function-entry", "trap-func-name"),
)
_FOR_A_CPU: dict[Key, str] = {15: "nonlazybind", 26: "ssp", 27: "sspreq", 28: "sspstrong"}
_FOR_A_CPU |= {44: "safestack"} | {name: name for name in _HOOKS}


@rule("spirv-symbols", order=CODE)
def symbols(module: Module, options: Options) -> Findings:
    """Gives functions and variables a linkage that a SPIR-V target can state.

    | before | after | for |
    | --- | --- | --- |
    | an `available_externally` variable | a declaration | all |
    | an `available_externally` function | an `internal` one | all |
    | a `private` function | an `internal` one | a translator |
    | `hidden`, which it would neither import nor export | no visibility | the backend |
    | a stack protector, `nonlazybind`, or hooks for tracing a CPU's code | none | the backend |

    That copy of a function has an address of its own. So taking it is refused, unless the function
    is `unnamed_addr`.
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    counts: Counter[tuple[str, str | None]] = Counter()
    copies: list[Function] = []
    for symbol in where((*module.symbols.functions, *module.symbols.variables), _is_unusual):
        linkage = symbol.linkage
        if isinstance(symbol, Variable):
            if linkage == Linkage.AVAILABLE_EXTERNALLY:
                symbol.make_declaration()
                counts["available_externally variables", "declarations"] += 1
        elif linkage == Linkage.AVAILABLE_EXTERNALLY and isinstance(symbol, Function):
            symbol.linkage = Linkage.INTERNAL
            copies.append(symbol)
            counts["available_externally functions", "internal"] += 1
        elif linkage == Linkage.PRIVATE and not reader.is_backend:
            symbol.linkage = Linkage.INTERNAL
            counts["private functions", "internal"] += 1
        if reader.is_backend and symbol.unhide():
            counts["hidden symbols", "visible"] += 1
    taken = module.address_taken([copy for copy in copies if not copy.has_unnamed_addr])
    for copy in filter(taken.__contains__, copies):
        obstruct(module, "address", f"of {copy}, which is available_externally", None, None)
    if counts:
        yield from drop_summary(module)
    for key in module.attributes.drop(FUNCTION, _FOR_A_CPU) if reader.is_backend else ():
        counts[f"attribute {_FOR_A_CPU[key]}", None] += 1
    for (before, after), count in counts.items():
        yield change(None, f"{before} ({count})", before, after)


def _is_unusual(symbol: Global) -> bool:
    return symbol.is_hidden or symbol.linkage in (Linkage.AVAILABLE_EXTERNALLY, Linkage.PRIVATE)
