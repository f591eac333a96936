"""Free text in a module: assembly, section names, and the strings in metadata tuples."""

from formats.bitstream import Record
from formats.ir.body.bodies import Bodies
from formats.ir.schema import BlockId, CstCode, MetadataCode, ModuleCode, TypeCode
from formats.ir.schema.constants import INLINE_ASSEMBLY
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.constants import Constant
from formats.ir.tables.globals import Function
from formats.ir.tables.metadata import Metadata, Node
from formats.ir.tables.metadata_entries import adds_entries
from formats.ir.tables.metadata_strings import unpack
from formats.ir.tables.records import chars, text
from formats.light import Callable, Iterator
from formats.text import encode

_TUPLES = (MetadataCode.NODE, MetadataCode.DISTINCT_NODE)


def assembly(bodies: Bodies) -> Iterator[tuple[Function | None, str]]:
    """The module's own, and all inline assembly, with the function that holds it if one does."""
    yield from ((None, record.text()) for record in bodies.module.records.get(ModuleCode.ASM, ()))
    # LLVM keeps inline assembly among a function's own constants. Other writers need not.
    if bodies.module.stated_release is None:
        yield from (
            (None, _template(c.record)) for c in bodies.constants.with_code(*INLINE_ASSEMBLY)
        )
    for body in bodies.with_constants(INLINE_ASSEMBLY):
        yield from ((body.function, _template(c.record)) for c in body.constants(*INLINE_ASSEMBLY))


def inline_assembly(value: object) -> str | None:
    """The text, if the value is inline assembly."""
    if isinstance(value, Constant) and value.record.code in INLINE_ASSEMBLY:
        return _template(value.record)
    return None


def constraints(bodies: Bodies) -> Iterator[tuple[Function, list[str]]]:
    """Those of each piece of inline assembly in a function."""
    for body in bodies.with_constants(INLINE_ASSEMBLY):
        for constant in body.constants(*INLINE_ASSEMBLY):
            yield body.function, _strings(constant.record)[1].split(",")


def _template(record: Record) -> str:
    return _strings(record)[0]


def _strings(record: Record) -> tuple[str, str]:
    """The template and the constraints, each after its length."""
    at = 1 + (record.code == CstCode.INLINEASM)
    length, *rest = record.ops[at:] or [0]
    second, *characters = rest[length:] or [0]
    return text(rest[:length]), text(characters[:second])


def edit_sections(module: ModuleBlock, edit: Callable[[str], str]) -> None:
    for index, record in enumerate(module.records.get(ModuleCode.SECTIONNAME, ())):
        if (new := edit(module.sections[index])) != module.sections[index]:
            module.touch()
            record.ops, module.sections[index] = chars(new), new


def edit_tuple_strings(
    bodies: Bodies,
    part: str,
    concerns: Callable[[str], bool],
    edit: Callable[[Node, str], str],
) -> None:
    """Edits the strings of each `!{...}`. Only those with `part` that pass `concerns` can change.

    Debug info may share a string, so the tuple gets a new one, and the old one stays.
    """
    metadata, module = bodies.metadata, bodies.module
    shared = {id: s for id, s in enumerate(metadata.entries) if isinstance(s, str) and part in s}
    shared = {id: string for id, string in shared.items() if concerns(string)}

    def edits(
        scope: Callable[[int], Metadata], id: int, record: Record, own: dict[int, str]
    ) -> Iterator[tuple[int, int]]:
        for at, operand in _operand_ids(module, record).items():
            old = own.get(operand) or shared.get(operand)
            if old and isinstance(node := scope(id), Node) and (new := edit(node, old)) != old:
                yield at, metadata.intern(new) + (record.code in _TUPLES)

    for id, entry in enumerate(metadata.entries if shared else ()):
        if isinstance(entry, Record) and _is_tuple(entry):
            for at, operand in edits(metadata.__getitem__, id, entry, {}):
                metadata.touch()
                entry.set(at, operand)

    places = bodies.index.with_metadata(_TUPLES)
    if not shared:
        # The characters of a function's own strings are whole bytes of the file.
        sought = encode(part)
        blocks = ((place, bodies.blocks[place]) for place in places)
        places = [place for place, b in blocks if b.source.data.find(sought, b.start, b.end) >= 0]
    for body in bodies.among(places):
        own: dict[int, str] = {}
        id = len(metadata.entries)
        for handle, record in body.records(BlockId.METADATA, None):
            if record.code == MetadataCode.STRINGS:
                strings = unpack(module.block, record)
                own.update((id + at, s) for at, s in enumerate(strings) if part in s)
                id += len(strings)
                continue
            if _is_tuple(record):
                for at, operand in edits(lambda id: body.metadata[id], id, record, own):  # noqa: B023
                    body.edit().set(handle, at, operand)
            id += adds_entries(record)


def _is_tuple(record: Record) -> bool:
    return record.code in (*_TUPLES, MetadataCode.OLD_NODE)


def _operand_ids(module: ModuleBlock, record: Record) -> dict[int, int]:
    """The metadata id at each position."""
    ops = record.ops
    if record.code in _TUPLES:
        return {at: op - 1 for at, op in enumerate(ops)}
    odd = range(1, len(ops), 2)
    return {at: ops[at] for at in odd if module.types[ops[at - 1]].code == TypeCode.METADATA}
