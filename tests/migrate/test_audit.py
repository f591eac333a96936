"""`audit`'s formats for people: text, summary and files."""

import os
import re
from collections import Counter

import pytest

from migrate.output import wording
from rules import change
from tests import llvm
from tests.formats.containers import samples
from tests.migrate.helpers import audited, on_terminal
from tests.tools import FROZEN, bcmigrate, frozen, run, tool

ODD_NAMES = [
    b"a b",
    b"it's",
    b'"q"',
    b"back\\slash",
    b"two\nlines",
    b"tab\t",
    b"\x1b\xff",
    b"$(x)*",
]


def audit(*arguments, status=1):
    return bcmigrate("audit", *arguments, status=status).stdout.decode()


def test_text_shows_the_parts_of_a_layout_that_change_and_json_all_of_it(here):
    layout = "e-p:32:32-i64:64-v16:16"
    source = f'target datalayout = "{layout}"\n{llvm.SPIR}declare void @f(ptr, ptr addrspace(4))'
    (here / "k.bc").write_bytes(llvm.assemble(source, 16))
    assert "k.bc: address-spaces: data layout: adds A4-P4\n" in audit("k.bc")
    findings = audited("k.bc")["files"][0]["findings"]
    assert [f["before"] for f in findings if f["message"] == "data layout"] == [layout]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("e-p:32:32-G1", "e-p4:32:32-G1-A4", "p:32:32 -> p4:32:32-A4"),
        ("e-A4-P4", "e", "drops A4-P4"),
        (None, "A4", "adds A4"),
        ("e-A4-G1", "e-G1-A4", "reorders its parts"),
    ],
)
def test_a_layout_change_in_words(before, after, shown):
    assert wording.change(change(None, "data layout", before, after)).endswith(f"layout: {shown}")


def test_the_marker_s_lines_say_what_they_mean(here):
    path, ignore = "tree/llvm-19/mangle.bc", "--ignore=mangled-names"
    assert "records that the mangled names were left in private-zero\n" in audit(path, ignore)
    bcmigrate("upgrade", path, ignore, "-o", "half.bc")
    assert "no longer records that the mangled names were left in" in audit("half.bc")
    assert "names private-zero" in [f["before"] for f in audited("half.bc")["files"][0]["findings"]]
    assert re.search(r"records that @_Z\w+ was @_Z\w+ in private-zero", audit("tree"))
    assert "records that the module is in 3:7" in audit(path, "--address-map", "3:7,4:9")


def rows(summary, heading):
    section = next(part for part in summary.split("\n\n") if heading in part.splitlines()[0])
    return [line.split(None) for line in section.splitlines()[1:]]


def test_the_summary_counts_what_the_report_holds(here):
    report, summary = audited("tree"), audit("tree", "--format", "summary")
    assert summary.startswith(f"{len(FROZEN)} file(s) with {len(FROZEN)} module(s): ")
    assert f"{report['summary']['changed']} would change" in summary
    changes = [
        (file["path"], finding["rule"], finding["message"])
        for file in report["files"]
        for finding in file["findings"]
        if finding["kind"] == "change"
    ]
    by_rule = Counter(rule for _, rule, _ in changes)
    assert {rule: (int(files), int(n)) for files, n, rule in rows(summary, "by rule")} == {
        rule: (len({path for path, other, _ in changes if other == rule}), n)
        for rule, n in by_rule.items()
    }
    images = ["nvvm-images:", "image", "parameter", "N"]
    assert [row[1] for row in rows(summary, "by kind") if row[2:] == images] == [
        str(by_rule["nvvm-images"])
    ]
    assert ["7", "6", "0", "LLVM", "22"] in rows(summary, "by producer")


def test_the_summary_groups_failures_and_warnings_by_cause(here):
    for number in range(1, 4):
        source = f"""{llvm.NVPTX}define void @k{number}(i64) {{ ret void }}
            !nvvm.annotations = !{{!0}}
            !0 = !{{ptr @k{number}, !"rdoimage", i32 NUMBER}}"""
        warned = source.replace("NUMBER", str(number))
        refused = source.replace("NUMBER", '0, !"maxntidx", i32 1').replace(
            "(i64)", f'(i64) "nvvm.maxntid"="{"wide " * number}"'
        )
        (here / f"tree/w{number}.bc").write_bytes(llvm.assemble(warned))
        (here / f"tree/r{number}.bc").write_bytes(llvm.assemble(refused))
    done = bcmigrate("audit", "tree", "absent", "--format=summary", status=2)
    summary = done.stdout.decode()
    refusal, example, absent, _ = rows(summary, "refusals")
    assert (refusal[0], example, absent[:3]) == (
        "3",
        ["as", "in", "tree/r1.bc"],
        ["1", "No", "such"],
    )
    assert [row[:3] for row in rows(summary, "warnings")] == [
        ["3", '!"rdoimage",', "i32"],
        ["as", "in", "tree/w1.bc:"],
    ]
    assert b"error" not in done.stderr
    assert b"warning" not in done.stderr


def test_the_summary_stays_short_however_varied_the_findings(here):
    (here / "varied.py").write_text("""
from rules import Refusal, change, rule, warning

@rule("varied")
def varied(module, options):
    word = "".join(chr(97 + int(digit)) for digit in str(module.file_size))
    if module.triple.startswith("spir"):
        raise Refusal(word)
    yield from (change(None, word, None, None), warning(None, word))
""")
    summary = audit("tree", "--format=summary", "--plugin=varied.py", status=2)
    assert len(summary.splitlines()) <= 60
    assert "more causes" in summary
    assert len(audit("tree", "--format=summary").splitlines()) <= 48


@pytest.mark.parametrize("null", [[], ["-0"]])
def test_xargs_gets_exactly_the_paths_that_would_change(here, null):
    (here / "-odd").mkdir()
    for name in ODD_NAMES:
        (here / "-odd" / os.fsdecode(name)).write_bytes(frozen("llvm-19/bounds"))
    (here / "-odd/same").write_bytes(frozen("llvm-22/new_attrs"))
    (here / "-odd/cut").write_bytes(frozen("llvm-19/bounds")[:99])
    paths = bcmigrate("audit", "--format=files", *null, "--", "-odd", status=2).stdout
    seen = run(tool("xargs"), *null, "printf", r"%s\0", stdin=paths).split(b"\0")[:-1]
    assert seen == [b"./-odd/" + name for name in sorted(ODD_NAMES)]
    if not null:
        (here / "list").write_bytes(paths)
        bcmigrate("upgrade", "@list", "--in-place")
        assert audit("./-odd", "--exclude=cut", "--format=files", status=0) == ""


def test_plain_paths_are_plain_lines_and_a_terminal_gets_no_control_code(here):
    assert audit("old.bc", "new.bc", "--format", "FILES") == "old.bc\n"
    (here / "old.bc").rename("\x1b[2J")
    assert on_terminal("audit", "\x1b[2J", "--format=files", status=1) == "\\x1b[2J\r\n"


def test_nothing_is_drawn_on_a_terminal_that_a_pager_may_be_using(here):
    assert "\x1b" not in on_terminal("audit", "tree", "--format=files", status=1, piped=True)


def test_one_archive_that_fails_gets_its_error_and_no_table(here):
    members = [("a.o", frozen("llvm-19/bounds")), ("b.o", llvm.case("nvvm/empty_node.ll"))]
    (here / "lib.a").write_bytes(samples.archive(members, here))
    (line,) = on_terminal("audit", "lib.a", status=2).splitlines()
    assert line.startswith("lib.a(b.o): error: ")
