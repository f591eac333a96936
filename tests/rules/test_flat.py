"""`--from-map flat`, `--kernel`, and the repairs for SPIR-V. tests/spirv runs the results."""

import re

import pytest

from formats.errors import Refusal
from migrate import Options, upgrade
from tests import llvm
from tests.tools import SOURCES, bcmigrate, run, sample, tool

FLAT = {"from_map": "flat", "address_map": "private-zero"}
REPAIR = {"target": "llvm-spirv-19"}


def migrated(text, version=19, triple=llvm.SPIR, **options):
    """The verified text."""
    data = llvm.migrated(llvm.assemble(triple + text, version), **options).data
    llvm.verify(data, 19 if "target" in options else version)
    return llvm.dis(data, 19 if "target" in options else version)


def warned(data, **options):
    found = llvm.migrated(data, **options).findings
    return {f.warning_name: f.message for f in found if f.kind == "warning"}


def compiled(name, version, *options):
    return llvm.compile_spir(SOURCES / "flat" / name, version, "-w", *options)


@pytest.mark.parametrize("version", sample([14, 15, 19, 22, 23], 3))
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_every_map_is_reached_and_leads_to_the_same_private_zero(version, level):
    data = compiled("pointers.c", version, level, "-g")
    direct = llvm.migrated(data, kernel="k", **FLAT)
    assert any("no way back" in f.message for f in direct.findings if f.kind == "note")
    assert not llvm.warnings(llvm.migrated(direct.data, address_map="generic-zero"))
    llvm.verify(direct.data, version)
    for other in ("generic-zero", "amdgpu"):
        there = llvm.migrated(data, kernel="k", from_map="flat", address_map=other)
        assert not llvm.warnings(there)
        llvm.verify(there.data, version)
        back = llvm.migrated(there.data, kernel="k", **FLAT).data
        assert llvm.dis(back, version) == llvm.dis(direct.data, version)


@pytest.mark.parametrize("version", [7, 14])
def test_typed_pointers_to_functions_and_by_value_calls(version):
    text = migrated(
        """%S = type { i32, i32 }
        @s = global %S zeroinitializer
        @table = global [1 x void (%S*)*] [void (%S*)* @f]
        @other = alias void (%S*), void (%S*)* @f
        @field = alias i32, i32* getelementptr (%S, %S* @s, i32 0, i32 1)
        @llvm.global_ctors = appending global [1 x { i32, void ()*, i8* }]
          [{ i32, void ()*, i8* } { i32 1, void ()* @g, i8* null }]
        declare void @old(...)
        define void @f(%S* byval %s) { store %S* %s, %S** undef  ret void }
        define void @g() {
          %p = load void (%S*)*, void (%S*)** bitcast ([1 x void (%S*)*]* @table to void (%S*)**)
          call void %p(%S* byval @s)
          call void @other(%S* byval @s)
          call void bitcast (void (...)* @old to void (i32*)*)(i32* @field)
          ret void
        }""".replace("byval", "byval(%S)" if version > 8 else "byval"),
        version,
        **FLAT,
    )
    assert "define void @f(%S* byval" in text
    assert "@field = alias i32, " in text
    assert "call addrspace(4)" not in text
    assert len(re.findall("call void @llvm.memcpy.p0i8.p4i8", text)) == 2


def test_names_follow_for_builtins_and_stay_for_classes_and_kernels():
    text = migrated(
        """declare float @_Z5fractfPf(float, ptr)
        declare <4 x float> @_Z6vload4mPKf(i64, ptr)
        declare void @_Z1aPiS_(ptr, ptr)
        declare i32 @_ZNK1V3sumEPi(ptr, ptr)
        define void @_Z1kPi(ptr %p) { ret void }""",
        kernel="_Z1kPi",
        **FLAT,
    )
    assert re.findall(r"@(\w+)", text) == [
        *("_Z5fractfPU3AS4f", "_Z6vload4mPU3AS4Kf", "_Z1aPU3AS4iS0_", "_ZNK1V3sumEPi", "_Z1kPi")
    ]


def test_overloads_that_become_one_are_merged():
    text = migrated(
        """declare float @_Z5fractfPf(float, ptr)
        declare float @_Z5fractfPU3AS4f(float, ptr addrspace(4))
        define void @f(ptr %p, ptr addrspace(2) %c) {
          %g = addrspacecast ptr %p to ptr addrspace(4)
          call float @_Z5fractfPf(float 0.0, ptr %p)
          call float @_Z5fractfPU3AS4f(float 0.0, ptr addrspace(4) %g)
          call void @llvm.memcpy.p0.p2.i64(ptr %p, ptr addrspace(2) %c, i64 4, i1 0)
          call void @llvm.memcpy.p0.p1.i64(ptr %p, ptr addrspace(1) null, i64 4, i1 0)
          ret void
        }""",
        **FLAT,
    )
    assert re.findall(r"declare .*@([\w.]+)", text) == ["_Z5fractfPU3AS4f", "llvm.memcpy.p4.p1.i64"]


