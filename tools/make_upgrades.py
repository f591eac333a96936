"""Writes formats/intrinsics/upgrades.txt. `make intrinsics` runs it, after make_intrinsics.py.

Each reader loads a call to every intrinsic that an earlier release had, and that it lacks in that
form. It upgrades the intrinsic if the call is rewritten, and then calls nothing that is unknown.
"""

import ctypes
import itertools
import os
import re
import sys
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_size_t, c_void_p
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from formats.intrinsics import RELEASES, Intrinsic, Pattern, intrinsics, lookup
from formats.intrinsics.upgrades import PATH
from tools.make_intrinsics import installed
from tools.sample_calls import caller, instances

# Forms from before the table's first release, which SPIR 1.2 and libdevice still have.
_EARLIER = {
    "memcpy memmove": "void anyptr:0 anyptr:1 anyint:2 i32 i1",
    "memset": "void anyptr:0 i8 anyint:1 i32 i1",
    "ctlz cttz": "anyint:0 same:0",
    "objectsize": "anyint:0 anyptr:1 i1",
    "invariant.group.barrier": "anyptr:0 same:0",
    "stackprotectorcheck": "void ptr:0",
    "aarch64.thread.pointer arm.thread.pointer": "ptr:0",
    "nvvm.abs.i nvvm.brev32 nvvm.clz.i nvvm.popc.i": "i32 i32",
    "nvvm.abs.ll nvvm.brev64": "i64 i64",
    "nvvm.clz.ll nvvm.popc.ll": "i32 i64",
    "nvvm.max.i nvvm.max.ui nvvm.min.i nvvm.min.ui": "i32 i32 i32",
    "nvvm.max.ll nvvm.max.ull nvvm.min.ll nvvm.min.ull": "i64 i64 i64",
    "nvvm.h2f": "float i16",
}
_RETURN_STATUS = 2
_OPAQUE_POINTERS_SINCE = 15
_MISFIT = re.compile(r"incorrect (return|argument)|not mangled|intrinsic .*(type|args)", re.I)


class Reader:
    def __init__(self, release: int) -> None:
        self.release = release
        library = installed(release) / f"lib/libLLVM-{release}.so"
        self.llvm = ctypes.CDLL(str(library) if library.exists() else f"{library.name}.1")

    def call(self, name: str, *arguments: object, result: Any = c_void_p) -> Any:
        function = getattr(self.llvm, f"LLVM{name}")
        function.restype = result
        value = function(*arguments)
        return c_void_p(value) if result is c_void_p else value

    def load(self, data: bytes) -> c_void_p | None:
        buffer = self.call("CreateMemoryBufferWithMemoryRangeCopy", data, c_size_t(len(data)), b"")
        module, error, context = c_void_p(), c_char_p(), self.call("ContextCreate")
        failed = self.llvm.LLVMParseIRInContext(context, buffer, byref(module), byref(error))
        return None if failed else module

    def calls(self, module: c_void_p, base: str) -> list[str]:
        """Without this base's suffixes: that one sample's are mended says nothing of others."""
        text = self.call("PrintModuleToString", module, result=c_char_p).decode()
        calls = []
        for head, name, tail in re.findall(r"(call .*)@.lvm([\w.]*)(.*)", text):
            known = lookup(f"llvm{name}", self.release)
            calls.append(f"{head}{base if known and known.name == base else name}{tail}")
        return calls

    def upgrades(self, base: str, name: str, types: list[str], constant: int) -> bool:
        # Under another name it reaches the bitcode as it is. The parser of text may upgrade more.
        if self.release < _OPAQUE_POINTERS_SINCE:
            name = re.sub(r"p0\b", "p0i8", name)
            types = [re.sub(r"ptr( addrspace\(\d+\))?", r"i8\1*", type) for type in types]
        disguised = self.load(caller(name.replace("llvm.", "xlvm.", 1), types, constant).encode())
        if not disguised:
            return False
        buffer = self.call("WriteBitcodeToMemoryBuffer", disguised)
        size = self.call("GetBufferSize", buffer, result=c_size_t)
        bitcode = ctypes.string_at(self.call("GetBufferStart", buffer), size)
        module = self.load(bitcode.replace(b"xlvm.", b"llvm."))
        if not module or self.calls(module, base) == self.calls(disguised, base):
            return False
        function = self.call("GetFirstFunction", module)
        while function:
            is_known = self.llvm.LLVMGetIntrinsicID(function)
            if self.call("GetFirstUse", function) and not is_known:
                return False
            function = self.call("GetNextFunction", function)
        # The made-up constants may be out of range, so only a misfit counts.
        error = c_char_p()
        self.llvm.LLVMVerifyModule(module, _RETURN_STATUS, byref(error))
        return not _MISFIT.search((error.value or b"").decode())


def _without_pointees(pattern: Pattern) -> Pattern:
    if pattern.kind in ("ptr", "anyptr"):
        return pattern._replace(parts=())
    return pattern._replace(parts=tuple(map(_without_pointees, pattern.parts)))


def _forms(release: int) -> Iterator[Intrinsic]:
    for name, signature in intrinsics(release):
        yield Intrinsic(name, tuple(map(_without_pointees, signature)))


def _answer(release: int, forms: list[Intrinsic], constant: int, pipe: int) -> None:
    reader = Reader(release)
    for form in forms:
        is_upgraded = any(
            reader.upgrades(form.name, *instance, constant) for instance in instances(form)
        )
        os.write(pipe, bytes([is_upgraded]))


def _upgraded(release: int, forms: list[Intrinsic], constant: int = 1) -> list[Intrinsic]:
    """Asks in another process: two LLVMs cannot share one, and a reader may crash."""
    answers, crashed = b"", []
    while len(answers) < len(forms):
        source, sink = os.pipe()
        arguments = release, forms[len(answers) :], constant, sink
        child = get_context("fork").Process(target=_answer, args=arguments)
        child.start()
        os.close(sink)
        with open(source, "rb") as pipe:
            answers += pipe.read()
        child.join()
        if child.exitcode and not answers and constant:
            sys.exit(f"cannot ask LLVM {release}")
        if child.exitcode:
            crashed.append(forms[len(answers)])
            answers += b"\0"
    upgraded = list(itertools.compress(forms, answers))
    if constant:
        # An operand may have to be 0.
        return upgraded + _upgraded(release, crashed, 0)
    for form in crashed:
        print(f"LLVM {release} crashes on {form.name}", file=sys.stderr)
    return upgraded


def main() -> None:
    earlier = {
        Intrinsic(f"llvm.{name}", tuple(map(Pattern.parse, signature.split())))
        for names, signature in _EARLIER.items()
        for name in names.split()
    }
    readers: dict[Intrinsic, list[int]] = {}
    for release in RELEASES:
        present = set(_forms(release))
        dropped = sorted(earlier - present, key=str)
        # LLVM 7 is packaged without a shared library, and upgrades the earlier forms as 8 does.
        upgraded = _upgraded(max(release, 8), dropped)
        print(f"LLVM {release} upgrades {len(upgraded)} of {len(dropped)}", file=sys.stderr)
        for form in upgraded:
            readers.setdefault(form, []).append(release)
        earlier |= present
    lines = (
        " ".join([name.removeprefix("llvm."), ",".join(map(str, found)), *map(str, signature)])
        for (name, signature), found in readers.items()
    )
    Path(PATH).write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
