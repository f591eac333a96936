"""`--verify` and `--verify-with`."""

import shlex

import pytest

from formats.ir import BitcodeFile
from formats.ir.schema import BlockId, CstCode, FuncCode, TypeCode
from migrate import FormatError, Options, Refusal, upgrade, verify
from tests import llvm
from tests.formats.containers import samples
from tests.migrate.helpers import audited, error, snapshot
from tests.tools import SOURCES, attempt, bcmigrate, frozen, run, tool

UNLIST = """
from rules import change, rule

@rule("unlist")
def unlist(module, options):
    module.metadata.set_named("{}", [])
    yield change(None, "list", "some", None)
"""


def test_verify_blames_only_what_is_ours(here):
    bcmigrate("upgrade", "tree", "--out-dir", "out", "--verify")
    arguments = ("upgrade", "tree/llvm-19/image_shared.bc", "-o", "x", "--image-form=enum", "-q")
    assert "LLVM's verifier rejects the result" in error(*arguments, "--verify")
    assert not (here / "x").exists()
    invalid = llvm.SPIR + "define void @f(ptr %p) { %a = add i8 %a, 1\n ret void }"
    (here / "invalid.bc").write_bytes(llvm.assemble(invalid, 19, "-disable-verify"))
    assert (
        b"rejects the input too" in bcmigrate("upgrade", "invalid.bc", "-o", "x", "--verify").stderr
    )


def test_a_crash_of_llvm_is_survived(here):
    (here / "crash.bc").write_bytes(llvm.case("nvvm/empty_node.ll"))
    arguments = ("crash.bc", "old.bc", "-j1", "--verify", "--ignore=nvvm-repair")
    crash, old = audited(*arguments)["files"]
    assert "LLVM crashed" in crash["findings"][-1]["message"]
    assert {finding["kind"] for finding in old["findings"]} == {"change"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("llvm.module.flags", '"Debug Info Version" is missing'), ("llvm.dbg.cu", "not listed in")],
)
def test_verify_fails_where_llvm_strips_debug_info_that_was_whole(here, name, cause):
    (here / "g.bc").write_bytes(llvm.compile_spir(SOURCES / "spir/pointers.cl", 19, "-g"))
    (here / "unlist.py").write_text(UNLIST.format(name))
    bcmigrate("upgrade", "g.bc", "-o", "whole.bc", "--verify")
    arguments = ("upgrade", "g.bc", "-o", "x.bc", "--plugin", "unlist.py", "-q")
    assert cause in error(*arguments, "--verify")
    assert not (here / "x.bc").exists()
    bcmigrate(*arguments)
    assert b"warning: ignoring" in attempt(tool("llvm-dis", 22), "x.bc").stderr
    # Where the input's is stripped too, nothing was lost.
    back = ("--address-map", "private-zero", "--verify", "--strict")
    bcmigrate("upgrade", "x.bc", "-o", "y.bc", *back)


def test_a_reader_s_failure_fails_that_file_with_its_first_line(here):
    members = [("old.o", frozen("llvm-14/bounds")), ("new.o", frozen("llvm-22/new_attrs"))]
    (here / "lib.a").write_bytes(samples.archive(members, here))
    reader = tool("llvm-dis", 14)
    inputs = ("lib.a", "tree/llvm-14/bounds.bc")
    line = error("upgrade", *inputs, "--out-dir", "out", "-q", "--verify-with", f"{reader} {{}}")
    said = attempt(reader, "new.bc").stderr.decode().splitlines()[0]
    assert line == f"lib.a(new.o): error: {reader} rejects the result (status 1): {said}"
    assert list(snapshot(here / "out")) == ["bounds.bc"]


def test_a_reader_gets_each_result_alone_and_leaves_nothing(here, monkeypatch):
    for folder in ("seen", "a b'c"):
        (here / folder).mkdir()
    monkeypatch.setenv("TMPDIR", str(here / "a b'c"))
    run(tool("llvm-cat", 19), "-b", "old.bc", "tree/llvm-19/mangle.bc", "-o", "two.bc")
    keep = "cp --backup=numbered {} seen/$HOME"
    spoil = """sh -c 'echo noise; echo > "${0#in=}"' in={}"""
    done = bcmigrate("upgrade", "two.bc", "-o", "-", "--verify-with", spoil, "--verify-with", keep)
    assert done.stdout == upgrade((here / "two.bc").read_bytes()).data
    seen = snapshot(here / "seen")
    assert [llvm.load(seen[name]) for name in ("$HOME.~1~", "$HOME")] == [
        llvm.load(upgrade(frozen(f"llvm-19/{name}")).data) for name in ("bounds", "mangle")
    ]
    assert not list((here / "a b'c").iterdir())


def test_a_reader_of_text_gets_the_text(here):
    bcmigrate("upgrade", SOURCES / "nvvm/bounds.ll", "-o", "x.ll", "--verify-with", "cp -t tree {}")
    assert (here / "tree/module.ll").read_bytes() == (here / "x.ll").read_bytes()


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        ("echo out; printf '\\n first\\nsecond' >&2; exit 3", "(status 3): first"),
        ("echo $0: bad; exit 1", "(status 1): module.bc: bad"),
        ("printf 'warning: a\\n  ^\\nx: error: b' >&2; exit 1", "(status 1): x: error: b"),
        ("printf '\\033[2J\\377' >&2; exit 1", r"(status 1): \x1b[2J\xff"),
        ("kill -SEGV $$", "(Segmentation fault)"),
        ("read line", "(status 1)"),
    ],
)
def test_what_a_reader_says(here, script, ending):
    command = f"sh -c {shlex.quote(script)} {{}}"
    line = error("audit", "old.bc", "--verify-with", command, stdin=b"not for the reader\n")
    assert line == f"old.bc: error: sh rejects the result {ending}"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "needs {}"),
        ("", "needs {}"),
        ("true '{}", "no closing quotation"),
        ("true {} | false", "runs no shell"),
        ("no-such-reader {}", "cannot run no-such-reader"),
    ],
)
def test_a_command_that_cannot_work_stops_the_run_before_it_starts(here, command, cause):
    assert cause in error("upgrade", "tree", "--out-dir", "out", "--verify-with", command)
    assert not (here / "out").exists()


