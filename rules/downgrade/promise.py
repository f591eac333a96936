"""Which release a module has to reach."""

from formats.ir import Module
from rules.finding import WarningKind
from rules.options import Options

# The order of the rules. They follow plugins, whose additions have to reach the reader too, and
# those that add declarations or calls come before those that mend attributes and debug info.
# The backend's faults are avoided last, since any rule may add an instruction that meets one.
INSTRUCTIONS, MODULE, DETAILS, BACKEND, CHECKS, POINTERS, FORMAT = range(20, 27)
POINTERS_RULE = "downgrade-pointers"
FORMAT_RULE = "downgrade-format"

INEXACT = WarningKind("inexact", "The target has only a form that says a little less, or more.")


def promised(options: Options) -> int | None:
    """The release that has to load the output, be it older or newer than the module."""
    target = options.target
    return target.llvm if target and target.is_promise and not options.keep_format else None


def going_down(module: Module, options: Options) -> int | None:
    """The same, but only if the module is in a later release's format."""
    release = promised(options)
    return release if release and module.format > release else None


def becomes_typed(module: Module, options: Options) -> bool:
    """Whether the module has opaque pointers, and is going to be written with typed ones."""
    wants_typed = promised(options) and options.target and not options.target.opaque_pointers
    return bool(wants_typed and not module.types.typed_pointers and options.runs(POINTERS_RULE))
