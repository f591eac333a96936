"""Which format comes out: `--keep-format`, text, and the checks of a downgraded module."""

import sys

import pytest

from migrate import Options, upgrade
from rules.registry import built_in
from tests import llvm
from tests.migrate.helpers import audited, error
from tests.tools import attempt, bcmigrate, frozen, run, tool

# LLVM 18 and older read neither the attribute nor the intrinsic.
NEW = """
target triple = "x86_64-unknown-linux-gnu"
define i8 @f(ptr captures(none) %p, i32 %a) {
  %b = load i32, ptr %p
  %c = call i8 @llvm.scmp.i8.i32(i32 %a, i32 %b)
  ret i8 %c
}
"""
BREAK = """
from rules import change, rule

@rule("unlist")
def unlist(module, options):
    module.metadata.set_named("llvm.dbg.cu", [])
    yield change(None, "list", "some", None)
"""


def names(findings):
    return [finding.warning_name for finding in findings if finding.kind == "warning"]


def loads(path, version):
    return attempt(tool("opt", version), "-passes=verify", "-disable-output", path).returncode == 0


def test_keep_format_gives_the_same_bytes_and_a_warning(here):
    (here / "n.bc").write_bytes(data := llvm.assemble(NEW, 22))
    keep, warned = ("--target=llvm-16", "--keep-format"), b"llvm-16 may not load this module"
    assert warned in bcmigrate("upgrade", "n.bc", "-o", "kept.bc", *keep).stderr
    assert (here / "kept.bc").read_bytes() == data
    assert warned in bcmigrate("audit", "n.bc", *keep).stderr
    linker = ("--", tool("llvm-link", 16), "n.bc", "-o", "linked.bc")
    assert warned in bcmigrate("link", *keep, *linker, status=1).stderr
    assert bcmigrate("link", "--target=llvm-16", *linker).stderr == b""
    assert loads("linked.bc", 16)


@pytest.mark.parametrize(
    ("options", "is_warned"),
    [
        ({"target": "llvm-15"}, False),
        ({"target": "llvm-21", "ignore": "nvvm-images"}, False),
        ({"target": "llvm-21", "keep_format": True}, True),
        ({"target": "llvm-21", "ignore": "downgrade-format"}, True),
        ({"target": "llvm-21", "select": "reader-version"}, True),
        ({"target": "llvm-14", "keep_format": True}, True),
        ({"target": "libnvvm-legacy", "keep_format": True}, True),
    ],
)
def test_the_version_is_a_warning_only_where_nothing_is_promised(options, is_warned):
    result = upgrade(llvm.assemble(NEW, 22), Options(**options))
    assert names(result.findings) == ["reader-version"] * is_warned


@pytest.mark.parametrize(
    ("options", "is_imported"),
    [([], False), (["--target=llvm-19", "--keep-format"], False), (["--target=llvm-19"], True)],
)
def test_the_downgrades_are_imported_only_for_a_promise(here, options, is_imported):
    command = ("-v", "-m", "migrate", "upgrade", "old.bc", "-o", "out.bc", *options)
    done = attempt(sys.executable, *command)
    assert done.returncode == 0
    assert (b"import 'rules.downgrade" in done.stderr) == is_imported


def test_every_rule_is_listed_without_a_target():
    listed = {line.split()[0] for line in bcmigrate("rules").stdout.decode().splitlines()}
    assert listed >= {rule.name for rule in built_in()} >= {"downgrade-format"}
    assert set(Options().rules) == set(built_in())


@pytest.mark.parametrize("output", ["out.bc", "OUT.BC"])
def test_text_gives_bitcode_for_an_output_named_so(here, output):
    (here / "n.ll").write_text(NEW, newline="\r\n")
    said = bcmigrate("upgrade", "n.ll", "-o", output, "--strict", "-v").stderr
    assert b"text: form: textual IR -> bitcode" in said
    assert "captures(none)" in llvm.dis((here / output).read_bytes(), 22)
    reader = f"--verify-with={tool('llvm-dis', 15)} {{}}"
    bcmigrate(
        "upgrade", "-", "-o", output, "--target=llvm-15", "--strict", reader, stdin=NEW.encode()
    )
    assert "ptr nocapture %p" in llvm.dis((here / output).read_bytes(), 15)


