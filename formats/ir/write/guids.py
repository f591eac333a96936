"""From LLVM 23 a global may state its GUID: in the GUIDLIST record, and in a `!guid` attachment.

A GUID is a hash of the name, and it is how ThinLTO matches a declaration with its definition.
"""

from formats.bitstream import Record
from formats.ir.module import Module
from formats.ir.schema import MetadataCode, ModuleCode
from formats.ir.tables.constants import Constant
from formats.ir.tables.globals import Function, Global
from formats.ir.tables.metadata import Metadata, Node
from formats.light import Iterator
from formats.text import encode


def _guid(name: str, source: str | None = None) -> int:
    """That of a local symbol includes the name of its source file."""
    import hashlib  # Slow to load, and few modules have GUIDs.

    name = name.removeprefix("\1")
    identifier = name if source is None else f"{source or '<unknown>'};{name}"
    digest = hashlib.md5(encode(identifier), usedforsecurity=False).digest()
    return int.from_bytes(digest[:8], "little")


def _renamed(module: Module, symbol: Global, guid: int) -> int:
    """A GUID that is no hash of the old name was kept through an earlier renaming, and stays."""
    old = module.symbols.former_names[symbol]
    sources = (None, module.source_filename)
    return next((_guid(symbol.name, s) for s in sources if _guid(old, s) == guid), guid)


def follow_renames(module: Module) -> None:
    guids, renamed = module.single(ModuleCode.GUIDLIST), module.symbols.former_names
    if guids is None or not renamed:
        return
    for symbol in renamed:
        if len(halves := guids.ops[2 * symbol.id : 2 * symbol.id + 2]) == 2:
            guid = _renamed(module, symbol, halves[0] << 32 | halves[1])
            guids.ops[2 * symbol.id : 2 * symbol.id + 2] = divmod(guid, 1 << 32)
    if (kind := module.metadata.kind("guid")) is None:
        return
    by_id = {symbol.id: symbol for symbol in renamed}
    for record, at in _attached_in_module(module, kind):
        owner = by_id.get(record.get(0))
        if owner and (node := _new_node(module, owner, module.metadata[record.get(at)])):
            record.set(at, node.id)
    bodies = module.bodies
    for place in bodies.index.with_attachment(kind):
        function: Function = bodies.functions[place]
        for attachment in list(bodies.at(place).attachments(kind)) if function in renamed else ():
            if node := _new_node(module, function, attachment.node):
                attachment.replace(node)


def _attached_in_module(module: Module, kind: int) -> Iterator[tuple[Record, int]]:
    for block in module.metadata.blocks:
        for record in block.by_code().get(MetadataCode.GLOBAL_DECL_ATTACHMENT, ()):
            yield from (
                (record, at + 1) for at in range(1, record.size() - 1, 2) if record.get(at) == kind
            )


def _new_node(module: Module, symbol: Global, node: Metadata) -> Node | None:
    operands = node.operands if isinstance(node, Node) else []
    old = operands[0].integer if operands and isinstance(operands[0], Constant) else None
    if old is None or (new := _renamed(module, symbol, old)) == old:
        return None
    module.metadata.touch()
    return module.metadata.node(module.constants.integer(new, 64))


def follow_ids(module: Module) -> None:
    """The list has an entry for each value id. A declaration's GUID is always that of its name."""
    guids, at = module.single(ModuleCode.GUIDLIST), 2 * len(module.symbols.original)
    if guids is not None and guids.size() >= at:
        declared = (divmod(_guid(function.name), 1 << 32) for function in module.symbols.added)
        guids.ops[at:at] = [half for halves in declared for half in halves]
        guids.ops += [0, 0] * len(module.constants.added)
        for id in sorted((function.id for function in module.symbols.erased), reverse=True):
            del guids.ops[2 * id : 2 * id + 2]
