"""LLVM 23, producers that are not LLVM, and releases that the schema does not know."""

import re

import pytest

from formats.ir import NEWEST_LLVM, BitcodeFile
from formats.ir.body.release import release_needed
from formats.ir.schema import BlockId, IdentificationCode, ModuleCode
from formats.ir.tables.records import chars
from migrate import Options, Refusal, upgrade
from rules import rule
from tests import llvm
from tests.edits import add_probe, records, reencode, use_every_result
from tests.formats.test_renumber import check
from tests.producers import PRODUCERS, produce
from tests.tools import FROZEN, attempt, frozen, run, tool

ONLY_IN_23 = """
module asm(target_cpu: "x86-64")
    "nop"
@byte = global b8 5
@wide = global b128 170141183460469231731687303715884105727
define <2 x float> @f(b8 %x, ptr dead_on_return(8) %p) denormal_fpenv(preservesign) prefalign(16) {
  %y = bitcast b8 %x to i8
  %u = uitofp nnan i8 %y to float
  %a = atomicrmw elementwise fadd ptr %p, <2 x float> splat (float 1.0) monotonic
  ret <2 x float> %a
}
!types = !{!0, !2}
!0 = !DIBasicType(name: "x", size: 32, file: !1, line: 77, scope: !3)
!1 = !DIFile(filename: "a", directory: "b")
!2 = !DIFixedPointType(name: "y", size: 32, file: !1, line: 78, scope: !3, kind: Rational,
                       encoding: DW_ATE_signed_fixed, numerator: 1234, denominator: 99)
!3 = !DINamespace(name: "n", scope: null)
!llvm.module.flags = !{!4}
!4 = !{i32 2, !"Debug Info Version", i32 3}
"""


def test_ids_move_in_the_records_that_llvm_23_adds():
    assert check(llvm.assemble(ONLY_IN_23, 23), 23, lift=True)


def with_guids(**names):
    source = """
        int {variable} = 1;
        extern int {declared}(int);
        static __attribute__((noinline)) int {local}(int n) {{ return {declared}(n) + 1; }}
        int {function}(int n) {{ return {local}(n) + {variable}; }}
    """.format(**names)
    clang = [tool("clang", 23), "-O1", "-flto=thin", "-c", "-xc", "-", "-o", "-"]
    return run(*clang, stdin=source.encode())


def guids(data):
    """By name: each global's GUID in the list, and that of its attachment as LLVM prints it."""
    (listed,) = records(data, BlockId.MODULE, ModuleCode.GUIDLIST)
    module, text = BitcodeFile(data).modules[0], llvm.dis(data, 23)
    assert len(listed.ops) == 2 * module.constants.end
    nodes = dict(re.findall(r"(?m)^(!\d+) = !\{i64 (-?\d+)\}", text))
    attached = dict(re.findall(r"(?m)^(?:define [^@]*)?@([\w.]+).*!guid (!\d+)", text))
    return {
        symbol.name: (listed.ops[2 * at : 2 * at + 2], nodes.get(attached.get(symbol.name)))
        for at, symbol in enumerate(module.symbols)
    }


def test_guids_after_a_rename_are_those_that_clang_gives_the_new_names():
    kinds = ("variable", "declared", "local", "function")
    file = BitcodeFile(with_guids(**{kind: f"old_{kind}" for kind in kinds}))
    symbols = file.modules[0].symbols
    symbols.rename({symbol: symbol.name.replace("old", "new") for symbol in symbols})
    expected = guids(with_guids(**{kind: f"new_{kind}" for kind in kinds}))
    assert sum(attached is not None for _, attached in expected.values()) == 3
    assert guids(file.write()) == expected


def test_an_added_declaration_has_the_guid_that_llvm_gives_it():
    data = with_guids(variable="v", declared="d", local="l", function="f")
    written = guids(llvm.assemble("declare void @probe.f()", 23))
    assert guids(add_probe(data)) == {**guids(data), **written}


