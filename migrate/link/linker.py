"""`bcmigrate link`: runs a linker on migrated copies of its inputs."""

import os
import subprocess
import tempfile
from collections.abc import Sequence

from migrate import text
from migrate.batch import runner
from migrate.batch.inputs import kind_of
from migrate.batch.job import Worker
from migrate.link import response
from migrate.link.linker_line import LinkerLine
from migrate.outcome import Job, UsageError
from migrate.output import files
from migrate.output.console import Console
from rules import Options


def link(
    command: Sequence[str], options: Options, processes: int, console: Console, reports: list[str]
) -> int | None:
    """The linker's exit status, or None if an input failed and it did not run."""
    line = LinkerLine(command[1:])
    inputs = [i for i in line.inputs() if kind_of(i.path) or text.has_suffix(i.path)]
    with tempfile.TemporaryDirectory(prefix="bcmigrate-") as scratch:
        # A copy keeps its file's name, which linker scripts and maps go by. A file that is named
        # twice has one copy.
        jobs: dict[str, Job] = {}
        for found in inputs:
            copy = os.path.join(scratch, str(len(jobs)), os.path.basename(found.path))
            job = Job(found.path, copy, text.has_suffix(found.path))
            jobs.setdefault(os.path.realpath(found.path), job)
        worker = Worker(options, make_directories=True, copies=True)
        if runner.run(list(jobs.values()), worker, processes, console, reports).files["failed"]:
            return None
        replaced = False
        for found in inputs:
            output = jobs[os.path.realpath(found.path)].output
            if output and os.path.exists(output):
                found.replace(output)
                replaced = True
        arguments = line.arguments() if replaced else list(command[1:])
        if replaced and line.has_response_file:
            path = os.path.join(scratch, "arguments")
            files.write(path, os.fsencode(response.quote(arguments)))
            arguments = [f"@{path}"]
        return _run([command[0], *arguments])


def _run(command: Sequence[str]) -> int:
    try:
        # Make's job server and process substitution hand the linker descriptors.
        process = subprocess.Popen(command, close_fds=False)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    try:
        status = process.wait()
    except BaseException:
        process.terminate()
        process.wait()
        raise
    return status if status >= 0 else 128 - status
