"""Walks through each file, and prints what it holds as text or as JSON."""

from collections.abc import Sequence
from contextlib import ExitStack

from formats import containers
from formats.containers import Rewritten, magic
from formats.ir import BitcodeFile, Module
from migrate import text
from migrate.batch.inputs import compressed_kind_of, kind_of
from migrate.batch.thin import ThinMigration
from migrate.inspection import records
from migrate.inspection.facts import facts
from migrate.inspection.lines import lines
from migrate.inspection.reach import reach
from migrate.outcome import Failure, Job
from migrate.output import files
from migrate.output.console import failure_line, file_name, out, say
from migrate.output.report import Document, error_entry
from rules import Options


def inspect(jobs: Sequence[Job], options: Options, form: str) -> list[bool]:
    """`form` is text, records or json. Returns whether each file that was looked at went well."""
    results = []
    with ExitStack() as stack:
        document = None
        if form == "json":
            document = Document(stack.enter_context(files.replacing(files.STANDARD_STREAM)))
        for job in jobs:
            inspection, failure = _Inspection(options, job.input, form), None
            try:
                if not job.named and kind_of(job.input) is None:
                    if not (compressed := compressed_kind_of(job.input)):
                        continue
                    inspection.unsupported("", compressed)
                else:
                    inspection.read()
                    results.append(True)
            except BrokenPipeError:
                raise
            except Exception as error:
                failure = Failure.of(error, job.input)
                say(failure_line(job.input, failure))
                results.append(False)
            if document:
                document.add_file({**inspection.entry(), "error": error_entry(job.input, failure)})
        if document:
            document.end()
    return results


class _Inspection(ThinMigration):
    """A migration that describes each module instead of running the rules."""

    def __init__(self, options: Options, path: str, form: str) -> None:
        super().__init__(options, path, None)
        self._path, self._form = path, form
        self._container: str | None = None
        self._bitcode = b""
        self._described: list[dict[str, object]] = []
        self._others: list[dict[str, object]] = []

    def read(self) -> None:
        data = files.read(self._path)
        kind = containers.identify(data[: containers.HEAD_BYTES])
        if kind is not None and kind != magic.BITCODE:
            self._container = kind
            self._title("", kind)
        self.run(data, text.has_suffix(self._path))

    def entry(self) -> dict[str, object]:
        return {
            "path": self._path,
            "container": self._container,
            "modules": self._described,
            "other_members": self._others,
        }

    def _title(self, member: str, kind: str) -> None:
        if self._form != "json":
            out(f"{file_name(self._path)}{member}: {kind}")

    def _other(self, member: str, kind: str) -> None:
        self._others.append({"member": member, "kind": kind})
        self._title(member, kind)

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        self._bitcode = data
        result = super().bitcode(data, member)
        file = BitcodeFile(data)
        if not any(module.has_ir for module in file.modules):
            self._other(member, "ThinLTO index")
        for line in records.dump(file) if self._form == "records" else ():
            out(line)
        return result

    def module(self, module: Module, member: str) -> None:
        found = facts(module, self.options, reach(module, self._bitcode, self.options))
        kind = "textual IR" if self.from_text else "bitcode"
        self._title(member, kind)
        if self._form == "json":
            self._described.append({"member": member, "kind": kind, **found})
        else:
            for line in lines(found):
                out(line)

    def unsupported(self, member: str, kind: str) -> None:
        self._other(member, f"{kind}, which cannot be rewritten")

    def foreign(self, member: str) -> None:
        self._other(member, "no bitcode")
