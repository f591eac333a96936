from formats.ir import Module
from rules import Findings, Options, note, rule
from rules.maps import GENERIC, PRIVATE, PRIVATE_ZERO
from rules.spir.detect import detect
from rules.spir.legality import illegal_casts, illegal_pairs, kernel_pointers, variables_in
from rules.spir.move import LEGAL_POINTERS, destination

_NO_WAY_BACK = "the repairs of pointers for SPIR-V have no way back: keep the input"


# After the module has reached private-zero.
@rule(LEGAL_POINTERS, order=1)
def legal_pointers(module: Module, options: Options) -> Findings:
    """For SPIR-V's readers, repairs the variables, kernel parameters and casts that it forbids.

    Before:

        @table = internal constant [4 x i32] ...
        define spir_kernel void @k(ptr addrspace(4) %out) {
          %n = load i32, ptr @table

    After `--target llvm-spirv-19`:

        @table = internal addrspace(1) constant [4 x i32] ...
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %1 = addrspacecast ptr addrspace(1) %out to ptr addrspace(4)
          %n = load i32, ptr addrspace(1) @table

    Private and generic variables and kernel parameters become global. The users of a cast that
    SPIR-V lacks take the pointer from before it. If such a pointer leaves the module's sight, in
    memory or in a call to another module, it is refused; `--from-map flat` has no such limit.
    """
    if not (options.target and options.target.spirv) or destination(module, options) is None:
        return
    if detect(module, options.from_map).map == PRIVATE_ZERO and _needs_repair(module):
        from rules.spir.flat.repairs import repair

        yield from repair(module, options.flat)
        yield note(_NO_WAY_BACK)


def _needs_repair(module: Module) -> bool:
    spaces = (PRIVATE, GENERIC)
    return bool(
        variables_in(module, spaces)
        or any(kernel_pointers(module, spaces))
        or any(illegal_casts(module, illegal_pairs()))
    )
