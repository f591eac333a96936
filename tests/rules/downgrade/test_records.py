"""Flags, constants, attributes and attachments, as each target's own tools read and run them."""

import random
import re
import struct

import pytest

from formats.ir import BitcodeFile
from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.tools import SOURCES, attempt, run, tool

TARGETS = range(15, 23)
HOST = 'target triple = "x86_64-unknown-linux-gnu"\n'


def down(source, target, producer=22, **options):
    data = llvm.assemble(source, producer) if isinstance(source, str) else source
    result = llvm.migrated(data, target=f"llvm-{target}", **options)
    llvm.verify(result.data, target)
    return result.data


def text(source, target, producer=22):
    return llvm.dis(down(source, target, producer), target)


def case(name):
    return (SOURCES / "downgrade" / f"{name}.ll").read_text()


def status(data, target, tmp_path):
    optimised = llvm.opt(data, target, "-O2")
    backend = ["-O0", "-relocation-model=pic", "-filetype=obj", "-o", tmp_path / "main.o"]
    run(tool("llc", target), *backend, stdin=optimised)
    run(tool("c++"), "main.o", "-o", "main", cwd=tmp_path)
    return attempt(tmp_path / "main").returncode


def refusal(source, target, producer=22):
    with pytest.raises(Refusal) as refused:
        upgrade(llvm.assemble(source, producer), Options(target=f"llvm-{target}"))
    return refused.value.cause


