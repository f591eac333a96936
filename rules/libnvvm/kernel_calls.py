from formats.ir import CallingConv, Module
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.libnvvm.reader import EARLY, compiler
from rules.nvvm.annotations import KERNEL, Annotations


@rule("libnvvm-kernel-calls", order=EARLY)
def kernel_calls(module: Module, options: Options) -> Findings:
    """Gives the C convention to a kernel that is called, and leaves its entry to mark it.

    Before:

        define spir_kernel void @k()
        call spir_kernel void @k()
        !0 = !{ptr @k, !"kernel", i32 1}

    After:

        define void @k()
        call void @k()
        !0 = !{ptr @k, !"kernel", i32 1}

    The newest modern compiler rejects a call with a kernel's convention. Every `spir_kernel`
    changes, since OpenCL may call it from another module. A `ptx_kernel` only does if this module
    calls it, and for `libnvvm` it is refused if another module defines it.
    """
    reader = compiler(module, options)
    if not reader:
        return
    changed = dict.fromkeys(module.symbols.with_convention(CallingConv.SPIR_KERNEL))
    marked = Annotations.of(module).of_functions([KERNEL])
    for call in module.bodies.calls(module.symbols.with_convention(CallingConv.PTX_KERNEL)):
        if call.callee in marked and not call.callee.is_declaration:
            changed[call.callee] = None
        elif not reader.is_legacy:
            obstruct(module, "call", f"to the kernel {call.callee}", call.caller, None)
    for call in module.bodies.calls(changed):
        call.convention = CallingConv.C
    for function in changed:
        function.convention = CallingConv.C
    if changed:
        yield change(None, f"calling convention of kernels ({len(changed)})", "a kernel's", "ccc")
