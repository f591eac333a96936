"""Counts of a run's outcomes."""

from collections import Counter, defaultdict
from operator import attrgetter

from formats.ir.tables.block import release_in
from migrate.outcome import STATUSES, Outcome, Status

NO_MODULE = "no module"
_RULE_AND_KIND = attrgetter("rule", "kind")


def _version(producer: str) -> str:
    release = release_in(producer)
    return f"LLVM {release}" if release else producer or "LLVM 3.7 or older"


class Counts:
    def __init__(self) -> None:
        self.files: Counter[Status] = Counter()
        self.modules = 0
        self.by_producer: dict[str, Counter[Status]] = defaultdict(Counter)
        # For each rule, the files in which it found a "change", or gave a "warning".
        self.by_rule: dict[str, Counter[str]] = defaultdict(Counter)
        # What a depfile needs: each output that is up to date, and its input.
        self.written: list[tuple[str, str]] = []

    def add(self, outcome: Outcome) -> None:
        self.files[outcome.status] += 1
        self.modules += len(outcome.modules)
        producers = {module.producer for module in outcome.modules}
        for version in set(map(_version, producers)) or {NO_MODULE}:
            self.by_producer[version][outcome.status] += 1
        for rule, kind in set(map(_RULE_AND_KIND, outcome.findings)):
            if rule and kind != "note":
                self.by_rule[rule][kind] += 1
        if outcome.job.output and outcome.status in ("changed", "unchanged"):
            self.written.append((outcome.job.output, outcome.job.input))

    def by_status(self) -> dict[str, int]:
        return {status: self.files[status] for status in STATUSES}

    @property
    def found_nothing(self) -> bool:
        return self.files.total() == self.files["skipped"]
