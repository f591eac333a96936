# cython: annotation_typing=False
"""Edits debug info nodes, in the module and in its functions."""

from __future__ import annotations

from itertools import product

from formats.bitstream.tree import Record
from formats.errors import Refusal
from formats.ir.body.bodies import Bodies
from formats.ir.schema import SHAPES, BlockId, MetadataCode
from formats.ir.tables.metadata import ModuleMetadata, Scope
from formats.ir.tables.values import NEW, Value
from formats.light import (
    TYPE_CHECKING,
    Callable,
    Iterable,
    Iterator,
    Sequence,
    cached_property,
    partial,
)

if TYPE_CHECKING:
    from formats.ir.body.body import Body
    from formats.ir.body.own_metadata import OwnMetadata

_ADDRESS_SPACE = MetadataCode.DERIVED_TYPE.position("address_space")
_TAG = MetadataCode.DERIVED_TYPE.position("tag")
# Pointers, references and rvalue references.
_POINTER_TAGS = (0x0F, 0x10, 0x42)
_BIAS = {"metadata": 0, "metadata_or_null": 1}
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


class Place:
    """Where a node is: its id, and its scope."""

    body: Body | None = None

    def __init__(self, bodies: Bodies) -> None:
        self.bodies, self.id = bodies, 0

    @cached_property
    def scope(self) -> Scope:
        return self.bodies.metadata


class OwnPlace(Place):
    """In a function, which is only decoded if its `body` is asked for."""

    def __init__(self, bodies: Bodies, at: int, reader: OwnMetadata) -> None:
        self.bodies, self.id, self._at, self._reader = bodies, 0, at, reader

    @property
    def body(self) -> Body:  # type: ignore[override]
        return self.bodies.at(self._at)

    @cached_property
    def scope(self) -> Scope:
        bodies = self.bodies
        if self._at in bodies.edited:
            return self.body.metadata
        read = partial(self._reader.entries, bodies.module, bodies.blocks[self._at])
        return Scope(bodies.module, partial(_value, bodies, self._at), read, bodies.metadata)

    def nodes(self, codes: Sequence[int]) -> dict[int, Record]:
        """A copy of each with one of the codes, by id."""
        if self._at in self.bodies.edited:
            return {id: record for id, _, record in self.body.own_metadata(codes)}
        first = len(self.bodies.metadata.entries)
        return self._reader.nodes(self.bodies.blocks[self._at], codes, first)

    def rewrite(self, nodes: dict[int, Record]) -> None:
        bodies = self.bodies
        if body := bodies.held(self._at):
            for id, handle, _ in body.own_metadata([node.code for node in nodes.values()]):
                if id in nodes:
                    body.edit().rewrite(handle, nodes[id].code, nodes[id].ops)
            body.forget_metadata()
            return
        bodies.module.touch()
        first = len(bodies.metadata.entries)
        rewritten = bodies.rewritten.setdefault(bodies.blocks[self._at], {})
        for id, node in nodes.items():
            node.pack()
            rewritten[id - first] = node


def _value(bodies: Bodies, place: int, id: int) -> Value:
    is_own = bodies.constants.end <= id < NEW
    return bodies.at(place).value(id) if is_own else bodies.module.value(id)


def own_places(bodies: Bodies, codes: Sequence[int]) -> Iterator[OwnPlace]:
    """One for each function that may have nodes with these codes."""
    added = product([BlockId.METADATA], codes)
    if places := bodies.places_among(bodies.index.with_metadata(codes), added):
        from formats.ir.body.own_metadata import OwnMetadata

        reader = OwnMetadata(bodies.rewritten)
        yield from (OwnPlace(bodies, at, reader) for at in places)


def field(record: Record, position: int) -> int:
    """0 for one that the record stops before."""
    return record.get(position) if record.size() > position else 0


def with_field(record: Record, position: int, operand: int) -> list[int]:
    """The record's operands, with another in one place."""
    return [*record.ops[:position], operand, *record.ops[position + 1 :]]


def named_by(scope: Scope, operand: int, *codes: int) -> Record | None:
    """What an operand that may be null names, if that is a record with one of the codes."""
    entry = scope.entry(operand - 1) if operand else None
    return entry if isinstance(entry, Record) and entry.code in codes else None


# A record's new operands, or None if it stays as it is.
Edit = Callable[[Record, Place], list[int] | None]


def edit_nodes(bodies: Bodies, codes: Sequence[int], edit: Edit) -> int:
    """Edits the nodes with these codes in their slots. Returns how many changed."""
    metadata, place, count = bodies.metadata, Place(bodies), 0
    for place.id in metadata.ids(codes):
        if ops := edit(entry := metadata.record(place.id), place):
            metadata.touch()
            entry.ops = ops
            count += 1
        entry.pack()
    for own in own_places(bodies, codes):
        edited = {}
        for id, record in own.nodes(codes).items():
            own.id = id
            if ops := edit(record, own):
                edited[id] = Record(record.code, ops)
        if edited:
            own.rewrite(edited)
            count += len(edited)
    return count


