"""The first release's promises, against the files that corpus/released/freeze.py took from it."""

import json
import re
import shutil
import sys
from functools import cache

import pytest

import migrate
from corpus.released.freeze import CASES, run_case
from corpus.released.freeze import HERE as RELEASED
from tests import llvm
from tests.tools import BCMIGRATE, bcmigrate, run, tool

RESULTS = RELEASED / "results"
FROZEN = json.loads((RELEASED / "interface.json").read_text())
# For a stored result, the options that undo its migration.
SPIR_CASES = ["typed", "classes", "adaptivecpp", *(name for name in CASES if "marker" in name)]
WAYS_BACK = {
    **dict.fromkeys(SPIR_CASES, "--address-map=private-zero"),
    "images": "--image-form=annotation",
}


@cache
def interface():
    return json.loads(run(sys.executable, RELEASED / "interface.py"))


def text(data):
    """By LLVM 19 where it can, since later ones upgrade the annotations that they print."""
    return llvm.dis(data, 22 if b"22.1." in data else 19)


@pytest.mark.parametrize("name", FROZEN["names"])
def test_a_released_name_takes_the_same_calls(name):
    then, now = FROZEN["names"][name], interface()["names"][name]
    assert now.get("fields") == then.get("fields")
    assert set(now.get("bases", ())) >= set(then.get("bases", ()))
    old, new = then.get("parameters", []), now.get("parameters", [])
    positional = [parameter for parameter in old if parameter[1] != "KEYWORD_ONLY"]
    assert new[: len(positional)] == positional
    assert [parameter for parameter in old if parameter not in new] == []
    assert all(default is not None for _, _, default in (p for p in new if p not in old))


def test_released_flags_rules_and_targets_stay():
    now = interface()
    for command, flags in FROZEN["flags"].items():
        assert set(flags) <= set(now["flags"][command])
    assert set(FROZEN["rules"]) <= set(now["rules"])
    assert now["targets"] == FROZEN["targets"]


def test_the_released_api_example(tmp_path):
    shutil.copy(RELEASED / "inputs/bounds.bc", tmp_path / "kernels.bc")
    printed = run(sys.executable, RELEASED / "api_example.py", cwd=tmp_path)
    assert b"nvvm-kernels k ccc ptx_kernel\n" in printed
    stored = (RESULTS / "bounds-up/out.bc").read_bytes()
    assert text((tmp_path / "migrated.bc").read_bytes()) == text(stored)
    shutil.copy(RELEASED / "inputs/damaged.bc", tmp_path / "kernels.bc")
    assert run(sys.executable, RELEASED / "api_example.py", cwd=tmp_path).startswith(
        b"kernels.bc: offset 0x"
    )


def test_results_unpack_and_errors_have_their_attributes():
    data = (RELEASED / "inputs/images.bc").read_bytes()
    options = migrate.Options(target="llvm-22", image_form="attribute")
    result = migrate.upgrade(data=data, options=options)
    _, findings, ((member, producer, triple),) = result
    assert (member, producer, triple) == ("", "LLVM19.1.7", "nvptx64-nvidia-cuda")
    assert (result.changed, result.needs_llvm) == (True, None)
    assert {kind for kind, _, _, _, _, _, _, _ in findings} == {"change", "warning"}
    assert all(finding == migrate.Finding(*finding) for finding in migrate.audit(data, options))
    with pytest.raises(migrate.FormatError) as caught:
        migrate.upgrade(
            (RELEASED / "inputs/lib.a")
            .read_bytes()
            .replace(b"BC\xc0\xde\x35\x14", b"BC\xc0\xde\x35\xff")
        )
    assert caught.value.cause
    assert (caught.value.member, type(caught.value.offset)) == ("(images.bc)", int)


def assert_same_report(now, then):
    """Fields and warnings may be added. Words are for people, and a result's bytes may differ."""
    assert now.keys() >= then.keys()
    assert (now["schema_version"], now["summary"] | then["summary"]) == (1, now["summary"])
    for new, old in zip(now["files"], then["files"], strict=True):
        assert new.keys() >= old.keys()
        for field in ("path", "output", "status", "sha256_before", "needs_llvm"):
            assert new[field] == old[field]
        assert len(new["sha256_after"] or "") == len(old["sha256_after"] or "")
        for module, frozen in zip(new["modules"], old["modules"], strict=True):
            assert module.items() >= frozen.items()
        assert (new["error"] or {}).keys() >= (old["error"] or {}).keys()
        for field in ("file", "member"):
            assert (new["error"] or {}).get(field) == (old["error"] or {}).get(field)
        assert all(
            f.keys() >= old["findings"][0].keys() for f in new["findings"] if old["findings"]
        )
        # libNVVM's targets have become promises, so a later module now gets their format.
        changes = {one for one in found(new, "change") if one[2] != "downgrade-format"}
        assert changes == found(old, "change")
        assert found(new, "warning") >= found(old, "warning")


def found(file, kind):
    fields = ("file", "member", "rule", "symbol", "needs_llvm")
    return {tuple(f[field] for field in fields) for f in file["findings"] if f["kind"] == kind}


def members(path):
    names = run(tool("llvm-ar", 19), "t", path).decode().split()
    return [(name, text(run(tool("llvm-ar", 19), "p", path, name))) for name in names]


@pytest.mark.parametrize("name", CASES)
def test_a_command_does_what_it_did(name, tmp_path):
    tool("llvm-link", 19)
    status, files = run_case(BCMIGRATE, name, tmp_path)
    folder = RESULTS / name
    assert status == int((folder / "status").read_text())
    stored = {str(path.relative_to(folder)) for path in folder.rglob("*.*")}
    assert files.keys() == stored
    for path, data in files.items():
        then = (folder / path).read_bytes()
        if path.endswith(".json"):
            assert_same_report(json.loads(data), json.loads(then))
        elif path.endswith(".bc"):
            assert text(data) == text(then)
        elif path.endswith(".a"):
            assert members(tmp_path / path) == members(folder / path)
        else:
            assert data == then


@pytest.mark.parametrize("name", WAYS_BACK)
def test_a_stored_module_is_left_alone_and_goes_back_to_its_original(name):
    _, source, _, _, _, _, *options = CASES[name].split()
    stored = RESULTS / name / "out.bc"
    bcmigrate("audit", stored, *options)
    back = bcmigrate("upgrade", stored, "-o", "-", WAYS_BACK[name]).stdout
    assert text(back) == text((RELEASED / "inputs" / source).read_bytes())


@pytest.mark.parametrize("name", ["images-attribute", "bounds-up"])
def test_a_stored_module_without_its_entries_gets_them_back(name):
    original = (RELEASED / "inputs" / CASES[name].split()[1]).read_bytes()
    back = bcmigrate("upgrade", RESULTS / name / "out.bc", "-o", "-", "--target=llvm-19").stdout
    assert llvm.ptx(back, 19) == llvm.ptx(original, 19)


@pytest.mark.parametrize("fact", ["map", "names", "name", "layout", "data"])
def test_the_stored_modules_hold_each_kind_of_marker_fact(fact):
    stored = text((RESULTS / f"marker-{fact}/out.bc").read_bytes())
    assert re.search(rf'^!\d+ = !\{{!"v1", !"{fact}", ', stored, re.MULTILINE)
