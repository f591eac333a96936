"""Debug info for LLVM 14 to 7: the target strips nothing, and reads the same out of it."""

import re

import pytest

from tests import llvm
from tests.formats.test_edits import DEBUG
from tests.producers import produce
from tests.rules.downgrade.gpu import SOME_OLD_TARGETS
from tests.rules.downgrade.test_debug_info import dwarf, entry, locations, nodes, with_expression
from tests.rules.downgrade.test_records import HOST, case, down, text


def plain(data):
    """Without the flags that are reported as lost, and a bound that older records always state."""
    lost = r"DIFlag(AllCallsDescribed|NonTrivial|ExportSymbols|Zero)|DISPFlagDeleted"
    lost += r"|, lowerBound: 0|, (defaulted|nameTableKind|sysroot|annotations): [^,)]*"
    lost += r'|name: ".unnamed", |, extraData: [^,)]*|(?<=DW_ATE_signed), flags: DIFlagArtificial'
    found = (re.sub(lost, "", line) for line in nodes(data))
    return {re.sub(r" \| |, (flags|spFlags): 0?(?=[ |]*[,)])", "", line) for line in found}


@pytest.mark.parametrize("target", SOME_OLD_TARGETS)
@pytest.mark.parametrize("name", ["clang-14-c++-O0", "clang-22-c++-O0", "rustc-O0"])
def test_llvm_22_reads_back_the_nodes_and_variables(name, target):
    data = produce(name).data
    result = down(data, target)
    assert plain(result) == plain(data)
    before, after = ([(kind, *rest) for kind, _, *rest in locations(d)] for d in (data, result))
    assert after == before != []


@pytest.mark.parametrize("target", SOME_OLD_TARGETS)
@pytest.mark.parametrize("name", ["clang-14-c++-O2", "clang-23-c++-O2", "rustc-O2"])
def test_optimised_code_keeps_its_variables(name, target):
    data, judge = produce(name)
    counts = [
        llvm.dis(d, v).count("!DILocalVariable(")
        for d, v in ((data, judge), (down(data, target), target))
    ]
    assert counts[0] == counts[1] > 10


@pytest.mark.parametrize("target", SOME_OLD_TARGETS)
def test_sizes_offsets_and_variables_are_in_the_dwarf(target):
    dump = dwarf(down(case("debug-info"), target), target)
    assert "DW_AT_byte_size\t(0x10)" in entry(dump, "S")
    assert "DW_AT_data_member_location\t(0x08)" in entry(dump, "v")
    assert "DW_AT_const_value\t(-7)" in entry(dump, "Low")
    for name in ("a", "b", "argc"):
        assert "DW_AT_location" in entry(dump, name)


NODES = {
    '!DIEnumerator(name: "a", value: -9223372036854775808)': "value: -9223372036854775808",
    '!DIEnumerator(name: "b", value: 18446744073709551615, isUnsigned: true)': "551615, isUns",
    '!DIEnumerator(name: "c", value: -7)': "value: -7)",
    "!DISubrange(count: 3, lowerBound: -2)": "count: 3, lowerBound: -2",
    "!DISubrange(lowerBound: 1, upperBound: 8)": "count: 8, lowerBound: 1",
    "!DISubrange(count: !DIExpression(DW_OP_constu, 4))": "count: -1",
    f'!DIFile(filename: "s", directory: "", checksumkind: CSK_SHA256, checksum: "{"a" * 64}")': (
        'filename: "s", directory: "")'
    ),
    '!DIModule(scope: null, name: "m", includePath: "i", file: !2, line: 3, isDecl: true)': (
        'name: "m", includePath: "i")'
    ),
    '!DITemplateValueParameter(name: "N", defaulted: true, value: i32 5)': '"N", value: i32 5',
    '!DISubprogram(name: "v", virtualIndex: 2, spFlags: DISPFlagPureVirtual)': "virtualIndex: 2",
    '!DISubprogram(name: "p", spFlags: DISPFlagMainSubprogram)': "MainSubprogram",
    '!DICompositeType(tag: DW_TAG_union_type, name: "u")': '"<unknown>"',
}


@pytest.mark.parametrize("target", [10, 8, 7])
def test_records_that_were_rearranged(target):
    older = text(f"!all = !{{!99}}\n!99 = !{{{', '.join(NODES)}}}{DEBUG}", target, 14)
    assert [node for node, expected in NODES.items() if expected not in older] == []


@pytest.mark.parametrize(
    ("operations", "since"),
    [("DW_OP_LLVM_convert, 8, DW_ATE_signed", 9), ("DW_OP_dup, DW_OP_over, DW_OP_plus", 12)],
)
def test_only_a_location_with_a_newer_operator_is_lost(operations, since):
    assert operations in text(with_expression(operations), since)
    older = text(with_expression(operations), since - 1)
    assert re.findall(r"dbg.value\(metadata (i\d+ \S+),", older) == ["i1 undef", "i64 %n"]


@pytest.mark.parametrize("producer", [17, 22])
@pytest.mark.parametrize("target", [12, 7])
def test_a_list_of_one_value_keeps_its_location(producer, target):
    def value(values, expression):
        expression = f"!DIExpression(DW_OP_LLVM_arg, 0, {expression}, DW_OP_stack_value)"
        arguments = f"metadata !DIArgList({values}), metadata !4, metadata {expression}"
        return f"call void @llvm.dbg.value({arguments}), !dbg !5"

    source = f"""{HOST}declare void @llvm.dbg.value(metadata, metadata, metadata)
        define void @f(i64 %n, i64 %m) !dbg !3 {{
        {value("i64 %m", "DW_OP_consts, 3, DW_OP_plus")}
        {value("i64 %n, i64 %m", "DW_OP_LLVM_arg, 1, DW_OP_plus")}
        ret void }}{DEBUG}"""
    found = re.findall(
        r"value\(metadata (i\d+ \S+),.*Expression\((.*?)\)", text(source, target, producer)
    )
    constant = "DW_OP_consts" if target == 12 else "DW_OP_constu"
    assert found == [("i64 %m", f"{constant}, 3, DW_OP_plus, DW_OP_stack_value"), ("i1 undef", "")]
