"""Runs a GPU's module on this CPU."""

import ctypes
import random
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


def assert_same_memory(before, after, sizes):
    """Each of `@f0`, `@f1` and so on takes a pointer into a word, and one to its operand."""
    engines, chance = [on_host(before), on_host(after)], random.Random(1)
    for number, size in enumerate(sizes):
        for offset in [*range(0, 8, size)] * 8:
            start = [bytes(chance.choices([0, 1, 2, 63, 191], k=8)) for _ in range(2)]
            ends = []
            for engine in engines:
                memory, operand = (ctypes.c_uint64.from_buffer_copy(one) for one in start)
                call = host_function(engine, f"f{number}", None, ctypes.c_void_p, ctypes.c_void_p)
                call(ctypes.addressof(memory) + offset, ctypes.addressof(operand))
                ends.append((memory.value, operand.value))
            assert ends[0] == ends[1], (f"@f{number}", offset, start)
