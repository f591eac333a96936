"""The JSON report. docs/report.md has its schema. It is written as the outcomes arrive."""

import json
from typing import BinaryIO

from formats.text import encode
from migrate.engine import needs_llvm
from migrate.outcome import Outcome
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
        "error": failure and {"file": job.input + failure.member, **failure._asdict()},
    }


class Report:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._separator = ""
        self._write(f'{{"schema_version": {SCHEMA_VERSION}, "bcmigrate": "{VERSION}", "files": [')

    def _write(self, text: str) -> None:
        self._file.write(text.encode())

    def add(self, outcome: Outcome) -> None:
        self._write(f"{self._separator}\n{json.dumps(_text(_entry(outcome)))}")
        self._separator = ","

    def finish(self, counts: Counts) -> None:
        self._write(f'\n], "summary": {json.dumps(counts.by_status())}}}\n')
