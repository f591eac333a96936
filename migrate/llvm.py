"""llvmlite's LLVM. It can crash or hang on bad input, so it runs in a child of ours."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from formats.errors import Refusal
from formats.light import NamedTuple, re


class Answer(NamedTuple):
    data: bytes = b""
    fault: str | None = None
    """Why LLVM rejects the module, on one line."""
    stripped: str | None = None
    """Why LLVM dropped the module's debug info as it read it."""


def _one_line(said: str) -> str:
    return " ".join(said.split())[:400]


def _why_stripped(said: str) -> str | None:
    """LLVM tells of this only in a warning on standard error."""
    if match := re.search(r"ignoring debug info with an invalid version \(([0-9]+)\)", said):
        version = "missing" if match[1] == "0" else f"{match[1]}, not 3"
        return f'the module flag "Debug Info Version" is {version}'
    return _one_line(said.partition("\n")[0]) if "ignoring invalid debug info" in said else None


class _Child:
    def __init__(self) -> None:
        script = Path(__file__).with_name("llvm_child.py")
        self.stderr = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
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

    def _said(self) -> str:
        self.stderr.seek(0)
        return self.stderr.read().decode(errors="replace")

    def ask(self, verb: str, payload: bytes) -> Answer:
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
            said = self._said()
            if status > 0 and "Traceback" in said:
                raise Refusal(f"llvmlite does not run: {said.splitlines()[-1]}") from None
            if status == -signal.SIGPROF:
                return Answer(fault="LLVM did not come to an end")
            return Answer(fault=_one_line(f"LLVM crashed. {said[-200:]}"))
        if isinstance(answer, str):
            return Answer(fault=_one_line(answer))
        return Answer(answer, stripped=_why_stripped(self._said()))


# Keyed by process id, since a forked worker must not use its parent's child.
_children: dict[int, _Child] = {}
_lock = threading.Lock()


def _ask(verb: str, payload: bytes) -> Answer:
    with _lock:
        child = _children.get(os.getpid())
        if child is None or child.process.poll() is not None:
            child = _children[os.getpid()] = _Child()
        return child.ask(verb, payload)


def verify(bitcode: bytes) -> Answer:
    return _ask("verify", bitcode)


def assemble(source: bytes) -> Answer:
    return _ask("assemble", source)


def disassemble(bitcode: bytes) -> Answer:
    return _ask("disassemble", bitcode)
