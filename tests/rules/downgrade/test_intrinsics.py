"""What the lowerings keep and refuse, and the check of all that are left."""

import re

import pytest

from formats.intrinsics import intrinsics
from formats.ir import BitcodeFile
from migrate import Options, upgrade
from rules import Refusal
from rules.downgrade.intrinsics.declared import declared, proper_name
from tests.llvm import NVPTX, assemble, dis, migrated, verify, warnings
from tests.rules.downgrade.lowered import HOST
from tests.tools import SOURCES, real_inputs, run, tool
from tools.sample_calls import instances


def function(body, parameters="", triple=HOST, attributes=""):
    return f"{triple}define void @f({parameters}) {attributes} {{\n{body}\nret void\n}}\n"


def lowered(text, release, producer=22):
    data = migrated(assemble(text, producer), target=f"llvm-{release}").data
    verify(data, release)
    return dis(data, release)


def refusal(data, release):
    with pytest.raises(Refusal) as caught:
        upgrade(data, Options(target=f"llvm-{release}"))
    return str(caught.value)


def disguised(text, producer):
    """Bitcode with intrinsics that the producer's own assembler would upgrade or reject."""
    return assemble(text.replace("@llvm.", "@xlvm."), producer, "-disable-verify").replace(
        b"xlvm.", b"llvm."
    )


def test_a_signature_fits_and_is_mangled_as_llvm_has_it():
    """LLVM mends a wrong suffix exactly if the type fits. Every other sample is made a misfit."""
    # LLVM upgrades the first two, and rounds a length that the others cannot divide.
    apart = re.compile(r"\.dbg\.|addqv|interleave[3-8]")
    overloaded = [one for one in intrinsics(22) if one.overloads and not apart.search(one.name)]
    chosen = [one for at, one in enumerate(overloaded) if at % 7 == 0 or one.name.count(".") < 3]
    lines = []
    for intrinsic in chosen:
        for number, (_, types) in enumerate(instances(intrinsic)):
            types[-1] = "<4 x i16>" if number == 1 else types[-1]
            lines.append(
                f"declare {types[0]} @{intrinsic.name}.i{9 + number}({', '.join(types[1:])})"
            )
    odd = ("{i8, [2 x ptr addrspace(3)]}", "%named", 'target("a.b", half, 3)', "x86_fp80", "bfloat")
    lines += [f"declare {type} @llvm.ssa.copy.i{20 + at}({type})" for at, type in enumerate(odd)]
    data = disguised("\n".join(["%named = type {i8}", *lines]), 22)
    ours = {proper_name(f, 22) or f.name for f in declared(BitcodeFile(data).modules[0])}
    theirs = {name.strip('"') for name in re.findall(r"^declare .*?@([^(]*)", dis(data, 22), re.M)}
    assert len(ours) > 1000
    assert ours == theirs


def test_a_call_keeps_what_belongs_to_it():
    body = """%r = tail call nnan <2 x float> @llvm.masked.load(
        ptr nonnull align 8 %p, <2 x i1> noundef %m, <2 x float> poison
    ) cold ["x"(i8 1)], !own !{}"""
    text = lowered(function(body, "ptr %p, <2 x i1> %m"), 15)
    call = "%r = tail call nnan <2 x float> @llvm.masked.load.v2f32.p0(ptr nonnull %p, i32 8,"
    rest = r' <2 x i1> noundef %m, <2 x float> poison\) (#\d) \[ "x"\(i8 1\) \], !own'
    group = re.search(re.escape(call) + rest, text)[1]
    assert f"attributes {group} = {{ cold }}" in text


def test_new_instructions_keep_the_location_and_the_variable():
    source = b"int f(unsigned *p, float x) { float t = __builtin_tanf(x); return t + (*p > 1); }"
    options = ["-O1", "-g", "-fno-math-errno", "-fno-discard-value-names", "-emit-llvm", "-c"]
    data = run(tool("clang", 22), *options, "-xc", "-", "-o", "-", stdin=source)
    assert "@llvm.tan.f32" in dis(data, 22)
    text = dis(migrated(data, target="llvm-15").data, 15)
    result = re.search(r"(%\w+) = call float @tanf\(float %x\) #\d, !dbg", text)[1]
    assert f"@llvm.dbg.value(metadata float {result}," in text


def test_one_count_for_all_the_types_of_an_intrinsic():
    body = "\n".join(f"call i8 @llvm.scmp(i{n} 1, i{n} 2)" for n in (8, 8, 16))
    result = migrated(assemble(function(body), 22), target="llvm-18")
    found = [f.message for f in result.findings if f.rule == "downgrade-intrinsics"]
    assert found == ["calls to llvm.scmp (3)"]


