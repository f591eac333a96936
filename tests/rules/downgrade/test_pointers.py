"""Opaque pointers become typed. LLVM 14 judges most of it, since it lacks little else."""

import re

import pytest

from formats.ir import BitcodeFile
from formats.ir.schema import ModuleCode
from formats.ir.schema.module import EXPLICIT_TYPE
from migrate import FormatError, Options, upgrade
from tests import llvm, producers
from tests.rules.downgrade.test_records import case, status
from tests.tools import real_inputs, run, sample, tool


def down(source, target=14, producer=22):
    data = llvm.assemble(source, producer) if isinstance(source, str) else source
    result = llvm.migrated(data, target=f"llvm-{target}").data
    llvm.verify(result, target)
    return result


def text(source, target=14):
    return llvm.dis(down(source, target), target)


@pytest.mark.parametrize("producer", [15, 22, 23])
@pytest.mark.parametrize("name", ["typed-pointers", "typed-pointers-corners"])
def test_main_returns_0(name, producer, tmp_path):
    source = case(name)
    if producer == 15:
        source = source.replace("va_start.p0", "va_start")
    assert status(down(source, 14, producer), 14, tmp_path) == 0


@pytest.mark.parametrize(
    ("casts", "body"),
    [
        (0, "%a = alloca i32\n store i32 1, ptr %a\n %v = load i32, ptr %a"),
        (0, "%v = load i8, ptr %p\n %w = load i32, ptr @g\n store i16 0, ptr @g"),
        (0, "%q = inttoptr i64 8 to ptr\n store float 1.0, ptr %q"),
        (0, "%a = alloca [2 x i32]\n %q = getelementptr [2 x i32], ptr %a, i64 0, i64 1\n"
            "%same = icmp eq ptr %q, @g\n %n = ptrtoint ptr %q to i64\n store i32 1, ptr %q"),
        (1, "%v = load i32, ptr %p\n store i32 %v, ptr %p\n %q = getelementptr i32, ptr %p, i64 1"),
        # What clang writes at -O0.
        (1, "%a = alloca ptr\n store ptr %p, ptr %a\n %q = load ptr, ptr %a\n store i32 1, ptr %q\n"
            "%r = load ptr, ptr %a\n store i32 2, ptr %r"),
        (1, "br label %loop\n loop:\n %q = phi ptr [%p, %0], [%next, %loop]\n"
            "store float 0.0, ptr %q\n %next = getelementptr float, ptr %q, i64 1\n"
            "%done = icmp eq ptr %next, %p\n br i1 %done, label %end, label %loop\n end:"),
        (2, "%v = load i32, ptr %p\n %w = load i64, ptr %p\n %x = load i32, ptr %p"),
    ],
)  # fmt: skip
def test_there_is_no_cast_that_is_not_needed(casts, body):
    result = text(f"@g = global i32 0\ndefine void @f(ptr %p) {{\n{body}\nret void }}")
    assert result.count("= bitcast") == casts


def test_a_slot_for_a_pointer_is_never_cast_so_it_can_become_a_register():
    source = """define i64 @f(ptr %p) {
        %a = alloca ptr
        store ptr %p, ptr %a
        %q = load ptr, ptr %a
        store i32 1, ptr %q
        %r = load ptr, ptr %a
        %v = load i64, ptr %r
        ret i64 %v }"""
    assert "alloca" not in llvm.dis(llvm.opt(down(source), 14, "-passes=mem2reg"), 14)


def test_modules_that_are_migrated_apart_link_without_casts_and_with_an_old_library(tmp_path):
    user = """declare void @fill(ptr sret({ i32, i32 }), ptr)
        declare i32 @old(ptr)
        define i32 @main() {
          %a = alloca { i32, i32 }
          %n = alloca i64
          store i64 7, ptr %n
          call void @fill(ptr sret({ i32, i32 }) %a, ptr %n)
          %r = call i32 @old(ptr %a)
          ret i32 %r }"""
    library = """define void @fill(ptr sret({ i32, i32 }) %to, ptr %from) {
          %v = load i32, ptr %from
          store i32 %v, ptr %to
          ret void }"""
    old = llvm.assemble("define i32 @old(i32* %p) { %v = load i32, i32* %p\n ret i32 %v }", 14)
    linked = llvm.link([down(user), down(library), old], 14, tmp_path)
    assert "call void @fill(" in llvm.dis(linked, 14)
    assert status(linked, 14, tmp_path) == 7


