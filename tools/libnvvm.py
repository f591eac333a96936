"""Compiles modules with a libNVVM, each in a forked child, since it may crash or exit.

    libnvvm.py LIBRARY [OPTION...] [MODULE...] < module.bc > module.ptx

The modules that are named, such as libdevice, are linked in as far as they are needed. The
options are libNVVM's, and `--verify` runs its verifier first, as `cuda-core` and Numba do.
"""

import ctypes
import os
import signal
import sys
from collections.abc import Sequence
from typing import NamedTuple

_VERIFY, _ONLY_VERIFY = "--verify", "--verify-only"


class Compiled(NamedTuple):
    ptx: str
    """Empty if it failed."""
    log: str


class Libnvvm:
    def __init__(self, path: str | os.PathLike[str], seconds: int = 600) -> None:
        """A compilation that takes longer than `seconds` is ended: some never would."""
        self._seconds = seconds
        self._library = ctypes.CDLL(os.fspath(path))

    def compile(self, module: bytes, *options: str, libraries: Sequence[bytes] = ()) -> Compiled:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(self._seconds)
                os.dup2(writing, 2)
                ptx, log = self._compile(module, options, libraries)
                with open(writing, "wb") as pipe:
                    pipe.write(log + b"\0" + ptx)
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, "rb") as source:
            output = source.read().decode(errors="replace")
        status = os.waitpid(child, 0)[1]
        text, _, result = output.partition("\0")
        return Compiled(result, text + (f"it ended with status {status}" if status else ""))

    def _compile(
        self, module: bytes, options: Sequence[str], libraries: Sequence[bytes]
    ) -> tuple[bytes, bytes]:
        nvvm, program = self._library, ctypes.c_void_p()
        given, options = options, [word for word in options if not word.startswith(_VERIFY)]
        verify = len(options) < len(given)
        nvvm.nvvmCreateProgram(ctypes.byref(program))
        nvvm.nvvmAddModuleToProgram(program, module, ctypes.c_size_t(len(module)), b"module")
        for data in libraries:
            nvvm.nvvmLazyAddModuleToProgram(program, data, ctypes.c_size_t(len(data)), b"library")
        words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        failed = verify and nvvm.nvvmVerifyProgram(program, len(options), words)
        if _ONLY_VERIFY in given:
            return b"" if failed else b"verified", self._text(program, "ProgramLog")
        failed = failed or nvvm.nvvmCompileProgram(program, len(options), words)
        log = self._text(program, "ProgramLog")
        return b"" if failed else self._text(program, "CompiledResult"), log

    def _text(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(self._library, f"nvvmGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value + 1)
        getattr(self._library, f"nvvmGet{what}")(program, text)
        return text.value


def main(library: str, *words: str) -> int:
    options, libraries = [word for word in words if word.startswith("-")], []
    for path in (word for word in words if not word.startswith("-")):
        with open(path, "rb") as file:
            libraries.append(file.read())
    ptx, log = Libnvvm(library).compile(sys.stdin.buffer.read(), *options, libraries=libraries)
    sys.stdout.write(ptx)
    sys.stderr.write(log)
    return not ptx


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
