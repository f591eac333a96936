import ast
import graphlib
import shutil
import sys

import pytest

from formats import limits
from migrate import upgrade
from migrate.cli import syntax
from tests.migrate.helpers import audited
from tests.tools import CORPUS, ROOT, frozen, run, tool


@pytest.mark.parametrize(
    ("package", "above"), [("formats", {"rules", "migrate"}), ("rules", {"migrate"})]
)
def test_imports_run_one_way(package, above):
    imported = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    assert package in imported
    assert not imported & above


def test_formats_ir_has_no_circle_of_imports():
    """Those for type checking and those inside functions count too."""
    graph = {}
    for path in (ROOT / "formats/ir").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        imports = [
            n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)
        ]
        modules = [(node.module.removeprefix("cython.cimports."), node.names) for node in imports]
        graph[name] = {module for module, _ in modules} | {
            f"{module}.{alias.name}" for module, names in modules for alias in names
        }
        graph[name].discard(name)
    assert "formats.ir.module" in graph["formats.ir.file"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_rules_page_is_current():
    assert (
        run(sys.executable, ROOT / "docs/make_rules_page.py").decode()
        == (ROOT / "docs/rules.md").read_text()
    )


def test_every_limit_flag_and_report_field_is_documented():
    (file,) = audited(CORPUS / "bitcode/llvm-4/typed.bc")["files"]
    for page, names in {
        "limits.md": filter(str.isupper, vars(limits)),
        "command-line.md": (
            f.names[-1] for command in syntax.COMMANDS.values() for f in command.flags
        ),
        "report.md": [*file, *file["findings"][0], *file["modules"][0]],
    }.items():
        text = (ROOT / "docs" / page).read_text()
        assert [name for name in names if f"`{name}" not in text] == []


def test_a_wheel_built_from_the_sdist_works_outside_the_checkout(tmp_path, monkeypatch):
    tool("cc")
    made = shutil.ignore_patterns(
        ".*", "build", "dist", "scratch", "*.so", "*.egg-info", "__pycache__"
    )
    shutil.copytree(ROOT, tmp_path / "source", ignore=made)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CFLAGS", "-O0")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", "source")
    shutil.unpack_archive(next(tmp_path.glob("dist/*.whl")), "site", "zip")
    # Without site-packages, the checkout is out of reach.
    arguments = ("-S", "-m", "migrate", "upgrade", "-", "-o", "-")
    data = frozen("llvm-22/classes")
    assert run(sys.executable, *arguments, stdin=data, cwd="site") == upgrade(data).data
