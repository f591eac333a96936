from formats.ir import Function, Module
from rules import Findings, Options, WarningKind, rule, warning
from rules.downgrade.promise import MODULE, promised

OPENMP_RUNTIME = WarningKind(
    "openmp-runtime", "OpenMP device code was made for another release's device runtime."
)

_START = "__kmpc_target_init"
# By the widths of its parameters after the first, which is a pointer like each None.
_RELEASES: dict[tuple[int | None, ...], range] = {
    (1, 1, 1): range(13, 14),
    (8, 1, 1): range(14, 16),
    (8, 1): range(16, 18),
    (None,): range(18, 1000),
}


@rule("downgrade-openmp", order=MODULE)
def openmp(module: Module, options: Options) -> Findings:
    """Warns where an OpenMP kernel does not start as the target's own do.

    Such a kernel calls `__kmpc_target_init`, which came with LLVM 13, and took other parameters in
    14, 16 and 18. The target's device runtime expects its own, and so does its optimiser: LLVM 13's
    crashes on the later ones. It goes for older and newer targets alike, and changes nothing.
    """
    release = promised(options)
    if not release or (options.target and options.target.is_libnvvm):
        return
    for start in module.symbols.with_names([_START]):
        if isinstance(start, Function):
            releases = _RELEASES.get(tuple(type.width for type in start.parameters[1:]))
            if releases and release not in releases:
                message = (
                    f"OpenMP kernels start here as in LLVM {releases[0]}, which is not what the "
                    f"device runtime and the optimiser of LLVM {release} expect"
                )
                yield warning(start, message, OPENMP_RUNTIME)
