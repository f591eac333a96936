import os

import pytest

from formats.containers import Rewritten, rewrite
from formats.errors import FormatError, Refusal
from tests.formats.containers import samples
from tests.formats.containers.helpers import LONG, Swap, armap, kept, section, swapped
from tests.formats.containers.samples import fresh, saved
from tests.tools import run, tool

LONG_NAME = "a name too long for the header.o"


def caller(tmp):
    return saved(samples.assembled(f".globl _start\n_start: call {LONG}", tmp), tmp, "main.o")


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("gnu", {}),
        ("gnu", {"wide": True}),
        ("gnu", {"index": False}),
        ("bsd", {}),
        ("bsd", {"index": False}),
        ("darwin", {}),
        ("darwin", {"wide": True}),
        ("coff", {}),
    ],
)
def test_gives_the_archive_that_llvm_ar_makes_of_the_new_members(
    kind, options, old, new, other, tmp_path
):
    def made(module):
        members = [("a.o", module), ("odd.txt", b"odd"), (LONG_NAME, native), ("a.o", other)]
        return samples.archive(members, tmp_path, kind, **options)

    native = samples.native(tmp_path)
    before, after = made(old), made(new)
    result, visitor = swapped(before)
    assert result == after
    assert rewrite(after, Swap(back=True)).data == before
    assert visitor.seen == ["(a.o)", "(a.o#2)"]
    assert visitor.foreign_members == ["(odd.txt)", f"({LONG_NAME})"]
    assert not visitor.warned


def test_renames_only_the_symbols_of_the_member_that_changed(old, tmp_path):
    members = [("n.o", samples.native(tmp_path, "old")), ("a.o", old)]
    result, _ = swapped(samples.archive(members, tmp_path))
    assert armap(result, tmp_path) == [
        "old in n.o",
        "omega in a.o",
        f"{LONG} in a.o",
        "alpha in a.o",
    ]


def test_a_sorted_symdef_stays_sorted(old, other, tmp_path):
    # No LLVM tool sorts, so these members come with their symbols in order.
    data = samples.archive([("a.o", old), ("b.o", other)], tmp_path, "darwin")
    size = int(data[56:66])
    body = data[80 : 68 + size]
    words = [int.from_bytes(body[at : at + 4], "little") for at in range(0, 36, 4)]
    words[2::2] = [offset + 8 for offset in words[2::2]]
    body = b"".join(word.to_bytes(4, "little") for word in words) + body[36:]
    header = b"#1/20".ljust(16) + data[24:56] + b"%-10d`\n" % (size + 8)
    data = data[:8] + header + b"__.SYMDEF SORTED\0\0\0\0" + body + data[68 + size :]
    assert armap(data, tmp_path) == ["alpha in a.o", "old in a.o", "omega in a.o", "other in b.o"]
    lines = armap(swapped(data)[0], tmp_path)
    assert lines == ["alpha in a.o", "omega in a.o", "other in b.o", f"{LONG} in a.o"]


def test_an_arm64ec_library_has_its_third_index_mended(tmp_path):
    before, after = (samples.module(f, "m", triple="arm64ec-pc-windows-msvc") for f in "az")
    visitor = Swap()
    visitor.old, visitor.new, visitor.renames = before, after, {b"a": b"z"}
    data, expected = (samples.archive([("a.obj", m)], tmp_path, "coff") for m in (before, after))
    assert b"/<ECSYMBOLS>/" in data
    assert rewrite(data, visitor).data == expected


@pytest.mark.parametrize("linker", ["ld.lld", "ld.bfd", "ld.gold"])
def test_linkers_find_a_new_name_in_what_gnu_ar_made(linker, old, new, tmp_path):
    plugin = os.path.realpath(tool("llvm-ar", 22)).replace("bin/llvm-ar", "lib/LLVMgold.so")
    path = fresh(tmp_path)
    members = samples.write([(LONG_NAME, old), ("n.o", samples.native(tmp_path))], tmp_path)
    run(tool("ar"), "rcsU", "--plugin", plugin, path, *members)
    before = run(tool("ar"), "tv", path).split()
    path.write_bytes(swapped(path.read_bytes())[0])
    after = run(tool("ar"), "tv", path).split()
    assert after == [b"%d" % len(new) if word == b"%d" % len(old) else word for word in before]
    assert run(tool("ar"), "p", path, LONG_NAME) == new
    command = [tool(linker, 22)] if linker == "ld.lld" else [tool(linker), "-plugin", plugin]
    run(*command, "-o", fresh(tmp_path), caller(tmp_path), path)


