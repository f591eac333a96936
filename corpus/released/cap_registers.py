from formats.ir import FUNCTION, CallingConv, Module
from rules import Findings, Options, change, rule


@rule("cap-registers", order=5)
def cap_registers(module: Module, options: Options) -> Findings:
    """Gives kernels without a register limit one of 64."""
    for function in module.symbols.functions:
        is_kernel = function.convention == CallingConv.PTX_KERNEL
        if is_kernel and function.attributes.get(FUNCTION, "nvvm.maxnreg") is None:
            function.attributes = function.attributes.set(FUNCTION, "nvvm.maxnreg", "64")
            record = module.metadata.node(function, "capped", 64)
            module.metadata.set_named("my.log", [*module.metadata.named("my.log"), record])
            yield change(function, "register limit", None, "64")
