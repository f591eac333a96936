"""Runs a GPU's module on this CPU."""

import ctypes
import re

from llvmlite import binding

from tests import llvm


def on_host(data):
    """Runs what a migration made on this CPU, where it has no inline PTX. Gives the engine."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.load_library_permanently("libm.so.6")
    text = re.sub(r"^target .*|.*llvm\.nvvm\.membar.*", "", llvm.load(data), flags=re.MULTILINE)
    text = re.sub(r"llvm\.nvvm\.(fabs|trunc)\.([fd])", r"llvm.\1.\2", text)
    # Without the CPU's own features, `half` would need a runtime library.
    features = binding.get_host_cpu_features().flatten()
    machine = binding.Target.from_default_triple().create_target_machine(features=features, opt=0)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
    engine.finalize_object()
    return engine


def host_function(engine, name, *types):
    return ctypes.CFUNCTYPE(*types)(engine.get_function_address(name))
