"""`audit --format diff`. `patch` and LLVM judge that it is true, GNU diff that it is short."""

import random
import re

import pytest

from migrate import Options, upgrade
from migrate.diff import lines
from tests import llvm, producers
from tests.formats.containers import samples
from tests.migrate.helpers import on_terminal
from tests.tools import CORPUS, SOURCES, attempt, bcmigrate, frozen, run, tool


def diff(*arguments):
    return bcmigrate("audit", "--format", "diff", *arguments, status=1).stdout.decode()


def changed(shown):
    return re.findall(r"(?m)^[-+](?!-- |\+\+ ).*", shown)


def listed(shown):
    return re.findall(r"(?m)^#   (.*)", shown)


def stored(data):
    """LLVM 22's text of a module whose annotations LLVM 19 has hidden from it."""
    hidden = llvm.dis(data).replace("!nvvm.annotations =", "!hidden =")
    return llvm.load(llvm.assemble(hidden)).replace("!hidden =", "!nvvm.annotations =")


def canonical(text):
    return llvm.dis(llvm.assemble(text.replace("!nvvm.annotations =", "!hidden ="), 22), 22)


def patched(folder, text, hunks):
    (folder / "text").write_text(text)
    said = run(tool("patch"), "--fuzz=0", folder / "text", stdin=hunks.encode())
    assert b"offset" not in said
    return (folder / "text").read_text()


@pytest.mark.parametrize("name", ["cuda-O0", "cuda-O2", "opencl-O0", "opencl-O2"])
def test_the_diff_turns_the_input_into_the_result(here, name):
    data = llvm.assemble(llvm.dis(producers.produce(f"clang-19-{name}").data))
    (here / "k.bc").write_bytes(data)
    shown = diff("k.bc", "--target", "llvm-22", "--address-map", "generic-zero")
    result = upgrade(data, Options(target="llvm-22", address_map="generic-zero")).data
    assert canonical(patched(here, stored(data), shown)) == canonical(stored(result))
    assert listed(shown) == []


def test_entries_show_as_they_are_stored_and_later_nodes_keep_their_numbers(here):
    (here / "k.bc").write_bytes(producers.produce("clang-19-cuda-O2").data)
    edits = changed(diff("k.bc", "--target", "llvm-22"))
    assert any(re.fullmatch(r'-!\d+ = !\{ptr @\w+, !"kernel", i32 1\}', line) for line in edits)
    assert any(re.match(r"\+define .*ptx_kernel", line) for line in edits)
    allowed = r".(define |attributes |!nvvm.annotations|!\d+ = !\{ptr @|$)"
    assert [line for line in edits if not re.match(allowed, line)] == []


@pytest.mark.parametrize("seed", range(20))
def test_hunks_apply_and_are_about_as_short_as_gnu_diff_s(tmp_path, seed):
    rng = random.Random(seed)
    old = [f"line {rng.randrange(rng.choice([3, 5000]))}" for _ in range(rng.randrange(400))]
    new = list(old)
    for _ in range(rng.randrange(1, 30)):
        at = rng.randrange(len(new) + 1)
        new[at : at + rng.randrange(3)] = [f"line {rng.randrange(9)}"] * rng.randrange(3)
    hunks = "".join(f"{line}\n" for line in lines.unified(old, new, []))
    before, after = ("".join(f"{line}\n" for line in text) for text in (old, new))
    (tmp_path / "old").write_text(before)
    gnu = attempt(tool("diff"), "-u", tmp_path / "old", "-", stdin=after.encode()).stdout.decode()
    assert patched(tmp_path, before, f"--- a\n+++ a\n{hunks}") == after
    assert len(changed(hunks)) <= 1.5 * len(changed(gnu))


def test_only_what_llvm_undoes_is_listed_under_the_diff(here):
    (here / "k.bc").write_bytes(llvm.case("nvvm/new_grid_constant.ll", 14))
    shown = diff("k.bc", "--target", "libnvvm-legacy", "--keep-format")
    assert any("grid_constant" in line for line in changed(shown))
    assert listed(shown) == ["nvvm-typed-attributes: attributes: byval(T) -> byval"]
    alone = diff("k.bc", "--target", "libnvvm-legacy", "--select", "nvvm-typed-attributes")
    assert (changed(alone), listed(alone)) == ([], listed(shown))


def test_a_change_to_a_node_s_own_list_counts_as_shown(here):
    source = (SOURCES / "nvvm/grid_constant.ll").read_text()
    both = source.replace("i32 %n", '%S* byval(%S) "nvvm.grid_constant" %n').replace(
        "(i32, ", "(%S*, "
    )
    (here / "k.bc").write_bytes(llvm.assemble(both))
    shown = diff("k.bc", "--target", "llvm-19")
    assert re.search(r"\n\+!\d+ = !\{i32 1, i32 2\}", shown)
    assert listed(shown) == []


