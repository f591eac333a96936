"""Lines for people. Data goes to standard output, and messages to standard error."""

import os
import stat
import sys

from formats.light import Callable, Iterator, contextmanager, suppress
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


def warning_line(path: str, finding: Finding) -> str:
    symbol = f"@{finding.symbol}: " if finding.symbol else ""
    place = file_name(path) + finding.member
    return f"{place}: warning: {symbol}{finding.message} [{finding.warning_name}]"


def _feeds_a_pipe() -> bool:
    return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)


class Console:
    """`changes` is where change lines go, if anywhere. `quiet` leaves only errors and those.

    Each of `audit`'s other formats overrides a `show_` method.
    """

    def __init__(
        self,
        changes: Callable[[str], None] | None,
        quiet: bool,
        verbose: bool = False,
        summary: bool = True,
    ) -> None:
        self._lines, self._quiet, self._verbose = changes, quiet, verbose
        self._summary = summary and not quiet
        # The next program in a pipeline, such as a pager, may be drawing on the same terminal.
        self._on_terminal = self._summary and sys.stderr.isatty() and not _feeds_a_pipe()
        self.stdout_is_terminal = sys.stdout.isatty()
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

    def note(self, message: str) -> None:
        """It is said once, at the end."""
        self._notes[message] = None

    def show(self, outcome: Outcome) -> None:
        for finding in outcome.findings:
            if finding.kind == "note":
                self.note(finding.message)
        self.show_findings(outcome)
        if self._advance:
            self._advance()

    def show_findings(self, outcome: Outcome) -> None:
        path = outcome.job.input
        if outcome.status == "changed":
            self.show_changes(outcome)
        for finding in () if self._quiet else outcome.findings:
            if finding.kind == "warning":
                say(warning_line(path, finding))
        if outcome.failure:
            say(failure_line(path, outcome.failure))
        elif self._verbose and outcome.status != "changed":
            say(f"{file_name(path)}: {outcome.status}")

    def show_changes(self, outcome: Outcome) -> None:
        if self._lines is None:
            return
        from migrate.output import wording

        path = file_name(outcome.job.input)
        for finding in outcome.findings:
            if finding.kind == "change":
                self._lines(f"{path}{finding.member}: {wording.change(finding)}")

    def close(self, counts: Counts) -> None:
        for message in () if self._quiet else self._notes:
            say(f"{PROGRAM}: note: {message}")
        if not counts.found_nothing:
            self.show_counts(counts)

    def show_counts(self, counts: Counts) -> None:
        modules = 0 if counts.files["failed"] else counts.modules
        if self._on_terminal and max(counts.total, modules) > 1:
            from migrate.output import terminal

            terminal.tables(counts)
        elif self._summary and counts.total > 1:
            statuses = (f"{n} {status}" for status, n in counts.files.items())
            say(f"{PROGRAM}: {', '.join(statuses)}")
