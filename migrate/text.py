"""Textual IR, by way of bitcode.

LLVM 22 upgrades `!nvvm.annotations` as it parses or loads a module, and aborts on some malformed
entries. So the list has another name whenever llvmlite sees it.
"""

from formats.errors import FormatError, Refusal
from formats.ir import BitcodeFile, Module
from formats.light import TYPE_CHECKING, re
from rules import Options
from rules.nvvm.annotations import NAME, UPGRADING_LLVM

if TYPE_CHECKING:
    from migrate.llvm import Answer

SUFFIX = ".ll"
# The release in llvmlite. No other can be printed.
DIALECT = 22
_HIDDEN = "bcmigrate.hidden.annotations"
_FIRST_WORDS = (
    rb"(?m)^(\xef\xbb\xbf)?[ \t]*"
    rb"(; ModuleID|source_filename|target (triple|datalayout)|de(fine|clare) [^@\n]*@)"
)
_HEAD_BYTES = 1 << 16


def has_suffix(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


def names_bitcode(path: str) -> bool:
    return path.lower().endswith(".bc")


def is_too_new(options: Options) -> bool:
    """Whether only bitcode can keep the promise to the target."""
    return options.keeps_promise and options.target is not None and options.target.llvm < DIALECT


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


def has_summary(data: bytes) -> bool:
    """Whether text has a ThinLTO summary, which llvmlite's parser skips."""
    return re.search(rb"(?m)^[ \t]*\^[0-9]+[ \t]*=", data) is not None


def assemble(data: bytes) -> "Answer":
    from migrate import llvm

    try:
        source = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError("textual IR must be UTF-8", error.start) from None
    if "\0" in source:
        raise FormatError("textual IR must be UTF-8, without NUL bytes", data.index(0))
    answer = llvm.assemble(_rename_in_text(source, NAME, _HIDDEN).encode())
    if answer.fault is not None:
        raise FormatError(answer.fault.replace("<string>:", "at line "))
    return answer._replace(data=_rename_in_bitcode(answer.data, _HIDDEN, NAME))


def printed(bitcode: bytes, verified: bool = False) -> "Answer":
    """A module's text. If it loads and is not `verified`, there is no fault."""
    from migrate import llvm

    hidden = _rename_in_bitcode(bitcode, NAME, _HIDDEN)
    answer = llvm.disassemble(hidden)
    if verified and answer.fault is None:
        answer = answer._replace(fault=llvm.verify(hidden).fault)
    if _HIDDEN.encode() not in answer.data:
        return answer
    return answer._replace(data=_rename_in_text(answer.data.decode(), _HIDDEN, NAME).encode())


def disassemble(bitcode: bytes) -> "Answer":
    answer = printed(bitcode)
    if answer.fault is not None:
        raise Refusal(f"LLVM cannot print the result: {answer.fault}")
    return answer
