"""`bcmigrate link`: runs a linker on migrated copies of its inputs."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from formats.containers import magic
from formats.light import re
from migrate import text
from migrate.batch import runner
from migrate.batch.inputs import kind_of
from migrate.batch.job import Worker
from migrate.link import child, depfile
from migrate.link.command import Command
from migrate.link.found import Found, Input
from migrate.outcome import Failure, Job, Outcome, UsageError
from migrate.output import files
from migrate.output.console import Console
from rules import Options, warning
from rules.general import file_warnings


def link(
    command: Sequence[str], options: Options, processes: int, console: Console, reports: list[str]
) -> int | None:
    """The linker's exit status, or None if an input failed and it did not run."""
    line = Command(command)
    found = line.found
    inputs = [i for i in found.inputs if kind_of(i.path) or _is_text(i)]
    with tempfile.TemporaryDirectory(prefix="bcmigrate-") as directory:
        scratch = os.path.abspath(directory)
        # A copy keeps its file's name, which linker scripts and maps go by. A file that is named
        # twice has one copy.
        jobs: dict[str, Job] = {}
        for one in inputs:
            copy = os.path.join(scratch, str(len(jobs)), os.path.basename(one.path))
            jobs.setdefault(os.path.realpath(one.path), Job(one.path, copy, _is_text(one)))
        worker = Worker(options, make_directories=True, copies=True)
        left = list(_unfollowed(found, options))
        if runner.run([*jobs.values()], worker, processes, console, reports, left).files["failed"]:
            return None
        copies: dict[str, str] = {}
        for one in inputs:
            original, output, _ = jobs[os.path.realpath(one.path)]
            if output and os.path.exists(output):
                one.replace(output)
                copies[output] = original
        if copies and found.writes_beside:
            raise UsageError(
                f"{found.writes_beside} writes files beside the inputs, which would be temporary "
                "copies: run bcmigrate upgrade on the inputs first"
            )
        status = child.run(line.spell(scratch))
        for path in found.dependency_files if copies else ():
            depfile.restore(path, copies)
        return status


def _is_text(one: Input) -> bool:
    if text.has_suffix(one.path) or not one.may_be_text or kind_of(one.path):
        return text.has_suffix(one.path)
    return text.looks_like_ir(files.read(one.path))


def _unfollowed(found: Found, options: Options) -> Iterator[Outcome]:
    """A warning for each file that the linker may read as it is, though it needs a change."""
    if file_warnings.UNFOLLOWED_INPUT.name in options.ignored:
        return
    for path, reason in _distinct(found.unfollowed.items()):
        job, need = Job(path, None, False), "may need a change"
        if os.path.isfile(path) and path != files.STANDARD_STREAM:
            if _is_shared_library(path):
                continue
            status = Worker(options).run(job._replace(named=text.has_suffix(path))).status
            if status not in ("changed", "failed"):
                continue
            need = "needs a change" if status == "changed" else need
        message = f"it {need}, but is passed on as it is, since {reason}"
        if options.strict:
            yield Outcome(job, "failed", failure=Failure(f"--strict, and {message}"))
        else:
            yield Outcome(job, "skipped", [warning(None, message, file_warnings.UNFOLLOWED_INPUT)])


def _distinct(files: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str]]:
    first: dict[str, tuple[str, str]] = {}
    for path, reason in files:
        first.setdefault(os.path.realpath(path), (path, reason))
    return first.values()


def _is_shared_library(path: str) -> bool:
    """These are many and large, and a linker takes no bitcode from them."""
    return bool(re.search(r"\.so(\.[0-9]+)*$", path)) and kind_of(path) == magic.ELF