def test_text_that_stays_text_is_not_downgraded_and_says_so(here):
    (here / "n.ll").write_text(NEW)
    said = bcmigrate("upgrade", "n.ll", "-o", "out.ll", "--target=llvm-21").stderr.decode()
    assert "name the output .bc to get bitcode that llvm-21 loads [text-dialect]" in said
    assert (here / "out.ll").read_text() == NEW
    for options, expected in [
        ({"target": "llvm-15"}, ["text-dialect"]),
        ({"target": "llvm-15", "ignore": "text-dialect"}, []),
        ({"target": "llvm-15", "keep_format": True}, ["reader-version"]),
        ({"target": "llvm-22"}, []),
    ]:
        result = upgrade(NEW.encode(), Options(**options))
        assert (result.data, names(result.findings)) == (NEW.encode(), expected)


def test_bitcode_from_text_names_what_it_lost_and_can_hold_the_enum_form():
    source = llvm.dis(llvm.opt(frozen("llvm-19/image_shared"), 19, "-module-summary")).encode()
    result = upgrade(source, Options(image_form="enum"), as_bitcode=True)
    assert result.data.startswith(b"BC")
    assert "lost-summary" in names(result.findings)
    assert "nvvm-images" in {finding.rule for finding in result.findings}


def test_an_old_linker_gets_bitcode_for_text(here):
    (here / "n.ll").write_text(NEW)
    link = ("link", "--target=llvm-15", "--strict", "--")
    bcmigrate(*link, tool("llvm-link", 15), "n.ll", "-o", "linked.bc")
    assert "nocapture" in llvm.dis((here / "linked.bc").read_bytes(), 15)
    bcmigrate(*link, tool("clang", 15), "-c", "n.ll")
    assert run(tool("nm"), "--just-symbols", "n.o") == b"f\n"


@pytest.mark.parametrize("producer", [22, 23])
def test_a_diff_lists_every_change_of_a_downgrade(here, producer):
    (here / "n.bc").write_bytes(llvm.assemble(NEW, producer))
    (file,) = audited("n.bc", "--target=llvm-15")["files"]
    diff = bcmigrate("audit", "n.bc", "--target=llvm-15", "--format=diff", status=1).stdout.decode()
    listed = [line.split()[1] for line in diff.splitlines() if line.startswith("#   ")]
    assert listed == [f"{f['rule']}:" for f in file["findings"] if f["kind"] == "change"]
    if producer == 22:
        assert "\n-  %c = call i8 @llvm.scmp" in diff
        assert "LLVM 22 undoes much of a downgrade" in diff
    else:
        assert "can misread an input of LLVM 23" in diff or "cannot load the input" in diff


def test_verify_judges_a_result_whose_input_it_cannot_load(here):
    clang = (tool("clang", 23), "--target=x86_64-linux-gnu", "-O2", "-g", "-c", "-emit-llvm")
    run(*clang, "-xc", "-", "-o", "n.bc", stdin=b"void f(float *p, int a) { *p = a; }")
    assert not loads("n.bc", 22)
    said = bcmigrate("upgrade", "n.bc", "-o", "out.bc", "--verify").stderr
    assert b"cannot verify: LLVM 22 is too old for a module of LLVM 23" in said
    down = ("upgrade", "n.bc", "-o", "out.bc", "--verify", "--target=llvm-21")
    assert bcmigrate(*down).stderr == b""
    (here / "unlist.py").write_text(BREAK)
    assert "not listed in llvm.dbg.cu" in error(*down, "--plugin=unlist.py")
