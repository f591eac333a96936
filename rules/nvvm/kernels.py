from formats.ir import CallingConv, Function, Module
from formats.light import TYPE_CHECKING, Iterator
from rules import Findings, Options, Refusal, WarningKind, change, rule, warning
from rules.nvvm.annotations import (
    KERNEL,
    UPGRADING_LLVM,
    Annotations,
    editing,
    is_nvptx,
    reader,
)
from rules.targets import Nvptx

if TYPE_CHECKING:
    from formats.ir import Call

_NAMES = {
    CallingConv.C: "ccc",
    CallingConv.PTX_KERNEL: "ptx_kernel",
    CallingConv.SPIR_KERNEL: "spir_kernel",
}

CALLED_KERNEL = WarningKind("called-kernel", "A function calls a kernel.")
KERNEL_ADDRESS = WarningKind(
    "kernel-address", "A kernel's convention changes, and it may be called through a pointer."
)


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

    For other targets a `ptx_kernel` definition keeps its convention and gets the entry.

    A kernel that is called always gets the warning `called-kernel`, since `ptxas` rejects a call
    that was not inlined. Unless the call is `ptx_kernel` too, LLVM 21 and later also optimise the
    caller away. LLVM 23 rejects a `ptx_kernel` call, so for it the module is refused.

    A call through a pointer keeps its convention, so a kernel whose address is taken gets
    `kernel-address` when its own changes. The change is refused where LLVM's verifier would reject
    it: for variable arguments, and for a `musttail` call between a kernel and another function.
    """
    if not is_nvptx(module):
        return
    backend = reader(module, options)
    with editing(module) as annotations:
        if backend and not backend.entries:
            yield from _to_convention(module, annotations, backend)
        elif backend:
            entries = annotations.of_functions([KERNEL])
            for function in module.symbols.with_convention(CallingConv.PTX_KERNEL):
                if function not in entries and not function.is_declaration:
                    entry = annotations.add(function, KERNEL, 1)
                    yield change(function, "kernel", None, str(entry))
    if not backend or backend.entries:
        yield from _warn_of_calls(module)


def kernels_of(module: Module) -> list[Function]:
    """The functions that are kernels, in whichever form they say so."""
    entries = Annotations.of(module).of_functions([KERNEL])
    marked = [function for function, found in entries.items() if found[0].number == 1]
    by_convention = module.symbols.with_convention(CallingConv.PTX_KERNEL)
    return list(dict.fromkeys([*marked, *by_convention, *_declared_kernels(module)]))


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


def _to_convention(module: Module, annotations: Annotations, backend: Nvptx) -> Findings:
    functions = _declared_kernels(module)
    for function, entries in annotations.of_functions([KERNEL]).items():
        if all(entry.number == 1 for entry in entries):
            functions.append(function)
            for entry in entries:
                annotations.drop(entry)
                yield change(function, "kernel", str(entry), None)
    changed = []
    for function in functions:
        if function.value_type.is_vararg:
            raise Refusal(f"the kernel {function} has variable arguments, which ptx_kernel forbids")
        if function.convention != CallingConv.PTX_KERNEL:
            before, function.convention = _spell(function.convention), CallingConv.PTX_KERNEL
            changed.append(function)
            yield change(function, "calling convention", before, "ptx_kernel")
    every_kernel = module.symbols.with_convention(CallingConv.PTX_KERNEL)
    calls = module.bodies.calls(every_kernel)
    if not backend.kernel_calls:
        _refuse_calls(module, every_kernel, calls)
    for call in calls:
        if call.convention != CallingConv.PTX_KERNEL:
            before, call.convention = _spell(call.convention), CallingConv.PTX_KERNEL
            yield change(call.caller, f"call to {call.callee}", before, "ptx_kernel")
    for call in (*calls, *_last_calls(module, changed)):
        if call.is_musttail and call.convention != call.caller.convention:
            raise Refusal(
                f"{call.caller} has a musttail call to {call.callee or 'a pointer'}: both need one "
                "calling convention, and only the kernel becomes ptx_kernel"
            )
    yield from _called(calls)
    taken = module.address_taken(changed) if changed else set()
    for function in (function for function in changed if function in taken):
        message = "this kernel's address is taken, and a call through it keeps the old convention"
        yield warning(function, message, KERNEL_ADDRESS)


def _refuse_calls(module: Module, kernels: list[Function], direct: list["Call"]) -> None:
    # Looking at every call is slow, so it waits for a sign of a pointer to a kernel.
    others = module.bodies.calls() if kernels and module.address_taken(kernels) else []
    for call in (*direct, *(c for c in others if c.convention == CallingConv.PTX_KERNEL)):
        kernel = f"the kernel {call.callee}" if call.callee else "a kernel through a pointer"
        raise Refusal(
            f"{call.caller} calls {kernel}, which the target does not allow: "
            "inline the call first, with an LLVM before 23"
        )


def _last_calls(module: Module, functions: list[Function]) -> Iterator["Call"]:
    """Those that may be `musttail`: only a cast can come between such a call and its `ret`."""
    from formats.ir import Call

    for function in functions:
        for ret in () if function.is_declaration else module.bodies[function].instructions("ret"):
            last = ret.previous
            last = last.previous if last and last.opcode == "cast" else last
            if isinstance(last, Call):
                yield last


def _warn_of_calls(module: Module) -> Findings:
    try:
        calls = module.bodies.calls(kernels_of(module))
    except Refusal as refusal:
        message = f"cannot tell whether a kernel is called: {refusal.cause}"
        yield warning(None, message, CALLED_KERNEL)
    else:
        yield from _called(calls)


def _called(calls: list["Call"]) -> Findings:
    found = ((c.callee, c.caller, c.convention == CallingConv.PTX_KERNEL) for c in calls)
    for kernel, caller, is_mended in dict.fromkeys(found):
        doubt = "ptxas rejects the call unless it is inlined"
        if not is_mended:
            doubt = (
                f"LLVM {UPGRADING_LLVM} and later will break that caller; "
                f"--target llvm-{UPGRADING_LLVM} mends the call. Also, {doubt}"
            )
        yield warning(kernel, f"this kernel is called by {caller}, and {doubt}", CALLED_KERNEL)
