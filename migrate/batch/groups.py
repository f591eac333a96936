"""Gives a batch's jobs to workers. Small files go in groups, since each message takes time."""

import gc
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from stat import S_ISREG

from migrate.batch.job import Worker, is_in_place
from migrate.batch.pool import Pool
from migrate.outcome import Failure, Job, Outcome
from migrate.output.files import STANDARD_STREAM

_MOST_JOBS, _MOST_BYTES = 16, 1 << 16
# Each process gets at least this many groups, so that they all end at about the same time.
_LEAST_GROUPS = 16


def first_pass(
    jobs: Sequence[Job], worker: Worker, processes: int
) -> Generator[Outcome | None, None, None]:
    """What `Worker.first_pass` gives for each job, in order."""
    most = min(_MOST_JOBS, len(jobs) // (processes * _LEAST_GROUPS))
    groups = list(_groups(jobs, most)) if most > 1 else [[job] for job in jobs]
    # A worker's collector would otherwise write to every page that it shares with this process.
    gc.freeze()
    with closing(Pool(partial(_work, worker), partial(_died, worker), groups, processes)) as pool:
        for outcomes in pool:
            yield from outcomes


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
    with suppress(OSError):
        status = os.stat(job.input)
        if S_ISREG(status.st_mode) and job.input != STANDARD_STREAM and not is_in_place(job):
            return status.st_size
    return _MOST_BYTES + 1


def _work(worker: Worker, group: list[Job]) -> list[Outcome | None]:
    outcomes = []
    for job in group:
        gc.collect(1)  # Frees the previous file, whose objects form cycles.
        outcomes.append(worker.first_pass(job))
    return outcomes


def _died(worker: Worker, group: list[Job], cause: str) -> list[Outcome | None]:
    """Each job of a group is done again alone, so that only the one at fault fails."""
    if len(group) == 1:
        return [Outcome(group[0], "failed", failure=Failure(cause))]
    return list(first_pass(group, worker, 1))
