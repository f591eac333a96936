"""How far down a module gets: in `inspect`, and in `audit --format summary`."""

import json

import pytest

from migrate import Options, Refusal, upgrade
from migrate.inspection import reach
from tests import llvm
from tests.formats.containers import samples
from tests.tools import SOURCES, bcmigrate, frozen

CASES = sorted(SOURCES.glob("downgrade/*.ll"))
# griddepcontrol is from LLVM 20, and preserve_nonecc from 19.
WAITS = "define void @{}() {{\n call void @llvm.nvvm.griddepcontrol.wait()\n ret void\n}}\n"
CONVENTION = "declare preserve_nonecc void @none()\n"
BOTH = llvm.NVPTX + CONVENTION + WAITS.format("f") + WAITS.format("g")


def modules(*paths):
    files = json.loads(bcmigrate("inspect", "--format=json", *paths).stdout)["files"]
    return [module for file in files for module in file["modules"]]


def reaches(data, release):
    try:
        upgrade(data, Options(target=f"llvm-{release}"))
    except Refusal:
        return False
    return True


def test_the_oldest_release_is_the_first_that_upgrade_does_not_refuse(tmp_path):
    cases = [llvm.assemble(path.read_text(), 22) for path in CASES]
    found = modules(*samples.write([("case.bc", data) for data in cases], tmp_path))
    for path, data, module in zip(CASES, cases, found, strict=True):
        oldest = next(release for release in range(7, 23) if reaches(data, release))
        assert (module["oldest_llvm"], bool(module["obstacles"])) == (oldest, oldest > 7), path
    assert {module["oldest_llvm"] for module in found} >= {7, 15, 19, 20}


@pytest.mark.parametrize("name", ["both.bc", "both.ll"])
def test_only_what_stops_it_there_is_named(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(BOTH.encode() if name == "both.ll" else llvm.assemble(BOTH, 23))
    (module,) = modules(path)
    (stop,) = module["obstacles"]
    assert (module["oldest_llvm"], stop["kind"], stop["where"]) == (20, "intrinsic", ["@f", "@g"])
    text = bcmigrate("inspect", path).stdout.decode()
    assert (
        "  reaches     LLVM 20\n  stopped by  the intrinsic llvm.nvvm.griddepcontrol.wait" in text
    )
    assert " in @f and 1 more\n" in text


def test_the_obstacles_spare_the_tries_between(monkeypatch):
    tried, real = [], reach._try
    monkeypatch.setattr(reach, "_try", lambda *given: tried.append(given[-1]) or real(*given))
    data = llvm.assemble(BOTH, 22)
    assert reach.reach(reach.BitcodeFile(data).modules[0], data, Options()).oldest == 20
    assert tried == [7, 20]


def test_each_member_has_its_own_answer_and_its_first_producer(tmp_path):
    plain = llvm.assemble("define void @h() { ret void }", 22)
    down = upgrade(plain, Options(target="llvm-19")).data
    twice = upgrade(down, Options(target="llvm-16")).data
    members = [llvm.assemble(BOTH, 22), plain, twice, frozen("llvm-7/typed")]
    archive = samples.saved(samples.archive([("m.bc", m) for m in members], tmp_path), tmp_path)
    found = modules(archive)
    assert [module["oldest_llvm"] for module in found] == [20, 7, 7, 7]
    first = found[1]["producer"]
    assert [module["first_producer"] for module in found] == [first] * 3 + [found[3]["producer"]]
    assert (
        bcmigrate("inspect", archive).stdout.decode().count(f"16.0.0 (bcmigrate, from {first})")
        == 1
    )


def test_a_rules_refusal_is_what_stops_a_module(tmp_path):
    assembly = 'define void @f(ptr addrspace(4) %p) {\n call void asm "", "r"(ptr addrspace(4) %p)'
    layout = 'target datalayout = "e-i64:64-A7"\n'
    data = llvm.assemble(layout + llvm.SPIR + assembly + "\n ret void\n}", 22)
    with pytest.raises(Refusal) as refusal:
        upgrade(data, Options(target="llvm-21"))
    (module,) = modules(samples.saved(data, tmp_path))
    assert module["oldest_llvm"] == 22
    assert module["obstacles"] == [{"kind": "refusal", "what": refusal.value.cause, "where": []}]


def test_a_summary_counts_the_files_that_each_construct_stops(tmp_path):
    for number, source in enumerate([BOTH, llvm.NVPTX + WAITS.format("other"), BOTH]):
        (tmp_path / f"{number}.bc").write_bytes(llvm.assemble(source, 22))
    done = bcmigrate("audit", ".", "--target=llvm-18", "--format=summary", status=2, cwd=tmp_path)
    rows = done.stdout.decode().partition("refusals, by what the target cannot take\n")[2]
    waits, place, convention, _ = rows.splitlines()
    assert waits == "      3  the intrinsic llvm.nvvm.griddepcontrol.wait (needs LLVM 20)"
    assert place.endswith("0.bc: @f")
    assert convention.startswith("      2  the calling convention ")
