"""Dependencies in Make's syntax, which Ninja, CMake and Meson read too."""

import os
from collections.abc import Mapping, Sequence

from formats.light import re
from migrate.batch.inputs import is_written
from migrate.outcome import Job, UsageError
from migrate.output import files

# These could start a recipe or a rule, and have no escape that is read alike everywhere.
_NEVER = r"[\x00-\x1f\x7f;|\\]"
# What each cannot read in any spelling. Make expands a leading `~`, takes `a(b)` for an archive's
# member and `a&:` for a group, and reserves names like `.PHONY`. Ninja 1.11 splits at the others.
_UNREADABLE = {"make": r"^(\./+)*~|[)& ]$|^(\./+)*\.[A-Z_]+$", "ninja": r"""["&'*<>?^`]|:$"""}
# Make reads these after a backslash, but Ninja would keep the backslash.
_ESCAPED_FOR_MAKE = r"[*?\[=]"
_ESCAPED_IN_MAKES_TARGET = r"[*?\[=%]"
READERS = tuple(_UNREADABLE)


def check(jobs: Sequence[Job], plugins: Sequence[str], reader: str | None) -> None:
    """Runs before anything is written. Without a `reader`, a name must suit Make and Ninja."""
    if reader not in (None, *READERS):
        raise UsageError(f"'{reader}' is no depfile reader: use {' or '.join(READERS)}")
    for path in plugins:
        _check(path, False, reader)
    for job in jobs:
        try:
            _check(job.input, False, reader)
            _check(str(job.output), True, reader)
        except UsageError:
            if is_written(job):
                raise


def _check(path: str, is_target: bool, reader: str | None) -> None:
    able = [one for one in READERS if not re.search(f"{_NEVER}|{_UNREADABLE[one]}", path)]
    patterns = [_NEVER, *(_UNREADABLE[one] for one in READERS if reader in (None, one))]
    patterns += [_for_make(is_target)] * (reader is None)
    if match := re.search("|".join(patterns), path):
        advice = f"; say who reads it, with --depfile-for {' or '.join(able)}"
        advice = advice if able and reader is None else ""
        raise UsageError(f"{path}: a depfile cannot spell a name with '{match[0]}' there{advice}")


def _for_make(is_target: bool) -> str:
    return _ESCAPED_IN_MAKES_TARGET if is_target else _ESCAPED_FOR_MAKE


def _escape(path: str, is_target: bool = False, reader: str | None = None) -> str:
    if path in ("define", "undefine", "export", "unexport", "override", "private", "include"):
        path = f"./{path}"  # Make's keywords
    path = re.sub(r"[ #:]", r"\\\g<0>", path).replace("$", "$$")
    if reader == "make":
        # Make looks for an assignment before it reads escapes, so `=` comes from a function.
        path = re.sub(_for_make(is_target), r"\\\g<0>", path).replace("\\=", "$(strip =)")
    return path


def write(
    path: str, written: Sequence[tuple[str, str]], plugins: Sequence[str], reader: str | None
) -> None:
    """Response files are left out, since Ninja deletes them after each command."""
    lines = []
    for output, source in written:
        needs = [
            _escape(n, False, reader) for n in (source, *plugins) if n != files.STANDARD_STREAM
        ]
        lines.append(" ".join([f"{_escape(output, True, reader)}:", *needs]) + "\n")
    files.write(path, [os.fsencode("".join(lines))])


def restore(path: str, originals: Mapping[str, str]) -> None:
    """Puts the inputs back in place of their copies, in a depfile that the linker wrote."""
    if not os.path.isfile(path):
        return
    text = os.fsdecode(files.read(path))
    for copy, original in originals.items():
        # The file's name is the same. lld escapes the folder's name, and GNU ld does not.
        old, new = (os.path.join(os.path.dirname(name), "") for name in (copy, original))
        text = text.replace(_escape(old), _escape(new)).replace(old, _escape(new))
    files.write(path, [os.fsencode(text)])
