"""What each command does. Builds start one process a file, so rare needs are imported late."""

import os
import sys

from formats.light import Sequence
from migrate import text
from migrate.batch import inputs, runner
from migrate.batch.job import Worker
from migrate.cli.syntax import AUDIT_FORMATS, Values
from migrate.outcome import Job, UsageError
from migrate.output.console import Console, out, say
from migrate.output.counts import Counts
from migrate.output.files import STANDARD_STREAM
from migrate.output.streams import is_standard_output
from rules import Options
from rules.registry import warning_kinds

OK, WOULD_CHANGE, FAILED = 0, 1, 2
_OPTIONS = (
    "target",
    "keep_format",
    "address_map",
    "from_map",
    "kernel",
    "image_form",
    "select",
    "ignore",
    "verify",
    "verify_with",
    "strict",
)


def _options(values: Values) -> Options:
    given = {name: values[name] for name in _OPTIONS if name in values}
    if values.get("plugin"):
        from migrate.cli import plugins

        given["plugins"] = plugins.load(values["plugin"])
    try:
        options = Options(**given)
    except ValueError as error:
        raise UsageError(str(error)) from None
    for program, *_ in options.verify_with:
        import shutil

        if not shutil.which(program):
            raise UsageError(f"--verify-with: cannot run {program}: no such program")
    return options


def _no_input(paths: Sequence[str]) -> UsageError:
    return UsageError(f"no bitcode found in {', '.join(paths[:3])}")


def _status(counts: Counts, paths: Sequence[str]) -> int:
    if counts.found_nothing:
        raise _no_input(paths)
    return FAILED if counts.files["failed"] else OK


def _reports(values: Values) -> list[str]:
    return [values["report"]] if values["report"] else []


def _console(values: Values, summary: bool = True) -> Console:
    return Console(say if values["verbose"] else None, values["quiet"], values["verbose"], summary)


def _upgrade_jobs(values: Values) -> list[Job]:
    paths, output, out_dir = values["words"], values["output"], values["out_dir"]
    if (output is not None) + (out_dir is not None) + values["in_place"] != 1 or "" in (
        output,
        out_dir,
    ):
        raise UsageError("say where the result goes, with one of -o, --out-dir and --in-place")
    others = values["report"], values["depfile"]
    is_printed = is_standard_output(output)
    if others.count(STANDARD_STREAM) > 1 or (is_printed and any(map(is_standard_output, others))):
        raise UsageError("only one of -o, --report and --depfile can be standard output")
    if is_printed and sys.stdout.isatty() and not text.has_suffix(paths[0]):
        raise UsageError("bitcode is not written to a terminal")
    if output:
        return inputs.to_file(paths, output)
    if out_dir:
        return inputs.to_directory(paths, values["exclude"], out_dir)
    return inputs.in_place(paths, values["exclude"])


def upgrade(values: Values) -> int:
    worker = Worker(
        _options(values),
        make_directories=bool(values["out_dir"]),
        write_if_changed=values["write_if_changed"],
        roots=[os.curdir, *values["words"]],
    )
    jobs = _upgrade_jobs(values)
    inputs.protect(jobs, values["report"], values["depfile"])
    if values["depfile"]:
        from migrate.link import depfile

        depfile.check(jobs, values["plugin"], values["depfile_for"])
    counts = runner.run(jobs, worker, values["jobs"], _console(values), _reports(values))
    status = _status(counts, values["words"])
    if values["depfile"] and status == OK:
        depfile.write(values["depfile"], counts.written, values["plugin"], values["depfile_for"])
    return status


def _format(values: Values, formats: Sequence[str]) -> str:
    form: str = values["format"].strip().lower()
    if form not in formats:
        raise UsageError(f"'{values['format']}' is no format: use {', '.join(formats)}")
    return form


def _audit_console(values: Values, form: str, prints_report: bool) -> Console:
    quiet, verbose = values["quiet"], values["verbose"]
    if values["null"] and form != "files":
        raise UsageError("-0 goes with --format files")
    if form in ("text", "json"):
        return Console(None if prints_report else out, quiet, verbose)
    if prints_report:
        raise UsageError(f"--format {form} and --report cannot both use standard output")
    if form == "summary":
        from migrate.output.summary import Summary

        return Summary(quiet, verbose)
    from migrate.output.listings import Diffs, Paths

    return Paths(quiet, verbose, values["null"]) if form == "files" else Diffs(None, quiet, verbose)


def audit(values: Values) -> int:
    reports, form = _reports(values), _format(values, AUDIT_FORMATS)
    if form == "json" and not any(map(is_standard_output, reports)):
        reports.append(STANDARD_STREAM)
    console = _audit_console(values, form, any(map(is_standard_output, reports)))
    worker = Worker(_options(values), diffs=form == "diff")
    jobs = inputs.to_read(values["words"], values["exclude"])
    inputs.protect(jobs, values["report"])
    counts = runner.run(jobs, worker, values["jobs"], console, reports)
    return _status(counts, values["words"]) or (WOULD_CHANGE if counts.files["changed"] else OK)


def inspect(values: Values) -> int:
    from migrate.inspection import command

    form = _format(values, ("text", "json"))
    if values["records"] and form != "text":
        raise UsageError("--records is only text")
    options, jobs = _options(values), inputs.to_read(values["words"], values["exclude"])
    results = command.inspect(jobs, options, "records" if values["records"] else form)
    if not results:
        raise _no_input(values["words"])
    return OK if all(results) else FAILED


def rules(values: Values) -> int:
    known, kinds = _options(values).rules, warning_kinds()
    if values["words"]:
        # --ignore takes the same names.
        named = _options({**values, "ignore": values["words"]}).ignored
        pages = [*((rule.name, rule.page) for rule in known), *kinds]
        print("\n\n".join(f"{name}\n\n{page}" for name, page in pages if name.lower() in named))
        return OK
    rows = [(rule.name, rule.summary) for rule in known]
    rows += [(kind.name, f"Warning: {kind.summary}") for kind in kinds]
    width = max(len(name) for name, _ in rows)
    for name, summary in rows:
        out(f"{name:<{width}}  {summary}")
    return OK


def link(values: Values) -> int:
    from migrate.link import linker

    console = _console(values, summary=False)
    status = linker.link(
        values["words"], _options(values), values["jobs"], console, _reports(values)
    )
    return FAILED if status is None else status


def run(name: str, values: Values) -> int:
    return {f.__name__: f for f in (upgrade, audit, inspect, rules, link)}[name](values)
