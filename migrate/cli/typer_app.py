"""The full command line: help, every spelling, and messages for mistakes."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from migrate.cli.syntax import COMMANDS, Command, Flag, Values
from migrate.output.console import PROGRAM
from migrate.version import VERSION

Run = Callable[[str, Values], int]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"{PROGRAM} {VERSION}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Migrates LLVM bitcode for GPUs without loading it into LLVM.

    Exit status: 0 success, 1 audit found something to change, 2 an error or a refusal.
    """


def _option(flag: Flag) -> Parameter:
    kind = {tuple: list[str], bool: bool, int: int}.get(type(flag.default), str)
    option = typer.Option(
        flag.default or kind(),
        *flag.names,
        help=flag.help,
        metavar=flag.metavar,
        min=0 if kind is int else None,
        show_default=False,
    )
    option.default = None if flag.default is None else option.default
    return Parameter(flag.key, Parameter.KEYWORD_ONLY, default=option, annotation=kind)


def _function(name: str, command: Command, run: Run) -> Callable[..., None]:
    def function(**values: Any) -> None:
        lists = {flag.key: tuple(values[flag.key]) for flag in command.flags if flag.default == ()}
        raise typer.Exit(run(name, {**values, **lists}))

    words = typer.Argument(
        [] if command.metavar.startswith("[") else ...,
        metavar=command.metavar,
        help=command.argument_help,
        show_default=False,
    )
    first = Parameter("words", Parameter.KEYWORD_ONLY, default=words, annotation=list[str])
    function.__signature__ = Signature([first, *map(_option, command.flags)])  # type: ignore[attr-defined]
    function.__annotations__ = {}
    return function


def parse_and_run(arguments: Sequence[str], run: Run) -> None:
    """Ends in SystemExit."""
    app = typer.Typer(
        callback=_top,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, command in COMMANDS.items():
        # A linker's options are its own, with or without the `--`.
        settings = {"allow_interspersed_args": name != "link"}
        app.command(name, help=command.help, context_settings=settings)(
            _function(name, command, run)
        )
    app(list(arguments), prog_name=PROGRAM)
