"""The recipes and the code in docs/ are run as they stand."""

import os
import re
import string
import sys
from pathlib import Path

import pytest

from migrate.link import depfile
from migrate.outcome import Job, UsageError
from tests import llvm
from tests.formats.containers import samples
from tests.migrate.helpers import error
from tests.tools import BCMIGRATE, ROOT, attempt, bcmigrate, frozen, run, tool

ON_PATH = {**os.environ, "PATH": f"{BCMIGRATE.parent}{os.pathsep}{os.environ['PATH']}"}
# The file, how to configure, how to build, and where the output is.
RECIPES = {
    "make": ("Makefile", None, "make", "."),
    "ninja": ("build.ninja", None, "ninja", "."),
    "cmake": ("CMakeLists.txt", "cmake -B out", "cmake --build out", "out"),
    "meson": ("meson.build", "meson setup out", "meson compile -C out", "out"),
}


def block(page, language, index=0):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)[index]


@pytest.mark.parametrize("system", RECIPES)
def test_a_recipe_builds_once_and_again_only_when_the_input_changes(here, system):
    name, configure, build, directory = RECIPES[system]
    tool(system)
    (here / name).write_text(block("builds.md", system))
    (here / "bcmigrate").write_text(f'#!/bin/sh\necho >> {here}/runs\nexec {BCMIGRATE} "$@"\n')
    (here / "bcmigrate").chmod(0o755)
    counted, runs = {**os.environ, "PATH": f"{here}{os.pathsep}{os.environ['PATH']}"}, []
    for module in ("llvm-19/bounds", None, "llvm-19/image_shared"):
        if module:
            (here / "vendor.a").write_bytes(samples.archive([("k.o", frozen(module))], here))
        if configure and not runs:
            run(*configure.split(), env=counted)
        run(*build.split(), env=counted)
        runs.append(len((here / "runs").read_text()))
    assert runs == [1, 1, 2]
    member = run(tool("llvm-ar", 22), "p", here / directory / "migrated.a")
    assert "ptx_kernel void @reads" in llvm.dis(member)


def test_make_reads_the_depfile_whatever_the_names(here):
    name = "a b#$c:d.bc"
    (here / "old.bc").rename(name)
    (here / "rule.py").write_text(block("plugins.md", "python"))
    bcmigrate("upgrade", name, "-o", "out.bc", "--depfile", "out.d", "--plugin", "rule.py")
    (here / "Makefile").write_text("out.bc:\n\t@true\ninclude out.d\n")
    for dependency in (name, "rule.py"):
        assert attempt(tool("make"), "-q").returncode == 0
        assert attempt(tool("make"), "-q", "-W", dependency).returncode == 1


# The newer files `ab` and `axb` lie beside them, to show a name that is taken for a wildcard.
ODD_NAMES = [
    *(f"a{char}b" for char in string.punctuation + " é" if char != "/"),
    *(
        "arch=sm_80/k.bc",
        "a[b]",
        "a(b)",
        "a (x86)/k",
        "~",
        "~root/k",
        "./~",
        "a&",
        "a:",
        "a ",
        " a",
    ),
    *("define", "export", "include", ".PHONY", "a: b", "a+=b", "%", "a=b:c", "$(a)b"),
]


def is_out_of_date(program):
    if program == "make":
        done = attempt(tool("make"), "-rq", "goal")
        assert done.returncode in (0, 1), done.stderr
        return done.returncode == 1
    return b"no work" not in run(tool("ninja"), "-n")


@pytest.mark.parametrize("is_output", [False, True])
@pytest.mark.parametrize("reader", [None, "make", "ninja"])
def test_a_name_in_a_depfile_works_or_is_an_error(tmp_path, monkeypatch, reader, is_output):
    refused = set()
    for number, name in enumerate(ODD_NAMES):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        source, output = ("in", name) if is_output else (name, "out")
        try:
            depfile.check([Job(source, output, True)], [], reader)
        except UsageError:
            refused.add(name)
            continue
        depfile.write("d", [(output, source)], [], reader)
        for path, time in ((source, 100), ("ab", 300), ("axb", 300), (output, 200)):
            Path(path).parent.mkdir(exist_ok=True)
            Path(path).touch()
            os.utime(path, (time, time))
        target = re.match(r"(\\.|[^:])*", Path("d").read_text())[0].replace("\\%", "%")
        Path("Makefile").write_text(f"goal: {target}\ninclude d\n%::\n\t@true\nd Makefile:;\n")
        Path("goal").touch()
        escaped = re.sub("[$ :]", r"$\g<0>", output)
        rule = "rule r\n command = touch -- $out\n depfile = d\n"
        Path("build.ninja").write_text(f"{rule}build {escaped}: r\n")
        for program in [reader] if reader else ["make", "ninja"]:
            os.utime(source, (100, 100))
            if program == "ninja":
                run(tool("ninja"))
            assert not is_out_of_date(program), (program, name)
            os.utime(source, (2**32, 2**32))
            assert is_out_of_date(program), (program, name)
    assert not refused & {"a b", "a#b", "a$b", "a:b", "aéb", "a (x86)/k", "define"}
    assert ("arch=sm_80/k.bc" in refused) == (reader is None)
    assert ("a&b" in refused) == ("a'b" in refused) == (reader != "make")