PLUGIN = """
from formats.ir import AttrKind, parameter
from rules import change, rule

@rule("mark")
def mark(module, options):
    for function in module.symbols.functions:
        function.attributes = function.attributes.set(parameter(0), AttrKind.READ_ONLY)
        yield change(function, "parameter 0", None, "readonly")
"""


def test_what_llvm_undoes_is_found_for_each_symbol_of_any_rule(here):
    (here / "mark.py").write_text(PLUGIN)
    source = 'declare void @"kept\\FF"(ptr)\ndeclare void @dropped(i64)'
    (here / "k.bc").write_bytes(llvm.assemble(source))
    shown = diff("k.bc", "--plugin", "mark.py")
    assert changed(shown)[1:] == ['+declare void @"kept\\FF"(ptr readonly)']
    assert listed(shown) == ["mark: @dropped: parameter 0: none -> readonly"]


def test_debug_info_that_llvm_strips_is_listed(here):
    source = llvm.dis(llvm.compile_spir(SOURCES / "spir/mangle.cl", 19, "-g"))
    source = source.replace('"Debug Info Version", i32 3', '"Debug Info Version", i32 2')
    (here / "k.bc").write_bytes(llvm.assemble(source, 19, "-disable-verify"))
    assert listed(diff("k.bc"))
    assert all("debug info" in line for line in listed(diff("k.bc")))


def test_a_module_that_llvm_misreads_or_cannot_load_is_said_to_be(here):
    shown = diff("tree/llvm-19/image_shared.bc", "--image-form", "enum")
    assert "LLVM 22 rejects the result: it takes the `image`" in shown
    assert any(line.endswith("none -> readonly image") for line in listed(shown))
    source = llvm.SPIR + "define b8 @f(b8 %x, ptr %p) { ret b8 %x }"
    options = ("-x", "ir", "--target=spir64", "-c", "-emit-llvm", "-o", "k.bc", "-")
    run(tool("clang", 23), *options, stdin=source.encode())
    done = bcmigrate("audit", "--format=diff", "k.bc", "old.bc", status=1)
    assert b"# No diff, since llvmlite's LLVM 22 cannot load the input: " in done.stdout
    assert b"#   address-spaces: address map: private-zero -> generic-zero" in done.stdout
    assert b'"nvvm.maxntid"="64,2,3"' in done.stdout
    assert b"cannot load some modules" in done.stderr


def test_each_changed_module_has_a_diff_under_its_own_name(here):
    run(tool("llvm-cat", 19), "-b", "new.bc", "old.bc", "-o", "two.bc")
    members = [("a.o", frozen("llvm-14/typed")), ("b.o", frozen("llvm-22/new_attrs"))]
    (here / "lib.a").write_bytes(samples.archive(members, here))
    (here / "k.ll").write_bytes((SOURCES / "nvvm/bounds.ll").read_bytes())
    shown = diff("lib.a", "two.bc", "k.ll", "new.bc")
    assert re.findall(r"(?m)^\+\+\+ (.*)\n@@", shown) == ["lib.a(a.o)", "two.bc[module 1]", "k.ll"]


def test_a_stale_entry_of_a_thin_archive_is_listed(here):
    (here / "thin.a").write_bytes(samples.thin_archive([("a.o", frozen("llvm-19/mangle"))], here))
    assert changed(diff("thin.a"))
    bcmigrate("upgrade", "a.o", "--in-place")
    assert "entry in the thin archive" in listed(diff("thin.a"))[0]


def test_the_diff_is_coloured_only_on_a_terminal():
    arguments = ("audit", "--format=diff", CORPUS / "bitcode/llvm-19")
    screen = on_terminal(*arguments, status=1)
    assert "\x1b[31m-define" in screen
    assert "\x1b[32m+define" in screen
    assert "\x1b[31m" not in on_terminal(*arguments, status=1, NO_COLOR="1")
    assert "\x1b" not in diff(*arguments[2:])


NAMING = """
from rules import change, rule

@rule("name")
def name(module, options):
    module.metadata.set_named("name", [module.metadata.node()])
    yield change(None, "list", None, "!name")
"""


def test_a_module_whose_text_is_empty_has_a_diff(here):
    (here / "k.bc").write_bytes(llvm.assemble('source_filename = ""'))
    (here / "name.py").write_text(NAMING)
    assert changed(diff("k.bc", "--plugin", "name.py"))[-1] == "+!0 = !{}"