def move_to_module(body: Body, ids: Iterable[int], metadata: ModuleMetadata) -> None:
    """Makes some of a function's own nodes the module's, with all that they name."""
    scope, editor = body.metadata, body.edit()
    handles = {id: handle for id, handle, _ in body.own_metadata(list(SHAPES[BlockId.METADATA]))}
    moves: dict[int, int] = {}
    copies: list[tuple[Record, dict[int, int]]] = []
    waiting = list(ids)
    while waiting:
        id = waiting.pop()
        if id in moves or not scope.is_own(id):
            continue
        entry = scope.entry(id)
        if isinstance(entry, str):
            moves[id] = metadata.intern(entry)
        elif entry.code == MetadataCode.VALUE:
            if (value := scope.value(entry.get(1))).is_local:
                raise Refusal(f"the debug info of {body.function} names one of its own values")
            moves[id] = metadata.wrap(value)
        else:
            operands = enumerate(editor.operands(handles[id]))
            # The operands that name metadata, each with what it adds to the id.
            named = {
                at: _BIAS[kind]
                for at, (_, kind, op) in operands
                if kind in _BIAS and op >= _BIAS[kind]
            }
            copies.append((Record(entry.code, list(entry.ops)), named))
            moves[id] = metadata.append(copies[-1][0])
            waiting += (entry.ops[at] - bias for at, bias in named.items())
    for record, named in copies:
        for at, bias in named.items():
            record.ops[at] = moves.get(record.ops[at] - bias, record.ops[at] - bias) + bias
    editor.move_metadata(moves)
    body.forget_metadata()


def operations(ops: list[int]) -> Iterator[int]:
    """The index of each DW_OP in an expression's record."""
    operands = _OPERANDS if ops and ops[0] >> 1 >= 3 else _OLD_OPERANDS
    at = 1
    while at < len(ops):
        yield at
        at += 1 + operands.get(ops[at], 0)


def _moved_expression(ops: list[int], moves: dict[int, int]) -> list[int]:
    ops = list(ops)
    for at in operations(ops):
        if ops[at] == _CONSTU and ops[at + 2 : at + 4] == [_SWAP, _XDEREF]:
            ops[at + 1] = moves.get(ops[at + 1], ops[at + 1])
    return ops


def move_variables(metadata: ModuleMetadata, moves: dict[int, dict[int, int]]) -> None:
    """Moves the space in the locations of some globals, given by id. Locals may share the nodes."""
    kind = metadata.kind("dbg")
    for record in metadata.attachments():
        owner, *pairs = record.ops or [-1]
        for attached, id in zip(pairs[::2], pairs[1::2], strict=False):
            if owner in moves and attached == kind:
                _move_location(metadata, metadata.entry(id), moves[owner])


def _move_location(metadata: ModuleMetadata, node: Record | str, moves: dict[int, int]) -> None:
    at = MetadataCode.GLOBAL_VAR_EXPR.position("expression")
    if isinstance(node, Record) and node.code == MetadataCode.GLOBAL_VAR_EXPR and node.ops[at:]:
        old = metadata.entry(node.get(at) - 1) if node.get(at) else None
        if isinstance(old, Record) and (ops := _moved_expression(old.ops, moves)) != old.ops:
            node.set(at, metadata.intern((old.code, *ops)) + 1)


def move_spaces(bodies: Bodies, moves: dict[int, int], expressions: bool = True) -> int:
    """Moves pointer types' address spaces, and N in `DW_OP_constu N, DW_OP_swap, DW_OP_xderef`."""

    def edit(record: Record, _: object) -> list[int] | None:
        ops = list(record.ops)
        if record.code == MetadataCode.EXPRESSION:
            ops = _moved_expression(ops, moves) if expressions else ops
        elif len(ops) > _ADDRESS_SPACE and ops[_ADDRESS_SPACE] - 1 in moves:
            ops[_ADDRESS_SPACE] = moves[ops[_ADDRESS_SPACE] - 1] + 1
        return None if ops == record.ops else ops

    return edit_nodes(bodies, (MetadataCode.EXPRESSION, MetadataCode.DERIVED_TYPE), edit)


def state_space(bodies: Bodies, space: int) -> int:
    """Gives an address space to the pointer and reference types that state none."""

    def edit(record: Record, _: object) -> list[int] | None:
        ops = record.ops
        if ops[_ADDRESS_SPACE : _ADDRESS_SPACE + 1] != [0] or ops[_TAG] not in _POINTER_TAGS:
            return None
        return with_field(record, _ADDRESS_SPACE, space + 1)

    return edit_nodes(bodies, [MetadataCode.DERIVED_TYPE], edit)


def rename_linkage_names(bodies: Bodies, rename: Callable[[str], str]) -> int:
    """Points each `linkageName` at its new name. The old string may have other users, and stays."""

    def edit(record: Record, place: Place) -> list[int] | None:
        at = _LINKAGE_NAME[record.code]
        id = field(record, at)
        old = place.scope.entry(id - 1) if id else None
        if not isinstance(old, str) or (new := rename(old)) == old:
            return None
        return with_field(record, at, bodies.metadata.intern(new) + 1)

    return edit_nodes(bodies, _LINKED, edit)
