"""`@FILE` arguments, quoted as for a POSIX shell, which is how Ninja and Bazel write them."""

import os
import shlex
from collections.abc import Iterable

from formats import limits
from migrate.outcome import UsageError


def read(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            contents = file.read()
        if "\0" in contents:
            raise ValueError("it holds NUL bytes; save it as UTF-8")
        return shlex.split(contents)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"@{path}: {cause}") from None


def expand(arguments: Iterable[str], lenient: bool = False, depth: int = 0) -> list[str]:
    """A linker is `lenient`: it takes `@rpath/x` as it is where there is no such file."""
    expanded = []
    for argument in arguments:
        if not argument.startswith("@") or (lenient and not os.path.isfile(argument[1:])):
            expanded.append(argument)
        elif depth < limits.RESPONSE_FILE_DEPTH:
            expanded += expand(read(argument[1:]), lenient, depth + 1)
        else:
            raise UsageError(f"{argument}: response files nest more than {depth} deep")
    return expanded


def quote(arguments: Iterable[str]) -> str:
    """Backslashes are the one form that a shell, GNU's tools and LLVM's all read alike."""
    return "".join(f"{_escape(argument)}\n" for argument in arguments)


def _escape(argument: str) -> str:
    special = " \t\r\n\v\f\\'\""
    return "".join(f"\\{char}" if char in special else char for char in argument) or '""'
