"""Runs one lane of an AMDGPU kernel or function, from its assembly for `gfx900`.

No GPU is at hand, and a backend that picks a wrong instruction still writes code that assembles.

syntax        a module's statements and data
lane          registers, memory, branches and calls
operands      what modifiers make of an instruction's operands and result
arithmetic    what each other instruction computes
"""

from tests.gcn.lane import Lane, Stop
from tests.gcn.syntax import Module
from tests.ptx.integers import typed

__all__ = ["Lane", "Module", "result"]


def result(name, module, *arguments):
    """The `i32` that a kernel stores through its first parameter, or else why it stopped.

    Each of the other parameters is an `i32`.
    """
    lane = Lane(module)
    out = lane.allocate(bytes(256))
    words = (out, 0, *arguments)
    try:
        lane.launch(name, b"".join((word % 2**32).to_bytes(4, "little") for word in words))
    except Stop as why:
        return str(why)
    return typed("s32", lane.load(out, 4))