def test_a_loop_keeps_the_ordering_scope_alignment_and_volatility():
    body = (
        '%r = atomicrmw volatile usub_sat ptr %p, i32 1 syncscope("singlethread") acq_rel, align 8'
    )
    text = lowered(function(body, "ptr %p"), 19)
    assert re.search(
        r'cmpxchg volatile ptr %p, .* syncscope\("singlethread"\) acq_rel acquire, align 8', text
    )
    assert 'load atomic volatile i32, ptr %p syncscope("singlethread") monotonic, align 8' in text
    assert "atomicrmw" in lowered(function(body, "ptr %p"), 20)


def test_each_element_has_its_own_alignment():
    body = "atomicrmw elementwise add ptr %p, <4 x i16> splat (i16 1) release, align 8"
    text = lowered(function(body, "ptr %p"), 22, producer=23)
    assert re.findall(r"atomicrmw add .* i16 .* release, align (\d)", text) == ["8", "2", "4", "2"]


@pytest.mark.parametrize(
    ("triple", "call", "expected"),
    [
        ("aarch64-linux-gnu", "fp128 @llvm.tan(fp128 %q)", "@tanl(fp128"),
        ("x86_64-linux-gnu", "fp128 @llvm.tan(fp128 %q)", "@tanf128(fp128"),
        ("arm64-apple-macosx", "float @llvm.exp10(float %x)", "@__exp10f(float"),
        ("x86_64-pc-windows-msvc", "float @llvm.ldexp(float %x, i32 1)", "@ldexp(double"),
        ("riscv64-linux-gnu", "float @llvm.ldexp(float %x, i32 -1)", "i32 signext -1)"),
        (
            "aarch64-linux-gnu",
            "<vscale x 4 x i32> @llvm.vector.splice.right(%v, %v, i32 1)",
            "@llvm.experimental.vector.splice.nxv4i32(%v, %v, i32 -1)",
        ),
        ("aarch64-linux-gnu", "<vscale x 4 x i32> @llvm.scmp(%v, %v)", "icmp slt %v"),
        ("x86_64-linux-gnu", "i64 @llvm.pext(i64 1, i64 2)", "@llvm.x86.bmi.pext.64(i64 1, i64 2)"),
        (
            "x86_64-linux-gnu",
            "<4 x i32> @llvm.x86.avx512.vpdpbusd.128(<4 x i32> undef, <16 x i8> %b, <16 x i8> %b)",
            "bitcast <16 x i8> %b to <4 x i32>",
        ),
    ],
)
def test_forms_for_other_machines(triple, call, expected):
    vector = "<vscale x 4 x i32> %v"
    parameters = f"fp128 %q, float %x, <16 x i8> %b, {vector}"
    features = '"target-features"="+bmi2"' * triple.startswith("x86")
    text = function(f"call {call.replace('%v', vector)}", parameters, "", features)
    text = lowered(f'target triple = "{triple}"\n{text}', 16, producer=23)
    assert expected.replace("%v", vector) in text


TAN = "call double @llvm.tan(double 1.0)"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            function(TAN, triple=NVPTX),
            "llvm.tan.f64 on a target without a C library in @f (needs LLVM 19)",
        ),
        (function(TAN, triple=""), "without a C library"),
        (function(TAN) + "define double @tan(double %x) { ret double %x }", "that defines @tan"),
        (function(TAN) + "@tan = external global i8", "that declares @tan otherwise"),
        (
            function("call <vscale x 2 x double> @llvm.tan(<vscale x 2 x double> undef)"),
            "on a scalable vector",
        ),
        (
            function(
                "call <vscale x 4 x i8> @llvm.vector.interleave2("
                "<vscale x 2 x i8> undef, <vscale x 2 x i8> undef)"
            ),
            "on a scalable vector in @f (needs LLVM 17)",
        ),
        (
            function("call ptr @llvm.threadlocal.address(ptr @t)", attributes="presplitcoroutine")
            + "@t = thread_local global i8 0",
            "in a coroutine that is not yet split in @f (needs LLVM 16)",
        ),
        (
            function(
                "call void @llvm.memcpy.inline(ptr %p, ptr %p, i64 %n, i1 0)",
                "ptr %p, i64 %n",
                attributes='"no-builtins"',
            ),
            "with a variable length where memcpy may not be called in @f (needs LLVM 19)",
        ),
        (
            function("call i64 @llvm.readsteadycounter()"),
            "llvm.readsteadycounter in @f (needs LLVM 19)",
        ),
        (
            function("call ptr addrspace(5) @llvm.stacksave()"),
            "llvm.stacksave.p5 in @f (needs LLVM 18)",
        ),
        (
            function("call void @llvm.own()") + "declare void @llvm.own()",
            "llvm.own (no LLVM has it) in @f",
        ),
        (
            function("call float @llvm.sqrt.fast.f32(float 1.0)")
            + "declare float @llvm.sqrt.fast.f32(float)",
            None,
        ),
    ],
)
def test_refusals_going_down(text, expected):
    data = assemble(text, 22) if expected else disguised(text, 22)
    assert refusal(data, 15).count(expected or "llvm.sqrt.fast.f32 (no LLVM has it") == 1


