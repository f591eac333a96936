"""`--from-map`, and the warnings of a module that may not be what it seems."""

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.llvm import SPIR, migrated, warnings
from tests.rules.test_address_spaces import spirv
from tests.tools import SOURCES, frozen

BACK = {"address_map": "private-zero"}


def kinds(result):
    return [finding.warning_name for finding in result.findings if finding.kind == "warning"]


@pytest.mark.parametrize("version", [15, 19, 22])
def test_allocas_that_name_the_private_space_need_no_layout(version):
    data = llvm.case("spir-faults/alloca5.ll", version)
    with pytest.raises(Refusal, match="Name its map with --from-map"):
        upgrade(data)
    with pytest.raises(Refusal, match="no single map"):
        upgrade(data, Options(from_map="generic-zero"))
    options = {"from_map": "amdgpu", "target": f"llvm-{version}", "strict": True}
    result = migrated(data, verify=True, **options).data
    assert "%a = alloca i32, align 4\n" in llvm.dis(result, version)
    assert "%f = addrspacecast ptr %a to ptr addrspace(4)" in llvm.load(result)
    assert version != 15 or spirv(result).returncode == 0
    back = migrated(result, address_map="amdgpu").data
    assert llvm.dis(back, 22).partition("\n!bcmigrate")[0] == llvm.dis(data, 22)
    # LLVM writes the alloca again without its space, so the old layout no longer fits.
    rewritten = migrated(llvm.opt(result, version), address_map="amdgpu", verify=True).data
    assert "%a = alloca i32, align 4, addrspace(5)" in llvm.load(rewritten)
    assert "addrspace(4)" in llvm.load(migrated(data, from_map="amdgpu", verify=True).data)


@pytest.mark.parametrize("from_map", ["generic-zero", "amdgpu"])
def test_a_from_map_that_moves_only_one_of_two_modules_is_a_warning(from_map):
    options = {"from_map": from_map, **BACK}
    library = llvm.compile_spir(SOURCES / "spir-faults/split_lib.c", 19, "-O1")
    assert migrated(library, strict=True, **options).changed
    user = migrated(llvm.case("spir-faults/split_user.ll"), **options)
    assert (user.changed, kinds(user)) == (False, ["unused-from-map"])


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("private-zero", "generic-zero"),
        ("generic-zero", "private-zero"),
        ("amdgpu", "private-zero"),
    ],
)
def test_a_module_that_shows_that_it_has_moved_gets_none(source, target):
    start = migrated(frozen("llvm-19/pointers"), address_map=source).data
    assert migrated(start, from_map=source, address_map=target, strict=True).changed


def test_a_from_map_without_a_destination_is_a_warning():
    result = migrated(
        frozen("llvm-19/pointers"), from_map="generic-zero", target="libnvvm", keep_format=True
    )
    assert "unused-from-map" in kinds(result)


@pytest.mark.parametrize("target", ["llvm-19", "adaptivecpp"])
@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ((SOURCES / "spir-faults/flat_global.ll").read_text(), "private-global"),
        (f"{SPIR}@g = addrspace(4) global i8 0", "private-global"),
        (f"{SPIR}define spir_kernel void @k(ptr %p) {{ ret void }}", "flat-space"),
        (f"{SPIR}define spir_kernel void @k(ptr addrspace(4) %p) {{ ret void }}", "flat-space"),
        (f"{SPIR}declare ptr @malloc(i64)", "flat-space"),
    ],
    ids=["private global", "generic global", "private argument", "generic argument", "malloc"],
)
def test_a_named_reader_gets_spirvs_warnings_whether_or_not_anything_moves(text, kind, target):
    data = llvm.assemble(text)
    for start in (data, migrated(data).data):
        assert kinds(migrated(start, target=target)) == [kind]
    assert not warnings(migrated(data, **BACK))
    assert not warnings(migrated(data, target=target, ignore=[kind], strict=True))


@pytest.mark.parametrize("version", [14, 15, 19, 22])
def test_opencl_gets_none_of_them(version):
    for path in SOURCES.glob("spir/*.cl*"):
        assert not warnings(migrated(llvm.compile_spir(path, version), target=f"llvm-{version}"))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("stray-function", "define void @f() addrspace(1) { ret void }"),
        ("unread-name", "declare void @_Z1fPU3AS4$(ptr addrspace(4))"),
        ("name-in-assembly", 'module asm "call _Z1fPi"'),
    ],
)
def test_a_warning_is_ignored_by_its_name(kind, text):
    data = llvm.assemble(SPIR + text)
    assert kinds(migrated(data)) == [kind]
    assert migrated(data, ignore=[kind], strict=True).data == migrated(data).data


@pytest.mark.parametrize("version", [14, 15, 16, 22])
def test_a_kernels_handle_is_no_private_pointer(version, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *o, queue_t q) {}")
    assert not warnings(migrated(llvm.compile_spir(tmp_path / "k.cl", version), target="llvm-22"))
