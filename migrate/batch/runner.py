"""A whole run of `upgrade` or `audit`."""

import os
from itertools import chain

from formats.light import TYPE_CHECKING, Iterable, Iterator, Sequence, contextmanager
from migrate.batch.job import Worker
from migrate.outcome import Job, Outcome
from migrate.output import files
from migrate.output.console import Console
from migrate.output.counts import Counts

if TYPE_CHECKING:
    from migrate.output.report import Report

# Of the limit on open files, what is left for the standard streams, inputs and reports.
_SPARE_FILES = 32


def run(
    jobs: Sequence[Job],
    worker: Worker,
    processes: int,
    console: Console,
    reports: Sequence[str],
    settled: Sequence[Outcome] = (),
) -> Counts:
    """Runs the jobs, shows each outcome, and writes the JSON report to each of `reports`.

    `settled` are outcomes that need no job, and come last.
    """
    counts, kernels = Counts(), set[str]()
    worker = worker._replace(is_only_input=len(jobs) == 1, hashes=bool(reports))
    with _writers(reports) as writers, _outcomes(jobs, worker, processes) as outcomes:
        with console.progress(len(jobs)):
            for outcome in chain(outcomes, settled):
                counts.add(outcome)
                kernels.update(outcome.kernels)
                console.show(outcome)
                for writer in writers:
                    writer.add(outcome)
        for writer in writers:
            writer.finish(counts)
    if len(jobs) > 1 or any(job.input == job.output for job in jobs):
        files.sweep({job.output for job in jobs if job.output})
    if worker.options.kernel and len(jobs) > 1 and not counts.files["failed"]:
        from rules.spir.entry_points import unknown_kernels

        for message in unknown_kernels(worker.options, kernels):
            console.note(message)
    console.close(counts)
    return counts


@contextmanager
def _writers(paths: Sequence[str]) -> Iterator[list["Report"]]:
    if not paths:
        yield []
        return
    from migrate.output.report import Report

    with files.replacing(paths[0]) as file, _writers(paths[1:]) as others:
        yield [Report(file), *others]


@contextmanager
def _outcomes(jobs: Sequence[Job], worker: Worker, processes: int) -> Iterator[Iterator[Outcome]]:
    # Each child keeps up to two pipes open in this process.
    most = max(1, (os.sysconf("SC_OPEN_MAX") - _SPARE_FILES) // 2)
    processes = min(processes or _cores(), most)
    if len(jobs) < 2:
        yield map(worker._replace(processes=processes).run, jobs)
        return
    from migrate.batch.groups import first_pass

    first = first_pass(jobs, worker, min(processes, len(jobs)))
    try:
        yield _with_second_pass(jobs, first, worker)
    finally:
        first.close()


def _with_second_pass(
    jobs: Sequence[Job], first: Iterable[Outcome | None], worker: Worker
) -> Iterator[Outcome]:
    put_off = []
    for job, outcome in zip(jobs, first, strict=True):
        if outcome is None:
            put_off.append(job)
        else:
            yield outcome
    yield from map(worker.run, put_off)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
