import random
import struct

import pytest
import zstandard

from formats import limits
from formats.containers import Rewritten, rewrite
from formats.errors import BcmigrateError, FormatError
from tests.formats.containers import samples
from tests.formats.containers.helpers import RENAMES, Swap

# Hardly any payload, so that mutations land in the containers.
TINY = b"BC\xc0\xde\x35\x14\0\0\1\0\0\0body"
REFERENCES = '.section .llvmbc,"a"\na: {m}\n.size a, . - a\n.Lb: {m}\n.data\n.quad a, .Lb'


def small_archive(kind, **options):
    def build(tmp):
        members = [("a name too long for the header", samples.native(tmp)), ("t", b"odd")]
        return samples.archive(members, tmp, kind, **options) + member(TINY)

    return build


def member(data, name=b"a.o/"):
    return name.ljust(48) + b"%-10d`\n" % len(data) + data + b"\n" * (len(data) % 2)


BUILDERS = {
    **{kind: small_archive(kind) for kind in ("gnu", "bsd", "darwin", "coff")},
    "wide": small_archive("gnu", wide=True),
    "thin": lambda tmp: samples.thin_archive([("n.o", samples.native(tmp))], tmp),
    "wrapper": lambda tmp: struct.pack("<5I", 0x0B17C0DE, 0, 20, 16, 7) + TINY + bytes(12),
    "bundle": lambda tmp: 2 * samples.bundle({"gfx90a": TINY, "gfx906": TINY}, tmp),
    "zstd": lambda tmp: samples.bundle({"gfx90a": TINY}, tmp, compressed=3),
    "zlib": lambda tmp: 2 * samples.zlib_bundle(samples.bundle({"gfx90a": TINY}, tmp), 1),
    "binary": lambda tmp: samples.offload_binary({"gfx90a": TINY, "gfx906": TINY}, tmp),
    "binary 2": lambda tmp: samples.offload_binary_2({"gfx90a": TINY, "": b"", "gfx906": TINY}),
    "intel": lambda tmp: samples.intel_object({"t": [TINY, TINY]}, ["t.old"], tmp),
    "concatenated": lambda tmp: 4 * TINY,
    "elf64": lambda tmp: samples.assembled(REFERENCES, tmp, m=TINY),
    "elf32": lambda tmp: samples.elf(".llvm.lto", TINY, tmp, "powerpc-linux-gnu"),
}


class Grow(Swap):
    """Changes whatever it is given, so that damage reaches the writers too."""

    def bitcode(self, data, member):
        return Rewritten(TINY[:8] + b"\2\0\0\0new body", RENAMES)

    def external(self, path, member, size, listed):
        return self.bitcode(b"", member)


def damaged(data, rng):
    yield from (data[:size] for size in rng.sample(range(len(data)), 40))
    for _ in range(200):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            patch = rng.choice([b"\0", b"\xff" * 4, b"\xff" * 8, b"9", rng.randbytes(1)])
            at = rng.randrange(len(data) - len(patch))
            copy[at : at + len(patch)] = patch
        yield bytes(copy)


@pytest.mark.parametrize("kind", BUILDERS)
def test_damage_ends_in_a_result_or_our_own_error(kind, tmp_path):
    data = BUILDERS[kind](tmp_path)
    assert rewrite(data, Grow()).data != data
    errors, sizes = [], []
    for copy in damaged(data, random.Random(kind)):
        try:
            sizes.append(len(rewrite(copy, Grow()).data))
        except BcmigrateError as error:
            errors.append(error)
    assert errors
    assert all(error.offset is not None for error in errors if isinstance(error, FormatError))
    assert max(sizes) < 2 * len(data)


@pytest.mark.parametrize(
    "wrap", [lambda data: b"!<arch>\n" + member(data), lambda data: samples.zlib_bundle(data, 2)]
)
def test_nesting_is_bounded(wrap):
    data = TINY
    for _ in range(limits.CONTAINER_DEPTH):
        data = wrap(data)
    assert rewrite(data, Grow()).data != data
    with pytest.raises(FormatError, match="nest more than"):
        rewrite(wrap(data), Grow())


def bomb(actual, stated):
    packed = zstandard.ZstdCompressor(write_content_size=False).compress(bytes(actual))
    return b"CCOB" + struct.pack("<HHQQ8x", 3, 1, 32 + len(packed), stated) + packed


@pytest.mark.parametrize(
    ("actual", "stated", "cause"),
    [
        (100, limits.DECOMPRESSED_BYTES + 1, "past the limit"),
        (1 << 24, 1 << 24, "past the limit"),
        (1 << 24, 100, "stated size"),
        (100, 101, "stated size"),
    ],
)
def test_decompression_is_bounded(actual, stated, cause):
    with pytest.raises(FormatError, match=cause):
        rewrite(bomb(actual, stated), Swap())


def test_nested_compression_shares_one_allowance():
    with pytest.raises(FormatError, match="past the limit"):
        rewrite(samples.zlib_bundle(1000 * bomb(100_000, 100_000), 3), Swap())


def test_entries_may_not_share_a_payload():
    entries = 2 * struct.pack("<QQQ", 80, len(TINY), 0)
    with pytest.raises(FormatError, match="overlaps"):
        rewrite(b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", 2) + entries + TINY, Swap())


@pytest.mark.parametrize(
    ("length", "cause"), [(limits.MEMBER_NAME_BYTES + 1, "name is over"), (100_000, "overlap")]
)
def test_names_are_bounded(length, cause):
    data = b"!<arch>\n" + member(b"n" * length + b"/\n", b"//") + 20 * member(b"", b"/0")
    with pytest.raises(FormatError, match=cause):
        rewrite(data, Swap())
