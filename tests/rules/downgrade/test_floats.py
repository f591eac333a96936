"""What the PTX of each backend computes on floating-point numbers."""

import pytest

from tests import llvm, ptx, random_code, random_floats
from tests.floats import bits_of
from tests.rules.downgrade.computed import NVPTX, computed, module
from tests.rules.downgrade.gpu import down, llc
from tests.rules.libnvvm import compilers
from tests.rules.libnvvm.compilers import MODERN, TARGETS
from tests.tools import sample


def kernels(codes):
    return module(NVPTX, "".join(random_code.kernel(c, f"k{n}") for n, c in enumerate(codes)))


def check(codes, assembly):
    found = ptx.kernels(assembly).items()
    results = [ptx.result(*kernel, *row) for row in random_floats.INPUTS for kernel in found]
    pairs = zip(results, random_floats.folded(codes), strict=True)
    known = [pair for pair in pairs if pair[1] is not None]
    assert len(known) > len(results) / 2
    assert [got for got, _ in known] == [wanted for _, wanted in known]


@pytest.mark.parametrize("target", sample(range(7, 22), 2))
def test_random_code_computes_the_same(target):
    codes = [random_floats.code(f"{target} {n}") for n in range(100)]
    data = llvm.opt(down(kernels(codes), target).data, target, "-O2")
    # From LLVM 17 on, bfloat is left to a backend, which needs a GPU that has it.
    gpu = ["-mcpu=sm_90", "-mattr=+ptx78"] if target >= 17 else ["-mcpu=sm_70", "-mattr=+ptx61"]
    check(codes, llc(data, target, *gpu, "-nvptx-fma-level=0"))


@pytest.mark.parametrize("target", TARGETS)
def test_random_code_computes_the_same_with_libnvvm(target):
    codes = [random_floats.code(f"{target} {n}") for n in range(100)]
    data = llvm.migrated(kernels(codes), target=target).data
    check(codes, compilers.ptx(data, target, compilers.NEWEST, "-fma=0", verify=target == MODERN))


def of_16_bits(type, operation):
    """The operation has `%x` from the low half of `%a`, and `%y` from that of `%b`."""
    return f"""%low = trunc i32 %a to i16\n%x = bitcast i16 %low to {type}
        %high = trunc i32 %b to i16\n%y = bitcast i16 %high to {type}
        %z = {operation}\n%bits = bitcast {type} %z to i16\n%r = zext i16 %bits to i32"""


@pytest.mark.parametrize("target", [7, 16])
@pytest.mark.parametrize(
    ("x", "addend", "wanted"),
    [
        # x * 1.5 lies halfway between two numbers, of which the even one is wrong.
        (1 + 3 / 128, 2.0**-30, 1.5 + 5 / 128),
        (1 + 3 / 128, 2.0**-130, 1.5 + 5 / 128),
        (1 + 1 / 128, -(2.0**-130), 1.5 + 1 / 128),
        (-1 - 1 / 128, 2.0**-130, -1.5 - 1 / 128),
        (1 + 3 / 128, 0.0, 1.5 + 4 / 128),
        (float("inf"), -1.0, float("inf")),
        (-0.0, -0.0, -0.0),
    ],
)
def test_fma_on_bfloat_is_rounded_once(x, addend, wanted, target):
    code = of_16_bits("bfloat", "call bfloat @llvm.fma(bfloat %x, bfloat 1.5, bfloat %y)")
    operands = (bits_of("bfloat", number) for number in (x, addend))
    assert computed(code, target, *operands) == bits_of("bfloat", wanted)


@pytest.mark.parametrize("target", [19, 21])
def test_ldexp_on_half_scales_by_more_than_20_places(target):
    code = of_16_bits("half", "call half @llvm.ldexp(half %x, i32 %b)")
    assert computed(code, target, bits_of("half", 4096), -24) == bits_of("half", 2.0**-12)


@pytest.mark.parametrize(("name", "wanted"), [("minimum", -0.0), ("maximum", 0.0)])
def test_llvm_19_orders_the_zeros_of_bfloat_on_an_older_gpu(name, wanted):
    code = of_16_bits("bfloat", f"call bfloat @llvm.{name}(bfloat %x, bfloat %y)")
    assert computed(code, 19, 0, 0x8000) == bits_of("bfloat", wanted)


@pytest.mark.parametrize("target", [20, 21])
def test_true_is_minus_one_as_a_bfloat_also_by_way_of_double(target):
    operation = "fptrunc double %wide to bfloat"
    code = "%bit = trunc i32 %a to i1\n%wide = sitofp i1 %bit to double\n"
    data = kernels([code + of_16_bits("bfloat", operation)])

    def result(**options):
        optimised = llvm.opt(down(data, target, **options).data, target, "-O2")
        (kernel,) = ptx.kernels(llc(optimised, target, "-mcpu=sm_90", "-mattr=+ptx78")).items()
        return ptx.result(*kernel, 1, 0)

    assert result() == bits_of("bfloat", -1) != result(ignore=["downgrade-miscompiled"])


@pytest.mark.parametrize("target", TARGETS)
def test_libnvvm_rounds_a_remainder_once(target):
    code = "%x = bitcast i32 %a to float\n%z = frem float %x, 0x3FB99999A0000000\n"
    data = llvm.migrated(kernels([code + "%r = bitcast float %z to i32"]), target=target).data
    tenth = float.fromhex("0x1.99999ap-4")
    for release in compilers.RELEASES[target]:
        (kernel,) = ptx.kernels(compilers.ptx(data, target, release)).items()
        assert ptx.result(*kernel, bits_of("float", 7.25), 0) == bits_of("float", 7.25 % tenth)
