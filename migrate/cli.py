"""The command line. A build calls it once for each file, so what one command needs loads late."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from migrate import batch, inputs, response
from migrate.console import PROGRAM, Console, out, say
from migrate.files import STANDARD_STREAM
from migrate.inputs import UsageError
from migrate.job import Failure, Worker
from migrate.tally import Tally
from migrate.version import VERSION
from rules import Options, targets

OK, WOULD_CHANGE, FAILED = 0, 1, 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(help: str, *names: str, metavar: str | None = None) -> object:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


_MAPS = "generic-zero, private-zero, amdgpu, or pairs from SPIR's numbers such as 0:4,4:0"
Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Files, directories, @FILE with more, or - for stdin."),
]
Target = Annotated[
    str | None, _option(f"Who will read the output: {targets.CHOICES}.", metavar="READER")
]
AddressMap = Annotated[str | None, _option(f"The map to end in: {_MAPS}.", metavar="MAP")]
FromMap = Annotated[
    str | None,
    _option(
        "The map a module is in, where that cannot be told. Any triple is then remapped.",
        metavar="MAP",
    ),
]
ImageForm = Annotated[
    str, _option("both (default), attribute, annotation or enum.", metavar="FORM")
]
Select = Annotated[list[str] | None, _option("Run only these rules.", metavar="RULE,...")]
Ignore = Annotated[list[str] | None, _option("Do not run these rules.", metavar="RULE,...")]
Plugin = Annotated[list[str] | None, _option("Add the rules in this file.", metavar="FILE.py")]
Verify = Annotated[bool, _option("Run LLVM 22's verifier on each result first.", "--verify")]
Strict = Annotated[bool, _option("Make a warning an error.", "--strict")]
Report = Annotated[str | None, _option("Write the JSON report here.", metavar="FILE")]
Jobs = Annotated[
    int,
    typer.Option(
        "-j",
        "--jobs",
        min=0,
        metavar="N",
        show_default=False,
        help="Processes; all cores by default.",
    ),
]
Quiet = Annotated[bool, _option("Print no warnings, notes or summary.", "-q", "--quiet")]
Verbose = Annotated[bool, _option("Print each change and each file.", "-v", "--verbose")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"{PROGRAM} {VERSION}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Migrates LLVM bitcode for GPUs without loading it into LLVM.

    Exit status: 0 success, 1 audit found something to change, 2 an error or a refusal.
    """


def _options(context: typer.Context) -> Options:
    """From whichever of the shared options the command has."""
    names = (
        "target",
        "address_map",
        "from_map",
        "image_form",
        "select",
        "ignore",
        "verify",
        "strict",
    )
    given = {name: value for name in names if (value := context.params.get(name)) is not None}
    if paths := context.params.get("plugin"):
        from migrate import plugins

        given["plugins"] = plugins.load(paths)
    try:
        return Options(**given)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _status(tally: Tally, paths: Sequence[str]) -> int:
    if tally.found_nothing:
        raise UsageError(f"no bitcode found in {', '.join(paths[:3])}")
    return FAILED if tally.files["failed"] else OK


@app.command()
def upgrade(
    context: typer.Context,
    paths: Inputs,
    output: Annotated[
        str | None, _option("Write one file here; - is stdout.", "-o", "--output", metavar="FILE")
    ] = None,
    out_dir: Annotated[
        str | None, _option("Write the files below this directory.", metavar="DIR")
    ] = None,
    in_place: Annotated[bool, _option("Replace the files that change.", "--in-place")] = False,
    target: Target = None,
    address_map: AddressMap = None,
    from_map: FromMap = None,
    image_form: ImageForm = "both",
    select: Select = None,
    ignore: Ignore = None,
    plugin: Plugin = None,
    verify: Verify = False,
    strict: Strict = False,
    report: Report = None,
    depfile: Annotated[
        str | None, _option("Write dependencies for Make or Ninja.", metavar="FILE")
    ] = None,
    write_if_changed: Annotated[
        bool, _option("Leave an output that already has the right bytes.", "--write-if-changed")
    ] = False,
    jobs: Jobs = 0,
    quiet: Quiet = False,
    verbose: Verbose = False,
) -> None:
    """Migrate files, archives and directories."""
    if (output is not None) + (out_dir is not None) + in_place != 1 or "" in (output, out_dir):
        raise UsageError("say where the result goes, with one of -o, --out-dir and --in-place")
    if [output, report, depfile].count(STANDARD_STREAM) > 1:
        raise UsageError("only one of -o, --report and --depfile can be standard output")
    if output == STANDARD_STREAM and sys.stdout.isatty() and not paths[0].endswith(".ll"):
        raise UsageError("bitcode is not written to a terminal")
    worker = Worker(
        _options(context),
        make_directories=bool(out_dir),
        write_if_changed=write_if_changed,
        roots=[os.curdir, *paths],
    )
    if output:
        work = inputs.to_file(paths, output)
    else:
        work = inputs.to_directory(paths, out_dir) if out_dir else inputs.in_place(paths)
    inputs.protect(work, report, depfile)
    if depfile:
        from migrate import depfile as depfiles

        depfiles.check(work, plugin or ())
    console = Console(say if verbose else None, quiet, verbose)
    tally = batch.run(work, worker, jobs, console, [report] if report else [])
    status = _status(tally, paths)
    if depfile and status == OK:
        depfiles.write(depfile, tally.written, plugin or ())
    raise typer.Exit(status)


