from formats.ir import Module
from rules import Findings, Options, rule, warning


@rule("reader-version", order=10)
def reader_version(module: Module, options: Options) -> Findings:
    """Warns where the target may not load the module at all.

    A module keeps its format version, and LLVM only promises to read older bitcode. So with
    `--target`, a module from a later LLVM than the target's gets a warning, as does one with opaque
    pointers for a reader of typed ones. The rule changes nothing.
    """
    target = options.target
    if target is None:
        return
    if module.llvm > target.llvm:
        yield warning(None, f"{target.name} may not load this module: {module.producer} is newer")
    elif not target.opaque_pointers and not module.types.typed_pointers:
        yield warning(None, f"{target.name} does not load a module with opaque pointers")
