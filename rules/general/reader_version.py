from formats.ir import NEWEST_LLVM, Module
from rules import Findings, Options, rule, warning
from rules.finding import WarningKind

UNKNOWN_RELEASE = WarningKind("unknown-release", "A module is from a later LLVM than is known.")


@rule("reader-version", order=10)
def reader_version(module: Module, options: Options) -> Findings:
    """Warns where a module stays newer than the target, or is newer than bcmigrate itself.

    LLVM only promises to read older bitcode. A module keeps its format version with
    `--keep-format`, without `downgrade-format`, and for `adaptivecpp`. Then
    one from a later LLVM than the target's gets a warning, as does one with opaque pointers for a
    reader of typed ones. For a producer that is not LLVM, such as Zig, the records tell which
    release the module needs.

    A release that bcmigrate does not know gets a warning with any target or none: it may hold an
    address space or a name in a place that no rule looks at. The rule changes nothing.
    """
    if (module.stated_release or 0) > NEWEST_LLVM:
        message = f"{module.producer} is later than LLVM {NEWEST_LLVM}, the last that is known"
        yield warning(None, f"{message}: what it adds is not migrated", UNKNOWN_RELEASE)
    target = options.target
    if target is None or options.keeps_promise:
        return
    if module.llvm > target.llvm:
        needs = "is newer" if module.stated_release else f"wrote records of LLVM {module.llvm}"
        yield warning(None, f"{target.name} may not load this module: {module.producer} {needs}")
    elif not target.opaque_pointers and not module.types.typed_pointers:
        yield warning(None, f"{target.name} does not load a module with opaque pointers")
