"""The child of `llvm`. It answers each (verb, bytes) with bytes, or an error's text."""

import pickle
import signal
import sys

from llvmlite import binding

# LLVM never ends on some damaged modules. A sound megabyte takes it about 0.2 s.
_CPU_SECONDS, _MORE_FOR_EACH_BYTE = 3, 1e-5


def answer(verb: str, payload: bytes) -> bytes:
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS + _MORE_FOR_EACH_BYTE * len(payload))
    context = binding.create_context()
    if verb == "assemble":
        return bytes(binding.parse_assembly(payload.decode(), context).as_bitcode())
    module = binding.parse_bitcode(payload, context)
    if verb == "disassemble":
        return str(module).encode()
    module.verify()
    return b""


def main() -> None:
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        result: bytes | str
        try:
            result = answer(*pickle.load(sys.stdin.buffer))
        except (RuntimeError, UnicodeError) as error:
            result = str(error)
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
