from formats.ir import CallingConv, Function, Module
from rules import Findings, Options, rule
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.promise import INSTRUCTIONS
from rules.newer.releases import later_releases, outdated

_SINCE = 21
_KERNELS = (CallingConv.SPIR_KERNEL, CallingConv.AMDGPU_KERNEL)


@rule("newer-kernel-calls", order=INSTRUCTIONS)
def kernel_calls(module: Module, options: Options) -> Findings:
    """Makes a function of an OpenCL or AMDGPU kernel that is called, for LLVM 21 and later.

    Before, as clang up to 20 compiles a kernel that calls another:

        define spir_kernel void @inner(ptr addrspace(1) %p)
        call spir_kernel void @inner(ptr addrspace(1) %p)

    After `--target llvm-21`, whose verifier rejects that call:

        define internal spir_func void @inner.body(ptr addrspace(1) %p)
        call spir_func void @inner.body(ptr addrspace(1) %p)
        define spir_kernel void @inner(ptr addrspace(1) %p)

    The new kernel calls the body, and has the metadata that a host reads. Refused are a call to a
    shader or to another module's kernel, and one to a kernel whose address is taken too or that
    may read its arguments through `llvm.amdgcn.kernarg.segment.ptr`.
    """
    if _SINCE not in later_releases(module, options):
        return
    symbols, conventions = module.symbols, (*_KERNELS, *CallingConv.AMDGPU_SHADERS)
    entry_points = [f for convention in conventions for f in symbols.with_convention(convention)]
    callers: dict[Function, list[Function]] = {}
    for call in module.bodies.calls(entry_points):
        if call.callee and call.convention in conventions:
            callers.setdefault(call.callee, []).append(call.caller)
    if not callers:
        return
    from rules.spir.flat.kernels import wrap_called

    taken, wrapped = module.address_taken(callers), []
    for kernel in callers:
        if why := _why_not(module, kernel, kernel in taken):
            for caller in callers[kernel]:
                outdated(module, "call", f"to {kernel}, {why}", caller, _SINCE)
        else:
            wrapped.append(kernel)
    is_spir = module.architecture.startswith("spir")
    for convention in _KERNELS:
        kernels = [kernel for kernel in wrapped if kernel.convention == convention]
        plain = CallingConv.SPIR_FUNC if is_spir else CallingConv.C
        yield from wrap_called(module, kernels, convention, plain)


def _why_not(module: Module, kernel: Function, is_taken: bool) -> str | None:
    if kernel.convention not in _KERNELS:
        return "a shader"
    if kernel.is_declaration:
        return "a kernel of another module"
    if is_taken:
        return "a kernel whose address is taken"
    readers = module.bodies.calls(declared(module, "llvm.amdgcn.kernarg.segment.ptr"))
    if any(call.caller is kernel for call in readers):
        return "a kernel that reads its arguments from memory"
    return None
