"""SPIR 1.2, as today's translators and backend take it."""

import re

import numpy as np
import pytest

from formats.mangling import Dialect, overloads
from tests import llvm
from tests.spirv.kernels import check_images
from tests.spirv.tools import READERS, Rejected, disassemble, image, launch, link, spirv_for
from tests.tools import SOURCES


def old(name, version=14):
    return llvm.case(f"spirv/{name}.ll", version)


@pytest.mark.parametrize("reader", READERS)
def test_the_image_is_written(reader):
    pixels = image(np.zeros((1, 1, 4), np.int32))
    (written,) = launch(spirv_for(old("image"), reader), "k", pixels, size=(1,))
    assert written.ravel().tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("reader", READERS)
def test_a_wrong_group_size_is_rejected(reader):
    module = spirv_for(old("wgsize"), reader)
    assert "LocalSize 2 1 1" in disassemble(module)
    with pytest.raises(Rejected, match="INVALID_WORK_GROUP_SIZE"):
        launch(module, "k", np.zeros(1, np.int32), size=(4,), group=(4,))


@pytest.mark.parametrize("reader", READERS)
def test_an_old_user_links_with_a_new_library(reader):
    library = llvm.compile_spir(SOURCES / "spirv/new_lib.cl", 14)
    linked = disassemble(link(spirv_for(old("old_user"), reader), spirv_for(library, reader)))
    assert "OpFunctionCall" in linked
    assert not re.search("LinkageAttributes .* Import", linked)


# LLVM 22 stands for textual IR, which has lost its structs by the time that a rule sees it.
@pytest.mark.parametrize(
    ("reader", "version", "runtime"),
    [
        ("llvm-spirv-15", 14, "intel"),
        ("llc-spirv-22", 14, "pocl"),
        ("llvm-spirv-19", 22, "pocl"),
        ("llvm-spirv-14", 7, "intel"),
    ],
)
def test_images_and_samplers_reach_the_functions_that_use_them(reader, version, runtime):
    module = spirv_for(old("old_images", version), reader)
    assert sorted(re.findall(r"OpTypeImage .* (\w+)", disassemble(module))) == [
        "ReadOnly",
        "WriteOnly",
    ]
    check_images(module, runtime)


def test_a_plain_llvm_target_leaves_the_old_forms():
    data = old("old_images")
    assert llvm.migrated(data, target="llvm-19").data == data


OVERLOADS = {
    "_Z1fPKU3AS1i": "const global int *a",
    "_Z1fPfS_": "float *a, float *b",
    "_Z1fPfPiS0_": "float *a, int *b, int *c",
    "_Z1fPVKU3AS3Dv4_fS_S1_": "const volatile local float4 *a, float4 b, const volatile local float4 *c",  # noqa: E501
    "_Z1fPDv2_iPKS_S0_": "int2 *a, const int2 *b, int2 *c",
    "_Z1f9ocl_eventDv2_fS_9ocl_event": "event_t a, float2 b, float2 c, event_t d",
    "_Z1fP9ocl_eventS_": "event_t *a, event_t *b",
    "_Z1f11ocl_image2d11ocl_image2dDv2_iS_": "image2d_t a, image2d_t b, int2 c, int2 d",
}


@pytest.mark.parametrize("name", OVERLOADS)
def test_a_name_becomes_the_one_that_clang_writes(name, tmp_path):
    source = tmp_path / "f.cl"
    source.write_text(f"__attribute__((overloadable)) void f({OVERLOADS[name]}) {{}}")
    (today,) = re.findall(r"@(_Z\w+)", llvm.dis(llvm.compile_spir(source, 19, "-cl-std=CL1.2")))
    today = today.replace("14ocl_image2d_ro", "11ocl_image2d")
    assert str(overloads.read(name, Dialect.SPIR_1_2)) == today
    assert str(overloads.read(today)) == today


def test_only_qualifiers_change_places():
    assert overloads.with_spaces_first("_ZN1a6KU3AS1EPKU3AS1i") == "_ZN1a6KU3AS1EPU3AS1Ki"


def test_an_old_declaration_meets_its_new_definition_in_one_module():
    text = (SOURCES / "spirv/old_user.ll").read_text()
    text += "define spir_func i32 @_Z3getPU3AS1Ki(i32 addrspace(1)* %p) { ret i32 1 }"
    after = llvm.dis(llvm.migrated(llvm.assemble(text, 14), target="llvm-spirv-14").data, 14)
    assert "declare" not in after
    assert "call spir_func i32 @_Z3getPU3AS1Ki(" in after


def test_a_library_that_defines_both_spellings_keeps_both():
    names = "_Z1fPKU3AS1i", "_Z1fPU3AS1Ki"
    text = "".join(f"define void @{name}(i32 addrspace(1)*) {{ ret void }}" for name in names)
    assert not llvm.migrated(llvm.assemble(llvm.SPIR + text, 14), target="llvm-spirv-14").changed
