"""Which of libNVVM's compilers a module has to reach."""

from formats.ir import Module
from formats.light import NamedTuple
from rules.downgrade.promise import INSTRUCTIONS, promised
from rules.nvvm.annotations import is_nvptx
from rules.options import Options

# Rules with this order come before the downgrades, which then see to what they add.
EARLY = INSTRUCTIONS - 2
VERSION = "nvvmir.version"
_LEGACY = 7


class Compiler(NamedTuple):
    release: int
    """The LLVM that it is based on."""

    @property
    def is_legacy(self) -> bool:
        return self.release == _LEGACY


def compiler(module: Module, options: Options) -> Compiler | None:
    """None also for a module of another architecture, which `libnvvm-triple` refuses."""
    release = promised_libnvvm(options)
    return Compiler(release) if release and is_nvptx(module) else None


def promised_libnvvm(options: Options) -> int | None:
    return promised(options) if options.target and options.target.is_libnvvm else None


def is_nvidias(module: Module) -> bool:
    """Whether it was written for libNVVM in the first place, which then says what it means."""
    is_old = module.format <= _LEGACY and module.first_producer == module.producer
    return is_old and bool(module.metadata.named(VERSION))