def test_an_unused_declaration_is_erased_going_down():
    text = lowered(f"{HOST}declare i64 @llvm.readsteadycounter()\ndeclare void @llvm.own()", 15)
    assert "declare" not in text


def test_a_removed_intrinsic_is_refused_upwards():
    data = assemble((SOURCES / "hip/buffer-load.ll").read_text(), 14)
    assert "llvm.amdgcn.buffer.load.f32 (LLVM 18 was the last to have it) in @k" in refusal(
        data, 22
    )
    assert not migrated(data, target="llvm-18").changed
    assert not migrated(data, target="llvm-22", keep_format=True).changed


def test_what_the_reader_upgrades_is_left_to_it():
    names = (
        "void @llvm.nvvm.barrier0()",
        "i32 @llvm.flt.rounds()",
        "float @llvm.nvvm.fabs.f(float %x)",
    )
    text = function("\n".join(f"call {name}" for name in names), "float %x", NVPTX)
    data = assemble(text + "\n".join(f"declare {name}" for name in names), 15)
    result = migrated(data, target="llvm-22")
    assert not result.changed
    assert not warnings(result)
    assert "@llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)" in dis(data, 22)


def test_a_producers_own_intrinsic_gets_a_named_warning():
    text = function("call void @llvm.genx.barrier()") + "declare void @llvm.genx.barrier()"
    data = assemble(text, 15)
    (finding,) = migrated(data, target="llvm-22").findings
    assert finding.warning_name == "unknown-intrinsic"
    assert "llvm.genx.barrier" in finding.message
    assert not migrated(data, target="llvm-22", ignore="unknown-intrinsic").findings


def test_old_records_with_new_intrinsics_are_lowered():
    """As Zig writes them."""
    text = function("call i8 @llvm.scmp.i8.i8(i8 1, i8 2)") + "declare i8 @llvm.scmp.i8.i8(i8, i8)"
    assert "llvm.scmp" not in lowered(text, 17, producer=16)


@pytest.mark.parametrize("release", [15, 22])
def test_libdevice_is_not_refused(release):
    for path in real_inputs("libdevice"):
        options = Options(
            target=f"llvm-{release}", select="downgrade-intrinsic-check,downgrade-format"
        )
        findings = upgrade(path.read_bytes(), options).findings
        assert not [f for f in findings if "nvvm.abs.i" in f.message or "lifetime" in f.message]


def test_calls_that_share_a_lowering_keep_their_own_operands_names_and_attachments():
    body = """%a = call i8 @llvm.scmp(i32 %x, i32 %y), !own !{}
        %b = call i8 @llvm.scmp(i32 %y, i32 %x)
        %c = call i8 @llvm.scmp(i32 %x, i32 %x)
        %d = call i8 @llvm.scmp(i32 %x, i32 7)
        %e = call i8 @llvm.scmp(i32 %x, i32 8)
        %f = call i8 @llvm.scmp(i8 %a, i8 %b)
        %g = call i8 @llvm.scmp(i8 %f, i8 %a)
        %m = call <2 x i8> @llvm.masked.load(ptr align 2 %p, <2 x i1> %k, <2 x i8> poison)
        %n = call <2 x i8> @llvm.masked.load(ptr align 2 %p, <2 x i1> %k, <2 x i8> poison), !own !{}
        %o = call <2 x i8> @llvm.masked.load(ptr align 4 %p, <2 x i1> %k, <2 x i8> poison)"""
    text = lowered(function(body, "i32 %x, i32 %y, ptr %p, <2 x i1> %k"), 15)
    assert re.findall(r"icmp sgt i\d+ (.*)", text) == [
        *("%x, %y", "%y, %x", "%x, %x", "%x, 7", "%x, 8", "%a, %b", "%f, %a")
    ]
    assert re.findall(r"%(\w) = select", text) == list("abcdefg")
    assert re.findall(r"%([mno]) = call .* %p, i32 (\d)", text) == [
        ("m", "2"),
        ("n", "2"),
        ("o", "4"),
    ]
    assert re.findall(r"%(\w+) = .*!own", text) == ["n"]