def test_link_and_the_api_take_a_reader_too(here):
    assert "false rejects" in error("link", "--verify-with", "false {}", "--", "cat", "old.bc")
    with pytest.raises(Refusal, match="false rejects"):
        upgrade(frozen("llvm-19/bounds"), Options(verify_with="false {}"))


@pytest.mark.parametrize(("stated", "judge"), [(22, "LLVM"), (23, "older than its producer,")])
def test_invalid_ir_that_trips_a_rule_is_damage_with_llvms_cause(stated, judge):
    source = "define void @f(ptr %p, i32 %n) { atomicrmw usub_sat ptr %p, i32 %n seq_cst ret void }"
    file = BitcodeFile(llvm.assemble(source, 22))
    (atomic,) = file.modules[0].bodies.instructions("atomicrmw")
    atomic["pointer"] = atomic["value"]
    file.modules[0].name_release(stated)
    with pytest.raises(FormatError, match=rf"{judge} rejects the input: .*Invalid.* record"):
        upgrade(file.write(), Options(target="llvm-19"))


def cut_short(source, release, code):
    """Without the last operand of the one such record in a function, or among its constants."""
    file = BitcodeFile(llvm.assemble(llvm.SPIR + source, release))
    module = file.modules[0]
    body = module.bodies.blocks[0]
    (record,) = (body.blocks[0] if code.block_id == BlockId.CONSTANTS else body).by_code()[code]
    del record.ops[-1]
    module.touch()
    return file.write()


def test_a_record_that_is_cut_short_is_damage_also_where_llvm_22_cannot_judge():
    data = cut_short("define void @f() { call void @f() ret void }", 23, FuncCode.INST_CALL)
    with pytest.raises(FormatError, match="a call in @f has no callee"):
        upgrade(data, Options(target="llvm-spirv-19", from_map="flat"))


@pytest.mark.parametrize(
    ("text", "code", "field"),
    [("fadd", FuncCode.INST_BINOP, "opcode"), ("fcmp olt", FuncCode.INST_CMP2, "predicate")],
)
def test_so_is_one_that_lacks_a_number(text, code, field):
    source = f"define internal void @f(bfloat %x) {{ {text} bfloat %x, %x ret void }}"
    data = cut_short(f'target triple = "x86_64-linux-gnu"\n{source}', 23, code)
    with pytest.raises(FormatError, match=f"in @f has no {field}"):
        upgrade(data, Options(target="llvm-14"))


def test_so_is_a_constant_without_its_operands():
    source = "define void @f(ptr %p) { store bfloat 1.0, ptr %p ret void }"
    data = cut_short(f'target triple = "x86_64-linux-gnu"\n{source}', 23, CstCode.FLOAT)
    with pytest.raises(FormatError, match=r"FLOAT of the .* is too short"):
        upgrade(data, Options(target="llvm-14"))


@pytest.mark.parametrize("name", ["host/rare_records.ll", "downgrade/constants.ll"])
def test_llvm_23s_own_records_lack_nothing(name):
    file = BitcodeFile(llvm.case(name, 23))
    assert verify._missing_operand(file.modules[0]) is None


def test_an_operand_that_is_not_there_is_damage_in_compiled_code_too():
    source = "define ptr @f(ptr %p) { %q = getelementptr i8, ptr %p ret ptr %q }"
    data = cut_short(source, 22, FuncCode.INST_GEP)
    with pytest.raises(FormatError, match="LLVM rejects the input"):
        upgrade(data, Options(target="llc-spirv-22", from_map="flat"))
    (old,) = BitcodeFile(llvm.assemble(source, 22)).modules[0].bodies.instructions("getelementptr")
    with pytest.raises(AttributeError, match="NoneType"):
        old.replace_uses(None)


def test_records_that_are_newer_than_the_producer_are_damage_once_they_trip_a_rule():
    source = "define void @f(ptr %p, i32 %n) { atomicrmw nand ptr %p, i32 %n seq_cst ret void }"
    file = BitcodeFile(llvm.assemble(llvm.SPIR + source, 22))
    file.modules[0].name_release(12)
    with pytest.raises(FormatError, match="names LLVM 12 as its producer, but has records of"):
        upgrade(file.write(), Options(target="llvm-spirv-15"))


def test_a_functions_constant_that_is_cut_short_is_damage():
    data = cut_short("define void @f() { alloca i8, i32 7 ret void }", 23, CstCode.INTEGER)
    with pytest.raises(FormatError, match=r"INTEGER of the .* is too short"):
        upgrade(data, Options(target="llvm-spirv-19"))


@pytest.mark.parametrize(
    ("type", "code"),
    [
        ("b8", TypeCode.BYTE),
        ("i7", TypeCode.INTEGER),
        ("ptr", TypeCode.OPAQUE_POINTER),
        ("[2 x i8]", TypeCode.ARRAY),
        ("<2 x i8>", TypeCode.VECTOR),
    ],
)
def test_a_type_that_is_cut_short_is_damage(type, code):
    file = BitcodeFile(llvm.assemble(f"@g = external global {type}", 23))
    module = file.modules[0]
    module.types.block.by_code()[code][0].ops = []
    module.touch()
    with pytest.raises(FormatError, match="is too short"):
        upgrade(file.write(), Options(target="llvm-14"))
