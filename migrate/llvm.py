"""llvmlite's LLVM. It can crash on bad input, so it runs in a child, started when first needed."""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from formats.errors import FormatError, Refusal


class _Rejected(Exception):
    """Its message is what LLVM said, on one line."""

    def __init__(self, said: str) -> None:
        super().__init__(" ".join(said.split())[:400])


class _Child:
    def __init__(self) -> None:
        script = Path(__file__).with_name("llvm_child.py")
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
        )
        atexit.register(self.close)

    def close(self) -> None:
        with self.stderr, suppress(OSError), self.process:
            self.process.kill()

    def ask(self, verb: str, payload: bytes) -> bytes:
        assert self.process.stdin
        assert self.process.stdout
        self.stderr.seek(0)
        self.stderr.truncate()
        try:
            pickle.dump((verb, payload), self.process.stdin)
            self.process.stdin.flush()
            answer: bytes | str = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self.process.wait()
            self.stderr.seek(0)
            said = self.stderr.read().decode(errors="replace")
            if status > 0 and "Traceback" in said:
                raise Refusal(f"llvmlite does not run: {said.splitlines()[-1]}") from None
            raise _Rejected(f"LLVM crashed. {said[-200:]}") from None
        if isinstance(answer, str):
            raise _Rejected(answer)
        return answer


# Keyed by process id, since a forked worker must not use its parent's child.
_children: dict[int, _Child] = {}
_lock = threading.Lock()


def _ask(verb: str, payload: bytes) -> bytes:
    with _lock:
        child = _children.get(os.getpid())
        if child is None or child.process.poll() is not None:
            child = _children[os.getpid()] = _Child()
        return child.ask(verb, payload)


def verify(bitcode: bytes) -> str | None:
    """What is wrong with a module, if anything."""
    try:
        _ask("verify", bitcode)
    except _Rejected as rejected:
        return str(rejected)
    return None


def assemble(source: str) -> bytes:
    try:
        return _ask("assemble", source.encode())
    except _Rejected as rejected:
        raise FormatError(str(rejected).replace("<string>:", "at line ")) from None


def disassemble(bitcode: bytes) -> str:
    try:
        return _ask("disassemble", bitcode).decode()
    except _Rejected as rejected:
        raise Refusal(f"LLVM cannot print the result: {rejected}") from None