def test_the_error_says_how_such_a_name_can_work(here):
    (here / "arch=sm_80").mkdir()
    (here / "old.bc").rename("arch=sm_80/k.bc")
    command = ("upgrade", "arch=sm_80/k.bc", "-o", "out.bc", "--depfile", "out.d")
    assert error(*command).endswith("--depfile-for make or ninja")
    assert not (here / "out.bc").exists()
    bcmigrate(*command, "--depfile-for", "ninja")
    assert (here / "out.d").read_text() == "out.bc: arch=sm_80/k.bc\n"
    assert "use make or ninja" in error(*command, "--depfile-for", "scons")


def test_write_if_changed_leaves_an_output_that_is_right(here):
    inodes = []
    for name in ("old.bc", "old.bc", "new.bc"):
        bcmigrate("upgrade", name, "-o", "out.bc", "--write-if-changed")
        inodes.append((here / "out.bc").stat().st_ino)
    assert inodes[0] == inodes[1] != inodes[2]


def test_the_plugin_page(here):
    code = block("plugins.md", "python")
    assert len(code.splitlines()) < 30
    (here / "cap_registers.py").write_text(code)
    (here / "kernels.bc").write_bytes(frozen("llvm-19/image_ann_cuda"))
    run("sh", "-c", block("plugins.md", "sh"), env=ON_PATH)
    result = (here / "capped.bc").read_bytes()
    assert ".maxnreg 64" in llvm.ptx(result, 22)
    assert '!{ptr @k, !"capped", i32 64}' in llvm.dis(result)
    bcmigrate("audit", "capped.bc", "--target", "llvm-22", "--plugin", "cap_registers.py")
    assert b"cap-registers " in bcmigrate("rules", "--plugin", "cap_registers.py").stdout
    assert not (here / "__pycache__").exists()


def test_the_plugin_that_inserts_instructions(here):
    (here / "trace.py").write_text(block("plugins.md", "python", 1))
    text = """
        @calls = global i32 0
        @count = global i32 0
        define void @trace(i64 %address) {
          %is_count = icmp eq i64 %address, ptrtoint (ptr @count to i64)
          %step = zext i1 %is_count to i32
          %old = load i32, ptr @calls
          %new = add i32 %old, %step
          store i32 %new, ptr @calls
          ret void
        }
        define i32 @main() {
          atomicrmw add ptr @count, i32 1 seq_cst
          cmpxchg ptr @count, i32 1, i32 2 seq_cst seq_cst
          %calls = load i32, ptr @calls
          ret i32 %calls
        }"""
    (here / "in.bc").write_bytes(llvm.assemble(text))
    bcmigrate("upgrade", "in.bc", "-o", "out.bc", "--plugin", "trace.py")
    assert attempt(tool("lli", 19), "out.bc").returncode == 2
    bcmigrate("audit", "out.bc", "--plugin", "trace.py")


@pytest.mark.parametrize(
    ("code", "cause"), [("def (", "SyntaxError"), ("x = 1", "no function with @rule")]
)
def test_a_bad_plugin(here, code, cause):
    (here / "bad.py").write_text(code)
    assert cause in error("audit", "old.bc", "--plugin", "bad.py")


def test_the_api_page(here):
    (here / "old.bc").rename("kernels.bc")
    assert b"nvvm-kernels k ccc ptx_kernel" in run(sys.executable, "-c", block("api.md", "python"))
    assert "ptx_kernel" in llvm.dis((here / "migrated.bc").read_bytes())
