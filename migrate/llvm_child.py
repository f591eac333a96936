"""The child of `llvm`. It answers each (verb, bytes) with bytes, or an error's text."""

import pickle
import sys

from llvmlite import binding


def answer(verb: str, payload: bytes) -> bytes:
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
