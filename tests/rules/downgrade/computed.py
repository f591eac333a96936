"""One operation in a GPU's module: compiled by an old backend, and run on this CPU."""

import ctypes

from tests import llvm, ptx, random_code
from tests.rules.downgrade.gpu import down, llc
from tests.rules.host import host_function, on_host

NVPTX, AMDGPU = "nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa"
_GPUS = {NVPTX: ["-mcpu=sm_70", "-mattr=+ptx61"], AMDGPU: ["-mcpu=gfx906"]}
_BYTES = 128


def module(triple, text, producer=22):
    layout = 'target datalayout = "e-p5:32:32-A5-G1"\n' * (triple == AMDGPU)
    return llvm.assemble(f'{layout}target triple = "{triple}"\n{text}', producer)


def function(operands, result, code, name="f"):
    """`code` makes `%r` of `%x` and `%y`, which have the types `operands`."""
    loads = (f"%{v} = load {type}, ptr %{v}.p, align 1" for v, type in zip("xy", operands))  # noqa: B905
    lines = [*loads, code, f"store {result} %r, ptr %out, align 1", "ret void"]
    return f"define void @{name}(ptr %x.p, ptr %y.p, ptr %out) {{\n" + "\n".join(lines) + "\n}\n"


def compiled(data, triple, release):
    """The assembly for the release, which may call no library."""
    assembly = llc(down(data, release).data, release, *_GPUS[triple])
    assert triple != NVPTX or not llvm.ptxas(assembly)
    assert ".extern" not in assembly
    return assembly


def runner(data, release):
    """Calls a function of the migrated module. Its operands and its result are bits."""
    engine = on_host(down(data, release).data)

    def call(name, x, y=0):
        places = [
            ctypes.create_string_buffer(bits.to_bytes(_BYTES, "little")) for bits in (x, y, 0)
        ]
        host_function(engine, name, None, *[ctypes.c_char_p] * 3)(*places)
        return int.from_bytes(places[2].raw, "little")

    return call


def computed(code, release, a, b, optimised=False, **options):
    """The `i32 %r` that the release's PTX makes of `i32 %a` and `i32 %b`."""
    data = down(module(NVPTX, random_code.kernel(code, "k")), release, **options).data
    data = llvm.opt(data, release, "-O2") if optimised else data
    (kernel,) = ptx.kernels(llc(data, release, "-mcpu=sm_70")).items()
    return ptx.result(*kernel, a, b)
