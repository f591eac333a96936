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


def test_a_name_that_is_kept_on_the_way_there_is_kept_on_the_way_back():
    data = llvm.assemble(f"{SPIR}declare void @_Z1fPU3AS4i(ptr)")
    there = migrated(data)
    assert "contradict the function's type" in warnings(there)[0]
    assert names(migrated(there.data, **BACK).data) == names(there.data) == {"_Z1fPU3AS4i"}


def test_ignoring_the_rule_keeps_names_and_a_later_run_catches_up():
    data = frozen("llvm-22/mangle")
    kept = migrated(data, ignore=["mangled-names"]).data
    assert names(kept) == names(data)
    assert llvm.dis(migrated(kept).data, 22) == llvm.dis(migrated(data).data, 22)
    for options in ({}, {"ignore": ["mangled-names"]}):
        assert llvm.dis(migrated(kept, **BACK, **options).data, 22) == llvm.dis(data, 22)
    assert not migrated(data, select=["mangled-names"]).changed


@pytest.mark.parametrize(
    "source", ["spir-faults/amdgpu_names.cl", "spir/mangle.cl", "spir/classes.clcpp"]
)
@pytest.mark.parametrize("version", [15, 20, 21])
def test_names_for_amdgpu_are_spelled_as_the_targets_clang_does(version, source):
    data = llvm.compile_spir(SOURCES / source, 15)
    result = migrated(data, address_map="amdgpu", target=f"llvm-{version}").data
    own = llvm.compile_spir(SOURCES / source, version, "-nogpulib", target="amdgcn-amd-amdhsa")
    assert names(result) == names(own)
    for earlier in ({}, {"target": "llvm-15"}):
        start = migrated(data, address_map="amdgpu", **earlier).data
        again = migrated(start, address_map="amdgpu", target=f"llvm-{version}").data
        assert llvm.dis(again, 15) == llvm.dis(result, 15)
    assert llvm.dis(migrated(result, **BACK).data, 15) == llvm.dis(data, 15)


def variables(text):
    return set(re.findall(r"^@(_Z\w+) =", text, re.MULTILINE))


@pytest.mark.parametrize("options", [{}, {"address_map": "amdgpu"}], ids=str)
@pytest.mark.parametrize("version", [14, 19, 22])
def test_what_a_hip_host_registers_keeps_its_name(version, options, tmp_path):
    source = tmp_path / "var.hip"
    source.write_text(
        (SOURCES / "spir-faults/hip_var.hip").read_text()
        + """template<class T> extern __device__ T elsewhere;
        using Constant = __attribute__((address_space(2))) int *;
        __global__ void more(int *p) { *p = *elsewhere<int*> + !slot<Constant>; }
        void *also() { return &slot<Constant>; }
        extern "C" int hipLaunchKernel(...);"""
    )
    clang = [tool("clang", version), "-cc1", "-xhip", "-fgpu-rdc", source, "-o", "-"]
    host = run(*clang, "-triple", "x86_64-linux-gnu", "-emit-llvm").decode()
    registered = set(re.findall(r'c"(_Z\w+)\\00"', host))
    assert {"_Z4slotIPiE", "_Z4slotIPU3AS2iE", "_Z1kPi"} <= registered
    device = ["-triple", "spirv64", "-fcuda-is-device", "-debug-info-kind=limited"]
    data = run(*clang, *device, "-emit-llvm-bc")
    result = migrated(data, **options).data
    after = llvm.dis(result, 22)
    assert registered <= variables(after) | names(result)
    assert variables(after) == variables(llvm.dis(data, 22)) > {"_ZZ3getPiE1n", "_Z9elsewhereIPiE"}
    assert llvm.dis(migrated(result, **BACK).data, 22) == llvm.dis(data, 22)


@pytest.mark.parametrize(("language", "kept"), [(["-fsycl-is-device"], True), ([], False)])
def test_a_static_local_is_spelled_as_its_function(language, kept):
    source = (
        b"[[clang::sycl_external]] const int *get(int *) { static const int n = 3; return &n; }"
    )
    command = [tool("clang", 22), "-cc1", "-triple", "spir64", *language, "-xc++", "-"]
    result = migrated(run(*command, "-emit-llvm-bc", "-o", "-", stdin=source)).data
    (function,) = names(result)
    assert (function == "_Z3getPi") == kept
    assert variables(llvm.dis(result, 22)) == {f"_ZZ{function[2:]}E1n"}


@pytest.mark.parametrize("convention", ["spir_kernel", "amdgpu_kernel", "ptx_kernel"])
def test_a_kernel_and_its_alias_keep_their_names(convention):
    text = f"""{SPIR}define {convention} void @_Z1kPU3AS2i(ptr addrspace(2) %p) {{ ret void }}
        @_Z1aPU3AS2i = alias void (ptr addrspace(2)), ptr @_Z1kPU3AS2i"""
    after = llvm.dis(migrated(llvm.assemble(text), address_map="amdgpu").data)
    assert "@_Z1aPU3AS2i = alias void (ptr addrspace(4)), ptr @_Z1kPU3AS2i" in after
