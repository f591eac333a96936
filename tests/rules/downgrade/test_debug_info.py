"""Debug info stays whole: the target strips nothing, and its DWARF has the same variables."""

import re
from collections import Counter

import pytest

from rules.downgrade.debug_variables import OPERATIONS
from tests import llvm
from tests.formats.test_edits import DEBUG
from tests.producers import produce
from tests.rules.downgrade.test_records import HOST, TARGETS, case, down, refusal, text
from tests.tools import attempt, run, tool


def nodes(data):
    """Each debug node as LLVM 22 prints it, without ids and without what was reported."""
    found = re.findall(
        r"(?m)^!\d+ = (?:distinct )?(!DI(?!AssignID|Location).*)", llvm.dis(data, 22)
    )
    plain = (re.sub(r"!\d+|DW_TAG_(variable|member)", "", line) for line in found)
    fields = "keyInstructions|isArtificial|coroSuspendIdx|dataSize|column|imports|retainedNodes"
    dropped = rf", ({fields}): [^,)]*"
    return Counter(re.sub(dropped, "", line) for line in plain)


def locations(data):
    """Each variable's records as LLVM 22 prints them, with the line of each."""
    printed = llvm.dis(data, 22)
    names = dict(re.findall(r'(?m)^(!\d+) = !DILocalVariable\((?:name: "(\w+)")?', printed))
    lines = dict(re.findall(r"(?m)^(!\d+) = (?:distinct )?!DILocation\(line: (\d+)", printed))
    records = re.findall(
        r"#dbg_(\w+)\((.*?), (!\d+), (!DIExpression\(.*?\)), .*?(!\d+)\)$", printed, re.MULTILINE
    )
    return [
        (kind, re.sub(r"%[\w.]+|\bnuw ", "", value), names[variable], expression, lines[at])
        for kind, value, variable, expression, at in records
    ]


@pytest.mark.parametrize("target", [17, 18, 20])
@pytest.mark.parametrize("name", ["clang-22-c-O2", "clang-22-c++-O2", "rustc-O2", "clang-22-c-O0"])
def test_llvm_22_reads_back_what_it_wrote(name, target):
    data, own = produce(name)
    result = down(data, min(target, own))
    assert nodes(result) == nodes(data)
    assert locations(result) == locations(data) != []


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("language", ["c++-O0", "c++-O2", "opencl-O2"])
def test_clang_23s_debug_info_reaches_every_target(language, target):
    data = produce(f"clang-23-{language}").data
    counts = [
        llvm.dis(d, v).count("!DILocalVariable(")
        for d, v in ((data, 23), (down(data, target), target))
    ]
    assert counts[0] == counts[1] > 10


def dwarf(data, target):
    backend = [tool("llc", target), "-O0", "-filetype=obj", "-o", "-"]
    native = run(*backend, stdin=data)
    return run(tool("llvm-dwarfdump", 22), "-debug-info", "-", stdin=native).decode()


def entry(dump, name):
    return next(part for part in dump.split("\n\n") if f'("{name}")' in part)


@pytest.mark.parametrize("target", [15, 16, 20])
def test_sizes_offsets_and_variables_are_in_the_dwarf(target):
    dump = dwarf(down(case("debug-info"), target), target)
    assert "DW_AT_byte_size\t(0x10)" in entry(dump, "S")
    assert "DW_AT_data_member_location\t(0x08)" in entry(dump, "v")
    assert "DW_AT_const_value\t(-7)" in entry(dump, "Low")
    assert "DW_TAG_imported_module" in dump
    for name in ("a", "b", "argc"):
        assert "DW_AT_location" in entry(dump, name)


LOCALS = b"""
namespace other { int helper(int); }
int count(int n) {
  if (n) {
    using other::helper;
    enum Colour { red, green } colour = green;
    struct Inner { int field; } inner = {n};
    static int calls;
    return ++calls + colour + inner.field;
  }
  return 0;
}"""


@pytest.mark.parametrize(("producer", "target"), [(23, 22), (23, 15), (22, 16)])
def test_a_functions_own_types_statics_and_imports_are_in_the_dwarf(producer, target):
    clang = [tool("clang", producer), "--target=x86_64-linux-gnu", "-g", "-O1", "-xc++", "-"]
    data = run(
        *clang, "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm", "-o", "-", stdin=LOCALS
    )
    function = dwarf(down(data, target), target).partition('("count")')
    assert "DW_AT_location" in entry(function[0] + function[2], "calls")
    for name in ('"green"', '"field"', "DW_TAG_imported_declaration"):
        assert name in function[2]


def with_expression(operations):
    return f"""{HOST}define void @f(i64 %n) !dbg !3 {{
        #dbg_value(i64 %n, !4, !DIExpression({operations}, DW_OP_stack_value), !5)
        #dbg_value(i64 %n, !4, !DIExpression(), !6)
        ret void }}{DEBUG}"""


@pytest.mark.parametrize(
    ("operations", "since"),
    [("DW_OP_constu, 1, DW_OP_eq", 17), ("DW_OP_LLVM_extract_bits_zext, 0, 8", 19)],
)
def test_only_a_location_with_a_newer_operator_is_lost(operations, since):
    assert operations in text(with_expression(operations), since)
    older = re.findall(
        r"dbg.value\(metadata (i\d+ \S+),", text(with_expression(operations), since - 1)
    )
    assert older == ["i1 undef", "i64 %n"]


