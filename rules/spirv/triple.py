from formats.ir import Module
from rules import Findings, Options, Refusal, WarningKind, change, rule, warning
from rules.spir.detect import is_spir
from rules.spirv.reader import TRIPLE

KEPT_FOR_SPIRV = WarningKind(
    "kept-for-spirv", "With --keep-format, a module is not adapted to a SPIR-V target."
)
# For 32 and 64 bits.
_TRANSLATOR, _BACKEND = ("spir", "spir64"), ("spirv32", "spirv64")


@rule("spirv-triple", order=TRIPLE)
def triple(module: Module, options: Options) -> Findings:
    """Gives a module the triple that a SPIR-V target accepts.

    Before:

        target triple = "spir64-unknown-unknown"

    After `--target llc-spirv-22`:

        target triple = "spirv64-unknown-unknown"

    The translator gets `spir` or `spir64`. A module for any other architecture, or for none, is
    refused unless `--from-map` says what its address spaces mean.
    """
    target = options.target
    if not target or not target.spirv:
        return
    if options.keep_format:
        message = f"only its address spaces are made to suit {target.name}, which may misread it"
        yield warning(None, message, KEPT_FOR_SPIRV)
        return
    before, wanted = module.triple, _BACKEND if target.spirv.is_backend else _TRANSLATOR
    if is_spir(module):
        own = module.architecture.partition("v1.")[0]
        if own in wanted:
            return
        after = wanted[own.endswith("64")] + before[len(module.architecture) :]
    else:
        bits = module.layout.types.pointer(0)[0]
        if options.from_map is None or bits not in (32, 64):
            named = f'the triple "{before}"' if before else "a module without a triple"
            advice = (
                f" with {bits}-bit pointers"
                if options.from_map
                else (": if it holds portable code, name its address spaces with --from-map")
            )
            raise Refusal(f"{target.name} cannot take {named}{advice}")
        after = f"{wanted[bits == 64]}-unknown-unknown"
    module.set_triple(after)
    yield change(None, "triple", before or None, after)
