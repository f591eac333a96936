from formats.ir import CallingConv, Function, Module
from rules import Findings, Options, Refusal, WarningKind, change, rule, warning
from rules.nvvm.annotations import (
    KERNEL,
    UPGRADING_LLVM,
    Annotations,
    editing,
    is_nvptx,
    reader,
)

_NAMES = {
    CallingConv.C: "ccc",
    CallingConv.PTX_KERNEL: "ptx_kernel",
    CallingConv.SPIR_KERNEL: "spir_kernel",
}

CALLED_KERNEL = WarningKind("called-kernel", "A function calls a kernel.")


@rule("nvvm-kernels")
def kernels(module: Module, options: Options) -> Findings:
    """Marks kernels with the `kernel` entry or with `ptx_kernel`, as the target reads them.

    Before:

        define void @k()
        call void @k()
        !0 = !{ptr @k, !"kernel", i32 1}

    After `--target llvm-22`:

        define ptx_kernel void @k()
        call ptx_kernel void @k()

    A calling convention is a contract between modules, so it changes only for `llvm-21` and later.
    Then the calls change too, and so do `spir_kernel` declarations, which is how OpenCL refers to a
    kernel of another module. A declaration with the C convention does not show that it is a kernel.

    For other targets a `ptx_kernel` definition keeps its convention and gets the entry. There, and
    without a target, a kernel that is called gets a warning: LLVM 21 changes the kernel's
    convention but not the call's, and then optimises the caller away.
    """
    if not is_nvptx(module):
        return
    backend = reader(module, options)
    with editing(module) as annotations:
        if backend and not backend.entries:
            yield from _to_convention(module, annotations)
            return
        entries = annotations.of_functions([KERNEL])
        marked = [f for f, found in entries.items() if found[0].number == 1]
        for function in module.symbols.with_convention(CallingConv.PTX_KERNEL) if backend else ():
            if function not in entries and not function.is_declaration:
                yield change(function, "kernel", None, str(annotations.add(function, KERNEL, 1)))
        yield from _warn_of_calls(module, marked + _declared_kernels(module))


def _declared_kernels(module: Module) -> list[Function]:
    """OpenCL's kernels of other modules. Without a triple, a module with these may be SPIR."""
    opencl = (
        module.symbols.with_convention(CallingConv.SPIR_KERNEL)
        if module.triple.startswith("nvptx")
        else []
    )
    return [function for function in opencl if function.is_declaration]


def _spell(convention: int) -> str:
    return _NAMES.get(convention, f"cc {convention}")


def _to_convention(module: Module, annotations: Annotations) -> Findings:
    functions = _declared_kernels(module)
    for function, entries in annotations.of_functions([KERNEL]).items():
        if all(entry.number == 1 for entry in entries):
            functions.append(function)
            for entry in entries:
                annotations.drop(entry)
                yield change(function, "kernel", str(entry), None)
    for function in functions:
        if function.convention != CallingConv.PTX_KERNEL:
            before, function.convention = _spell(function.convention), CallingConv.PTX_KERNEL
            yield change(function, "calling convention", before, "ptx_kernel")
    for call in module.bodies.calls(module.symbols.with_convention(CallingConv.PTX_KERNEL)):
        if call.convention != CallingConv.PTX_KERNEL:
            before, call.convention = _spell(call.convention), CallingConv.PTX_KERNEL
            yield change(call.caller, f"call to {call.callee}", before, "ptx_kernel")


def _warn_of_calls(module: Module, kernels: list[Function]) -> Findings:
    try:
        calls = module.bodies.calls(kernels)
    except Refusal as refusal:
        yield warning(
            None, f"cannot tell whether a kernel is called: {refusal.cause}", CALLED_KERNEL
        )
        return
    broken = [(c.callee, c.caller) for c in calls if c.convention != CallingConv.PTX_KERNEL]
    for kernel, caller in dict.fromkeys(broken):
        yield warning(
            kernel,
            f"this kernel is called by {caller}, and LLVM {UPGRADING_LLVM} and later will break "
            f"that caller; --target llvm-{UPGRADING_LLVM} mends the call",
            CALLED_KERNEL,
        )
