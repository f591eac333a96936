"""Turns the command line's paths into jobs, in an order that depends only on their names."""

import os

from formats import containers
from formats.light import Iterator, Sequence
from migrate.batch.search import search
from migrate.outcome import Job, UsageError
from migrate.output.files import STANDARD_STREAM, resolve

_BITCODE_SUFFIXES = frozenset({"bc", "ll", "o", "obj", "a", "lib", "rlib", "spir", "hipfb"})


def kind_of(path: str) -> str | None:
    """What a file is by its contents. A pipe or device is not opened."""
    return containers.identify(_head(path))


def compressed_kind_of(path: str) -> str | None:
    """What a compressed file is, if its name says that it holds bitcode: `k.bc`, `libk.a.xz`."""
    suffixes = os.path.basename(path).lower().split(".")[1:]
    method = _BITCODE_SUFFIXES.intersection(suffixes) and containers.compression(_head(path))
    return f"{method}-compressed data" if method else None


def _head(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb", buffering=0) as file:
        return file.read(containers.HEAD_BYTES)


def is_written(job: Job) -> bool:
    """False for a file in a directory that will be skipped."""
    return job.named or kind_of(job.input) is not None


def _found(
    paths: Sequence[str], exclude: Sequence[str], out_dir: str | None = None
) -> Iterator[tuple[str, str, bool]]:
    """Each file, its name below `--out-dir`, and whether it was named."""
    skip = None if out_dir is None else resolve(out_dir)
    for path in paths:
        if path != STANDARD_STREAM and os.path.isdir(path):
            yield from search(path, exclude, skip)
        else:
            yield path, os.path.basename(path), True


def to_read(paths: Sequence[str], exclude: Sequence[str]) -> list[Job]:
    """A file that is reached twice, as through a symbolic link, is one job."""
    jobs: dict[str, Job] = {}
    real_directories: dict[str, str] = {}
    for path, _, named in _found(paths, exclude):
        directory, name = os.path.split(path)
        if directory not in real_directories:
            real_directories[directory] = resolve(directory)
        real = os.path.join(real_directories[directory], name)
        jobs.setdefault(resolve(real) if os.path.islink(real) else real, Job(path, None, named))
    return list(jobs.values())


def in_place(paths: Sequence[str], exclude: Sequence[str]) -> list[Job]:
    _refuse_stdin(paths)
    return [job._replace(output=job.input) for job in to_read(paths, exclude)]


def to_file(paths: Sequence[str], output: str) -> list[Job]:
    if len(paths) != 1 or os.path.isdir(paths[0]):
        raise UsageError("-o takes one input file; use --out-dir or --in-place for more")
    return [Job(paths[0], output, True)]


def to_directory(paths: Sequence[str], exclude: Sequence[str], out_dir: str) -> list[Job]:
    _refuse_stdin(paths)
    jobs, owners, start = [], dict[str, Job](), os.path.join(out_dir, "")
    for path, name, named in _found(paths, exclude, out_dir):
        job = Job(path, start + name, named)
        other = owners.setdefault(name, job)
        if other is not job:
            if resolve(other.input) == resolve(path):
                continue
            if is_written(other) and is_written(job):
                raise UsageError(f"{other.input} and {path} would both be written to {job.output}")
            owners[name] = other if is_written(other) else job
        jobs.append(job)
    _refuse_overwritten_inputs(jobs)
    return jobs


def protect(jobs: Sequence[Job], *side_outputs: str | None) -> None:
    """Refuses a report or depfile that would replace bitcode."""
    named = {
        os.path.abspath(path)
        for job in jobs
        if job.named
        for path in job[:2]
        if isinstance(path, str)
    }
    for path in side_outputs:
        if path and path != STANDARD_STREAM and (os.path.abspath(path) in named or kind_of(path)):
            raise UsageError(f"{path} is an input or an output, and would be overwritten")


def _refuse_overwritten_inputs(jobs: list[Job]) -> None:
    existing = [job for job in jobs if job.output and os.access(job.output, os.F_OK)]
    readers = {_identity(job.input): job for job in jobs if existing and os.path.exists(job.input)}
    for job in existing:
        assert job.output
        other = readers.get(_identity(job.output))
        if other and is_written(job) and not os.path.samefile(other.input, job.input):
            raise UsageError(f"{job.input} would be written over the input {other.input}")


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _refuse_stdin(paths: Sequence[str]) -> None:
    if STANDARD_STREAM in paths:
        raise UsageError("standard input needs -o FILE or -o -")
