"""The process: its arguments, its signals and its exit status."""

import gc
import os
import sys

from formats.light import signal, suppress
from migrate.cli import commands, syntax
from migrate.cli.commands import FAILED
from migrate.outcome import Failure, UsageError
from migrate.output import streams
from migrate.output.console import PROGRAM, say

_STOPPING_SIGNALS = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGALRM, signal.SIGUSR1, signal.SIGUSR2),  # from job schedulers
)


class _Interrupted(BaseException):
    """Not KeyboardInterrupt, which typer would turn into a status of its own."""


def _interrupt(*_: object) -> None:
    # A closed terminal sends SIGHUP twice, and the second must not cut the cleaning up short.
    if not isinstance(sys.exception(), _Interrupted):
        raise _Interrupted


def _expand(arguments: list[str]) -> list[str]:
    """Expands `@FILE`, but not among a linker's arguments: its quoting is another."""
    if not any(argument.startswith("@") for argument in arguments):
        return arguments
    from migrate.link import response

    return response.expand(arguments, syntax.is_ours)


def _status(arguments: list[str]) -> int:
    if parsed := syntax.plain(arguments):
        return commands.run(*parsed)
    from migrate.cli.typer_app import parse_and_run

    try:
        parse_and_run(arguments, _run)
    except SystemExit as end:
        return int(end.code or 0)
    return FAILED


def _run(name: str, values: syntax.Values) -> int:
    try:
        return commands.run(name, values)
    except BrokenPipeError:
        os._exit(FAILED)  # typer would make it 1, which means that there is something to change.


def main() -> None:
    for number in _STOPPING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    streams.prepare()
    try:
        status = _status(_expand(sys.argv[1:]))
        sys.stdout.flush()
        gc.freeze()  # Skips the slow collection that Python runs at exit.
        sys.exit(status)
    except BrokenPipeError:
        os._exit(FAILED)  # The reader has gone, and flushing at exit would fail again.
    except _Interrupted:
        for number in _STOPPING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        cause = "interrupted; every file is whole, and the same command finishes the job"
    except Exception as error:
        cause = str(error) if isinstance(error, UsageError) else Failure.of(error).cause
    with suppress(OSError):
        say(f"{PROGRAM}: error: {cause}")
    os._exit(FAILED)  # A normal exit would flush standard output, which may be what failed.