def test_constant_memory_stays_unless_it_is_cast_or_shared():
    user = """@t = {} addrspace(2) constant i32 1
    define spir_kernel void @k(ptr addrspace(2) %c) {{ load i32, ptr addrspace(2) @t  ret void }}"""
    assert "addrspace(1)" not in migrated(user.format("internal"), **FLAT)
    assert "addrspace(2)" not in migrated(user.format(""), **FLAT)


def test_the_stack_stays_private():
    text = migrated(
        """define void @f(i32 %n, i1 %c, ...) {
          %a = alloca i32
          %list = alloca ptr
          call void @llvm.lifetime.start.p0(i64 4, ptr %a)
          %top = call ptr @llvm.stacksave.p0()
          call void @llvm.va_start.p0(ptr %list)
          %v = va_arg ptr %list, ptr
          call void @llvm.stackrestore.p0(ptr %top)
          ret void
        }
        define void @g(i1 %c) {
          %a = alloca i32
          %b = alloca i32
          %p = select i1 %c, ptr %a, ptr %b
          call void @llvm.lifetime.start.p0(i64 4, ptr %p)
          call void @llvm.lifetime.end.p0(i64 4, ptr %a)
          ret void
        }""",
        **FLAT,
    )
    assert re.findall(r"call .*@llvm\.([\w.]+)", text) == [
        *("lifetime.start.p0", "stacksave.p0", "va_start.p0", "stackrestore.p0")
    ]
    assert "@llvm.lifetime.start.p0(i64 4, ptr %a)" in text


def test_virtual_functions_and_exceptions_verify(tmp_path):
    source = tmp_path / "v.cpp"
    source.write_text(
        """struct A { virtual int f(int *p) { return *p; } virtual ~A() {} };
        struct B : virtual A { int f(int *p) override { if (*p) throw 1; return 2; } };
        STORAGE int t; static B b;
        int g(A *a) {
          try { return a->f(&t) + b.f(&t) + !dynamic_cast<B *>(a); } catch (int) { return 0; }
        }"""
    )
    for version, target in [(19, "x86_64-linux-gnu"), (22, "spir64")]:
        clang = [tool("clang", version), f"--target={target}", "-g", "-c", "-emit-llvm"]
        clang += ["-DSTORAGE=" + "thread_local" * (target != "spir64")]
        data = llvm.migrated(run(*clang, source, "-o", "-"), **FLAT).data
        llvm.verify(data, version)
        assert re.search(r"@_ZTV1B = .*addrspace\(1\) constant", llvm.dis(data, version))


def test_a_kernel_that_is_called_hands_its_facts_to_a_wrapper():
    text = migrated(
        """define spir_kernel void @k(ptr %p) !reqd_work_group_size !0 !kernel_arg_addr_space !1 {
          ret void
        }
        define void @f(ptr %p) { call spir_kernel void @k(ptr %p)  ret void }
        !0 = !{i32 2, i32 1, i32 1}
        !1 = !{i32 0}""",
        **FLAT,
    )
    assert "define internal spir_func void @k.body(ptr addrspace(4) %p) {" in text
    kernel = re.search(r"define spir_kernel void @k\(ptr addrspace\(1\) %0\)(.*)", text)[1]
    nodes = dict(re.findall(r"^(!\d+) = (.*)", text, re.MULTILINE))
    assert {name: nodes[node] for name, node in re.findall(r"!([a-z_]+) (!\d+)", kernel)} == {
        "reqd_work_group_size": "!{i32 2, i32 1, i32 1}",
        "kernel_arg_addr_space": "!{i32 1}",
    }


@pytest.mark.parametrize(
    ("text", "triple", "cause"),
    [
        ("define i32 @k() { ret i32 0 }", llvm.SPIR, "returns a value"),
        ("declare void @k()\ndefine void @f() { call void @k() ret void }", llvm.SPIR, "link"),
        ("define void @k() { ret void }", llvm.NVPTX, "--from-map"),
    ],
)
def test_what_cannot_be_a_kernel_is_refused(text, triple, cause):
    with pytest.raises(Refusal, match=cause):
        migrated(text, triple=triple, kernel="k")


