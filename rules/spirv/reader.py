"""Which program has to turn a module into SPIR-V."""

from formats.ir import Module
from rules.options import Options
from rules.spir.detect import is_spir
from rules.targets import Spirv

# The order of the rules. They follow the address spaces, and come before the downgrades.
TRIPLE, NAMES, KERNELS, HANDLES = range(10, 14)


def spirv_reader(module: Module, options: Options) -> Spirv | None:
    """None too for a module of another architecture, which is refused."""
    target = options.target
    return target.spirv if target and not options.keep_format and is_spir(module) else None
