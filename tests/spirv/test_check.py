"""What a SPIR-V target refuses, notes and leaves alone."""

import sys

import pytest

from formats.errors import Refusal
from migrate import Options, upgrade
from tests import llvm
from tests.spirv.tools import READERS, Rejected, disassemble, translate
from tests.tools import run


def function(body, parameters=""):
    return f"define spir_func void @f({parameters}) {{\n{body}\nret void }}\n"


def migrated(text, reader="llvm-spirv-19", triple=llvm.SPIR, **options):
    return llvm.migrated(llvm.assemble(triple + text, 19), target=reader, **options)


def notes(result):
    return [finding.message for finding in result.findings if finding.kind == "note"]


REFUSED = {
    "type fp128 in @f": function("%r = fmul fp128 %a, %a", "fp128 %a"),
    "vector of pointers in @f": function("", "<2 x ptr> %a"),
    "array without elements in @v": "@v = external addrspace(3) global [0 x i32]",
    "address space 77": function("", "ptr addrspace(77) %a"),
    "variable of each thread in @v": "@v = thread_local addrspace(1) global i32 0",
    "address of @copy": "define available_externally spir_func void @copy() { ret void }\n"
    + function("store ptr @copy, ptr %a", "ptr %a"),
    "module's assembly": 'module asm "nop"',
    "function with varargs in @f": function("", "i32 %a, ..."),
    "indirectbr in @f": function("indirectbr ptr %a, [label %x]\nx:", "ptr %a"),
    "bitcast of booleans": function("%r = bitcast <16 x i1> %a to half", "<16 x i1> %a"),
    "llvm.readcyclecounter in @f": function("%r = call i64 @llvm.readcyclecounter()"),
    "llvm.nvvm.read.ptx.sreg.tid.x": function("%r = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()"),
    "layout of %s": 'target datalayout = "e-i64:32"\n%s = type { i32, i64 }\n'
    + function("%a = alloca %s"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("cause", REFUSED)
def test_refused_by_name(cause, reader):
    with pytest.raises(Refusal, match=f"{reader} cannot take .*{cause}"):
        migrated(REFUSED[cause], reader)


def test_all_that_stands_in_the_way_is_named_also_for_text():
    text = llvm.SPIR + REFUSED["type fp128 in @f"] + REFUSED["variable of each thread in @v"]
    with pytest.raises(Refusal, match="fp128 in @f; the variable of each thread"):
        upgrade(text.encode(), Options(target="llvm-spirv-19"))


def test_backend_20_would_take_a_plain_struct_for_a_packed_one():
    def text(field):
        steps = (
            f"%g{n} = getelementptr {type}, ptr %a, i64 1, i32 1\nstore i32 1, ptr %g{n}, align 1\n"
            for n, type in enumerate((f"<{{{field}, i32}}>", f"{{{field}, i32}}"))
        )
        return function("".join(steps), "ptr %a")

    data = migrated(text("i8"), "llc-spirv-21").data
    for reader, types in (("llc-spirv-20", 1), ("llc-spirv-21", 2)):
        assert disassemble(translate(data, reader)).count("OpTypeStruct") == types
    with pytest.raises(Refusal, match="packed struct beside a plain one"):
        migrated(text("i8"), "llc-spirv-20")
    migrated(text("i32"), "llc-spirv-20")


def test_a_copy_may_stand_for_a_function_whose_address_does_not_matter():
    text = REFUSED["address of @copy"].replace("@copy()", "@copy() unnamed_addr")
    assert "define internal spir_func void @copy" in llvm.dis(migrated(text).data)


def test_the_backend_takes_an_alias_unless_it_is_weak():
    text = function("") + "@a = alias void (), ptr @f"
    translate(migrated(text, "llc-spirv-22").data, "llc-spirv-22")
    with pytest.raises(Refusal, match="alias in @a"):
        migrated(text.replace("= alias", "= weak alias"), "llc-spirv-22")
    copy = "available_externally"
    with pytest.raises(Refusal, match="alias in @a"):
        migrated(f"@v = {copy} global i8 0\n@a = {copy} alias i8, ptr @v", "llc-spirv-22")


@pytest.mark.parametrize(
    "attribute",
    [
        *("ssp", "sspreq", "sspstrong", "safestack", "nonlazybind"),
        *(f'"instrument-function-{end}-inlined"="mcount"' for end in ("entry", "exit")),
        *('"function-instrument"="xray-always"', '"xray-instruction-threshold"="1"'),
        *('"fentry-call"="true"', '"trap-func-name"="stop"'),
        *('"patchable-function"="prologue-short-redirect"', '"patchable-function-entry"="2"'),
    ],
)
def test_what_serves_a_cpu_leaves_no_trace_in_the_backend(attribute):
    def spirv(text):
        result = migrated(text, "llc-spirv-22")
        return llvm.dis(result.data), disassemble(translate(result.data, "llc-spirv-22"))

    plain = function("%a = alloca [64 x i8]\nstore volatile i8 1, ptr %a")
    marked = spirv(plain.replace("@f()", f"@f() {attribute}"))
    assert attribute not in marked[0]
    assert marked[1] == spirv(plain)[1]


def test_only_a_translator_refuses_an_alloca_in_a_loop():
    text = function("br label %x\nx: %a = alloca i32\nbr i1 %c, label %x, label %y\ny:", "i1 %c")
    with pytest.raises(Refusal, match="alloca in a loop"):
        migrated(text)
    translate(migrated(text, "llc-spirv-22").data, "llc-spirv-22")


@pytest.mark.parametrize("reader", READERS[1:])
@pytest.mark.parametrize(
    "text",
    [
        function("%a = alloca i32, i32 %n\nstore i32 1, ptr %a", "i32 %n"),
        function(
            "%r = atomicrmw fadd ptr addrspace(1) %p, float 1.0 seq_cst", "ptr addrspace(1) %p"
        ),
    ],
)
def test_a_note_names_the_option_that_the_reader_needs(text, reader):
    result = migrated(text, reader)
    (option,) = (word.strip(",") for word in " ".join(notes(result)).split() if "--" in word)
    with pytest.raises(Rejected):
        translate(result.data, reader)
    translate(result.data, reader, option)


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("generic address space", function("", "ptr addrspace(4) %p")),
        ("SPV_INTEL_function_pointers", function("call void %p()", "ptr %p")),
        (
            "function_pointers",
            function("call void %p()", "ptr %p") + "declare void @_block_invoke()",
        ),
        ("SPV_INTEL_inline_assembly", function('call void asm "nop", ""()')),
        ("SPV_INTEL_vector_compute", function("", "<5 x i32> %v")),
        ("SPV_INTEL_arbitrary_precision_integers", function("", "i33 %n")),
        ("allow-unknown", "declare void @llvm.own()\n" + function("call void @llvm.own()")),
        ("recursion", function("call spir_func void @f()")),
    ],
)
def test_noted(word, text):
    (found,) = notes(migrated(text))
    assert word in found


