"""Textual IR, by way of bitcode.

LLVM 22 upgrades `!nvvm.annotations` as it parses or loads a module, and aborts on some malformed
entries. So the list has another name whenever llvmlite sees it.
"""

import re

from formats.errors import FormatError
from formats.ir import BitcodeFile, Module
from rules.nvvm.annotations import NAME, UPGRADING_LLVM

SUFFIX = ".ll"
_HIDDEN = "bcmigrate.hidden.annotations"
_FIRST_WORDS = (
    rb"(?m)^(\xef\xbb\xbf)?[ \t]*"
    rb"(; ModuleID|source_filename|target (triple|datalayout)|de(fine|clare) [^@\n]*@)"
)
_HEAD_BYTES = 1 << 16


def has_suffix(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


def looks_like_ir(data: bytes) -> bool:
    head = data[:_HEAD_BYTES]
    return b"\0" not in head and re.search(_FIRST_WORDS, head) is not None


def version(module: Module) -> int:
    """Text names no producer. If it has annotations, assume an LLVM that had not upgraded them."""
    return UPGRADING_LLVM - 1 if module.metadata.named(NAME) else module.llvm


def _rename_in_text(source: str, old: str, new: str) -> str:
    # Strings and comments are matched only to be passed over.
    pattern = rf'"[^"]*"|;[^\r\n]*|(!{re.escape(old)})(?=\s*=)'
    return re.sub(pattern, lambda match: f"!{new}" if match[1] else match[0], source)


def _rename_in_bitcode(data: bytes, old: str, new: str) -> bytes:
    file = BitcodeFile(data)
    file.modules[0].metadata.rename(old, new)
    return file.write()


def assemble(data: bytes) -> bytes:
    from migrate import llvm

    try:
        source = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError("textual IR must be UTF-8", error.start) from None
    if "\0" in source:
        raise FormatError("textual IR must be UTF-8, without NUL bytes", data.index(0))
    return _rename_in_bitcode(llvm.assemble(_rename_in_text(source, NAME, _HIDDEN)), _HIDDEN, NAME)


def disassemble(data: bytes) -> bytes:
    from migrate import llvm

    source = llvm.disassemble(_rename_in_bitcode(data, NAME, _HIDDEN))
    return _rename_in_text(source, _HIDDEN, NAME).encode()
