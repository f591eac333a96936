from formats.ir import CallingConv, Function, Module
from rules import Findings, Options, Refusal, WarningKind, rule
from rules.spir.detect import is_spir

UNKNOWN_KERNEL = WarningKind("unknown-kernel", "--kernel names a function that no input has.")


def named_kernels(module: Module, options: Options) -> list[Function]:
    named = module.symbols.with_names(options.kernel) if options.kernel else []
    return [symbol for symbol in named if isinstance(symbol, Function)]


def unknown_kernels(options: Options, seen: set[str]) -> list[str]:
    """What to say of the names that are not among those `seen`."""
    advice = "a C++ function goes by its mangled name"
    return [
        f"--kernel {name}: no such function; {advice}" for name in sorted(options.kernel - seen)
    ]


@rule("entry-points", order=-4)
def entry_points(module: Module, options: Options) -> Findings:
    """Makes a SPIR kernel of each function that `--kernel` names.

    Before:

        define spir_func void @k(ptr addrspace(1) %out)

    After `--kernel k`:

        define spir_kernel void @k(ptr addrspace(1) %out)

    SPIR-V cannot call a kernel. So a function that the module also calls becomes `@k.body`, and
    the kernel is a wrapper of it. One that returns a value or takes varargs is refused.

    Where a SPIR-V target takes a module of another triple, its NVPTX or AMDGPU kernels count too.
    """
    named = named_kernels(module, options)
    if (
        options.target
        and options.target.spirv
        and options.from_map is not None
        and not is_spir(module)
    ):
        from rules.spir.flat.kernels import foreign_kernels

        named += foreign_kernels(module)
    if functions := [f for f in dict.fromkeys(named) if f.convention != CallingConv.SPIR_KERNEL]:
        if options.from_map is None and not is_spir(module):
            raise Refusal(
                f"--kernel makes SPIR kernels, and the triple is '{module.triple}': "
                f"name the module's map with --from-map"
            )
        from rules.spir.flat.kernels import make_kernels

        yield from make_kernels(module, functions)
