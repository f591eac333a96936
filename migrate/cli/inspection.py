"""`bcmigrate inspect`: what a file holds."""

from collections.abc import Iterator

from formats import containers
from formats.bitstream import Block, Record
from formats.containers import Rewritten, magic
from formats.errors import Refusal
from formats.ir import BitcodeFile, Global, Module
from formats.ir.roles import BLOCK_NAMES, record_name
from migrate import text
from migrate.batch.inputs import compressed_kind_of, kind_of
from migrate.batch.thin import ThinMigration
from migrate.outcome import Failure, Job
from migrate.output import files
from migrate.output.console import failure_line, file_name, out, say
from rules import Options, maps
from rules.nvvm.annotations import Annotations
from rules.spir import marker
from rules.spir.detect import detect, is_spir


def describe(job: Job, options: Options, records: bool) -> bool | None:
    """Whether it went well, or None for a file without bitcode in a directory."""
    try:
        if not job.named and kind_of(job.input) is None:
            if compressed := compressed_kind_of(job.input):
                out(f"{file_name(job.input)}: {compressed}, which cannot be rewritten")
            return None
        data = files.read(job.input)
        kind = containers.identify(data[: containers.HEAD_BYTES])
        if kind not in (None, magic.BITCODE):
            out(f"{file_name(job.input)}: {kind}")
        _Inspection(options, job.input, records).run(data, text.has_suffix(job.input))
    except BrokenPipeError:
        raise
    except Exception as error:
        say(failure_line(job.input, Failure.of(error, job.input)))
        return False
    return True


class _Inspection(ThinMigration):
    def __init__(self, options: Options, path: str, records: bool) -> None:
        super().__init__(options, path, None)
        self._name, self._records = file_name(path), records

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        result = super().bitcode(data, member)
        file = BitcodeFile(data)
        if not any(module.has_ir for module in file.modules):
            out(f"{self._name}{member}: ThinLTO index")
        for block in file.blocks if self._records else ():
            for line in _dump(block, 1):
                out(line)
        return result

    def module(self, module: Module, member: str) -> None:
        lines = list(_facts(module, self.options))
        out(f"{self._name}{member}: {'textual IR' if self.from_text else 'bitcode'}")
        for label, value in lines:
            out(f"  {label:<12}{value}")

    def unsupported(self, member: str, kind: str) -> None:
        out(f"{self._name}{member}: {kind}, which cannot be rewritten")

    def foreign(self, member: str) -> None:
        out(f"{self._name}{member}: no bitcode")


def _facts(module: Module, options: Options) -> Iterator[tuple[str, str]]:
    functions, defined = module.symbols.functions, len(module.bodies.functions)
    yield "producer", module.producer or "not stated: LLVM 3.7 or older"
    yield "triple", module.triple or "none"
    yield "layout", module.layout.string or "none"
    yield "pointers", "typed" if module.types.typed_pointers else "opaque"
    yield "functions", f"{defined} defined, {len(functions) - defined} declared"
    if is_spir(module) or options.from_map is not None:
        try:
            found, why = detect(module, options.from_map)
            allocas = ", and its allocas agree" if module.bodies.alloca_spaces() else ""
            yield "map", f"{found}: {why}{allocas}"
            names = ("private", "global", "constant", "local", "generic")
            spaces = [f"{names[space]} {found.number(space)}" for space in maps.SPIR_SPACES]
            yield "spaces", f"{', '.join(spaces)}; functions in {module.layout.program_space}"
            yield from (("marker", str(fact)) for fact in marker.read(module))
        except Refusal as refusal:
            yield "map", f"none: {refusal.cause}"
    annotations = Annotations.of(module)
    for entry in annotations:
        subject = entry.subject.strip_casts()
        name = str(subject) if isinstance(subject, Global) else "a constant"
        yield "annotation", f"{name if subject is entry.subject else f'cast of {name}'}, {entry}"
    for place, _, fault in annotations.malformed:
        yield "annotation", f"node {place} {fault}"


def _dump(block: Block, depth: int) -> Iterator[str]:
    yield f"{'  ' * depth}{BLOCK_NAMES.get(block.id, 'unknown')} block {block.id}"
    for item in block.items:
        if isinstance(item, Block):
            yield from _dump(item, depth + 1)
        elif isinstance(item, Record):
            name = record_name(block.id, item.code) or "record"
            blob = "" if item.blob is None else f" and a blob of {len(item.blob)} bytes"
            yield f"{'  ' * (depth + 1)}{name} {item.code}: {item.ops}{blob}"
    block.revert()
