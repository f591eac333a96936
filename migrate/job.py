"""One file from start to end. Whatever goes wrong becomes its outcome, and stops no other."""

import os
from collections.abc import Sequence
from typing import Literal, NamedTuple

from formats import containers
from formats.containers import magic
from formats.errors import BcmigrateError, Refusal
from migrate import files, text
from migrate.engine import THIN_ARCHIVE, Migration, ModuleInfo
from migrate.inputs import Job, kind_of
from rules import Finding, Options, note

Status = Literal["changed", "unchanged", "skipped", "failed"]
STATUSES: tuple[Status, ...] = ("changed", "unchanged", "skipped", "failed")
_SKIPPED_TEXT = "textual IR in a directory is skipped: name a .ll file to migrate it"


class Failure(NamedTuple):
    cause: str
    member: str = ""
    offset: int | None = None

    @staticmethod
    def of(error: Exception, path: str | None = None) -> "Failure":
        if isinstance(error, BcmigrateError):
            return Failure(error.cause, error.member, error.offset)
        if isinstance(error, OSError) and error.strerror:
            other = "" if error.filename in (None, path) else f"{os.fsdecode(error.filename)}: "
            return Failure(other + error.strerror)
        return Failure("out of memory" if isinstance(error, MemoryError) else f"crashed: {error!r}")


class Outcome(NamedTuple):
    job: Job
    status: Status
    findings: Sequence[Finding] = ()
    modules: Sequence[ModuleInfo] = ()
    failure: Failure | None = None
    sha256_before: str | None = None
    sha256_after: str | None = None


class Worker(NamedTuple):
    """What all the jobs of a run share."""

    options: Options
    hashes: bool = False
    make_directories: bool = False
    write_if_changed: bool = False
    only_changes: bool = False
    """An input that does not change gets no output."""
    roots: Sequence[str] = ()
    """Where a thin archive's members may be written."""

    def first_pass(self, job: Job) -> Outcome | None:
        """None for a thin archive that is written in place: its members may be other jobs."""
        try:
            if job.output == job.input and kind_of(job.input) == magic.THIN_ARCHIVE:
                return None
        except OSError as error:
            return Outcome(job, "failed", failure=Failure.of(error, job.input))
        return self.run(job)

    def run(self, job: Job) -> Outcome:
        migration, before = Migration(self.options), None
        try:
            if not job.named and kind_of(job.input) is None:
                return Outcome(job, "skipped", [note(_SKIPPED_TEXT)] * text.has_suffix(job.input))
            data = files.read(job.input)
            before = self._hash(data)
            kind = containers.identify(data[: containers.HEAD_BYTES])
            in_place = _is_in_place(job)
            if (
                in_place
                and kind is None
                and (text.has_suffix(job.input) or text.looks_like_ir(data))
            ):
                raise Refusal("textual IR is never migrated in place: use -o or --out-dir")
            members: dict[str, bytes] = {}
            if kind == magic.THIN_ARCHIVE and (in_place or self.only_changes or not job.output):
                from migrate.thin import ThinMigration

                migration = ThinMigration(self.options, job.input, self.roots if in_place else None)
                members = migration.members
            result = migration.run(data, text.has_suffix(job.input))
            if not result.modules:
                if not job.named:
                    return Outcome(job, "skipped", result.findings, (), None, before, before)
                if result.findings:
                    failure = Failure(result.findings[0].message, result.findings[0].member)
                    return Outcome(job, "failed", failure=failure, sha256_before=before)
            if job.output is not None:
                if kind == magic.THIN_ARCHIVE and not in_place:
                    if result.changed or not self.only_changes:
                        raise Refusal(THIN_ARCHIVE)
                    return Outcome(
                        job, "unchanged", result.findings, result.modules, None, before, before
                    )
                for path, member in members.items():
                    files.write(path, member, precious=True)
                self._write(job.output, result.data, in_place, result.data is data)
            after = before if result.data is data else self._hash(result.data)
            status: Status = "changed" if result.changed else "unchanged"
            return Outcome(job, status, result.findings, result.modules, None, before, after)
        except Exception as error:
            warnings = [finding for finding in migration.findings if finding.kind == "warning"]
            failure = Failure.of(error, job.input)
            return Outcome(job, "failed", warnings, migration.modules, failure, before)

    def _write(self, path: str, data: bytes, in_place: bool, same: bool) -> None:
        if same and (in_place or self.only_changes):
            return
        if self.make_directories and not os.path.isdir(directory := os.path.dirname(path)):
            os.makedirs(directory, exist_ok=True)
        files.write(path, data, precious=in_place, only_if_changed=self.write_if_changed)

    def _hash(self, data: bytes) -> str | None:
        if not self.hashes:
            return None
        import hashlib  # Slow to load, and only reports need it.

        return hashlib.sha256(data).hexdigest()


def _is_in_place(job: Job) -> bool:
    if job.output is None or files.STANDARD_STREAM in (job.input, job.output):
        return False
    return os.path.isfile(job.output) and os.path.realpath(job.input) == os.path.realpath(
        job.output
    )
