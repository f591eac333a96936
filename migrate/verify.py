"""Checks of a result before it is written: `--verify` and `--verify-with`."""

import os
import subprocess
import tempfile
from collections.abc import Sequence

from formats.errors import Refusal
from formats.ir import BitcodeFile, Module
from formats.ir.body.release import release_needed
from formats.ir.schema import SHAPES, BlockId
from formats.ir.schema.constants import BLANK
from formats.ir.schema.fields import Field
from formats.ir.tables.records import too_short
from formats.light import BinaryIO, signal
from formats.text import decode
from migrate import llvm, text

_SAID_BYTES = 1 << 20
_LINE_LENGTH = 400


def with_llvm(before: bytes, after: bytes) -> str | None:
    """Refuses a module that the migration broke. Returns why nothing can be said, if so."""
    new = llvm.verify(after)
    if new.fault is None and new.stripped is None:
        return None
    if (release := _format(after)) > text.DIALECT:
        return f"LLVM 22 is too old for a module of LLVM {release}: {new.fault or new.stripped}"
    if _format(before) > text.DIALECT:
        # What LLVM 22 says of a later input excuses nothing: the result is meant for it.
        what = "rejects the result" if new.fault else "strips the result's debug info"
        raise Refusal(f"LLVM's verifier {what}: {new.fault or new.stripped}")
    old = new if after == before else llvm.verify(before)
    if old.fault is not None:
        return f"LLVM 22 rejects the input too: {new.fault or old.fault}"
    if new.fault is not None:
        raise Refusal(f"LLVM's verifier rejects the result: {new.fault}")
    if old.stripped is None:
        raise Refusal(f"LLVM strips the result's debug info, but not the input's: {new.stripped}")
    return None


def why_invalid(file: BitcodeFile, module: Module) -> str | None:
    """What is wrong with a module as it was read. LLVM judges, unless it is too old to."""
    data = file.alone(module)
    read = BitcodeFile(data).modules[0]
    stated = read.stated_release
    is_too_new = (stated or 0) > text.DIALECT
    if fault := _missing_operand(read) if is_too_new else llvm.verify(data).fault:
        return f"LLVM rejects the input: {fault}"
    needed = release_needed(read.bodies)
    if is_too_new and needed <= text.DIALECT and (fault := llvm.verify(data).fault):
        return f"LLVM {text.DIALECT}, which is older than its producer, rejects the input: {fault}"
    if stated and needed > stated:
        return f"the module names LLVM {stated} as its producer, but has records of LLVM {needed}"
    return None


def _missing_operand(module: Module) -> str | None:
    """The decoder takes a record that is cut short, since old ones lack their last fields."""
    for instruction in module.bodies.instructions():
        if instruction.opcode in ("ret", "br"):
            continue  # They need no value.
        for part in instruction.shape.parts:
            if isinstance(part, Field) and _is_needed(part) and instruction[part.name] is None:
                return f"a {instruction.opcode} in {instruction.function} has no {part.name}"
    own = (record for body in module.bodies for _, record in body.records(BlockId.CONSTANTS, None))
    for record in (*module.constants.records, *own):
        shape = SHAPES[BlockId.CONSTANTS].get(record.code)
        if shape and record.code not in BLANK:
            needed = [part for part in shape.parts if isinstance(part, Field) and _is_needed(part)]
            if record.size() < max(len(needed), 1):
                return too_short(BlockId.CONSTANTS, record).cause
    return None


def _is_needed(field: Field) -> bool:
    """In the records of a recent release."""
    return field.kind != "flags" and field.name not in ("address_space", "unwind")


def _format(bitcode: bytes) -> float:
    return BitcodeFile(bitcode).modules[0].format


def with_readers(commands: Sequence[Sequence[str]], module: bytes, name: str) -> None:
    """Refuses a module that one of the user's commands fails on. `name` is its file's."""
    for command in commands:
        # A folder for each command, since a reader may change the file or write beside it.
        with tempfile.TemporaryDirectory(prefix="bcmigrate-") as folder:
            path = os.path.join(folder, name)
            with open(path, "wb") as file:
                file.write(module)
            status, said = _run([word.replace("{}", path) for word in command])
        if status:
            how = f"status {status}" if status > 0 else signal.strsignal(-status)
            # The folder's name differs from run to run, and reports must not.
            said = said.replace(folder + os.sep, "")[:_LINE_LENGTH]
            raise Refusal(f"{command[0]} rejects the result ({how}){said and ': '}{said}")


def _run(command: list[str]) -> tuple[int, str]:
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        except OSError as error:
            raise Refusal(f"cannot run {command[0]}: {error.strerror}") from None
        if done.returncode == 0:
            return 0, ""
        return done.returncode, _error(stderr) or _error(stdout)


def _error(output: BinaryIO) -> str:
    """The first line, unless that is a warning and an error follows."""
    output.seek(0)
    lines = [line.strip() for line in decode(output.read(_SAID_BYTES)).splitlines() if line.strip()]
    if lines and "warning:" in lines[0].lower():
        others = [line for line in lines if "warning:" not in line.lower()]
        lines = [line for line in others if "error" in line.lower()] or others or lines
    return lines[0] if lines else ""
