"""What debug info says about address spaces and symbols, in the module and in its functions."""

from collections.abc import Callable, Iterator, Sequence

from formats.bitstream import Record
from formats.ir.body.bodies import Bodies
from formats.ir.schema import BlockId, MetadataCode
from formats.ir.tables.metadata import Metadata

_ADDRESS_SPACE = MetadataCode.DERIVED_TYPE.position("address_space")
_LINKED = (MetadataCode.SUBPROGRAM, MetadataCode.GLOBAL_VAR)
_LINKAGE_NAME: dict[int, int] = {code: code.position("linkage_name") for code in _LINKED}
_CONSTU, _SWAP, _XDEREF = 0x10, 0x16, 0x18
# How many operands follow a DW_OP: constu, consts, plus_uconst, regx, deref_size, the bregs and
# LLVM's tag_offset, entry_value and arg have one. bregx, bit_piece and LLVM's fragment, convert
# and extract_bits have two.
_OPERANDS = {
    **dict.fromkeys((0x10, 0x11, 0x23, 0x90, 0x94, *range(0x70, 0x90), 0x1002, 0x1003, 0x1005), 1),
    **dict.fromkeys((0x92, 0x9D, 0x1000, 0x1001, 0x1006, 0x1007), 2),
}
# Before version 3, plus and minus had one.
_OLD_OPERANDS = {**_OPERANDS, 0x22: 1, 0x1C: 1}

# New operands by position, for a record and a way to look up the metadata that it names.
Edit = Callable[[Record, Callable[[int], Metadata]], dict[int, int]]


def _edit(bodies: Bodies, codes: Sequence[int], edit: Edit) -> int:
    """Edits the nodes with these codes in their slots. Returns how many changed."""
    metadata, count = bodies.metadata, 0
    for entry in metadata.entries:
        if isinstance(entry, Record) and entry.code in codes:
            changes = edit(entry, metadata.__getitem__)
            count += bool(changes)
            for position, operand in changes.items():
                metadata.touch()
                entry.set(position, operand)
    for body in bodies.among(bodies.index.with_metadata(codes)):
        for handle, record in body.records(BlockId.METADATA, codes):
            changes = edit(record, lambda id: body.metadata[id])  # noqa: B023
            count += bool(changes)
            for position, operand in changes.items():
                body.edit().set(handle, position, operand)
    return count


def _expression_spaces(ops: list[int]) -> Iterator[int]:
    """The index of each N in `DW_OP_constu N, DW_OP_swap, DW_OP_xderef`."""
    operands = _OPERANDS if ops and ops[0] >> 1 >= 3 else _OLD_OPERANDS
    at = 1
    while at < len(ops):
        if ops[at] == _CONSTU and ops[at + 2 : at + 4] == [_SWAP, _XDEREF]:
            yield at + 1
        at += 1 + operands.get(ops[at], 0)


def move_spaces(bodies: Bodies, moves: dict[int, int]) -> int:
    """Moves the address spaces of pointer types and expressions."""

    def edit(record: Record, _: object) -> dict[int, int]:
        ops = record.ops
        if record.code == MetadataCode.EXPRESSION:
            return {at: moves[ops[at]] for at in _expression_spaces(ops) if ops[at] in moves}
        space = ops[_ADDRESS_SPACE] - 1 if len(ops) > _ADDRESS_SPACE else None
        return {_ADDRESS_SPACE: moves[space] + 1} if space in moves else {}

    return _edit(bodies, (MetadataCode.EXPRESSION, MetadataCode.DERIVED_TYPE), edit)


def rename_linkage_names(bodies: Bodies, rename: Callable[[str], str]) -> int:
    """Points each `linkageName` at its new name. The old string may have other users, and stays."""

    def edit(record: Record, look_up: Callable[[int], Metadata]) -> dict[int, int]:
        at = _LINKAGE_NAME[record.code]
        id = record.get(at) if record.size() > at else 0
        old = look_up(id - 1) if id else None
        if not isinstance(old, str) or (new := rename(old)) == old:
            return {}
        return {at: bodies.metadata.intern(new) + 1}

    return _edit(bodies, _LINKED, edit)
