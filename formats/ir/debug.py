"""What debug info and attachments say about address spaces and symbols, wherever it is kept."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from formats.bitstream import Record
from formats.ir.codes import BlockId, MetadataCode
from formats.ir.metadata import Node, Scope, read_entries

if TYPE_CHECKING:
    from formats.ir.module import Module
    from formats.ir.values import Function

_DWARF_ADDRESS_SPACE, _LINKAGE_NAME = 12, 3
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

# New operands by index, for a record in a scope.
Edit = Callable[[Record, Scope], dict[int, int]]


def _edit(module: "Module", edit: Edit) -> int:
    """Edits nodes in their slots, also those that a function keeps. Returns how many changed."""
    outer, count = module.metadata, 0
    for record, operands in _changes(outer, edit):
        outer.touch()
        _apply(record, operands)
        count += 1
    for index, block in module.bodies.survey.metadata:
        scope = Scope(module, read_entries(block, module.llvm), outer)
        if module.bodies.is_lifted(index) or any(_changes(scope, edit)):
            body = module.bodies.lift(index)
            for record, operands in _changes(body.scope, edit):
                body.touch()
                _apply(record, operands)
                count += 1
    return count


def _changes(scope: Scope, edit: Edit) -> Iterator[tuple[Record, dict[int, int]]]:
    for entry in scope.entries:
        if isinstance(entry, Record) and (operands := edit(entry, scope)):
            yield entry, operands


def _apply(record: Record, operands: dict[int, int]) -> None:
    for index, operand in operands.items():
        record.ops[index] = operand


def _expression_spaces(ops: list[int]) -> Iterator[int]:
    """The index of each N in `DW_OP_constu N, DW_OP_swap, DW_OP_xderef`."""
    operands = _OPERANDS if ops and ops[0] >> 1 >= 3 else _OLD_OPERANDS
    at = 1
    while at < len(ops):
        if ops[at] == _CONSTU and ops[at + 2 : at + 4] == [_SWAP, _XDEREF]:
            yield at + 1
        at += 1 + operands.get(ops[at], 0)


def move_spaces(module: "Module", moves: dict[int, int]) -> int:
    """Moves the address spaces of pointer types and expressions."""

    def edit(record: Record, _: Scope) -> dict[int, int]:
        ops = record.ops
        if record.code == MetadataCode.EXPRESSION:
            return {at: moves[ops[at]] for at in _expression_spaces(ops) if ops[at] in moves}
        if record.code == MetadataCode.DERIVED_TYPE and len(ops) > _DWARF_ADDRESS_SPACE:
            space = ops[_DWARF_ADDRESS_SPACE] - 1
            return {_DWARF_ADDRESS_SPACE: moves[space] + 1} if space in moves else {}
        return {}

    return _edit(module, edit)


def rename_linkage_names(module: "Module", rename: Callable[[str], str]) -> int:
    """Points each `linkageName` at its new name. The old string may have other users, and stays."""

    def edit(record: Record, scope: Scope) -> dict[int, int]:
        if record.code not in (MetadataCode.SUBPROGRAM, MetadataCode.GLOBAL_VAR):
            return {}
        id = record.ops[_LINKAGE_NAME] if len(record.ops) > _LINKAGE_NAME else 0
        old = scope[id - 1] if id else None
        if not isinstance(old, str) or (new := rename(old)) == old:
            return {}
        return {_LINKAGE_NAME: module.metadata.intern(new) + 1}

    return _edit(module, edit)


def replace_noalias(
    module: "Module", replace: Callable[[Node], Sequence[int] | None]
) -> Iterator["Function"]:
    """Replaces `!noalias.addrspace` nodes with lists of integers. Yields each changed function."""
    kind = module.bodies.noalias_kind
    for index in module.bodies.survey.attaching:
        body, changed = module.bodies.lift(index), False
        for line in body.lines_in(BlockId.METADATA_ATTACHMENT):
            ops = line.record.ops
            for at in range(len(ops) & 1, len(ops), 2):
                node = body.scope[ops[at + 1]] if ops[at] == kind else None
                if isinstance(node, Node) and (numbers := replace(node)) is not None:
                    body.touch()
                    ops[at + 1], changed = module.metadata.node(*numbers).id, True
        if changed:
            yield body.function
