"""Handles reach each reader in its own types, from whichever clang they came."""

import re

import pytest

from migrate import Options, upgrade
from rules.downgrade.obstacles import Obstructed
from tests import llvm
from tests.spirv.kernels import check_atomics, check_copies, check_images
from tests.spirv.tools import READERS, disassemble, spirv_for
from tests.tools import SOURCES, sample

# Clang 14 has struct pointers, 15 and 16 plain pointers, and 22 target types.
RUNS = [
    (reader, clang, level, runtime)
    for clang in (22, 14, 15, 16, 19)
    for reader in READERS
    for level in ("-O2", "-O0")
    for runtime in ("pocl", "intel")
]
ALWAYS = [("llvm-spirv-15", 22, "-O2", "pocl"), ("llvm-spirv-19", 22, "-O0", "pocl")]


@pytest.mark.parametrize(
    ("reader", "clang", "level", "runtime"), dict.fromkeys([*ALWAYS, *sample(RUNS, 35)])
)
def test_the_kernels_compute(reader, clang, level, runtime):
    module = spirv_for(llvm.compile_spir(SOURCES / "spirv/handles.cl", clang, level), reader)
    for check in (check_images, check_copies, check_atomics):
        check(module, runtime)


def signatures(text):
    lines = re.findall(
        r"^(?:define|declare).*?(\S+(?: addrspace\(\d\))?) @(\w+)\((.*)\)", text, re.M
    )
    handles = r'target\("[^)]*\)|%opencl\.\w+'
    return {name: re.findall(handles, f"{result} {rest}") for result, name, rest in lines}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("clang", "reader", "own"),
    [(14, "llvm-spirv-19", 19), (16, "llvm-spirv-19", 19), (15, "llvm-spirv-14", 14)],
)
def test_every_kind_gets_the_type_that_the_readers_own_clang_gives_it(clang, reader, own, level):
    source = SOURCES / "spirv/every_handle.cl"
    data = llvm.migrated(llvm.compile_spir(source, clang, level), target=reader).data
    llvm.verify(data, own)
    wanted = signatures(llvm.dis(llvm.compile_spir(source, own, level), own))
    found = signatures(llvm.dis(data, own))
    assert len({handle for handles in wanted.values() for handle in handles}) == 19
    assert {n: h for n, h in found.items() if h} == {n: h for n, h in wanted.items() if h}


def test_the_way_back_leads_to_struct_pointers():
    there = llvm.migrated(llvm.case("spirv/old_images.ll", 14), target="llvm-spirv-19")
    assert there.needs_llvm == 16
    assert "WriteOnly" in disassemble(spirv_for(there.data, "llvm-spirv-14"))
    with pytest.raises(Obstructed, match=r'target\("spirv.Image"\)'):
        upgrade(there.data, Options(target="llvm-14"))


IMAGE = "%opencl.image2d_t addrspace(1)*"
OLD = f"""{llvm.SPIR}%opencl.image2d_t = type opaque
declare <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i({IMAGE}, i32, <2 x i32>)
declare void @_Z12write_imagei11ocl_image2dDv2_iDv4_i({IMAGE}, <2 x i32>, <4 x i32>)
declare i32 @_Z15get_image_width11ocl_image2d({IMAGE})
"""


def read(sampler, image="%a"):
    name = "_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i"
    return f"call <4 x i32> @{name}({IMAGE} {image}, i32 {sampler}, <2 x i32> undef)\n"


def write(image):
    name = "_Z12write_imagei11ocl_image2dDv2_iDv4_i"
    return f"call void @{name}({IMAGE} {image}, <2 x i32> undef, <4 x i32> undef)\n"


def function(body, name="f"):
    return f"define void @{name}({IMAGE} %a, {IMAGE} %b, i32 %n, i1 %c) {{\n{body}\nret void }}\n"


def old(text, target="llvm-spirv-14"):
    result = llvm.migrated(llvm.assemble(OLD + text, 14), target=target)
    llvm.verify(result.data, int(target[-2:]))
    return result


def test_a_library_has_the_access_that_its_uses_need():
    name = "_Z1f11ocl_image2d11ocl_image2dib"
    result = old(function(read(18) + write("%b"), name))
    assert "@_Z1f14ocl_image2d_ro14ocl_image2d_woib(" in llvm.dis(result.data, 14)
    assert not llvm.warnings(result)
    result = old(function(read(18), name))
    assert "@_Z1f14ocl_image2d_roS_ib(" in llvm.dis(result.data, 14)
    (warning,) = llvm.warnings(result)
    assert "nothing tells the access of its image2d_t" in warning


