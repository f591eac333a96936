"""Dependencies in Make's syntax, which Ninja, CMake and Meson read too."""

import os
import re
from collections.abc import Sequence

from migrate.batch.inputs import is_written
from migrate.outcome import Job, UsageError
from migrate.output import files

# Make and Ninja have no escape for these that both read, and they could start a recipe or a rule.
_UNSPEAKABLE = r"[\x00-\x1f\x7f;|\\]"


def check(jobs: Sequence[Job], plugins: Sequence[str]) -> None:
    """Runs before anything is written."""
    odd = [job for job in jobs if re.search(_UNSPEAKABLE, f"{job.input}{job.output}")]
    for path in (*plugins, *(path for job in odd if is_written(job) for path in job[:2])):
        if match := re.search(_UNSPEAKABLE, str(path)):
            raise UsageError(f"{path}: a depfile cannot spell a name with '{match[0]}' in it")


def _escape(path: str) -> str:
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")


def write(path: str, written: Sequence[tuple[str, str]], plugins: Sequence[str]) -> None:
    """Response files are left out, since Ninja deletes them after each command."""
    lines = []
    for output, source in written:
        needs = [name for name in (source, *plugins) if name != files.STANDARD_STREAM]
        lines.append(" ".join([f"{_escape(output)}:", *map(_escape, needs)]) + "\n")
    files.write(path, os.fsencode("".join(lines)))
