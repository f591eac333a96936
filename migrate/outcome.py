"""What a run is asked to do with one file, and what came of it."""

import os

from formats.errors import BcmigrateError
from formats.light import TYPE_CHECKING, Collection, Literal, NamedTuple, Sequence
from migrate.engine import ModuleInfo
from rules import Finding

if TYPE_CHECKING:
    from rules.downgrade.obstacles import Obstacle

Status = Literal["changed", "unchanged", "skipped", "failed"]
STATUSES: tuple[Status, ...] = ("changed", "unchanged", "skipped", "failed")


class UsageError(Exception):
    """The run cannot start."""


class Job(NamedTuple):
    input: str
    output: str | None
    named: bool
    """It was on the command line, so it is an error rather than skipped if it holds no bitcode."""


class Failure(NamedTuple):
    cause: str
    member: str = ""
    offset: int | None = None
    obstacles: Sequence["Obstacle"] = ()
    """What a target lacks, if that is the cause."""

    @staticmethod
    def of(error: Exception, path: str | None = None) -> "Failure":
        if isinstance(error, BcmigrateError):
            return Failure(error.cause, error.member, error.offset, getattr(error, "obstacles", ()))
        if isinstance(error, OSError) and error.strerror:
            other = "" if error.filename in (None, path) else f"{os.fsdecode(error.filename)}: "
            return Failure(other + error.strerror)
        return Failure("out of memory" if isinstance(error, MemoryError) else f"crashed: {error!r}")


class Diff(NamedTuple):
    """How one module's text changes."""

    member: str
    hunks: str
    heading: str
    listed: Sequence[Finding]
    """The changes that the hunks may not show. `heading` says why."""
    is_missing: bool = False
    """There are no hunks because LLVM cannot load the module."""


class Outcome(NamedTuple):
    job: Job
    status: Status
    findings: Sequence[Finding] = ()
    modules: Sequence[ModuleInfo] = ()
    failure: Failure | None = None
    sha256_before: str | None = None
    sha256_after: str | None = None
    diffs: Sequence[Diff] = ()
    kernels: Collection[str] = ()
    """The names of `--kernel` that it has."""