@pytest.mark.parametrize("target", ["llvm-spirv-14", "llvm-spirv-19"])
def test_samplers_are_chosen_between(target):
    body = f"""%s = select i1 %c, i32 18, i32 %n
        br i1 %c, label %one, label %two
        one: br label %two
        two: %t = phi i32 [20, %one], [%s, %0]
        {read("%t")}"""
    text = llvm.dis(old(function(body), target).data, int(target[-2:]))
    made = dict(re.findall(r"(%\d+) = call .*@__translate_sampler_initializer\(i32 (\d+)", text))
    chosen = re.findall(r"(?:select i1 %c,|phi) [^\n]*?(%\d+)", text)
    assert [made[value] for value in chosen] == ["18", "20"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (function("%s = or i32 %n, 16\n" + read("%s")), "sampler_t that is computed in @f"),
        (function("%s = add i32 %n, 1\n" + read("%n")), "sampler_t as an operand of arithmetic"),
        (
            "@s = external addrspace(2) constant i32\n"
            + function("%s = load i32, i32 addrspace(2)* @s\n" + read("%s")),
            "sampler_t in memory that is no variable of its own",
        ),
        (
            function(f"%e = icmp eq {IMAGE} %a, %b\n" + read(18)),
            "image2d_t as an operand of a comparison",
        ),
        (
            function(read(18)) + "@p = addrspace(1) global i64 ptrtoint "
            f"(void ({IMAGE}, {IMAGE}, i32, i1)* @f to i64)",
            "passed through a function pointer in @f",
        ),
        (
            function("", "g")
            + function(
                f"call void @g({IMAGE} %a, {IMAGE} %a, i32 0, i1 0)\n"
                f"call void @g({IMAGE} %b, {IMAGE} %b, i32 0, i1 0)\n"
            )
            .replace("define", "define spir_kernel")
            .replace(" {", " !kernel_arg_access_qual !0 {")
            + '!0 = !{!"read_only", !"write_only", !"none", !"none"}',
            "both read_only image2d_t and write_only image2d_t in @g",
        ),
    ],
)
def test_what_has_no_new_form_is_refused(text, cause):
    with pytest.raises(Obstructed, match=cause):
        old(text, "llvm-spirv-19")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_only_the_translators_enqueue_a_kernel(level, tmp_path):
    source = tmp_path / "k.cl"
    source.write_text(
        "kernel void k(global int *n) {"
        "enqueue_kernel(get_default_queue(), 0, ndrange_1D(2), ^(local void *p) { *n = 1; }, 4u); }"
    )
    data = llvm.compile_spir(source, 22, level)
    for reader in ("llvm-spirv-15", "llvm-spirv-19"):
        assert "OpEnqueueKernel" in disassemble(spirv_for(data, reader))
    with pytest.raises(Obstructed, match="@__enqueue_kernel_varargs, on a device queue, in @"):
        spirv_for(data, "llc-spirv-22")


CALL_OF_ANOTHER_TYPE = """declare spir_func i32 @__enqueue_kernel_basic(ptr, ptr addrspace(4))
define spir_func void @f(ptr %queue, ptr %range) {{
  call spir_func i32 @__enqueue_kernel_basic(ptr %queue{})
  ret void
}}"""


def test_a_call_of_another_type_gets_its_pointers_cast():
    data = llvm.assemble(llvm.SPIR + CALL_OF_ANOTHER_TYPE.format(", ptr %range"))
    printed = llvm.dis(llvm.migrated(data, target="llvm-spirv-19").data)
    assert "addrspacecast ptr %range to ptr addrspace(4)" in printed
    assert '(target("spirv.Queue") %queue, ptr addrspace(4) %' in printed


@pytest.mark.parametrize("others", ["", ", i32 0"])
def test_a_call_of_another_type_is_refused_if_no_cast_helps(others):
    data = llvm.assemble(llvm.SPIR + CALL_OF_ANOTHER_TYPE.format(others))
    with pytest.raises(Obstructed, match="in a call of another type"):
        llvm.migrated(data, target="llvm-spirv-19")
