"""JSON output, written as the files arrive. docs/report.md has the schemas."""

import json

from formats.light import BinaryIO
from formats.text import encode
from migrate.engine import needs_llvm
from migrate.outcome import Failure, Outcome
from migrate.output.counts import Counts
from migrate.version import VERSION

SCHEMA_VERSION = 1


def _text(value: object) -> object:
    """JSON has no bytes, so those of a name that are not UTF-8 are spelled `\\xNN`."""
    if isinstance(value, str):
        return value if value.isascii() else encode(value).decode("utf-8", "backslashreplace")
    if isinstance(value, dict):
        return {key: _text(inner) for key, inner in value.items()}
    return [_text(inner) for inner in value] if isinstance(value, list) else value


def error_entry(path: str, failure: Failure | None) -> dict[str, object] | None:
    return {"file": path + failure.member, **failure._asdict()} if failure else None


def _entry(outcome: Outcome) -> dict[str, object]:
    job, failure = outcome.job, outcome.failure
    written = outcome.status in ("changed", "unchanged")
    return {
        "path": job.input,
        "output": job.output if written else None,
        "status": outcome.status,
        "sha256_before": outcome.sha256_before,
        "sha256_after": outcome.sha256_after,
        "needs_llvm": needs_llvm(outcome.findings),
        "modules": [module._asdict() for module in outcome.modules],
        "findings": [
            {"file": job.input + f.member, **f._asdict(), "warning_name": f.warning_name}
            for f in outcome.findings
        ],
        "error": error_entry(job.input, failure),
    }


class Document:
    """A JSON object with a list of files, one to a line."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._separator = ""
        self._write(f'{{"schema_version": {SCHEMA_VERSION}, "bcmigrate": "{VERSION}", "files": [')

    def _write(self, text: str) -> None:
        self._file.write(text.encode())

    def add_file(self, entry: dict[str, object]) -> None:
        self._write(f"{self._separator}\n{json.dumps(_text(entry))}")
        self._separator = ","

    def end(self, **fields: object) -> None:
        rest = "".join(f', "{name}": {json.dumps(value)}' for name, value in fields.items())
        self._write(f"\n]{rest}}}\n")


class Report(Document):
    def add(self, outcome: Outcome) -> None:
        self.add_file(_entry(outcome))

    def finish(self, counts: Counts) -> None:
        self.end(summary=counts.files)
