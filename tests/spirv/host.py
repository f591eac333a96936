"""Runs one kernel. It is a program of its own, since a runtime may crash on a bad module.

It reads the arguments of `launch` from standard input, and writes the result to the file that it
is given, both pickled. Standard output is left to the kernel's `printf`.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl


def _argument(context, given):
    """An array is a buffer, and bytes are passed by value. `tests.spirv.tools` has the tuples."""
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    match given:
        case np.ndarray():
            return cl.Buffer(context, flags, hostbuf=given)
        case ("image", pixels):
            kinds = {"f": cl.channel_type.FLOAT, "i": cl.channel_type.SIGNED_INT32}
            form = cl.ImageFormat(cl.channel_order.RGBA, kinds[pixels.dtype.kind])
            return cl.create_image(context, flags, form, pixels.shape[1::-1], hostbuf=pixels)
        case ("sampler",):
            mode = cl.addressing_mode.CLAMP_TO_EDGE
            return cl.Sampler(context, False, mode, cl.filter_mode.NEAREST)
        case ("local", size):
            return cl.LocalMemory(size)
    return given


def launch(spirv, name, arguments, size, group):
    """What the buffers and images hold afterwards."""
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context)
    # Without the option, Intel's runtime has no atomics on generic pointers.
    options = "-cl-std=CL2.0" if "Intel" in context.devices[0].platform.name else ""
    kernel = cl.Kernel(cl.Program(context, spirv).build(options), name)
    passed = [_argument(context, given) for given in arguments]
    kernel(queue, size, group, *passed)
    results = []
    for given, memory in zip(arguments, passed, strict=True):
        if isinstance(memory, cl.Image):
            results.append(given[1])
            cl.enqueue_copy(queue, given[1], memory, origin=(0, 0), region=memory.shape)
        elif isinstance(memory, cl.Buffer):
            results.append(given)
            cl.enqueue_copy(queue, given, memory)
    queue.finish()
    return results


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(launch(*pickle.load(sys.stdin.buffer))))