@app.command()
def audit(
    context: typer.Context,
    paths: Inputs,
    format: Annotated[
        Literal["text", "json"], _option("text (default) or json.", metavar="FORMAT")
    ] = "text",
    target: Target = None,
    address_map: AddressMap = None,
    from_map: FromMap = None,
    image_form: ImageForm = "both",
    select: Select = None,
    ignore: Ignore = None,
    plugin: Plugin = None,
    verify: Verify = False,
    strict: Strict = False,
    report: Report = None,
    jobs: Jobs = 0,
    quiet: Quiet = False,
    verbose: Verbose = False,
) -> None:
    """List what upgrade would change, and write nothing."""
    worker, work = Worker(_options(context)), inputs.to_read(paths)
    inputs.protect(work, report)
    reports = [path for path in {report, STANDARD_STREAM if format == "json" else None} if path]
    console = Console(None if STANDARD_STREAM in reports else out, quiet, verbose)
    tally = batch.run(work, worker, jobs, console, reports)
    raise typer.Exit(_status(tally, paths) or (WOULD_CHANGE if tally.files["changed"] else OK))


@app.command()
def inspect(
    context: typer.Context,
    paths: Inputs,
    records: Annotated[bool, _option("Also list every block and record.", "--records")] = False,
    from_map: FromMap = None,
) -> None:
    """Show producers, triples, maps, annotations and members."""
    from migrate.describe import describe

    options = _options(context)
    results = {describe(job, options, records) for job in inputs.to_read(paths)} - {None}
    if not results:
        raise UsageError(f"no bitcode found in {', '.join(paths[:3])}")
    raise typer.Exit(OK if all(results) else FAILED)


@app.command()
def rules(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A rule to explain.")] = None,
    plugin: Plugin = None,
) -> None:
    """List the rules, or explain one."""
    context.params["select"] = [name] if name else None
    chosen = _options(context).rules
    width = max(len(rule.name) for rule in chosen)
    for rule in chosen:
        print(f"{rule.name}\n\n{rule.page}" if name else f"{rule.name:<{width}}  {rule.summary}")


@app.command(context_settings={"allow_interspersed_args": False})
def link(
    context: typer.Context,
    command: Annotated[
        list[str], typer.Argument(metavar="-- LINKER ARG...", help="The linker's command.")
    ],
    target: Target = None,
    address_map: AddressMap = None,
    from_map: FromMap = None,
    image_form: ImageForm = "both",
    select: Select = None,
    ignore: Ignore = None,
    plugin: Plugin = None,
    verify: Verify = False,
    strict: Strict = False,
    report: Report = None,
    jobs: Jobs = 0,
    quiet: Quiet = False,
    verbose: Verbose = False,
) -> None:
    """Migrate a linker's inputs into copies, then run it."""
    from migrate.link import link

    console = Console(say if verbose else None, quiet, verbose, summary=False)
    raise typer.Exit(link(command, _options(context), jobs, console, [report] if report else []))


def _expand(arguments: list[str]) -> list[str]:
    """What follows `--` is the linker's, with its own response files."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*response.expand(arguments[:end]), *arguments[end:]]


class _Interrupted(BaseException):
    """Not KeyboardInterrupt, which typer would turn into a status of its own."""


def _interrupt(*_: object) -> None:
    raise _Interrupted


def main() -> None:
    # A module is many small objects. `batch` collects them between files instead.
    gc.disable()
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        try:
            app(_expand(sys.argv[1:]), prog_name=PROGRAM)
        finally:
            sys.stdout.flush()
    except SystemExit as exit:
        # Typer gives 1 for a closed pipe, and that is audit's status.
        if isinstance(exit.__context__, BrokenPipeError):
            os._exit(FAILED)
        raise
    except BrokenPipeError:
        os._exit(FAILED)
    except (Exception, _Interrupted) as error:
        if isinstance(error, Exception):
            cause = str(error) if isinstance(error, UsageError) else Failure.of(error).cause
        else:
            cause = "interrupted; every file is whole, and the same command finishes the job"
        say(f"{PROGRAM}: error: {cause}")
        sys.exit(FAILED)