RUNNING = ["attributes", "constants", "debug-info", "exceptions", "flags", "instructions"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", [*RUNNING, "module-level", "typed-pointers"])
def test_main_returns_0(name, target, tmp_path):
    """LLVM 22 can only be a target of 23."""
    data = down(case(name), target, 23 if target == 22 else 22)
    assert status(data, target, tmp_path) == 0


@pytest.mark.parametrize(
    ("name", "oldest", "cause"),
    [
        ("refuse-callbr", 15, None),
        ("refuse-types", 15, None),
        ("opencl-builtins", 15, None),
        ("refuse-calling-convention", 19, "preserve_nonecc in @f (needs LLVM 19)"),
        ("refuse-ptrauth", 19, "PTRAUTH (needs LLVM 19)"),
    ],
)
def test_how_far_the_other_cases_get(name, oldest, cause):
    assert "undef" not in text(case(name), oldest)
    if cause:
        assert cause in refusal(case(name), oldest - 1)


@pytest.mark.parametrize("target", [7, 14, 18])
def test_long_data_keeps_its_bytes_while_the_ids_around_it_move(target, tmp_path):
    data = random.Random(0).randbytes(3000)
    words = data.replace(b"\0", b"")
    arrays = {
        "bytes": ("i8", data),
        "string": ("i8", words + b"\0"),
        "shorts": ("i16", data),
    }
    source = HOST + "".join(
        f"@{name} = constant [{len(values)} x {type}] [{', '.join(f'{type} {n}' for n in values)}]"
        for name, (type, values) in arrays.items()
    )
    source += f"@table = constant [1200 x ptr] [{', '.join(['ptr @bytes, ptr @string'] * 600)}]"
    source += "define i32 @f(i32 %v) { %r = call i32 @llvm.scmp(i32 %v, i32 7)  ret i32 %r }"
    code = run(tool("llc", target), "-filetype=obj", stdin=down(source, target))
    assert data + b"\0" * 8 + words + b"\0" in code
    assert struct.pack("<3000H", *data) in code
    (tmp_path / "a.o").write_bytes(code)
    listed = run(tool("llvm-readobj", 22), "-r", tmp_path / "a.o").decode()
    assert re.findall(r"R_X86_64_64 (\w+)", listed) == ["bytes", "string"] * 600


def test_opencls_handles_are_what_clang_15_makes_them():
    parameters = "read_only image2d_t i, sampler_t s, read_only pipe int p, queue_t q"
    source = f"void f({parameters}, event_t e, clk_event_t c, reserve_id_t r) {{}}".encode()
    signatures = []
    for version in (22, 15):
        clang = [tool("clang", version), "--target=spir64", "-cl-std=CL2.0", "-xcl", "-"]
        clang += ["-Xclang", "-opaque-pointers"] * (version == 15)
        data = run(*clang, "-c", "-emit-llvm", "-o", "-", stdin=source)
        line = re.search(r"@f\((.*)\)", text(data, 15))[1]
        signatures.append(re.findall(r"ptr(?: addrspace\(\d\))?", line))
    assert signatures[0] == signatures[1]
    assert len(signatures[0]) == 7


def test_no_flag_comes_to_promise_more():
    older = text(case("flags"), 18)
    assert "%far = getelementptr i8" in older
    assert "%back = getelementptr i8" in older
    assert "%in = getelementptr inbounds i8" in older
    assert "or disjoint" in older
    assert "zext nneg" in older
    constants = text(case("constants"), 18)
    assert "{ ptr getelementptr (i8, ptr @table, i64 12), ptr getelementptr inbounds" in constants


def test_fast_math_flags_of_structs_go_and_others_stay():
    source = """declare { float, float } @two()
        declare float @one()
        define float @f(i1 %c) {
          %a = call nnan { float, float } @two()
          %s = select nnan i1 %c, { float, float } %a, { float, float } %a
          br label %b
        b: %p = phi nnan { float, float } [ %s, %0 ]
          %r = call ninf float @one()
          ret float %r }"""
    older = text(source, 19)
    assert "nnan" not in older
    assert "call ninf float" in older


@pytest.mark.parametrize(
    ("memory", "target", "expected"),
    [
        ("readwrite, errnomem: none", 20, None),
        ("errnomem: write", 21, "memory(errnomem: write)"),
        ("errnomem: write", 20, "memory(write, argmem: none, inaccessiblemem: none)"),
        ("target_mem0: write", 21, "memory(inaccessiblemem: write)"),
        ("none", 15, "readnone"),
        ("argmem: read", 15, "argmemonly readonly"),
        ("argmem: write, inaccessiblemem: read", 15, "inaccessiblemem_or_argmemonly"),
        ("inaccessiblemem: write", 15, "inaccessiblememonly writeonly"),
        ("read, argmem: none", 15, "readonly"),
        ("read, argmem: write", 15, None),
    ],
)
def test_memory_is_widened_to_what_the_target_can_say(memory, target, expected):
    older = text(f"declare void @f(ptr) memory({memory})", target)
    stated = re.findall(r"attributes #0 = \{ (.*) \}", older)
    assert stated in ([[expected]] if expected else [[], ["memory(readwrite)"]])


@pytest.mark.parametrize("target", [15, 20])
def test_only_captures_none_becomes_nocapture(target):
    older = text(case("attributes"), target)
    assert "@get(ptr nocapture noundef %p)" in older
    assert "@leak(ptr %p)" in older
    assert "null_pointer_is_valid" in older


NEW_IN_23 = f"""{HOST}
module asm(target_cpu: "x86-64")
    ".set first, 1"
module asm(target_cpu: "znver1")
    ".set second, 2"
@halves = global <3 x half> splat (half 1.0)
define <2 x double> @f(i8 %n, ptr dead_on_return(8) %a, ptr dead_on_return %b)
    denormal_fpenv(positivezero|ieee, float: preservesign) nooutline flatten noipa prefalign(64) {{
  %u = uitofp nnan nneg i8 %n to float
  %s = sitofp nsz i8 %n to float
  ret <2 x double> splat (double -2.0)
}}"""


@pytest.mark.parametrize("target", [22, 18])
def test_what_llvm_23_adds(target):
    older = text(NEW_IN_23, target, 23)
    assert 'module asm ".set first, 1"\nmodule asm ".set second, 2"' in older
    assert '"denormal-fp-math"="positive-zero,ieee"' in older
    assert '"denormal-fp-math-f32"="preserve-sign,preserve-sign"' in older
    assert '"nooutline"' in older
    assert ("ptr %a, ptr dead_on_return %b" if target == 22 else "ptr %a, ptr %b") in older
    assert ("uitofp nneg i8" if target == 22 else "uitofp i8") in older
    doubles = "<double -2.000000e+00, double -2.000000e+00>"
    assert (doubles if target == 18 else "splat (double -2.000000e+00)") in older
    assert older.count("half 0xH3C00") == (3 if target == 18 else 1)


def test_splats_of_integers_are_spelled_out():
    source = """@a = global <2 x i8> splat (i8 -3)
        @b = global <2 x i64> splat (i64 -9223372036854775808)
        define <2 x i32> @f() { ret <2 x i32> splat (i32 7) }"""
    older = text(llvm.assemble(source, 22, "-use-constant-int-for-fixed-length-splat"), 18)
    assert "<i8 -3, i8 -3>" in older
    assert "<i64 -9223372036854775808, i64 -9223372036854775808>" in older
    assert "<i32 7, i32 7>" in older


def test_a_dynamic_denormal_mode_is_a_warning_where_there_is_none():
    data = llvm.assemble('define void @f() "denormal-fp-math"="dynamic,dynamic" { ret void }', 22)
    assert not llvm.warnings(llvm.migrated(data, target="llvm-17"))
    result = llvm.migrated(data, target="llvm-16")
    assert "no dynamic denormal mode" in llvm.warnings(result)[0]
    assert "dynamic" not in llvm.dis(result.data, 16)


def test_hints_that_once_meant_undefined_behaviour_stay_only_beside_noundef():
    source = """define void @f(ptr %p) {
          %a = load ptr, ptr %p, !nonnull !{}, !align !{i64 8}, !mine !{}
          %b = load ptr, ptr %p, !nonnull !{}, !noundef !{}
          %c = load i8, ptr %p, !range !{i8 0, i8 2}
          ret void }"""
    kinds = [
        re.findall(r"!([a-z]+)", line) for line in text(source, 16).splitlines() if "load" in line
    ]
    assert kinds == [["mine"], ["nonnull", "noundef"], []]
    assert text(source, 17).count("!nonnull") == 2


def test_branch_weights_survive():
    assert '!{!"branch_weights", i32 2000, i32 1}' in text(case("module-level"), 18)


@pytest.mark.parametrize(
    ("source", "producer", "oldest", "cause"),
    [
        ("define void @f(b8 %b) { ret void }", 23, 23, "the type b8 in @f"),
        ('declare void @f(target("mine"))', 22, 16, 'the type target("mine") in @f'),
        ('@g = global i8 0, code_model "large"', 22, 18, "code_model of GLOBALVAR in @g"),
        ("define void @f() !kcfi_type !{i32 1} { ret void }", 22, 16, "!kcfi_type in @f"),
        (
            'define void @f(ptr %p) { call void %p() [ "kcfi"(i32 1) ]\n ret void }',
            *(22, 16, '"kcfi" in @f'),
        ),
        (
            "define void @f(ptr %p) { call preserve_nonecc void %p()\n ret void }",
            *(22, 19, "preserve_nonecc in @f"),
        ),
        (
            """define i32 @f() { %r = callbr i32 asm "", "=r,!i"() to label %a [label %b]
            a: ret i32 0\nb: ret i32 %r }""",
            *(22, 17, "used after it jumps in @f"),
        ),
    ],
)
def test_a_refusal_names_the_construct_its_place_and_the_oldest_reader(
    source, producer, oldest, cause
):
    assert f"{cause} (needs LLVM {oldest})" in refusal(source, oldest - 1, producer)
    down(source, oldest, producer)


def test_an_attribute_that_no_release_reads_back_is_refused_for_all():
    cause = refusal("define void @f() hybrid_patchable { ret void }", 22, 23)
    assert cause.endswith("the attribute hybrid_patchable in @f")


def test_a_refusal_names_everything_and_counts_the_rest():
    functions = "".join(f"declare preserve_nonecc void @f{n}()\n" for n in range(9))
    cause = refusal(f"{functions}define void @g() hybrid_patchable {{ ret void }}", 18)
    assert "hybrid_patchable in @g" in cause
    assert "preserve_nonecc in @f0, @f1 and 7 more" in cause


def test_an_assumption_that_the_target_rejects_goes_and_another_stays():
    source = """define void @f(ptr %a, ptr %b, i64 %n) {
          call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]
          call void @llvm.assume(i1 true) [ "dereferenceable"(ptr %a, i64 %n) ]
          call void @llvm.assume(i1 true) [ "align"(ptr %a, i64 8) ]
          ret void }"""
    assert re.findall(r'\[ "(\w+)"', text(source, 15)) == ["align"]


def test_the_identification_names_the_target_and_the_first_producer():
    data = llvm.assemble(case("flags"), 22)
    first = BitcodeFile(data).modules[0].producer
    module = BitcodeFile(down(down(data, 19), 16)).modules[0]
    assert (module.llvm, module.first_producer) == (16, first)
    assert llvm.dis(down(down(data, 19), 16), 16) == llvm.dis(down(data, 16), 16)


@pytest.mark.parametrize(
    ("producer", "target"), [(22, 14), (22, 11), (14, 12), (22, 15), (22, 19), (23, 17), (23, 22)]
)
def test_thin_lto_still_imports_with_the_targets_tools(producer, target, tmp_path):
    sources = {
        "callee": "static int n; int callee(int x) { return x + n++ + 777; }",
        "caller": "int callee(int); int main(int n, char **v) { return callee(n); }",
    }
    for name, source in sources.items():
        clang = [tool("clang", producer), "-O1", "-flto=thin", "-c", "-xc", "-", "-o", "-"]
        (tmp_path / f"{name}.bc").write_bytes(down(run(*clang, stdin=source.encode()), target))
    lto = [tool("llvm-lto", target)]
    run(*lto, "-thinlto-action=thinlink", "callee.bc", "caller.bc", "-o", "index", cwd=tmp_path)
    run(
        *lto, "-thinlto-action=import", "caller.bc", "-thinlto-index=index", "-o", "o", cwd=tmp_path
    )
    assert "777" in llvm.dis((tmp_path / "o").read_bytes(), target)


EVERY_HINT = """
define noext range(i8 0, 9) i8 @f(
    ptr writable dead_on_unwind initializes((0, 4)) %p, float nofpclass(nan) %x
) skipprofile optdebug coro_only_destroy_when_complete sanitize_numerical_stability
  sanitize_realtime coro_elide_safe nodivergencesource sanitize_type sanitize_alloc_token
  nocreateundeforpoison "frame-pointer"="non-leaf-no-reserve" "branch-target-enforcement" {
  ret i8 0
}
declare void @g() sanitize_realtime_blocking "frame-pointer"="reserved"
"""


@pytest.mark.parametrize("target", TARGETS[:-1])
def test_each_hint_is_kept_exactly_where_the_target_reads_it(target):
    older = text(EVERY_HINT, target)
    since = {"skipprofile": 16, "nofpclass": 17, "optdebug": 18, "initializes": 19, "noext": 20}
    assert {name for name in since if name in older} == {n for n in since if since[n] <= target}
    assert ('"branch-target-enforcement"="true"' in older) == (target < 19)


@pytest.mark.parametrize("target", [17, 18, 21])
@pytest.mark.parametrize("producer", [16, 22])
@pytest.mark.parametrize("cpu", ["haswell", "x86-64"])
def test_a_vector_of_512_bits_stays_in_one_register(cpu, producer, target):
    source = f"""{HOST}define <16 x float> @f(<16 x float> %a, <16 x float> %b) #0 {{
      %sum = fadd <16 x float> %a, %b
      ret <16 x float> %sum
    }}
    attributes #0 = {{ "target-cpu"="{cpu}" "target-features"="+avx512f" }}"""
    data = down(source, target, producer)
    assert b"vaddps\t%zmm1, %zmm0" in run(tool("llc", target), stdin=data)
    assert ("evex512" in llvm.dis(data, target)) == (cpu == "haswell" and target > 17)


@pytest.mark.parametrize("target", [7, 14, 18])
@pytest.mark.parametrize("width", [12, 33])
def test_a_variable_index_picks_the_lane_of_an_odd_integer(width, target, tmp_path):
    vector, lane = f"<16 x i{width}>", f"i{width}"
    source = f"""{HOST}define i32 @main(i32 %one) noinline optnone {{
      %two = add i32 %one, 1
      %v = insertelement {vector} splat ({lane} 40), {lane} 2, i32 %two
      %set = extractelement {vector} %v, i32 2
      %kept = extractelement {vector} %v, i32 %one
      %sum = add {lane} %set, %kept
      %r = {"zext" if width < 32 else "trunc"} {lane} %sum to i32
      ret i32 %r
    }}"""
    assert status(down(source, target), target, tmp_path) == 42


def applied(code, number):
    """A program that ends with the `%r` which some code makes of `i64 %n`."""
    return f"""{HOST}define i32 @f(i64 %n) noinline optnone {{
      {code}
      ret i32 %r
    }}
    define i32 @main() {{
      %r = call i32 @f(i64 {number})
      ret i32 %r
    }}"""


@pytest.mark.parametrize("target", [7, 12, 14])
def test_a_funnel_shift_of_an_odd_width_ignores_the_counts_upper_bits(target, tmp_path):
    code = """%count = trunc i64 %n to i12
      %upper = lshr i64 %n, 32
      %low = trunc i64 %upper to i12
      %turned = call i12 @llvm.fshr.i12(i12 0, i12 %low, i12 %count)
      %r = zext i12 %turned to i32"""
    assert status(down(applied(code, 84 << 32 | 0x1001), target), target, tmp_path) == 42


@pytest.mark.parametrize("target", [7, 10])
@pytest.mark.parametrize("way", ["load <3 x i12>, ptr %slot", "bitcast i36 %bits to <3 x i12>"])
def test_packed_lanes_are_read_from_their_own_bits(way, target, tmp_path):
    code = f"""%slot = alloca i64
      %bits = trunc i64 %n to i36
      store i36 %bits, ptr %slot
      %v = {way}
      %a = extractelement <3 x i12> %v, i32 0
      %b = extractelement <3 x i12> %v, i32 1
      %c = extractelement <3 x i12> %v, i32 2
      %both = mul i12 %a, %b
      %all = mul i12 %both, %c
      %r = zext i12 %all to i32"""
    assert status(down(applied(code, 3 | 7 << 12 | 2 << 24), target), target, tmp_path) == 42


def test_packed_lanes_are_stored_without_gaps(tmp_path):
    code = """%slot = alloca i64
      store i64 0, ptr %slot
      %bits = trunc i64 %n to i8
      %v = bitcast i8 %bits to <8 x i1>
      store volatile <8 x i1> %v, ptr %slot
      %all = load volatile i64, ptr %slot
      %r = trunc i64 %all to i32"""
    data = down(applied(code, 42), 7)
    assert "store volatile i8" in llvm.dis(data, 7)
    assert status(data, 7, tmp_path) == 42


@pytest.mark.parametrize("index", ["i1", "i2"])
def test_an_index_that_an_old_backend_takes_for_negative_is_refused(index):
    source = f"""define float @f(<4 x float> %v, {index} %i) {{
      %x = extractelement <4 x float> %v, {index} %i
      ret float %x
    }}"""
    assert "by a narrow index in @f (needs LLVM 15)" in refusal(source, 14)
    down(source, 15)
    down(source.replace(index, "i3"), 14)


def test_packed_lanes_are_refused_on_an_old_big_endian_backend():
    source = """target datalayout = "E"
    define <4 x i1> @f(ptr %p) {
      %v = load <4 x i1>, ptr %p
      ret <4 x i1> %v
    }"""
    assert "on a big-endian machine in @f (needs LLVM 11)" in refusal(source, 10)
