from formats.ir import Constant, Module
from rules import Findings, Options, rule, warning

_SECTIONS = (".llvm.offloading", ".llvmbc", ".llvm.lto", ".hip_fatbin", ".nv_fatbin")
_MACH_O_SECTIONS = ("__LLVM,__bitcode", "__NV_CUDA,__nv_fatbin")


@rule("embedded-bitcode", order=10)
def embedded_bitcode(module: Module, options: Options) -> Findings:
    """Warns about device code that a host module holds in a constant.

    A host module from `clang -flto` or `-emit-llvm` can carry its device code as the bytes of a
    global, in a section such as `.llvm.offloading`. That code is not migrated. Compile the host
    module to an ELF object, whose sections are. The rule changes nothing.
    """
    sections = set(module.sections) & {*_SECTIONS, *_MACH_O_SECTIONS}
    for variable in module.symbols.variables if sections else ():
        # clang leaves an empty one as a marker.
        contents = variable.initializer if variable.section in sections else None
        if isinstance(contents, Constant) and contents.is_string:
            message = f"the code that this constant holds for {variable.section} is not migrated"
            yield warning(variable, message)
