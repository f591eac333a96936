from formats.ir import Linkage, Module, where
from rules import Findings, Options, change, rule
from rules.maps import NvptxSpace
from rules.nvvm.annotations import reader


@rule("nvvm-shared-variables")
def shared_variables(module: Module, options: Options) -> Findings:
    """Makes `private` shared variables `internal` for readers that demote only those.

    Before:

        @buf = private addrspace(3) global [4 x i32] undef

    After `--target llvm-14`:

        @buf = internal addrspace(3) global [4 x i32] undef

    A backend moves a shared variable that one function uses into that function. LLVM up to 17 and
    legacy libNVVM pass over `private` ones, which is what MLIR's `memref.global "private"` lowers
    to. Every reader demotes `internal` ones, so there is nothing to turn back.
    """
    backend = reader(module, options)
    if backend is None or backend.demotes_private:
        return
    for variable in where(module.symbols.variables, lambda v: v.linkage == Linkage.PRIVATE):
        if variable.space == NvptxSpace.SHARED:
            variable.linkage = Linkage.INTERNAL
            yield change(variable, "linkage", "private", "internal")
