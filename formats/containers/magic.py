"""Tells a file's kind from its first bytes."""

HEAD_BYTES = 64

BITCODE = "bitcode"
WRAPPER = "wrapper"
ARCHIVE = "archive"
THIN_ARCHIVE = "thin archive"
BUNDLE = "offload bundle"
COMPRESSED_BUNDLE = "compressed offload bundle"
TEXTUAL_BUNDLE = "textual offload bundle"
OFFLOAD_BINARY = "offload binary"
ELF = "ELF"
FATBINARY = "CUDA fat binary"
LTO_IR = "nvcc LTO-IR"

BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"

# The kinds that a compiler puts inside an object file.
_EMBEDDED = {
    b"BC\xc0\xde": BITCODE,
    BUNDLE_MAGIC: BUNDLE,
    b"CCOB": COMPRESSED_BUNDLE,
    b"\x10\xff\x10\xad": OFFLOAD_BINARY,
    b"\x50\xed\x55\xba": FATBINARY,
    b"\xed\x43\x4e\x7f": LTO_IR,
}
_KINDS = {
    **_EMBEDDED,
    b"\xde\xc0\x17\x0b": WRAPPER,
    b"!<arch>\n": ARCHIVE,
    b"!<thin>\n": THIN_ARCHIVE,
    b"\x7fELF": ELF,
    b"\n; " + BUNDLE_MAGIC: TEXTUAL_BUNDLE,
    b"<bigaf>\n": "AIX big archive",
    b"\0asm": "WebAssembly",
    **dict.fromkeys(
        (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf", b"\xce\xfa\xed\xfe", b"\xcf\xfa\xed\xfe"),
        "Mach-O",
    ),
    # Big objects and import members, then the DOS stubs of link.exe and lld-link.
    **dict.fromkeys((b"\0\0\xff\xff", b"MZ\x90\0", b"MZx\0"), "COFF"),
}
_UNIVERSAL = (b"\xca\xfe\xba\xbe\0\0\0", b"\xca\xfe\xba\xbf\0\0\0")
_FIRST_JAVA_VERSION = b"\x2d"  # class files share the magic, and have this in place of a count
# i386, AMD64, ARMNT, ARM64, ARM64EC, ARM64X
_COFF_MACHINES = (b"\x4c\x01", b"\x64\x86", b"\xc4\x01", b"\x64\xaa", b"\x41\xa6", b"\x4e\xa6")
_XAR = b"xar!"  # Apple's linker packs the bitcode of its inputs in one, compressed
_COMPRESSIONS = {
    b"\x1f\x8b\x08": "gzip",
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # a skippable frame, with which pzstd starts
    **{b"BZh%d" % level: "bzip2" for level in range(1, 10)},
    b"\x5d\0\0": "lzma",
    b"\x04\x22\x4d\x18": "lz4",
    b"\x02\x21\x4c\x18": "lz4",
    b"LZIP\1": "lzip",
    b"\x89LZO\0": "lzop",
    b"\x1f\x9d\x90": "LZW",
    b"PK\3\4": "zip",
    b"7z\xbc\xaf\x27\x1c": "7-Zip",
    b"Rar!\x1a\x07": "RAR",
    **dict.fromkeys((b"\x78\x01", b"\x78\x9c", b"\x78\xda"), "zlib"),
}


def identify(head: bytes) -> str | None:
    """The kind of a file that starts with `head`, of which HEAD_BYTES bytes are enough."""
    for magic, kind in _KINDS.items():
        if head.startswith(magic):
            return kind
    if head.startswith(_UNIVERSAL) and head[7:8] < _FIRST_JAVA_VERSION:
        return "universal Mach-O"
    # A COFF object has no magic: only its machine, and a SizeOfOptionalHeader of 0.
    if head.startswith(_COFF_MACHINES) and head[16:18] == b"\0\0":
        return "COFF"
    return None


def compression(head: bytes) -> str | None:
    """The general-purpose compression of a file that starts with `head`. None of them is undone."""
    return next((name for magic, name in _COMPRESSIONS.items() if head.startswith(magic)), None)


def may_hold_bitcode(data: bytes) -> bool:
    """Searches bytes of unknown layout for magic numbers, which may also occur by chance."""
    return any(magic in data for magic in (*_EMBEDDED, _XAR))