@pytest.mark.parametrize(
    ("target", "spelled"),
    [
        (14, "sret(i64) %0, i16* byval(i16)"),
        (11, "sret %0, i16* byval(i16)"),
        (8, "sret, i16* byval"),
    ],
)
def test_byval_and_sret_keep_their_size(target, spelled):
    result = text("define void @f(ptr sret(i64), ptr byval(i16)) { ret void }", target)
    assert f"@f(i64* {spelled}" in result


def test_a_variable_argument_points_to_what_its_attribute_says():
    source = "declare void @v(...)\ndefine void @f(ptr %p) {\n"
    assert "@v(i64* byval(i64)" in text(
        source + "call void (...) @v(ptr byval(i64) %p)\nret void }"
    )


def test_funclets_leave_no_room_for_casts_and_need_none():
    source = """target triple = "x86_64-pc-windows-msvc"
        declare void @may_throw()
        declare i32 @__CxxFrameHandler3(...)
        define void @f(ptr %p) personality ptr @__CxxFrameHandler3 {
        entry:
          %caught = alloca i32
          %next = getelementptr i32, ptr %p, i64 1
          invoke void @may_throw() to label %again unwind label %switch
        again:
          invoke void @may_throw() to label %done unwind label %switch
        switch:
          %q = phi ptr [ %caught, %entry ], [ %next, %again ]
          %s = catchswitch within none [label %catch] unwind to caller
        catch:
          %pad = catchpad within %s [ptr null, i32 0, ptr %caught]
          store i64 1, ptr %q
          call void %q() [ "funclet"(token %pad) ]
          catchret from %pad to label %done
        done:
          ret void }"""
    run(tool("llc", 14), "-o", "-", stdin=down(source))


def test_swifterror_stays_a_slot_for_a_plain_pointer():
    source = """declare swiftcc void @g(ptr swifterror)
        define swiftcc i32 @f() {
          %e = alloca swifterror ptr
          store ptr null, ptr %e
          call swiftcc void @g(ptr swifterror %e)
          %p = load ptr, ptr %e
          %v = load i32, ptr %p
          ret i32 %v }"""
    assert "@g(i8** swifterror" in text(source)


def test_an_intrinsic_is_declared_for_each_elementtype():
    source = """target triple = "aarch64-unknown-linux-gnu"
        declare i64 @llvm.aarch64.ldxr.p0(ptr)
        define i64 @f(ptr %p) {
          %a = call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i8) %p)
          %b = call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i16) %p)
          %c = call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i64) %p)
          ret i64 %c }"""
    code = run(tool("llc", 14), "-o", "-", stdin=down(source)).decode()
    assert re.findall(r"ldxr\w?", code) == ["ldxrb", "ldxrh", "ldxr"]


def test_a_kernels_annotations_name_the_function_itself():
    source = f"""{llvm.NVPTX}define void @k(ptr byval([5 x i32]) align 4 %s, ptr %out) {{
          %v = load i32, ptr %s
          store i32 %v, ptr %out
          ret void }}
        !nvvm.annotations = !{{!0}}
        !0 = !{{ptr @k, !"kernel", i32 1}}"""
    code = llvm.ptx(down(source, producer=19), 14)
    assert ".entry k(" in code
    assert "k_param_0[20]" in code


def test_builtins_and_handles_are_as_clang_14_has_them(tmp_path):
    source = tmp_path / "k.cl"
    source.write_text("""
        kernel void k(global float *g, local float *l, read_only image2d_t a,
                      write_only image2d_array_t b, sampler_t s, global atomic_int *n) {
          event_t e = async_work_group_copy(l, g, 8, 0);
          wait_group_events(1, &e);
          const sampler_t fixed = CLK_FILTER_NEAREST;
          float4 v = read_imagef(a, s, (int2)0) + read_imagef(a, fixed, (int2)1) + vload4(0, g);
          float4 whole;
          write_imagef(b, (int4)0, fract(v, &whole));
          vstore_half(v.x, 0, (global half *)g);
          atomic_fetch_add(n, 1);
        }""")

    def declared(data):
        lines = re.findall(r"^declare .*@_.*\)", llvm.dis(data, 14), re.MULTILINE)
        return sorted(line.replace(" noundef", "") for line in lines)

    right = declared(llvm.compile_spir(source, 14))
    assert len(right) == 9
    for producer in (15, 16, 19, 22):
        data = down(llvm.compile_spir(source, producer))
        assert declared(data) == right
        assert not re.search(r"bitcast.*%opencl", llvm.dis(data, 14))


