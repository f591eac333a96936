import shutil

import pytest

from tests.tools import CORPUS


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory with a module that changes, one that does not, and a tree of many."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(CORPUS / "bitcode", tmp_path / "tree")
    shutil.copy(tmp_path / "tree/llvm-19/bounds.bc", tmp_path / "old.bc")
    shutil.copy(tmp_path / "tree/llvm-22/new_attrs.bc", tmp_path / "new.bc")
    return tmp_path