def test_the_command_line_names_a_kernel_that_no_input_has(tmp_path):
    library, user = tmp_path / "lib.bc", tmp_path / "user.bc"
    library.write_bytes(compiled("split_lib.c", 19))
    user.write_bytes(llvm.case("flat/split_user.ll"))
    flags = "--from-map", "flat", "--kernel", "k", "--kernel=typo", "--out-dir", tmp_path / "out"
    said = bcmigrate("upgrade", library, user, *flags).stderr.decode()
    assert re.findall(r"--kernel (\w+)", said) == ["typo"]
    assert "no way back" in said
    assert "[unknown-kernel]" in bcmigrate("upgrade", user, *flags).stderr.decode()
    assert b"flat: --from-map" in bcmigrate("inspect", user, "--from-map", "flat").stdout
    with pytest.raises(ValueError, match="only goes with --from-map"):
        Options(address_map="flat")


WEB = """@t = internal addrspace(SPACE) constant [2 x i32] [i32 1, i32 2]
@u = internal addrspace(SPACE) constant [2 x i32] [i32 3, i32 4]
declare void @llvm.memcpy.p0i8.pSPACEi8.i64(i8*, i8 addrspace(SPACE)*, i64, i1)
declare i32 @_Z10atomic_incPVi(i32*)
define internal i32* @same(i32* returned %p) { ret i32* %p }
define spir_kernel void @k(i32* %out, i1 %c) {
entry:
  %own = alloca i32
  %slot = alloca i32*
  %bytes = bitcast i32* %own to i8*
  call void @llvm.memcpy.p0i8.pSPACEi8.i64(i8* %bytes, i8 addrspace(SPACE)*
    bitcast ([2 x i32] addrspace(SPACE)* @t to i8 addrspace(SPACE)*), i64 4, i1 0)
  %either = select i1 %c, [2 x i32] addrspace(SPACE)* @t, [2 x i32] addrspace(SPACE)* @u
  %first = CAST [2 x i32] addrspace(SPACE)* %either to i32*
  store i32* %first, i32** %slot
  br label %loop
loop:
  %p = phi i32* [ %own, %entry ], [ %next, %loop ]
  %held = load i32*, i32** %slot
  %q = call i32* @same(i32* %held)
  %next = getelementptr i32, i32* %q, i64 1
  %n = load i32, i32* %p
  store i32 %n, i32* %out
  call i32 @_Z10atomic_incPVi(i32* %out)
  %done = icmp eq i32* %p, null
  br i1 %done, label %end, label %loop
end:
  ret void
}"""


@pytest.mark.parametrize("version", [14, 19])
@pytest.mark.parametrize("space", "0123")
def test_an_illegal_cast_is_followed_through_phis_variables_and_calls(space, version):
    text = WEB.replace("SPACE", space).replace(
        "CAST", "addrspacecast" if space > "0" else "bitcast"
    )
    data = llvm.assemble(llvm.SPIR + text, version)
    assert "flat-space" in warned(data)
    result = llvm.migrated(data, **REPAIR).data
    llvm.verify(result, 19)
    assert not warned(result)
    assert "define internal ptr addrspace(4) @same(ptr addrspace(4) %p)" in llvm.dis(result)
    assert "@_Z10atomic_incPU3AS4Vi" in llvm.dis(result)


def test_a_function_that_others_can_call_by_an_alias_keeps_its_signature():
    text = WEB.replace("SPACE", "1").replace("CAST", "addrspacecast")
    with pytest.raises(Refusal, match="is passed to @same"):
        migrated(text + "@exported = alias i32* (i32*), i32* (i32*)* @same", **REPAIR)


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ("store ptr @n, ptr %p", "is stored in memory"),
        ("call void @outside(ptr @n)", "is passed to @outside"),
        ("%i = ptrtoint ptr @n to i64\n%q = inttoptr i64 %i to ptr", "becomes an integer"),
        ("store i64 ptrtoint (ptr @n to i64), ptr %p\n%q = inttoptr i64 %x to ptr", "integer"),
        ("store [1 x ptr] [ptr @n], ptr %p", "cast from address space 1 to 0"),
    ],
)
def test_a_private_variable_that_leaves_the_module_is_flat_or_refused(use, cause):
    text = f"""@n = global i32 0
    declare void @outside(ptr)
    define void @f(ptr %p, i64 %x) {{ {use}  ret void }}"""
    with pytest.raises(Refusal, match=f"{cause}.*--from-map flat"):
        migrated(text, **REPAIR)
    assert "@n = addrspace(1) global" in migrated(text, from_map="flat", **REPAIR)


GENERIC_ZERO = """target datalayout = "e-i64:64-A4"
@n = global i32 0
@s = internal addrspace(2) constant [2 x i8] c"a\\00"
@table = addrspace(1) global ptr addrspacecast (ptr addrspace(2) @s to ptr)
declare void @outside(ptr, ptr, ptr)
define spir_kernel void @k(ptr %p, ptr addrspace(2) %c) {
  %g = addrspacecast ptr addrspace(2) %c to ptr
  call void @outside(ptr %p, ptr @n, ptr %g)
  ret void
}"""


