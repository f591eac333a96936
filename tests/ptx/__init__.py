"""Runs one thread of a PTX kernel.

No GPU is at hand, and a backend that picks a wrong instruction still writes PTX that assembles.

syntax              a module's variables and functions
thread              memory, branches and calls
integers, floats    what each other instruction computes
"""

from tests.ptx import integers, syntax
from tests.ptx.thread import Stop, Thread


def kernels(assembly):
    """By name, the module of each."""
    module = syntax.Module(assembly)
    return dict.fromkeys(module.kernels, module)


def result(name, module, *arguments):
    """The `i32` that a kernel stores through its first parameter, or else why it stopped."""
    thread = Thread(module)
    out = thread.allocate("global", 256)
    try:
        thread.launch(name, out, *arguments)
    except Stop as why:
        return str(why)
    return integers.typed("s32", thread.load(out, 32))
