from formats.ir import Module, Type, parameter
from formats.ir.schema import TypeCode
from rules import Findings, Options, change, rule, warning
from rules.downgrade.miscompiled import MISCOMPILED
from rules.downgrade.obstacles import obstruct
from rules.downgrade.passing import Twin, adapt_body, twins
from rules.downgrade.promise import MODULE, promised
from rules.nvvm.kernels import kernels_of

_FAULTY, _MISPASSED = range(18, 21), 21
_RANGE = 92


@rule("downgrade-byte-pairs", order=MODULE)
def byte_pairs(module: Module, options: Options) -> Findings:
    """Gives an NVPTX kernel its `<2 x i8>` parameters as `<1 x i16>`, for LLVM 18 to 20.

    Before:

        define ptx_kernel void @k(<2 x i8> %pair)

    After `--target llvm-20`, which would look for the second byte beyond the parameter:

        define ptx_kernel void @k(<1 x i16> %pair)

    The host passes the same two bytes. Other functions keep their types, since code that was not
    migrated may call them. LLVM 21 and `libnvvm` silently pass such a pair wrongly unless the call
    is inlined, so for those it gets the warning `miscompiled`.
    """
    release, types = promised(options), module.types
    is_libnvvm = options.target and options.target.is_libnvvm
    is_nvptx = module.backend.startswith("nvptx")
    if not release or not is_nvptx or release not in (*_FAULTY, _MISPASSED):
        return
    if (release == module.format and not is_libnvvm) or not any(map(_is_pair, types.vectors())):
        return
    word = types.get(TypeCode.VECTOR, 1, types.integer(16).id)
    twin = twins(module, lambda type: word if _is_pair(type) else None)
    if is_libnvvm or release == _MISPASSED:
        yield from _warn_of_calls(module, twin)
    else:
        yield from _retype_kernels(module, release, twin)


def _warn_of_calls(module: Module, twin: Twin) -> Findings:
    named = [f for f in module.symbols.functions if not f.name.startswith("llvm.")]
    with_pairs = [f for f in named if twin(f.value_type) is not f.value_type]
    for call in module.bodies.calls(with_pairs)[:1]:
        message = f"it passes <2 x i8> to {call.callee}, which goes wrong unless that is inlined"
        yield warning(call.caller, message, MISCOMPILED)


def _retype_kernels(module: Module, release: int, twin: Twin) -> Findings:
    kernels = (kernel for kernel in kernels_of(module) if not kernel.is_declaration)
    old = {k: k.value_type for k in kernels if twin(k.value_type) is not k.value_type}
    for call in module.set_signatures({kernel: twin(type) for kernel, type in old.items()}):
        obstruct(module, "call", "of a kernel that takes <2 x i8>", call.caller, _FAULTY.stop)
    for kernel, type in old.items():
        adapt_body(module, kernel, type, release)
        for index, part in enumerate(type.parts[1:]):
            if _is_pair(part) and parameter(index) in kernel.attributes.slots(_RANGE):
                kernel.attributes = kernel.attributes.remove(parameter(index), _RANGE)
        yield change(kernel, "parameters", "<2 x i8>", "<1 x i16>")


def _is_pair(type: Type) -> bool:
    return type.is_vector and type.length == 2 and type.scalar.width == 8
