"""The finder gives what Python's own would, on a copy of the package."""

import os
import shutil
import sys

import pytest

from tests.tools import ROOT, run

SHOW = "import formats.sample as s; print(s.value(), s.value.__code__.co_filename, s.__file__)"
DIRECTLY = "from formats import finder; finder.load_directly()\n"


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (tmp_path / "first/formats").mkdir(parents=True)
    for name in ("__init__.py", "finder.py", "light.py"):
        shutil.copy(ROOT / "formats" / name, tmp_path / "first/formats")
    write(tmp_path / "first", 1, time=1000)
    assert value(tmp_path / "first") == "1"
    return tmp_path / "first"


def write(tree, number, time):
    (path := tree / "formats/sample.py").write_text(f"def value(): return {number}")
    os.utime(path, (time, time))


def value(tree):
    number, *paths = run(sys.executable, "-S", "-c", SHOW, cwd=tree).decode().split()
    assert paths == [str(tree / "formats/sample.py")] * 2
    return number


@pytest.mark.parametrize(
    ("number", "time", "seen"), [(2, 1000, "1"), (2, 1001, "2"), (22, 1000, "22")]
)
def test_bytecode_is_used_until_the_source_has_another_time_or_size(tree, number, time, seen):
    write(tree, number, time)
    assert value(tree) == seen


def test_a_tree_that_was_moved_names_its_own_files(tree):
    assert value(tree.rename(tree.with_name("second"))) == "1"


def test_another_pythons_bytecode_is_not_run(tree):
    (cached,) = tree.glob("formats/__pycache__/sample.*")
    cached.write_bytes(b"\0\0" + cached.read_bytes()[2:])
    write(tree, 2, 1000)
    assert value(tree) == "2"


def test_modules_that_load_directly_are_as_the_import_system_makes_them():
    show = """
import sys, rules.spirv.check
for name, module in sorted(sys.modules.items()):
    if name.startswith(("formats.", "rules.")):
        package, _, stem = name.rpartition(".")
        own = sorted(vars(module).keys() - {"__cached__"})
        places = module.__file__, module.__spec__.origin, getattr(module, "__path__", None)
        print(name, module.__package__, places, own, type(getattr(sys.modules[package], stem)))
"""
    usual = run(sys.executable, "-c", show)
    assert b"formats.ir.body.editor" in usual
    assert run(sys.executable, "-c", DIRECTLY + show) == usual


def test_a_module_that_fails_to_load_directly_is_tried_again(tree):
    (tree / "formats/sample.py").write_text("print('runs'); 1 / 0")
    twice = "try: import formats.sample\nexcept ZeroDivisionError: pass\n" * 2
    missing = "try: import formats.missing\nexcept ModuleNotFoundError: print('missing')"
    said = run(sys.executable, "-S", "-c", DIRECTLY + twice + missing, cwd=tree)
    assert said.split() == [b"runs", b"runs", b"missing"]


def test_a_missing_module_is_an_import_error():
    with pytest.raises(ModuleNotFoundError):
        import formats.missing  # noqa: F401