def test_a_plain_remap_warns_and_reverses_where_a_spirv_target_repairs():
    data = llvm.assemble(llvm.SPIR + GENERIC_ZERO)
    options = {"address_map": "private-zero"}
    assert warned(data, **options).keys() == {"private-global", "flat-space", "illegal-cast"}
    back = upgrade(upgrade(data, Options(**options)).data, Options(target="adaptivecpp")).data
    assert llvm.dis(back) == llvm.dis(data)
    assert not warned(data, **REPAIR)
    text = migrated(GENERIC_ZERO, **REPAIR)
    assert "addrspace(2)" not in text
    assert "@k(ptr addrspace(1) %p, ptr addrspace(1) %c)" in text
    assert "@n = addrspace(1) global" in text


@pytest.mark.parametrize(
    "text",
    [
        "@p = addrspace(1) global ptr addrspacecast (ptr addrspace(1) @g to ptr)",
        "define ptr @f() { ret ptr addrspacecast (ptr addrspace(1) @g to ptr) }",
        """define <2 x ptr> @f(<2 x ptr addrspace(1)> %v) {
          %r = addrspacecast <2 x ptr addrspace(1)> %v to <2 x ptr>
          ret <2 x ptr> %r
        }""",
    ],
)
def test_the_warning_sees_a_cast_of_any_value_and_names_the_flag(text):
    data = llvm.assemble(f"{llvm.SPIR}@g = addrspace(1) global i32 0\n{text}")
    assert "--from-map flat" in warned(data)["flat-space"]
    assert not warned(data, from_map="flat")


def test_a_link_of_flat_code_with_migrated_code_is_refused(tmp_path):
    library = llvm.migrated(compiled("split_lib.c", 19), **FLAT).data
    with pytest.raises(Refusal, match="@k and @add disagree"):
        upgrade(
            llvm.link([library, llvm.case("flat/split_user.ll")], 19, tmp_path), Options(**FLAT)
        )


def test_a_summary_for_lto_goes_with_what_it_lists(tmp_path):
    source = tmp_path / "k.c"
    source.write_text("__attribute__((used)) static void f(void) {} void k(int *p) { *p = 1; }")
    data = llvm.migrated(
        llvm.compile_spir(source, 19, "-flto=thin"), from_map="flat", **REPAIR
    ).data
    assert "llvm.compiler.used" not in llvm.dis(data)


def test_flat_code_may_cast_its_stack_to_the_generic_space_already():
    text = """declare void @use(ptr addrspace(4), ptr addrspace(4))
    define void @f() {
      %a = alloca [2 x i32]
      %second = getelementptr i32, ptr %a, i32 1
      %p = addrspacecast ptr %a to ptr addrspace(4)
      %q = addrspacecast ptr %second to ptr addrspace(4)
      call void @use(ptr addrspace(4) %p, ptr addrspace(4) %q)
      ret void
    }"""
    assert migrated(text, **FLAT).count("addrspacecast") == 1


def test_flat_code_with_swifterror_is_refused():
    with pytest.raises(Refusal, match="swifterror"):
        migrated("declare void @f(ptr swifterror)", **FLAT)


def test_a_load_of_a_private_variable_needs_no_cast():
    text = "@n = global i32 1\ndefine i32 @f() {\n%v = load i32, ptr @n\nret i32 %v }"
    result = upgrade(llvm.assemble(llvm.SPIR + text), Options(**REPAIR))
    assert "load i32, ptr addrspace(1) @n" in llvm.dis(result.data)
    assert not any("casts" in finding.message for finding in result.findings)


@pytest.mark.parametrize("version", [14, 19])
@pytest.mark.parametrize("options", [{}, FLAT, REPAIR], ids=["remap", "flat", "repair"])
def test_metadata_may_name_a_list_of_used_symbols(options, version):
    text = """@n = global i8 0
    @llvm.used = appending global [1 x i8*] [i8* @n], section "llvm.metadata"
    !llvm.asan.globals = !{!0}
    !0 = !{[1 x i8*]* @llvm.used}"""
    assert re.search(r"!\{.* @llvm.used\}", migrated(text, version, **options))


@pytest.mark.parametrize("options", [FLAT, {}], ids=["flat", "remap"])
def test_a_declared_list_of_constructors_gets_the_type_of_a_defined_one(options):
    declared = "@llvm.global_ctors = external global [1 x { i32, ptr, ptr }]"
    defined = declared.replace("external", "appending") + " zeroinitializer"
    texts = (migrated(source, **options) for source in (declared, defined))
    types = {re.search(r"@llvm.global_ctors = \w+ (.*?\])", text)[1] for text in texts}
    assert len(types) == 1
