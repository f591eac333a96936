"""Literal expectations. A signature is written as its spaces, with `-` for what is no pointer."""

import pytest

from formats.mangling import Dialect, ManglingError, Parameter, Renamer
from tests.formats.mangling.symbols import AMDGPU, GENERIC_ZERO, PRIVATE_ZERO, moved

SPECIAL = {"-": Parameter(None), "s": Parameter(0, "sret"), "b": Parameter(0, "byval")}

OPENCL = [
    ("_Z1aPiS0_", "00", "_Z1aPU3AS4iS0_"),
    ("_Z1bPU3AS4iS0_", "44", "_Z1bPiS0_"),
    ("_Z1gPiRS_", "00", "_Z1gPU3AS4iRS_"),
    ("_Z1gPiRS_", None, "_Z1gPU3AS4iRS_"),
    ("_Z6vload4mPKf", "-0", "_Z6vload4mPU3AS4Kf"),
    ("_Z6remquoDv16_DhS_PDv16_i", "--0", "_Z6remquoDv16_DhS_PU3AS4Dv16_i"),
    ("_Z1f5Dv4_iPi", "b0", "_Z1f5Dv4_iPU3AS4i"),
    ("_Z10ndrange_2DPKmS0_", "s00", "_Z10ndrange_2DPU3AS4KmS0_"),
    ("_Z1f9ocl_eventPi", "00", "_Z1f9ocl_eventPU3AS4i"),
    ("_Z1f9ocl_eventPi", "-0", "_Z1f9ocl_eventPU3AS4i"),
    ("_Z1fPU3AS1Pi", "1", "_Z1fPU3AS1PU3AS4i"),
    ("_Z1fPU3AS5iPi", "50", "_Z1fPU3AS5iPU3AS4i"),
    ("_ZNU3AS41C1mEv", "4", "_ZN1C1mEv"),
    ("_ZN1C1mEv", "0", "_ZNU3AS41C1mEv"),
    ("_ZN1N1fEPi", "0", "_ZN1N1fEPU3AS4i"),
    ("_ZNU3AS41C1mEPi", "4", "_ZN1C1mEPU3AS4i"),  # the optimiser removed a parameter
    ("_Z1fIiEvPT_", "0", "_Z1fIU3AS4iEvPT_"),
    ("_Z1fIU3AS4iEvPT_", "4", "_Z1fIiEvPT_"),
    ("_ZZ1fIiEvPT_E1z", None, "_ZZ1fIU3AS4iEvPT_E1z"),
    ("_ZGVZ1fPiE1z_0", None, "_ZGVZ1fPU3AS4iE1z_0"),
    ("_ZGRZ1fPiE1z_", None, "_ZGRZ1fPU3AS4iE1z_"),
    ("_ZL1fPi.llvm.123", "0", "_ZL1fPU3AS4i.llvm.123"),
    ("_Z1fPi.Private", None, "_Z1fPU3AS4i.Private"),
    ("___Z1fPi_block_invoke_2_kernel", "4", "___Z1fPU3AS4i_block_invoke_2_kernel"),
    ("__clang_ocl_kern_imp__Z1kPi", "0", "__clang_ocl_kern_imp__Z1kPU3AS4i"),
    ("_Z1tIU13block_pointerU3AS4FivEEvT_", "4", "_Z1tIU13block_pointerFivEEvT_"),
    ("_Z2éP3\udcffé", "0", "_Z2éPU3AS43\udcffé"),
]
LLVM_SPIRV = [
    (
        "_Z21__spirv_EnqueueMarkerP13__spirv_QueuejPU3AS4P19__spirv_DeviceEventS4_",
        signature,
        "_Z21__spirv_EnqueueMarkerPU3AS413__spirv_QueuejPPU3AS419__spirv_DeviceEventS5_",
    )
    for signature in ("0-44", "--44")
]
SPIR_1_2 = [
    ("_Z1fPKU3AS1fPf", "10", "_Z1fPKU3AS1fPU3AS4f"),
    ("_Z5fractDv3_fPS_", "-0", "_Z5fractDv3_fPU3AS4S_"),
]
SYCL = [
    ("_Z1aPiS_", "44", "_Z1aPiS_"),
    ("_Z1bPU3AS0iS0_PiS1_", "0044", "_Z1bPU3AS4iS0_PiS1_"),
    ("_Z1cPU3AS4iPiS0_", "444", "_Z1cPU3AS0iPiS0_"),
    ("_Z6kernelPi", "1", "_Z6kernelPi"),
    ("_ZN4sycl3_V13vecIPiE1fEv", None, "_ZN4sycl3_V13vecIPiE1fEv"),
    ("_ZSt4moveIPiEvRT_", "4", "_ZSt4moveIPiEvRT_"),
    ("_ZSt1fIiEvPU3AS0iQrqXfp_RSt1cIbETT_E", "0", "_ZSt1fIiEvPU3AS4iQrqXfp_RSt1cIbETT_E"),
    ("_ZThn8_N1C1mEPU3AS0i", "40", "_ZThn8_N1C1mEPU3AS4i"),
    ("_ZTV1AIPiE", None, "_ZTV1AIPiE"),
]
STAYING = [
    ("_ZTSZ4mainEUlPU3AS4iE_", None, "_ZTSZ4mainEUlPU3AS4iE_"),
    ("_Z1fPU9CLgenericiS0_", "44", "_Z1fPU9CLgenericiS0_"),
    ("_Z7fU3AS4Pi", "-", "_Z7fU3AS4Pi"),
    ("_ZN1N1vE", None, "_ZN1N1vE"),
    ("__to_Private", "4", "__to_Private"),
]


