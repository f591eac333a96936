"""One operation in a GPU's module: compiled by an old backend, and run on this CPU."""

import ctypes
import math
from fractions import Fraction

from tests import llvm, ptx, random_code
from tests.rules.downgrade.gpu import down, llc
from tests.rules.host import host_function, on_host

NVPTX, AMDGPU = "nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa"
_GPUS = {NVPTX: ["-mcpu=sm_70", "-mattr=+ptx61"], AMDGPU: ["-mcpu=gfx906"]}
# The bits of the exponent and of the fraction.
FLOATS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52)}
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


def value(type, bits):
    """As a float, which holds any of them exactly."""
    exponent_bits, fraction_bits = FLOATS[type]
    top, bias = (1 << exponent_bits) - 1, (1 << exponent_bits - 1) - 1
    field, fraction = bits >> fraction_bits & top, bits % (1 << fraction_bits)
    if field == top:
        size = math.nan if fraction else math.inf
    else:
        whole = fraction + (bool(field) << fraction_bits)
        size = math.ldexp(whole, max(field, 1) - bias - fraction_bits)
    return -size if bits >> exponent_bits + fraction_bits & 1 else size


def rounded(type, number):
    """An exact number as the type has it: the nearest, or of two the even one."""
    if isinstance(number, float) and (not math.isfinite(number) or not number):
        return number
    exponent_bits, fraction_bits = FLOATS[type]
    size, bias = abs(Fraction(number)), (1 << exponent_bits - 1) - 1
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, 1 - bias) - fraction_bits)
    size = round(size / step) * step
    result = math.inf if size >= 2 ** (bias + 1) else float(size)
    return -result if number < 0 else result


def same(got, wanted):
    """Tells the zeros apart, and no two NaNs."""
    return repr(got) == repr(wanted)


def samples(type, chance, count=60):
    """Bits of the edge cases, and of random numbers."""
    exponent_bits, fraction_bits = FLOATS[type]
    unit, sign = 1 << fraction_bits, 1 << exponent_bits + fraction_bits
    one, infinity = (sign >> 1) - unit, sign - unit
    edges = [0, 1, unit - 1, unit, one, one + 1, infinity - 1, infinity, infinity + 1, sign - 1]
    near_one = [one + chance.randrange(-4 * unit, 9 * unit) for _ in range(count // 2)]
    others = [chance.randrange(2 * sign) for _ in range(count // 2)]
    return [*edges, *(bits | sign for bits in edges), *near_one, *others]


def computed(code, release, a, b, optimised=False, **options):
    """The `i32 %r` that the release's PTX makes of `i32 %a` and `i32 %b`."""
    data = down(module(NVPTX, random_code.kernel(code, "k")), release, **options).data
    data = llvm.opt(data, release, "-O2") if optimised else data
    (kernel,) = ptx.kernels(llc(data, release, "-mcpu=sm_70")).items()
    return ptx.result(*kernel, a, b)
