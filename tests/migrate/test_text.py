import pytest

from migrate import FormatError, Options, Refusal, upgrade
from tests import llvm
from tests.migrate.helpers import audited, error
from tests.tools import SOURCES, bcmigrate

BOUNDS = (SOURCES / "nvvm/bounds.ll").read_bytes()


def findings(data, target):
    try:
        found = upgrade(data, Options(target=target, keep_format=True)).findings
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


NO_VERSION = (SOURCES / "text/dbg_nover.ll").read_text()
WHOLE = NO_VERSION.replace('"Dwarf Version", i32 2', '"Debug Info Version", i32 3')


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (NO_VERSION, '"Debug Info Version" is missing'),
        (WHOLE.replace('Version", i32 3', 'Version", i32 2'), "is 2, not 3"),
        (WHOLE.replace("!llvm.dbg.cu", "!other"), "not listed in llvm.dbg.cu"),
    ],
)
def test_text_that_loses_its_debug_info_says_so(source, cause):
    lost = upgrade(source.encode())
    assert b"DISubprogram" not in lost.data
    (warning,) = [finding for finding in lost.findings if finding.kind == "warning"]
    assert cause in warning.message
    assert not llvm.warnings(upgrade(source.encode(), Options(ignore=warning.warning_name)))
    untouched = upgrade(source.encode(), Options(select="nvvm-images", strict=True))
    assert untouched.data == source.encode()
    assert b"DISubprogram" in upgrade(WHOLE.encode(), Options(strict=True)).data


def test_text_that_loses_its_summary_says_so():
    source = llvm.dis(llvm.opt(llvm.assemble(BOUNDS.decode()), 19, "-module-summary")).encode()
    result = upgrade(source)
    assert b"^0 = " in source
    assert b"^0 = " not in result.data
    assert llvm.warnings(result) == ["@None: the ThinLTO summary is lost"]


def test_text_has_no_enum_form():
    with pytest.raises(Refusal, match="cannot spell"):
        upgrade((SOURCES / "nvvm/image_shared.ll").read_bytes(), Options(image_form="enum"))