@pytest.mark.parametrize("target", range(7, 23))
def test_the_target_accepts_the_operators_that_are_said_to_be_its_own(target):
    special = {0x9F, 0x16, 0x1000, 0x1003, 0x1005}  # These may only stand in certain places.
    operands = {0x10: 1, 0x11: 1, 0x23: 1, 0x90: 1, 0x94: 1, 0x1002: 1, 0x92: 2, 0x1001: 2}
    operands |= {0x1006: 2, 0x1007: 2} | dict.fromkeys(range(0x70, 0x90), 1)
    known = {op for since, ops in OPERATIONS.items() if since <= target for op in ops} - special
    expressions = (f"!DIExpression({op}{', 1' * operands.get(op, 0)})" for op in sorted(known))
    source = f"!all = !{{{', '.join(expressions)}}}"
    done = attempt(*llvm.command("llvm-as", target), stdin=source.encode())
    assert (done.returncode, done.stderr) == (0, b"")


def test_calls_to_dbg_assign_from_llvm_18_reach_15():
    source = case("debug-info")
    older = text(down(source, 18), 15)
    assert re.search(r"dbg.declare\(metadata ptr %a,", older)
    assert "dbg.assign" not in older


@pytest.mark.parametrize("target", [15, 16, 17])
def test_the_targets_optimiser_keeps_the_variable_of_merged_assignments(target):
    optimised = llvm.opt(down(case("merged-assignments"), target), target, "-O2")
    llvm.verify(optimised, target)
    printed = llvm.dis(optimised, target)
    assert 'DILocalVariable(name: "id"' in printed
    assert ("assignment-tracking" in printed) == (target == 17)


@pytest.mark.parametrize(("target", "linked"), [(17, 1), (20, 1), (21, 2)])
def test_only_the_memory_intrinsics_keep_the_id_of_an_assignment(target, linked):
    code = """call void @llvm.memset.p0.i64(ptr @g, i8 0, i64 8, i1 0), !DIAssignID !20
  call void @llvm.masked.store(<2 x i32> splat (i32 1), ptr @g, <2 x i1> poison), !DIAssignID !21
  #dbg_assign(i32 1, !7, !DIExpression(), !21, ptr @g, !DIExpression(), !DILocation(scope: !6))
  ret void"""
    ids = "\n!20 = distinct !DIAssignID()\n!21 = distinct !DIAssignID()"
    printed = text(typed("!DIBasicType()").replace("ret void", code) + ids, target)
    assert printed.count(", !DIAssignID !") == linked
    assert "dbg_assign(i32 1" in printed or "dbg.assign(metadata i32 1" in printed


def typed(node, language="DW_LANG_C_plus_plus_14"):
    """A module whose one variable has the type `node`. !8 is an int."""
    return f"""{HOST}@g = global i64 0, !dbg !4
define void @f() !dbg !6 {{
  #dbg_value(i32 0, !7, !DIExpression(), !DILocation(line: 1, scope: !6))
  ret void
}}
!llvm.dbg.cu = !{{!1}}
!llvm.module.flags = !{{!0}}
!0 = !{{i32 2, !"Debug Info Version", i32 3}}
!1 = distinct !DICompileUnit(language: {language}, file: !2, emissionKind: FullDebug, globals: !{{!4}})
!2 = !DIFile(filename: "a", directory: "/")
!3 = {node}
!4 = !DIGlobalVariableExpression(var: !5, expr: !DIExpression())
!5 = distinct !DIGlobalVariable(name: "g", scope: !1, type: !3, isDefinition: true)
!6 = distinct !DISubprogram(name: "f", scope: !2, type: !DISubroutineType(types: !{{null, !3}}), unit: !1, spFlags: DISPFlagDefinition)
!7 = !DILocalVariable(name: "v", scope: !6, type: !3)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
"""  # noqa: E501


@pytest.mark.parametrize("target", [7, 12, 18])
@pytest.mark.parametrize("language", ["DW_LANG_Fortran95", "DW_LANG_Fortran18", "DW_LANG_C99"])
def test_an_array_without_an_end_keeps_its_debug_info(language, target):
    array = "!DICompositeType(tag: DW_TAG_array_type, baseType: !8, elements: !{!DISubrange()})"
    data = down(typed(array, language), target)
    assert "!DISubrange(count: -1)" in llvm.dis(data, target)
    subrange = next(part for part in dwarf(data, target).split("\n\n") if "subrange" in part)
    assert "DW_AT_count" not in subrange


@pytest.mark.parametrize("target", [7, 16, 21])
def test_a_members_constant_comes_out_of_its_list(target):
    member = 'tag: DW_TAG_member, name: "n", scope: !3, baseType: !8, flags: DIFlagStaticMember'
    members = f"!{{!DIDerivedType({member}, extraData: !{{i32 42}})}}"
    struct = f"distinct !DICompositeType(tag: DW_TAG_structure_type, elements: {members})"
    assert "DW_AT_const_value\t(42)" in entry(dwarf(down(typed(struct), target), target), "n")


@pytest.mark.parametrize(("target", "is_kept"), [(7, False), (8, False), (9, True)])
def test_an_rvalue_reference_has_an_address_space_from_llvm_9(target, is_kept):
    node = "!DIDerivedType(tag: DW_TAG_rvalue_reference_type, baseType: !8, dwarfAddressSpace: 1)"
    assert ("dwarfAddressSpace: 1" in text(typed(node), target)) == is_kept


def test_a_basic_type_is_no_string_before_llvm_12():
    source = typed('!DIBasicType(tag: DW_TAG_string_type, name: "s", size: 8)')
    assert "DW_TAG_string_type" in text(source, 12)
    assert "string type" in refusal(source, 11)
