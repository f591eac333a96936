"""Every warning has a name that --ignore takes."""

import shutil
import sys

import pytest

from migrate import Options, Refusal, upgrade
from rules.registry import built_in, warning_kinds
from tests import llvm
from tests.formats.containers import samples
from tests.migrate.helpers import audited, error
from tests.test_oracles import USE_BEFORE_DEFINITION
from tests.tools import ROOT, SOURCES, bcmigrate, frozen, run, tool

LTO_IR = b"\xed\x43\x4e\x7f" + bytes(60)
# For each name, what makes an input that gets only this warning, and the options.
CASES = {
    "bad-image": (lambda tmp: llvm.case("nvvm/image_ro_and_wo.ll"), {}),
    "called-kernel": (lambda tmp: llvm.case("nvvm/callsite.ll"), {}),
    "image-entries-removed": (lambda tmp: frozen("llvm-19/image_shared"), {"image_form": "enum"}),
    "target-ignores": (lambda tmp: llvm.case("nvvm/cluster_dim.ll"), {"target": "llvm-19"}),
    "misspelt-key": (lambda tmp: llvm.case("nvvm-doubts/misspelt_key.ll"), {}),
    "reader-version": (
        lambda tmp: frozen("llvm-22/new_attrs"),
        {"target": "llvm-19", "keep_format": True},
    ),
    "native-code": (lambda tmp: samples.elf(".llvmbc", frozen("llvm-19/bounds"), tmp), {}),
    "unsupported-container": (lambda tmp: samples.archive([("lto.o", LTO_IR)], tmp), {}),
    "trailing-bytes": (lambda tmp: frozen("llvm-19/bounds") + bytes(12), {}),
    "cannot-verify": (
        lambda tmp: llvm.assemble(USE_BEFORE_DEFINITION, 19, "-disable-verify"),
        {"verify": True},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_an_ignored_warning_passes_strict_and_changes_nothing_else(name, tmp_path):
    make, options = CASES[name]
    data = make(tmp_path)
    plain = upgrade(data, Options(**options))
    assert {f.warning_name for f in plain.findings if f.kind == "warning"} == {name}
    with pytest.raises(Refusal, match="--strict"):
        upgrade(data, Options(strict=True, **options))
    silenced = upgrade(data, Options(strict=True, ignore=[name.upper()], **options))
    assert silenced.data == plain.data
    assert list(silenced.findings) == [f for f in plain.findings if f.kind != "warning"]


def test_names_are_distinct_and_only_rules_can_be_selected():
    names = [known.name for known in (*built_in(), *warning_kinds())]
    assert len(set(names)) == len(names)
    with pytest.raises(ValueError, match="'called-kernel' is no rule"):
        Options(select=["called-kernel"])
    with pytest.raises(ValueError, match=r"'called' is no rule or warning: .*called-kernel"):
        Options(ignore=["called"])


def test_the_name_is_printed_and_reported_also_from_worker_processes(tmp_path):
    for name in ("a.bc", "b.bc"):
        (tmp_path / name).write_bytes(llvm.case("nvvm/callsite.ll"))
    assert bcmigrate("audit", tmp_path, "-j2").stderr.count(b" [called-kernel]\n") == 2
    (finding,) = audited(tmp_path, "-j2", status=0)["files"][1]["findings"]
    assert (finding["rule"], finding["warning_name"]) == ("nvvm-kernels", "called-kernel")
    assert not audited(tmp_path, "--ignore=called-kernel", status=0)["files"][1]["findings"]
    assert b"\ncalled-kernel " in bcmigrate("rules").stdout
    assert bcmigrate("rules", "called-kernel").stdout.startswith(b"called-kernel\n\nA function")


def test_a_named_file_that_cannot_be_rewritten_stays_an_error(tmp_path):
    (tmp_path / "lto.o").write_bytes(LTO_IR)
    assert "nvcc LTO-IR" in error("audit", tmp_path / "lto.o", "--ignore=unsupported-container")


def test_a_rule_folder_may_nest(tmp_path):
    shutil.copytree(ROOT / "rules", tmp_path / "rules")
    folder = tmp_path / "rules/general/deep/deeper"
    folder.mkdir(parents=True)
    (folder / "mine.py").write_text("from rules import rule\nmine = rule('mine')(lambda m, o: ())")
    script = "from rules import Options; print(Options(select='mine').rules[0].apply.__module__)"
    assert run(sys.executable, "-c", script, cwd=tmp_path) == b"rules.general.deep.deeper.mine\n"


def test_the_host_code_of_an_openmp_object_is_only_a_note(tmp_path):
    offload = ["-fopenmp", "--offload-arch=sm_80", "-foffload-lto", "-nogpulib", "-nogpuinc"]
    run(tool("clang", 22), *offload, "-c", SOURCES / "host/omp.c", "-o", tmp_path / "omp.o")
    result = upgrade((tmp_path / "omp.o").read_bytes(), Options(target="libnvvm", strict=True))
    assert result.changed
    assert ["host" in f.message for f in result.findings if f.kind == "note"] == [True]
