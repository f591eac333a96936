"""bcmigrate's own `@FILE`, quoted as for a POSIX shell, which is how Ninja and Bazel write it."""

import shlex
from collections.abc import Callable, Iterable

from formats import limits
from migrate.outcome import UsageError


def read(path: str, depth: int) -> str:
    """The text of a response file that lies inside `depth` others."""
    if depth >= limits.RESPONSE_FILE_DEPTH:
        raise UsageError(f"@{path}: response files nest more than {depth} deep")
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            contents = file.read()
    except OSError as error:
        raise UsageError(f"@{path}: {error.strerror}") from None
    if "\0" in contents:
        raise UsageError(f"@{path}: it holds NUL bytes; save it as UTF-8")
    return contents


def expand(arguments: Iterable[str], is_ours: Callable[[list[str]], bool]) -> list[str]:
    """`is_ours` gets the arguments so far, and says whether the next is still bcmigrate's."""
    expanded: list[str] = []
    waiting = [(argument, 0) for argument in arguments][::-1]
    while waiting:
        argument, depth = waiting.pop()
        if not argument.startswith("@") or not is_ours(expanded):
            expanded.append(argument)
            continue
        try:
            words = shlex.split(read(argument[1:], depth).replace("\r\n", "\n"))
        except ValueError as error:
            raise UsageError(f"{argument}: {error}") from None
        waiting += [(word, depth + 1) for word in reversed(words)]
    return expanded
