import re

import pytest

from migrate import Refusal, upgrade
from tests import llvm
from tests.formats.mangling.overloads import overloads
from tests.llvm import SPIR, migrated, warnings
from tests.tools import SOURCES, frozen, run, tool

BACK = {"address_map": "private-zero"}


def names(data, start="de(?:fine|clare)"):
    return set(re.findall(rf"^{start} .*?@(_Z\w+)", llvm.dis(data, 22), re.MULTILINE))


@pytest.mark.parametrize("source", ["mangle.cl", "pointers.cl", "classes.clcpp", 1, 2, 3, 4])
def test_names_equal_clangs_own_for_amdgcn(source, tmp_path):
    path = SOURCES / "spir" / str(source)
    if isinstance(source, int):
        path = tmp_path / ("generated.clcpp" if source % 2 else "generated.cl")
        path.write_text(overloads(source, cxx=bool(source % 2)))
    data = llvm.compile_spir(path, 22)
    result = migrated(data, address_map="amdgpu").data
    assert names(result) == names(
        llvm.compile_spir(path, 22, "-nogpulib", target="amdgcn-amd-amdhsa")
    )
    assert llvm.dis(migrated(result, **BACK).data, 22) == llvm.dis(data, 22)


@pytest.mark.parametrize(
    "options", [{}, {"target": "adaptivecpp"}, {"address_map": "amdgpu"}], ids=str
)
def test_a_kernel_and_a_library_that_move_separately_still_link(options, tmp_path):
    library = """#define O __attribute__((overloadable))
        O float fract(float x, private float *p) { return 1; }
        O float fract(float x, generic float *p) { return 2; }
        O float fract(float x, constant float *p) { return 3; }"""
    user = (
        re.sub(r" \{.*", ";", library)
        + """
        kernel void k(global float *o, constant float *c) {
          float p; o[0] = fract(0.f, &p); o[1] = fract(0.f, o); o[2] = fract(0.f, c); }"""
    )
    modules = []
    for version, source in ((14, library), (22, user)):
        (tmp_path / "s.cl").write_text(source)
        data = llvm.compile_spir(tmp_path / "s.cl", version, "-cl-no-stdinc", "-O1")
        modules.append(migrated(data, **options).data)
    linked = llvm.link(modules, 22, tmp_path)
    assert not names(linked, "declare")
    stores = re.findall(
        r"store float (\d)", llvm.opt(linked, 22, "-O2", "-S", "-vectorize-slp=0").decode()
    )
    assert stores[:3] == ["1", "2", "3"]


def test_names_trade_places_and_comdats_follow():
    for producer in (4, 14):
        text = llvm.load(migrated(frozen(f"llvm-{producer}/typed")).data)
        assert "$_Z4loadPU3AS4i = comdat any" in text
        assert "@_Z4loadPU3AS4i(ptr addrspace(4) %p) addrspace(4) comdat {" in text
        assert "define spir_func i32 @_Z4loadPi(ptr %p)" in text


@pytest.mark.parametrize(
    "declaration",
    ["@_Z1gPi(ptr addrspace(4))", "@_Z1aPiS_(ptr, ptr)", "@_Z1fPKU3AS4f(ptr addrspace(4))"],
    ids=["SYCL", "llvm-spirv", "SPIR 1.2"],
)
def test_the_marker_records_a_way_back_that_is_not_in_the_name(declaration):
    data = llvm.assemble(f"{SPIR}declare void {declaration}")
    there = migrated(data).data
    assert '!"v1", !"name", !"private-zero"' in llvm.dis(there)
    for start in (there, migrated(there, address_map="amdgpu").data):
        assert llvm.dis(migrated(start, **BACK).data) == llvm.dis(data)


def test_sycl_and_llvm_spirv_modules_come_back(tmp_path):
    source = b"""[[clang::sycl_external]] int g(int *p, int *q) { return *p + *q; }
        struct C { int v; [[clang::sycl_external]] int m(int &r) const; };
        int C::m(int &r) const { return v + r; }
        [[clang::sycl_external]] int h([[clang::opencl_private]] int *p) { return *p; }"""
    command = [tool("clang", 22), "-cc1", "-triple", "spir64", "-fsycl-is-device", "-xc++", "-"]
    sycl = run(*command, "-debug-info-kind=limited", "-emit-llvm-bc", "-o", "-", stdin=source)
    data = llvm.compile_spir(SOURCES / "spir/pointers.cl", 15, "-Xclang", "-no-opaque-pointers")
    translator, binary = tool("llvm-spirv", 15), tmp_path / "m.spv"
    run(translator, "-", "-o", binary, stdin=data)
    translated = run(translator, "-r", "--spirv-target-env=SPV-IR", binary, "-o", "-")
    assert "_Z1gPiS_" in names(migrated(sycl).data)
    for data in (sycl, translated):
        assert names(migrated(data).data) != names(data)
        assert llvm.dis(migrated(migrated(data).data, **BACK).data, 22) == llvm.dis(data, 22)


def test_a_name_that_cannot_be_parsed_is_a_warning_and_a_collision_a_refusal():
    result = migrated(llvm.assemble(f"{SPIR}declare void @_Z1fPU3AS4$(ptr addrspace(4))"))
    assert "may carry an address space, and is kept" in warnings(result)[0]
    pair = "declare void @_Z1gPi(ptr addrspace(4))\ndeclare void @_Z1gPU3AS4i(ptr addrspace(4))"
    with pytest.raises(Refusal, match="would both be named _Z1gPi"):
        upgrade(llvm.assemble(SPIR + pair))


def test_ignoring_the_rule_keeps_names_and_a_later_run_catches_up():
    data = frozen("llvm-22/mangle")
    kept = migrated(data, ignore=["mangled-names"]).data
    assert names(kept) == names(data)
    assert llvm.dis(migrated(kept).data, 22) == llvm.dis(migrated(data).data, 22)
    for options in ({}, {"ignore": ["mangled-names"]}):
        assert llvm.dis(migrated(kept, **BACK, **options).data, 22) == llvm.dis(data, 22)
    assert not migrated(data, select=["mangled-names"]).changed


def test_another_user_of_a_linkage_names_string_keeps_it():
    text = llvm.dis(llvm.compile_spir(SOURCES / "spir/mangle.cl", 19, "-g"))
    data = llvm.assemble(text + '!mine = !{!9999}\n!9999 = !{!"_Z1aPiS0_"}')
    after = llvm.dis(migrated(data).data)
    assert '= !{!"_Z1aPiS0_"}' in after
    assert 'linkageName: "_Z1aPU3AS4iS0_"' in after
