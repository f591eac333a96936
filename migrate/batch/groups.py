"""Gives a batch's jobs to workers. Small files go in groups, since each message takes time."""

import gc
from itertools import accumulate

from formats.containers import magic
from formats.light import Generator, Iterator, Sequence, partial, suppress
from migrate.batch.inputs import kind_of
from migrate.batch.job import Worker, is_in_place
from migrate.batch.packing import Plain, pack_outcome, unpack_outcome
from migrate.batch.pool import Pool
from migrate.outcome import Failure, Job, Outcome
from migrate.output import files

_MOST_JOBS, _MOST_BYTES = 16, 1 << 16
# Each process gets at least this many groups, so that they all end at about the same time.
_LEAST_GROUPS = 16
# The groups with so many files at the end of a batch wait in no worker's queue.
_LAST_FILES = 64


def first_pass(
    jobs: Sequence[Job], worker: Worker, processes: int
) -> Generator[Outcome | None, None, None]:
    """Each job's outcome, in order. None for one that has to wait until the others have ended."""
    most = min(_MOST_JOBS, len(jobs) // (processes * _LEAST_GROUPS))
    groups = list(_groups(jobs, most)) if most > 1 else [[job] for job in jobs]
    # A worker's collector would otherwise write to every page that it shares with this process.
    gc.freeze()
    last = sum(count <= _LAST_FILES for count in accumulate(map(len, reversed(groups))))
    pool = Pool(partial(_work, worker), partial(_died, worker), groups, processes, last)
    try:
        for outcomes in pool:
            yield from (unpack_outcome(packed) if packed else None for packed in outcomes)
    finally:
        pool.close()


def _groups(jobs: Sequence[Job], most: int) -> Iterator[list[Job]]:
    group: list[Job] = []
    total = 0
    for job in jobs:
        size = _size(job)
        if group and (len(group) == most or total + size > _MOST_BYTES):
            yield group
            group, total = [], 0
        group.append(job)
        total += size
    yield group


def _size(job: Job) -> int:
    """Too much for a group, if the job could not be done again with the same outcome."""
    size = files.size(job.input)
    return _MOST_BYTES + 1 if size is None or is_in_place(job) else size


def _work(worker: Worker, group: list[Job]) -> Sequence[Plain | None]:
    gc.collect(1)  # Frees the previous files, whose objects form cycles.
    return [None] if _has_to_wait(group[0]) else [*map(pack_outcome, worker.run_together(group))]


def _has_to_wait(job: Job) -> bool:
    """A thin archive that is migrated in place does, as other jobs may be writing its members."""
    with suppress(OSError):  # The job meets it again, and reports it.
        return job.output == job.input and kind_of(job.input) == magic.THIN_ARCHIVE
    return False


def _died(worker: Worker, group: list[Job], cause: str) -> Sequence[Plain | None]:
    """Each job of a group is done again alone, so that only the one at fault fails."""
    if len(group) == 1:
        return [pack_outcome(Outcome(group[0], "failed", failure=Failure(cause)))]
    return [outcome and pack_outcome(outcome) for outcome in first_pass(group, worker, 1)]
