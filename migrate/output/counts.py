"""Counts of a run's outcomes."""

from formats.ir.tables.block import release_in
from formats.light import attrgetter, defaultdict
from migrate.outcome import STATUSES, Outcome, Status

NO_MODULE = "no module"
_RULE_AND_KIND = attrgetter("rule", "kind")


def _version(producer: str) -> str:
    release = release_in(producer)
    return f"LLVM {release}" if release else producer or "LLVM 3.7 or older"


class Counts:
    def __init__(self) -> None:
        self.files: dict[Status, int] = dict.fromkeys(STATUSES, 0)
        self.modules = 0
        self.by_producer: dict[str, dict[Status, int]] = defaultdict(lambda: defaultdict(int))
        # For each rule, the files in which it found a "change", or gave a "warning".
        self.by_rule: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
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

    @property
    def total(self) -> int:
        return sum(self.files.values())

    @property
    def found_nothing(self) -> bool:
        return self.total == self.files["skipped"]