def without_casts(data):
    """LLVM 22 takes a typed module's casts away again, and what is left has to be the original."""
    text = llvm.opt(data, 22, "-S", "-passes=strip,function(instsimplify)").decode()
    return [line for line in text.splitlines() if line and not line.startswith((";", "declare"))]


def only_typed(data):
    """In the module's own format, which LLVM 22 reads with typed pointers too."""
    return upgrade(data, Options(target="llvm-14", select=["downgrade-pointers"])).data


# The C program has an `asm goto`, which is refused.
OPAQUE = [name for name in producers.PRODUCERS if "-14-" not in name and "-c-" not in name]


@pytest.mark.parametrize("name", sample(OPAQUE, 7))
def test_what_compilers_write_loads_in_llvm_14(name):
    down(producers.produce(name).data)


def test_zigs_blockaddresses_state_a_pointer():
    assert "blockaddress(" in llvm.dis(down(producers.produce("zig-host-O2").data), 14)


@pytest.mark.parametrize("target", [14, 7])
def test_assembly_gets_a_function_by_its_name(target):
    source = """target triple = "x86_64-unknown-linux-gnu"
        declare void @g(i32)
        define void @f(ptr %p) {
          call void asm sideeffect "callq ${1:P}", "r,X"(ptr %p, ptr @g)
          ret void }"""
    assert b"callq\tg" in run(*llvm.command("llc", target), stdin=down(source, target))


def test_zigs_start_calls_a_function_from_assembly(tmp_path):
    (tmp_path / "a.zig").write_text("pub fn main() void {}")
    data = down(producers.compile_zig(tmp_path / "a.zig", "-OReleaseSmall").data)
    assert b"callq\t.Lstart.posixCallMainAndExit" in run(*llvm.command("llc", 14), stdin=data)


def test_libclc_differs_only_in_its_casts():
    for path in sample(real_inputs("libclc-22")[1:], 9):
        down(path.read_bytes())
        data = down(path.read_bytes(), 15)
        assert without_casts(only_typed(data)) == without_casts(data)


def test_no_cast_comes_before_an_alloca():
    after = text("""define void @f(ptr %p) {
        %a = alloca i32
        %b = alloca i32
        store i16 0, ptr %a
        store i32 0, ptr %p
        ret void }""")
    assert re.findall(r"= (alloca|bitcast)", after) == ["alloca"] * 2 + ["bitcast"] * 2


def test_a_global_whose_address_is_a_vector_is_damage():
    file = BitcodeFile(llvm.assemble("@v = external global <2 x ptr>", 22))
    module = file.modules[0]
    record, flags = module.symbols.variables[0].record, ModuleCode.GLOBALVAR.position("flags")
    # Without this bit, the record's type is that of the address.
    record.set(flags, record.get(flags) & ~EXPLICIT_TYPE)
    module.touch()
    with pytest.raises(FormatError, match="the address of @v is a vector"):
        upgrade(file.write(), Options(target="llvm-14"))


@pytest.mark.parametrize("slot", [(1 << 32) + 1, (1 << 64) - 1])
def test_an_attribute_on_a_slot_past_32_bits_is_damage(slot):
    source = "define void @f(ptr %p) { call void %p(ptr byval(i32) %p)\nret void }"
    file = BitcodeFile(llvm.assemble(source, 22))
    (group,) = file.modules[0].attributes.groups.values()
    group.set(1, slot)
    file.modules[0].touch()
    with pytest.raises(FormatError, match="a slot of more than 32 bits"):
        upgrade(file.write(), Options(target="llvm-14"))
