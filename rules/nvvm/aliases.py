from formats import limits
from formats.ir import Alias, Function, Global, Linkage, Module, Value
from rules import Findings, Options, rule, warning
from rules.nvvm.annotations import is_nvptx, reader
from rules.nvvm.kernels import kernels_of


@rule("nvvm-aliases", order=10)
def aliases(module: Module, options: Options) -> Findings:
    """Warns about aliases that the NVPTX backend aborts on, or that `ptxas` rejects.

        @fill = alias void (ptr), ptr @file.fill
        define private ptx_kernel void @file.fill(ptr %p)

    PTX has aliases only of device functions, and neither name may be weak. LLVM before 17 takes no
    alias at all. Zig exports each kernel through one, as above. The rule changes nothing.
    """
    if not module.symbols.aliases or not is_nvptx(module):
        return
    backend, kernels = reader(module, options), set(kernels_of(module))
    for alias in module.symbols.aliases:
        aliasee = _aliasee(alias)
        if aliasee in kernels:
            fault = f"no NVPTX backend compiles an alias of a kernel, and {aliasee} is one"
        elif not module.triple.startswith("nvptx"):
            continue  # Without a triple, only a kernel shows that the module is for a GPU.
        elif not isinstance(aliasee, Function):
            fault = "no NVPTX backend compiles an alias of anything but a function"
        elif alias.linkage not in Linkage.STRONG or aliasee.linkage not in Linkage.STRONG:
            fault = f"PTX has no alias that is weak, or whose function is: here {aliasee}"
        elif backend and not backend.aliases:
            fault = "the target compiles no module that has an alias"
        else:
            continue
        yield warning(alias, fault)


def _aliasee(alias: Alias) -> Global | None:
    """None for an offset into a global, and for aliases in a circle."""
    value: Value = alias
    for _ in range(limits.CAST_DEPTH):
        if not isinstance(value, Alias):
            return value if isinstance(value, Global) else None
        value = value.target.strip_casts()
    return None
