"""The files below a directory, by name, without those that `--exclude` matches."""

import os

from formats.light import Callable, Iterator, Sequence, re
from migrate.output.files import is_leftover, resolve


def search(top: str, exclude: Sequence[str], skip: str | None) -> Iterator[tuple[str, str, bool]]:
    """Each file, its path below `top`, and whether it is a directory that cannot be listed.

    `skip` is the real path of a directory to leave out. Links to directories are not followed.
    """
    globs = [_glob(pattern, top) for pattern in exclude]
    # A stack, since a tree can be deeper than Python's recursion limit.
    pending = [(top, resolve(top), "", True)]
    while pending:
        path, real, below, is_directory = pending.pop()
        if not is_directory:
            yield path, below, False
            continue
        try:
            with os.scandir(path) as scan:
                entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in scan]
        except OSError:
            yield path, below, True  # Reading it fails again, and is reported in its place.
            continue
        start, inner_start = os.path.join(path, ""), os.path.join(below, "")
        for name, is_directory in sorted(entries, reverse=True):
            inner = inner_start + name
            inner_real = os.path.join(real, name) if is_directory else ""
            is_ours = inner_real == skip if is_directory else is_leftover(name)
            is_excluded = globs and any(matches(inner, is_directory) for matches in globs)
            if not is_ours and not is_excluded:
                pending.append((start + name, inner_real, inner, is_directory))


def _glob(pattern: str, top: str) -> Callable[[str, bool], bool]:
    """A test of a path below `top`. The names of `top` and the folders above it never match."""
    from fnmatch import translate

    only_directories, pattern = pattern.endswith("/"), pattern.rstrip("/")
    if by_name := "/" not in pattern:
        spellings = [pattern]
    else:
        whole, start = os.path.abspath(pattern), os.path.join(os.path.abspath(top), "")
        anchored = pattern.startswith(("/", "./"))
        spellings = [os.path.normpath(("/" if anchored else "*/") + pattern.lstrip("/"))]
        if whole.startswith(start):
            spellings.append(whole[len(start) - 1 :])
        if pattern.startswith("*"):
            spellings.append(pattern)
        spellings += [spelling.replace("/**/", "/") for spelling in spellings]
    match = re.compile("|".join(map(translate, spellings))).match

    def matches(below: str, is_directory: bool) -> bool:
        subject = os.path.basename(below) if by_name else f"/{below}"
        return (is_directory or not only_directories) and match(subject) is not None

    return matches
