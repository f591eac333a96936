"""The recipes and the code in docs/ are run as they stand."""

import os
import re
import sys

import pytest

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


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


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