def parameters(spaces):
    return spaces and [SPECIAL.get(space) or Parameter(int(space)) for space in spaces]


def forward(name, spaces, target=GENERIC_ZERO, **options):
    return Renamer(PRIVATE_ZERO, target).rename(name, parameters(spaces), **options)


@pytest.mark.parametrize(("old", "spaces", "new"), OPENCL + LLVM_SPIRV + SPIR_1_2 + SYCL + STAYING)
def test_there_and_back(old, spaces, new):
    assert forward(old, spaces) == new
    after = moved(parameters(spaces), PRIVATE_ZERO, GENERIC_ZERO)
    assert Renamer(GENERIC_ZERO, PRIVATE_ZERO).rename(new, after) == old


@pytest.mark.parametrize(
    ("old", "spaces", "new"),
    [
        ("_Z1aPiS_", "00", "_Z1aPU3AS4iS0_"),
        ("_Z1fPiDv4_fS0_", "0--", "_Z1fPU3AS4iDv4_fS1_"),
        ("_Z1f11ocl_image2dPfS_", "100", "_Z1f11ocl_image2dPU3AS4fS_"),
        ("_Z1fPKU3AS4f", "4", "_Z1fPKf"),
        ("_Z1gPi", "4", "_Z1gPi"),
        ("_ZNU3AS41C1sEv", "", "_ZN1C1sEv"),
        ("_ZN1CC2Ev", "44", "_ZN1CC2Ev"),  # with a VTT
    ],
)
def test_one_way(old, spaces, new):
    assert forward(old, spaces) == new


def test_slots_past_36_are_renumbered():
    structs = "".join(f"3s{number:02}" for number in range(36))
    name = forward(f"_Z1f{structs}PiSZ_", "b" * 36 + "00")
    assert name == f"_Z1f{structs}PU3AS4iS10_"


def test_a_qualifier_keeps_its_place():
    assert forward("_Z1fPKU3AS2f", "2", AMDGPU) == "_Z1fPKU3AS4f"


def test_an_old_clang_writes_space_0_for_amdgcn():
    renamer = Renamer(AMDGPU, PRIVATE_ZERO)
    assert renamer.rename("_Z1fPU3AS0iPU3AS5i", parameters("05")) == "_Z1fPU3AS4iPi"


def test_a_preference_settles_only_what_is_open():
    assert forward("_Z1gPi", None) == "_Z1gPU3AS4i"
    assert forward("_Z1gPi", None, prefer=Dialect.CXX) == "_Z1gPi"
    assert forward("_Z1gPi", "0", prefer=Dialect.CXX) == "_Z1gPU3AS4i"
    assert forward("_Z1gPU3AS4i", "4", prefer=Dialect.CXX) == "_Z1gPi"


def test_earlier_names_do_not_sway_later_ones():
    renamer = Renamer(PRIVATE_ZERO, GENERIC_ZERO)
    cases = OPENCL + LLVM_SPIRV + SPIR_1_2 + SYCL
    for old, spaces, new in cases + cases[::-1]:
        assert renamer.rename(old, parameters(spaces)) == new


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("_Z3sinf", GENERIC_ZERO, False),
        ("_Z1fPU3AS1KfPKU3AS2f", GENERIC_ZERO, False),
        ("_Z1fPKU3AS2f", AMDGPU, True),
        ("_Z1fPi", (0, 1, 3, 2, 4), False),
        ("_Z1fPU3AS4i", PRIVATE_ZERO, False),
        ("Pi", GENERIC_ZERO, False),
    ],
)
def test_filter(name, target, expected):
    assert Renamer(PRIVATE_ZERO, target).may_change(name) is expected


@pytest.mark.parametrize(
    ("name", "spaces", "cause"),
    [
        ("_Z4fourP", None, "expected a type at character 8"),
        ("_Z1fPi9short", None, "an identifier of 9 characters"),
        ("_Z1fPiS5_", "00", "no known dialect"),
        ("_Z1fPi", "3", "contradict"),
        ("_ZNU3AS41C1mEv", "0", "contradict"),
        ("_Z1fPU3AS1U3AS4i", None, "one address space"),
        ("_Z1fILi1EEvPU2ASIT_Ei", None, "no template parameter"),
        ("_Z1fPi\ud800", None, "no string of bytes"),
    ],
)
def test_errors(name, spaces, cause):
    with pytest.raises(ManglingError, match=cause):
        forward(name, spaces)
