"""One file from start to end. Whatever goes wrong becomes its outcome, and stops no other."""

import os

from formats import containers
from formats.containers import magic
from formats.errors import Refusal
from formats.ir.file import Pieces
from formats.light import TYPE_CHECKING, Any, Generator, Iterable, NamedTuple, Sequence
from migrate import text
from migrate.batch.inputs import compressed_kind_of, kind_of
from migrate.engine import THIN_ARCHIVE, Migration
from migrate.outcome import Diff, Failure, Job, Outcome, Status
from migrate.output import files, streams
from rules import Options, note

if TYPE_CHECKING:
    from migrate.batch.mapped import Mapped

# A small file is read before its kind is known, and a large one is mapped.
_SMALL_BYTES, _LARGE_BYTES = 1 << 16, 1 << 20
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
    """How many may share the modules of one container, or the bodies of one module."""

    def run(self, job: Job) -> Outcome:
        return self.run_together([job])[0]

    def run_together(self, jobs: Sequence[Job]) -> list[Outcome]:
        """Reads all, migrates all and then writes all.

        System calls in between would push the rules out of the CPU's caches.
        """
        running, outcomes = dict(enumerate(map(self._steps, jobs))), {}
        while running:
            for index, steps in list(running.items()):
                try:
                    next(steps)
                except StopIteration as end:
                    outcomes[index] = end.value
                    del running[index]
        return [outcomes[index] for index in range(len(jobs))]

    def _steps(self, job: Job) -> Generator[None, None, Outcome]:
        migration, before = Migration(self.options), None
        migration.is_only_input = False
        try:
            size = files.size(job.input)
            data = files.read(job.input) if size is not None and size <= _SMALL_BYTES else None
            kind = kind_of(job.input) if size and data is None else containers.identify(data or b"")
            if not job.named and kind is None:
                return _skipped(job, migration)
            is_large = kind == magic.BITCODE and (size or 0) >= _LARGE_BYTES
            mapped = self._mapped(job) if is_large else None
            if data is None:
                data = mapped.data if mapped else files.read(job.input)
            before, in_place = self._hash([data]), is_in_place(job)
            yield
            migration = self._migration(job, data, in_place)
            migration.edits = [] if self.diffs else None
            migration.is_only_input = self.is_only_input
            if mapped:
                pieces, result = mapped.migrate(migration), migration.result(b"")
            else:
                result = migration.run(data, text.has_suffix(job.input), self._wants_bitcode(job))
                pieces = [result.data]
            if not result.modules and not job.named:
                return Outcome(job, "skipped", result.findings, (), None, before, before)
            if not result.modules and migration.findings:
                # The user named a file whose only bitcode is in a form that cannot be rewritten.
                failure = Failure(migration.findings[0].message, migration.findings[0].member)
                return Outcome(job, "failed", failure=failure, sha256_before=before)
            after, changed = before if pieces[0] is data else self._hash(pieces), result.changed
            yield
            if job.output is not None and (changed or not (in_place or self.copies)):
                written = mapped.checked(pieces) if mapped else pieces
                self._write(job.output, written, migration, in_place)
            status: Status = "changed" if changed else "unchanged"
            job = job._replace(output=None) if self.copies else job
            found, diffs = (result.findings, result.modules), self._diffs(migration)
            return Outcome(job, status, *found, None, before, after, diffs, migration.kernels)
        except Exception as error:
            # A file that fails gets one line, unless its warnings may be the cause.
            reported = self.options.reported(migration.findings)
            warnings = [f for f in reported if f.kind == "warning" and self.options.strict]
            failure = Failure.of(error, job.input)
            return Outcome(job, "failed", warnings, migration.modules, failure, before)

    def _mapped(self, job: Job) -> "Mapped | None":
        """Verifiers and diffs take bytes, and a stream may be open on the input itself."""
        verifies = self.options.verify or self.options.verify_with
        if verifies or self.diffs or (job.output and streams.is_stream(job.output)):
            return None
        from migrate.batch.mapped import Mapped

        mapped = Mapped(job.input)
        return None if mapped.data is None else mapped

    def _wants_bitcode(self, job: Job) -> bool:
        if self.copies:
            # A program that reads textual IR reads bitcode too, whatever the file is called.
            return text.is_too_new(self.options)
        return text.names_bitcode(job.output or "")

    def _migration(self, job: Job, data: bytes, in_place: bool) -> Migration:
        kind = containers.identify(data[: containers.HEAD_BYTES])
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
        migration = Migration(self.options)
        migration.share = self._share if may_share else None
        return migration

    def _share(self, most: int, *work: Any) -> None:
        from migrate.batch.helpers import share

        share(min(self.processes, most), *work)

    def _write(
        self,
        output: str,
        pieces: Iterable[bytes | memoryview],
        migration: Migration,
        in_place: bool,
    ) -> None:
        if migration.is_thin and not in_place:
            raise Refusal(THIN_ARCHIVE)
        for path, member in migration.other_files.items():
            files.write(path, [member], precious=True)
        if self.make_directories:
            files.make_directories(os.path.dirname(output))
        files.write(output, pieces, in_place, migration.is_thin or self.write_if_changed)

    def _diffs(self, migration: Migration) -> Sequence[Diff]:
        if not self.diffs:
            return ()
        from migrate.diff.module import diffs

        return diffs(migration)

    def _hash(self, pieces: Pieces) -> str | None:
        if not self.hashes:
            return None
        import hashlib  # Slow to load, and only reports need it.

        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
        return digest.hexdigest()


def _skipped(job: Job, migration: Migration) -> Outcome:
    """For a file in a directory that holds no bitcode."""
    if compressed := compressed_kind_of(job.input):
        migration.unsupported("", compressed)
        return Outcome(job, "skipped", migration.result(b"").findings)
    os.lstat(job.input)  # A file that cannot be reached must not pass as skipped.
    return Outcome(job, "skipped", [note(_SKIPPED_TEXT)] * text.has_suffix(job.input))


def is_in_place(job: Job) -> bool:
    if job.output is None or files.STANDARD_STREAM in (job.input, job.output):
        return False
    # Most outputs are new, which `access` tells without an exception.
    is_file = os.access(job.output, os.F_OK) and os.path.isfile(job.output)
    return is_file and files.resolve(job.input) == files.resolve(job.output)
