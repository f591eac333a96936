"""Which program has to turn a module into SPIR-V."""

from formats.ir import Module
from formats.light import NamedTuple
from rules.options import Options
from rules.spir.detect import is_spir

# The order of the rules. The first two come before the repair of pointers. The others follow
# it, and come before the downgrades.
KERNELS, LITERALS = -2, 0
TRIPLE, NAMES, HANDLES, MEMBERS, CODE, INTEGERS, BUILTINS = range(10, 17)


class Reader(NamedTuple):
    release: int
    is_backend: bool
    handle_types: bool

    @property
    def is_early(self) -> bool:
        """A translator from before 19, the first that was seen to take much more."""
        return not self.is_backend and self.release < 19


def spirv_reader(module: Module, options: Options) -> Reader | None:
    """None too for a module of another architecture, which is refused."""
    target = options.target
    if not target or not target.spirv or options.keep_format or not is_spir(module):
        return None
    return Reader(target.llvm, *target.spirv)
