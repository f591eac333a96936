"""`audit --format summary`: one screen for any number of files."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from formats.light import re
from migrate.engine import needs_llvm
from migrate.outcome import Failure, Outcome
from migrate.output.console import PROGRAM, Console, file_name, out, say
from migrate.output.counts import NO_MODULE, Counts

_LINES = 48
_CAUSE_LENGTH = 180
_LABEL_WIDTH = 64
# What differs between two findings of one kind: names, strings, paths and numbers.
_PARTICULAR = re.compile(r'[@$%]\S+|"[^"]*"|(?<!\w)\'[^\']*\'|(?<!\S)\S*[/_0-9]\S*')


@dataclass
class _Cause:
    """Findings or failures that differ only in particulars, with the first as their example."""

    message: str
    place: str
    files: int = 0


@dataclass
class _Section:
    """Rows come most frequent first, so that those at the end can be left off."""

    heading: str
    rows: list[list[str]]
    what: str
    fewest: int
    """The rows that stay even if the screen is then overfull."""
    shown: int = 0

    def __post_init__(self) -> None:
        self.shown = min(len(self.rows), _LINES)

    def lines(self) -> list[str]:
        rest = len(self.rows) - self.shown
        lines = ["", self.heading, *(line for row in self.rows[: self.shown] for line in row)]
        return lines + [f"{'':7}and {rest:,} more {self.what}"] * (rest > 0)


def _kind(message: str) -> str:
    """`image parameter 2` and `pointer types (3)` without their numbers."""
    message = re.sub(r"@.*", "@NAME", re.sub(r" \([0-9]+\)", "", message))
    return re.sub(r"\b[0-9]+\b", "N", message)


def _words(message: str) -> tuple[str, ...]:
    """The same for two messages that differ in particulars, or in the length of a list."""
    return tuple(dict.fromkeys(re.findall(r"[^\W\d]+", _PARTICULAR.sub(" ", message))))


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def _examples(causes: dict[object, _Cause]) -> list[list[str]]:
    return [
        [f"{cause.files:7,}  {cause.message}", f"{'':9}as in {cause.place}"]
        for cause in sorted(causes.values(), key=lambda cause: -cause.files)
    ]


class Summary(Console):
    def __init__(self, quiet: bool, verbose: bool) -> None:
        super().__init__(say if verbose else None, quiet, verbose)
        # Keyed by rule and kind of change. The kind "" is the rule as a whole.
        self._files: Counter[tuple[str, str]] = Counter()
        self._changes: Counter[tuple[str, str]] = Counter()
        self._warnings: dict[object, _Cause] = {}
        self._failures: dict[object, _Cause] = {}
        self._obstacles: dict[object, _Cause] = {}
        self._needs: Counter[int] = Counter()

    def show_findings(self, outcome: Outcome) -> None:
        if self._verbose:
            super().show_findings(outcome)
        path, changes, warned = file_name(outcome.job.input), Counter[tuple[str, str]](), set()
        for finding in outcome.findings:
            if finding.kind == "change":
                rule = finding.rule or "archive"
                changes.update([(rule, ""), (rule, _kind(finding.message))])
            elif finding.kind == "warning":
                key = finding.warning_name, _words(finding.message)
                symbol = f": @{finding.symbol}" if finding.symbol else ""
                message = f"{_cut(finding.message, _CAUSE_LENGTH)} [{finding.warning_name}]"
                self._warnings.setdefault(key, _Cause(message, path + finding.member + symbol))
                warned.add(key)
        self._changes.update(changes)
        self._files.update(changes.keys())
        for key in warned:
            self._warnings[key].files += 1
        if needs := needs_llvm(outcome.findings):
            self._needs[needs] += 1
        if (failure := outcome.failure) and failure.obstacles:
            self._count_obstacles(failure, path)
        elif failure:
            cause = _Cause(_cut(failure.cause, _CAUSE_LENGTH), path + failure.member)
            self._failures.setdefault(_words(failure.cause), cause).files += 1

    def _count_obstacles(self, failure: Failure, path: str) -> None:
        """Two refusals seldom have the same list, so a file counts for each of its constructs."""
        places = {(o.kind, o.what, o.oldest): o.where for o in reversed(failure.obstacles)}
        for (kind, what, oldest), where in reversed(places.items()):
            needs = f" (needs LLVM {oldest})" if oldest else ""
            place = path + failure.member + (f": {where}" if where else "")
            cause = _Cause(f"the {kind} {_cut(what, _CAUSE_LENGTH)}{needs}", place)
            self._obstacles.setdefault((kind, what, oldest), cause).files += 1

    def show_counts(self, counts: Counts) -> None:
        files, sections = counts.files, [s for s in self._sections(counts) if s.rows]
        while sum(len(section.lines()) for section in sections) > _LINES - 2 and (
            # Leaving off one row saves nothing, since a line then says so.
            spare := [s for s in sections if s.fewest < min(s.shown, len(s.rows) - 1)]
        ):
            max(spare, key=lambda section: section.shown - section.fewest).shown -= 1
        out(
            f"{counts.total:,} file(s) with {counts.modules:,} module(s): {files['changed']:,} "
            f"would change, {files['unchanged']:,} unchanged, {files['skipped']:,} skipped, "
            f"{files['failed']:,} failed"
        )
        if self._needs:
            needs = (f"{llvm} or later for {n:,}" for llvm, n in sorted(self._needs.items()))
            out(f"The results need a newer LLVM than their inputs: {', '.join(needs)}")
        for section in sections:
            for line in section.lines():
                out(line)
        if any(section.shown < len(section.rows) for section in sections) and not self._quiet:
            say(f"{PROGRAM}: note: the summary leaves off the rarest; --format text lists all")

    def _sections(self, counts: Counts) -> Iterator[_Section]:
        keys = sorted(self._files, key=lambda key: (-self._files[key], -self._changes[key]))
        yield _Section(
            "  files  changes  by rule",
            [[self._row(key, key[0])] for key in keys if not key[1]],
            "rules",
            16,
        )
        yield _Section(
            "  files  changes  by kind of change",
            [[self._row(key, ": ".join(key))] for key in keys if key[1]],
            "kinds",
            6,
        )
        producers = [(sum(n.values()), n, name) for name, n in counts.by_producer.items()]
        yield _Section(
            "  files   change  failed  by producer",
            [
                [f"{total:7,}{n['changed']:9,}{n['failed']:8,}  {_cut(name, _LABEL_WIDTH)}"]
                for total, n, name in sorted(producers, key=lambda row: -row[0])
                if name != NO_MODULE
            ],
            "producers",
            4,
        )
        if not self._quiet:
            yield _Section("  files  warnings, by cause", _examples(self._warnings), "causes", 2)
        heading = "  files  refusals, by what the target cannot take"
        yield _Section(heading, _examples(self._obstacles), "constructs", 8)
        heading = "  files  refusals and errors, by cause"
        yield _Section(heading, _examples(self._failures), "causes", 10)

    def _row(self, key: tuple[str, str], label: str) -> str:
        return f"{self._files[key]:7,}{self._changes[key]:9,}  {_cut(label, _LABEL_WIDTH)}"