def test_the_backend_would_miscompute_an_odd_integer_so_that_is_a_warning():
    (warning,) = llvm.warnings(migrated(function("", "i33 %n"), "llc-spirv-22"))
    assert "i33 is not cut to its width" in warning


@pytest.mark.parametrize(
    ("before", "reader", "after"),
    [
        ("spir-unknown-unknown", "llc-spirv-22", "spirv32-unknown-unknown"),
        ("spir64", "llc-spirv-20", "spirv64"),
        ("spirv64v1.5-unknown-unknown", "llc-spirv-22", "spirv64v1.5-unknown-unknown"),
        ("spirv64v1.5-unknown-unknown", "llvm-spirv-19", "spir64-unknown-unknown"),
        ("spirv32-unknown-unknown", "llvm-spirv-14", "spir-unknown-unknown"),
    ],
)
def test_triples(before, reader, after):
    result = migrated(function(""), reader, f'target triple = "{before}"\n')
    assert f'triple = "{after}"' in llvm.dis(result.data, 22)
    assert not notes(result)
    translate(result.data, reader)


@pytest.mark.parametrize("triple", ["", 'target triple = "x86_64-linux-gnu"\n'])
def test_another_architecture_needs_its_map_named(triple):
    with pytest.raises(Refusal, match="--from-map"):
        migrated(function(""), triple=triple)
    translate(migrated(function(""), triple=triple, from_map="flat").data, "llvm-spirv-19")


def test_another_map_is_refused():
    with pytest.raises(Refusal, match="generic-zero, since it reads private-zero"):
        migrated(function("%a = alloca i32"), address_map="generic-zero")


def test_keep_format_promises_nothing_and_says_so():
    result = migrated(function(""), "llc-spirv-22", keep_format=True)
    assert not result.changed
    assert "may misread it" in llvm.warnings(result)[0]


def test_other_targets_do_not_import_these_rules():
    code = "import sys, rules; rules.Options(target='llvm-19').active; print(*sys.modules)"
    assert b"rules.spirv" not in run(sys.executable, "-c", code)