def test_an_rlib_keeps_its_metadata(new, tmp_path):
    source = saved(b"pub fn f() -> i32 { 1 }", tmp_path, "r.rs")
    path = fresh(tmp_path)
    run(tool("rustc"), "--crate-type=rlib", "-o", path, source)
    data, visitor = path.read_bytes(), Swap()
    visitor.bitcode = lambda data, member: Rewritten(new, {})
    path.write_bytes(rewrite(data, visitor).data)
    assert "(lib.rmeta)" in visitor.foreign_members
    assert armap(path.read_bytes(), tmp_path) == armap(data, tmp_path)
    code = run(tool("ar"), "p", path, visitor.warned[0][1:-1])
    assert section(code, ".llvmbc", tmp_path) == new
    user = saved(b"pub fn g() -> i32 { r::f() }", tmp_path, "user.rs")
    library = saved(path.read_bytes(), tmp_path, "libr.rlib")
    run(tool("rustc"), "--crate-type=rlib", f"--extern=r={library}", "-o", fresh(tmp_path), user)


def test_a_thin_archive_follows_its_members(old, new, other, tmp_path):
    def made(module):
        members = [("sub/a.o", module), ("b.o", other), ("sub/a.o", module)]
        return samples.thin_archive(members, tmp_path)

    expected, visitor = made(new), Swap(tmp_path)
    result = rewrite(made(old), visitor).data
    assert result == expected
    assert visitor.seen == ["(sub/a.o)", "(b.o)"]
    assert rewrite(result, Swap(tmp_path)).data is result
    (tmp_path / "thin.a").write_bytes(result)
    run(tool("ld.lld", 22), "-o", fresh(tmp_path), caller(tmp_path), tmp_path / "thin.a")


def test_a_thin_archive_is_kept_when_its_members_are_not_followed(old, tmp_path):
    data, visitor = samples.thin_archive([("a.o", old)], tmp_path), Swap()
    visitor.external = lambda path, member, size, listed: None
    assert rewrite(data, visitor).data is data


def test_a_thin_archive_that_lists_itself_is_not_followed_again(old, tmp_path):
    data, visitor = samples.thin_archive([("a.o", old)], tmp_path), Swap(tmp_path)
    (tmp_path / "a.o").write_bytes(data)
    rewrite(data, visitor)
    assert visitor.unsupported_kinds == {"(a.o)": "nested thin archive"}


def test_refuses_a_thin_archive_that_points_into_an_archive(tmp_path):
    inner = saved(samples.archive([("n.o", samples.native(tmp_path))], tmp_path), tmp_path)
    run(tool("ar"), "rcT", tmp_path / "thin.a", inner)
    with pytest.raises(Refusal, match="points into another archive"):
        rewrite((tmp_path / "thin.a").read_bytes(), Swap(tmp_path))


def test_names_stay_distinct_and_need_not_be_utf8(other, tmp_path):
    names = ["a", "a#2", "a", os.fsdecode(b"\xff.o")]
    visitor = kept(samples.archive([(name, other) for name in names], tmp_path))
    assert visitor.seen == ["(a)", "(a#2)", "(a#3)", "(\udcff.o)"]


def test_an_index_that_points_at_no_member_is_an_error(old, tmp_path):
    data = bytearray(samples.archive([("a.o", old)], tmp_path))
    data[75] += 2
    with pytest.raises(FormatError, match="points at no member") as caught:
        rewrite(bytes(data), Swap())
    assert caught.value.offset == 68


def test_refuses_to_leave_an_unknown_table_stale(old, tmp_path):
    data = samples.archive([("a.o", old), ("unknown", b"ab")], tmp_path)
    with pytest.raises(Refusal, match="/<TABLE> is not known"):
        rewrite(data.replace(b"unknown/", b"/<TABLE>"), Swap())
