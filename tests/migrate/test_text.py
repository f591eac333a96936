import pytest

from migrate import FormatError, Options, Refusal, upgrade
from tests import llvm
from tests.migrate.helpers import audited, error
from tests.tools import SOURCES, bcmigrate

BOUNDS = (SOURCES / "nvvm/bounds.ll").read_bytes()


def findings(data, target):
    try:
        found = upgrade(data, Options(target=target)).findings
    except Refusal as refusal:
        return refusal.cause
    return [
        f._replace(needs_llvm=None)
        for f in found
        if f.kind != "note" and f.rule != "reader-version"
    ]


@pytest.mark.parametrize(
    "path",
    [*sorted(SOURCES.glob("nvvm/*.ll")), SOURCES / "spir/generic_zero.ll"],
    ids=lambda p: p.stem,
)
def test_text_gives_the_findings_that_its_bitcode_gives(path):
    for target in (None, "llvm-19", "llvm-22"):
        assert findings(path.read_bytes(), target) == findings(
            llvm.assemble(path.read_text()), target
        )


def test_llvmlite_does_not_get_to_upgrade_the_entries():
    result = upgrade(BOUNDS + b'@s = constant [19 x i8] c"!nvvm.annotations ="')
    text = result.data.decode()
    assert '!{ptr @k, !"maxntidx", i32 64}' in text
    assert '"nvvm.maxntid"="64,2,3"' in text
    assert 'c"!nvvm.annotations ="' in text
    assert "\n!nvvm.annotations = !{" in text
    assert "ptx_kernel" not in text
    assert "LLVM 22's dialect" in result.findings[0].message
    assert upgrade(result.data).data == result.data


@pytest.mark.parametrize(
    "saved",
    [
        BOUNDS.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + BOUNDS,
        b"\n\n" + BOUNDS.replace(b"\n", b" \t\n\n  ").rstrip(),
    ],
)
def test_text_as_people_save_it(saved):
    assert upgrade(saved).data == upgrade(BOUNDS).data


def test_text_that_cannot_be_read_names_the_cause(here):
    (here / "wide.LL").write_bytes(BOUNDS.decode().encode("utf-16"))
    assert "must be UTF-8" in error("audit", "wide.LL")
    (here / "empty.ll").write_text("\n")
    assert "the file is empty" in error("audit", "empty.ll")
    with pytest.raises(FormatError, match=r"at line 4:3: .*instruction"):
        upgrade(BOUNDS.replace(b"store", b"stoor"))


def test_text_is_never_migrated_in_place_or_taken_from_a_directory(here):
    (here / "tree/k.ll").write_bytes(BOUNDS)
    for arguments in (["--in-place"], ["-o", "tree/k.ll"], ["--out-dir", "tree"]):
        assert "never migrated in place" in error("upgrade", "tree/k.ll", *arguments)
    assert audited("tree")["files"][0]["status"] == "skipped"
    assert b"name a .ll file" in bcmigrate("upgrade", "tree", "--in-place").stderr
    assert (here / "tree/k.ll").read_bytes() == BOUNDS
