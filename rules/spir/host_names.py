"""The symbols that a host program looks up by name, so that their names have to stay."""

from formats.ir import (
    CallingConv,
    Constant,
    Function,
    Global,
    Module,
    Variable,
    strip_aliases,
)
from formats.light import cached_property

_KERNELS = (CallingConv.SPIR_KERNEL, CallingConv.PTX_KERNEL, CallingConv.AMDGPU_KERNEL)
# Static locals, guard variables and virtual tables, which are spelled as their functions are.
_DERIVED = ("_ZZ", "_ZG", "_ZT")
# What SYCL states as its language in `!spirv.Source`.
_OPENCL_CPP = 4


class HostNames:
    """`private` is the number that the private space has in the module."""

    def __init__(self, module: Module, private: int) -> None:
        self._module, self._private = module, private

    def __contains__(self, symbol: Global) -> bool:
        """A declaration gets the same answer as its definition in another module."""
        target = strip_aliases(symbol)
        if isinstance(target, Function):
            return target.convention in _KERNELS
        if isinstance(target, Variable) and target.is_externally_initialized:
            return True
        return not symbol.name.startswith(_DERIVED) and self.is_single_source_variable(symbol)

    def is_single_source_variable(self, symbol: Global) -> bool:
        """Plain C++ is told from HIP and SYCL by its variables, which are private."""
        is_data = not symbol.value_type.is_function
        return is_data and symbol.space != self._private and self.is_cxx

    @cached_property
    def is_cxx(self) -> bool:
        """Whether the module shows that it is HIP, SYCL, OpenMP or plain C++, and not OpenCL."""
        symbols, named = self._module.symbols, self._module.metadata.named
        versions = self._first_numbers("opencl.ocl.version")
        # Clang gives HIP the OpenCL version 0.0.
        if 0 in versions or _OPENCL_CPP in self._first_numbers("spirv.Source"):
            return True
        if not versions and named("llvm.ident"):
            return True
        return any(
            variable.is_externally_initialized or variable.name.startswith("__hip_cuid_")
            for variable in symbols.variables
        )

    def _first_numbers(self, name: str) -> list[int | None]:
        firsts = (op for node in self._module.metadata.named(name) for op in node.operands[:1])
        return [op.integer for op in firsts if isinstance(op, Constant)]
