"""Lines for people. Data goes to standard output, and messages to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from formats.text import encode
from migrate.outcome import Failure, Outcome
from migrate.output.counts import Counts
from migrate.output.files import STANDARD_STREAM
from rules import Finding

PROGRAM = "bcmigrate"


def printable(text: str) -> str:
    """Text from an input stays text: control codes and bytes that are not UTF-8 become `\\xNN`."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else "".join(f"\\x{byte:02x}" for byte in encode(char))
        for char in text
    )


def say(line: str) -> None:
    with suppress(OSError):  # The next write or flush of standard output reports it.
        sys.stdout.flush()  # Keeps lines whole and in order where both streams share a file.
    print(printable(line), file=sys.stderr)


def out(line: str) -> None:
    print(printable(line))


def file_name(path: str) -> str:
    return "<stdin>" if path == STANDARD_STREAM else path


def failure_line(path: str, failure: Failure) -> str:
    offset = "" if failure.offset is None else f"offset {failure.offset:#x}: "
    return f"{file_name(path)}{failure.member}: error: {offset}{failure.cause}"


def finding_line(path: str, finding: Finding) -> str:
    place = file_name(path) + finding.member
    message = f"@{finding.symbol}: {finding.message}" if finding.symbol else finding.message
    if finding.kind != "change":
        return f"{place}: warning: {message} [{finding.warning_name}]"
    needs = f" (needs LLVM {finding.needs_llvm} or later)" if finding.needs_llvm else ""
    edit = f"{finding.before or 'none'} -> {finding.after or 'none'}"
    return f"{place}: {finding.rule or 'archive'}: {message}: {edit}{needs}"


class Console:
    """`changes` is where change lines go, if anywhere. `quiet` leaves only errors and those."""

    def __init__(
        self,
        changes: Callable[[str], None] | None,
        quiet: bool,
        verbose: bool = False,
        summary: bool = True,
    ) -> None:
        self._changes, self._quiet, self._verbose = changes, quiet, verbose
        self._summary = summary and not quiet
        self._on_terminal = self._summary and sys.stderr.isatty()
        self._advance: Callable[[], None] | None = None
        self._notes: dict[str, None] = {}

    @contextmanager
    def progress(self, total: int) -> Iterator[None]:
        if total < 2 or not self._on_terminal:
            yield
            return
        from migrate.output import terminal

        with terminal.progress(total) as self._advance:
            yield

    def show(self, outcome: Outcome) -> None:
        path = outcome.job.input
        for finding in outcome.findings:
            if finding.kind == "note":
                self._notes[finding.message] = None
            elif finding.kind == "change" and self._changes:
                self._changes(finding_line(path, finding))
            elif finding.kind == "warning" and not self._quiet:
                say(finding_line(path, finding))
        if outcome.failure:
            say(failure_line(path, outcome.failure))
        elif self._verbose and outcome.status != "changed":
            say(f"{file_name(path)}: {outcome.status}")
        if self._advance:
            self._advance()

    def close(self, counts: Counts) -> None:
        for message in () if self._quiet else self._notes:
            say(f"{PROGRAM}: note: {message}")
        if counts.found_nothing:
            return
        if self._on_terminal and max(counts.files.total(), counts.modules) > 1:
            from migrate.output import terminal

            terminal.tables(counts)
        elif self._summary and counts.files.total() > 1:
            say(
                f"{PROGRAM}: "
                + ", ".join(f"{n} {status}" for status, n in counts.by_status().items())
            )
