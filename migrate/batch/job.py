"""One file from start to end. Whatever goes wrong becomes its outcome, and stops no other."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from formats import containers
from formats.containers import magic
from formats.errors import Refusal
from migrate import text
from migrate.batch.inputs import compressed_kind_of, kind_of
from migrate.engine import THIN_ARCHIVE, Migration, Result
from migrate.outcome import Failure, Job, Outcome, Status
from migrate.output import files
from rules import Options, note

_SKIPPED_TEXT = "textual IR in a directory is skipped: name a .ll file to migrate it"


class Worker(NamedTuple):
    """What all the jobs of a run share."""

    options: Options
    hashes: bool = False
    make_directories: bool = False
    write_if_changed: bool = False
    copies: bool = False
    """The outputs are temporary: only those that change are made, and none is reported."""
    roots: Sequence[str] = ()
    """Where a thin archive's members may be written."""
    diffs: bool = False
    is_only_input: bool = False
    processes: int = 1
    """How many may share the modules of one container."""

    def first_pass(self, job: Job) -> Outcome | None:
        """Runs a job beside others, or returns None if it must wait until they have ended.

        A thin archive that is migrated in place waits, as other jobs may be writing its members.
        """
        try:
            if job.output == job.input and kind_of(job.input) == magic.THIN_ARCHIVE:
                return None
        except OSError as error:
            return Outcome(job, "failed", failure=Failure.of(error, job.input))
        return self.run(job)

    def run(self, job: Job) -> Outcome:
        migration, before = Migration(self.options), None
        migration.is_only_input = False
        try:
            if not job.named and kind_of(job.input) is None:
                if compressed := compressed_kind_of(job.input):
                    migration.unsupported("", compressed)
                    return Outcome(job, "skipped", migration.result(b"").findings)
                os.lstat(job.input)  # A file that cannot be reached must not pass as skipped.
                return Outcome(job, "skipped", [note(_SKIPPED_TEXT)] * text.has_suffix(job.input))
            data = files.read(job.input)
            before = self._hash(data)
            migration = self._migration(job, data)
            migration.edits = [] if self.diffs else None
            migration.is_only_input = self.is_only_input
            result = migration.run(data, text.has_suffix(job.input), self._wants_bitcode(job))
            if not result.modules and not job.named:
                return Outcome(job, "skipped", result.findings, (), None, before, before)
            if not result.modules and migration.findings:
                # The user named a file whose only bitcode is in a form that cannot be rewritten.
                failure = Failure(migration.findings[0].message, migration.findings[0].member)
                return Outcome(job, "failed", failure=failure, sha256_before=before)
            self._write(job, migration, result)
            after = before if result.data is data else self._hash(result.data)
            status: Status = "changed" if result.changed else "unchanged"
            job = job._replace(output=None) if self.copies else job
            outcome = Outcome(job, status, result.findings, result.modules, None, before, after)
            outcome = outcome._replace(kernels=migration.kernels)
            if self.diffs:
                from migrate.diff.module import diffs

                return outcome._replace(diffs=diffs(migration))
            return outcome
        except Exception as error:
            # A file that fails gets one line, unless its warnings may be the cause.
            reported = self.options.reported(migration.findings)
            warnings = [f for f in reported if f.kind == "warning" and self.options.strict]
            failure = Failure.of(error, job.input)
            return Outcome(job, "failed", warnings, migration.modules, failure, before)

    def _wants_bitcode(self, job: Job) -> bool:
        if self.copies:
            # A program that reads textual IR reads bitcode too, whatever the file is called.
            return text.is_too_new(self.options)
        return text.names_bitcode(job.output or "")

    def _migration(self, job: Job, data: bytes) -> Migration:
        kind, in_place = containers.identify(data[: containers.HEAD_BYTES]), is_in_place(job)
        if in_place and kind is None and (text.has_suffix(job.input) or text.looks_like_ir(data)):
            raise Refusal("textual IR is never migrated in place: use -o or --out-dir")
        if kind == magic.THIN_ARCHIVE and (in_place or self.copies or job.output is None):
            from migrate.batch.thin import ThinMigration

            return ThinMigration(self.options, job.input, self.roots if in_place else None)
        # Verifying talks to a child process, which only one parent can do.
        may_share = self.processes > 1 and not (self.options.verify or self.options.verify_with)
        if may_share and kind not in (None, magic.BITCODE):
            from migrate.batch.shares import SharedMigration

            return SharedMigration(self.options, self.processes)
        return Migration(self.options)

    def _write(self, job: Job, migration: Migration, result: Result) -> None:
        in_place = is_in_place(job)
        if job.output is None or (not result.changed and (in_place or self.copies)):
            return
        if migration.is_thin and not in_place:
            raise Refusal(THIN_ARCHIVE)
        for path, member in migration.other_files.items():
            files.write(path, member, precious=True)
        if self.make_directories:
            files.make_directories(os.path.dirname(job.output))
        files.write(job.output, result.data, in_place, migration.is_thin or self.write_if_changed)

    def _hash(self, data: bytes) -> str | None:
        if not self.hashes:
            return None
        import hashlib  # Slow to load, and only reports need it.

        return hashlib.sha256(data).hexdigest()


def is_in_place(job: Job) -> bool:
    if job.output is None or files.STANDARD_STREAM in (job.input, job.output):
        return False
    return os.path.isfile(job.output) and files.resolve(job.input) == files.resolve(job.output)