def in_dialect(data, producer):
    """With another producer's name, and another code for the list of GUIDs."""
    file = BitcodeFile(data)
    module = file.modules[0]
    module.identification.records[0].ops = chars(producer)
    module.guid_list_code = 21
    module.touch()
    return file.write()


INTEL = "Intel.oneAPI.DPCPP.Compiler_2026.2.1"


def test_intels_list_of_guids_follows_the_ids_and_keeps_its_code():
    data = with_guids(variable="v", declared="d", local="l", function="f")
    (theirs,) = records(add_probe(in_dialect(data, INTEL)), BlockId.MODULE, 21)
    (expected,) = records(add_probe(data), BlockId.MODULE, ModuleCode.GUIDLIST)
    assert theirs.ops == expected.ops


def test_only_intels_record_21_is_taken_for_guids():
    data = with_guids(variable="v", declared="d", local="l", function="f")
    older = llvm.migrated(in_dialect(data, INTEL), target="llvm-19").data
    llvm.verify(older, 19)
    assert not records(older, BlockId.MODULE, 21)
    with pytest.raises(Refusal, match="record 21 of the MODULE block is not known"):
        upgrade(in_dialect(data, "Other.Compiler_1"), Options(target="llvm-19"))


@pytest.mark.parametrize("name", [name for name in PRODUCERS if name.startswith("zig")])
def test_zigs_records_tell_the_oldest_llvm_that_loads_them(name):
    data, judge = produce(name)
    release = BitcodeFile(data).modules[0].llvm
    llvm.verify(data, release)
    assert attempt(tool("llvm-dis", release - 1), stdin=data).returncode
    assert check(data, judge)
    older = upgrade(data, Options(target=f"llvm-{release - 1}", keep_format=True))
    assert any(f"wrote records of LLVM {release}" in line for line in llvm.warnings(older))


@pytest.mark.parametrize("name", [name for name in PRODUCERS if name.endswith("c++-O2")])
def test_the_schema_gives_each_clangs_records_no_later_release_than_its_own(name):
    data, version = produce(name)
    # LLVM 17 added next to nothing.
    assert release_needed(BitcodeFile(data).modules[0].bodies) in {
        version,
        version - (version == 17),
    }


def test_the_same_for_older_releases():
    for path in FROZEN:
        module = BitcodeFile(path.read_bytes()).modules[0]
        assert 3.9 <= release_needed(module.bodies) <= module.format, path


def from_producer(name):
    def rename(blocks):
        for record in blocks[0].by_code()[IdentificationCode.STRING]:
            record.ops = chars(name)

    return reencode(frozen("llvm-22/pointers"), rename)


def test_a_producer_that_counts_in_years_gets_the_latest_instructions():
    counts = []
    llvm.verify(use_every_result(from_producer("LLVM2025.1"), counts))
    assert sum(counts) > 0


def test_a_release_that_the_schema_does_not_know_gets_a_warning_and_no_promise():
    data = from_producer(f"LLVM{NEWEST_LLVM + 1}.1.0")
    (warning,) = llvm.warnings(llvm.migrated(data))
    assert f"is later than LLVM {NEWEST_LLVM}" in warning
    for release in (NEWEST_LLVM, 22, 14):
        with pytest.raises(Refusal, match="which is not known"):
            upgrade(data, Options(target=f"llvm-{release}"))
    with pytest.raises(Refusal, match="which is not known"):
        upgrade(data, Options(target="llvm-22", select="downgrade-format"))


def test_such_a_release_is_refused_before_a_rule_looks_at_its_code():
    def crash(module, options):
        """Fails."""
        raise AssertionError

    plugin = rule("crash", order=-2)(crash)
    data = from_producer(f"LLVM{NEWEST_LLVM + 1}.1.0")
    with pytest.raises(Refusal, match="which is not known"):
        upgrade(data, Options(target="llvm-spirv-15", plugins=[plugin]))
