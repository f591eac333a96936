# cython: annotation_typing=False
"""Metadata strings, nodes and named lists. Nodes are shared, so an edit makes new ones."""

import cython

from formats.bitstream.tree import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.schema import BlockId, KindCode, MetadataCode, TypeCode
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.constants import Constants
from formats.ir.tables.metadata_entries import (
    find_kind,
    named_lists,
    read_entries,
    records_with,
    with_codes,
)
from formats.ir.tables.records import chars
from formats.ir.tables.values import NEW, Value
from formats.light import Callable, Collection, Iterable, Sequence, cached_property, partial

# What has a metadata id: a string, or the record of anything else.
Entry = Record | str

_TUPLES = (MetadataCode.NODE, MetadataCode.DISTINCT_NODE)
value_code, old_node_code = MetadataCode.VALUE, MetadataCode.OLD_NODE
metadata_type, void_type = TypeCode.METADATA, TypeCode.VOID


class Node:
    """`!{...}`, or a debug info node, which shows no operands."""

    def __init__(self, scope: "Scope", record: Record, id: int) -> None:
        self._scope = scope
        self._record = record
        self.id = id

    @property
    def module_id(self) -> int:
        """The id, for a record outside any function."""
        if not isinstance(self._scope, ModuleMetadata):
            raise ValueError("a function's own node cannot be used outside it")
        return self.id

    @property
    def operands(self) -> list["Metadata"]:
        scope, code, ops = self._scope, self._record.code, self._record.ops
        if code in _TUPLES:
            return [scope.at(op - 1) if op else None for op in ops]
        if code != old_node_code:
            return []
        operands: list[Metadata] = []
        types = scope.module.types
        for type_id, id in zip(ops[::2], ops[1::2], strict=False):
            kind = types[type_id].code
            if kind == metadata_type:
                operands.append(scope.at(id))
            else:
                operands.append(None if kind == void_type else scope.value(id))
        return operands


Metadata = Node | Value | str | None


class Scope:
    """The metadata that the module, or one function, can refer to.

    A function's own entries are only `read` when one is asked for.
    """

    def __init__(
        self,
        module: ModuleBlock,
        value: Callable[[int], Value],
        read: Callable[[], list[Entry]],
        outer: "Scope | None",
    ) -> None:
        self.module = module
        self.value = value
        self.entries = read() if outer is None else []
        self._read = None if outer is None else read
        self._outer = outer
        self._first = 0 if outer is None else len(outer.entries)
        self.added: list[Entry] = []

    def is_own(self, id: int) -> bool:
        return self._outer is None or self._first <= id < NEW

    def entry(self, id: int) -> Entry:
        if self._outer is not None and not self.is_own(id):
            return self._outer.entry(id)
        if self._read is not None:
            self.entries, self._read = self._read(), None
        entries, index = (self.added, id - NEW) if id >= NEW else (self.entries, id - self._first)
        if not 0 <= index < len(entries):
            raise FormatError(f"metadata {id} is not defined", self.module.block.start)
        return entries[index]

    def __getitem__(self, id: int) -> Metadata:
        return self.at(id)

    def at(self, id: int) -> Metadata:
        if self._outer is not None and not self.is_own(id):
            return self._outer.at(id)
        entry = self.entry(id)
        if isinstance(entry, str):
            return entry
        record = cython.cast(Record, entry, typecheck=True)
        return self.value(record.get(1)) if record.code == value_code else Node(self, record, id)


class ModuleMetadata(Scope):
    def __init__(self, module: ModuleBlock, constants: Callable[[], Constants]) -> None:
        self.blocks = module.find_blocks(BlockId.METADATA)
        Scope.__init__(self, module, module.value, partial(read_entries, module, self.blocks), None)
        self._constants = constants
        self.changed = False
        self._named = named_lists(self.blocks)
        self._lists: dict[str, tuple[Node, ...]] = {}

    def touch(self) -> None:
        self.changed = True
        self.module.touch()

    @cached_property
    def block(self) -> Block:
        """Where additions go."""
        holding = [b for b in self.blocks if any(r.code != KindCode.KIND for r in b.records)]
        if len(holding) > 1:
            raise Refusal("cannot add to metadata that is split over several blocks")
        if not holding:
            self.blocks.append(self.module.add_block(Block(BlockId.METADATA, [])))
        return holding[0] if holding else self.blocks[-1]

    def named(self, name: str) -> tuple[Node, ...]:
        """The nodes of `!name`. It is the same object until the list is set."""
        if name not in self._named:
            return ()
        if name not in self._lists:
            nodes = [self[id] for _, _, record in self._named[name] for id in record.ops]
            self._lists[name] = tuple(node for node in nodes if isinstance(node, Node))
            if len(self._lists[name]) < len(nodes):
                raise FormatError(f"!{name} lists something that is no node", self.blocks[0].start)
        return self._lists[name]

    def set_named(self, name: str, nodes: Iterable[Node]) -> None:
        """Replaces `!name`. An empty list is removed."""
        self.touch()
        self._lists[name] = tuple(nodes)
        ids = [node.module_id for node in self._lists[name]]
        places = self._named.pop(name, [])
        if ids and not places:
            records = Record(MetadataCode.NAME, chars(name)), Record(MetadataCode.NAMED_NODE, [])
            self.block.items += records
            places = [(self.block, *records)]
        if ids:
            self._named[name] = [places.pop(0)]
            self._named[name][0][2].ops = ids
        for block, name_record, node_record in places:
            block.items.remove(name_record)
            block.items.remove(node_record)

    def rename(self, old: str, new: str) -> None:
        for place in self._named.pop(old, ()):
            self.touch()
            place[1].ops = chars(new)
            self._named.setdefault(new, []).append(place)
        self._lists.clear()

    @cached_property
    def _ids(self) -> dict[str | tuple[int, ...], int]:
        shared = (MetadataCode.VALUE, MetadataCode.NODE, MetadataCode.OLD_NODE)
        return {
            entry if isinstance(entry, str) else (entry.code, *entry.ops): id
            for id, entry in enumerate(self.entries)
            if isinstance(entry, str) or entry.code in shared
        }

    def intern(self, key: str | tuple[int, ...]) -> int:
        """The id of a string, or of a record given as its code and operands."""
        id = self._ids.get(key)
        if id is None:
            self.touch()
            id = self._ids[key] = NEW + len(self.added)
            self.added.append(key if isinstance(key, str) else Record(key[0], list(key[1:])))
        return id

    def append(self, record: Record) -> int:
        """The id of a new record, which nothing else shares."""
        self.touch()
        self.added.append(record)
        return NEW + len(self.added) - 1

    @cached_property
    def _old_nodes(self) -> bool:
        """Before LLVM 3.6 a node holds typed values, and there are no VALUE records."""
        records = [entry for entry in self.entries if isinstance(entry, Record)]
        return records[0].code == MetadataCode.OLD_NODE if records else not self.module.producer

    def node(self, *operands: Metadata | int) -> Node:
        """The node `!{operands}`. A Python int is an i32."""
        integer = self._constants().integer
        values = [integer(op) if isinstance(op, int) else op for op in operands]
        if self._old_nodes:
            ops = [op for value in values for op in self._old_operand(value)]
            id = self.intern((MetadataCode.OLD_NODE, *ops))
        else:
            ops = [0 if value is None else self._operand(value) + 1 for value in values]
            id = self.intern((MetadataCode.NODE, *ops))
        node = self[id]
        assert isinstance(node, Node)
        return node

    def _operand(self, value: Node | Value | str) -> int:
        if isinstance(value, Value):
            return self.intern((MetadataCode.VALUE, value.type.id, value.module_id))
        return value.module_id if isinstance(value, Node) else self.intern(value)

    def _old_operand(self, value: Metadata) -> Sequence[int]:
        types = self.module.types
        if value is None:
            return types.void().id, 0
        if isinstance(value, Value):
            return value.type.id, value.module_id
        return types.get(TypeCode.METADATA).id, self._operand(value)

    def wrap(self, value: Value) -> int:
        """The id of a value as metadata."""
        return self._operand(value)

    def attachments(self) -> list[Record]:
        """Those of variables and declarations. Each has the global's id, then kinds and nodes."""
        code = MetadataCode.GLOBAL_DECL_ATTACHMENT
        return [record for block in self.blocks for record in block.by_code().get(code, ())]

    def ids(self, codes: Collection[int]) -> list[int]:
        """Those of the records with one of the codes."""
        added = [NEW + index for index in with_codes(self.added, codes)] if self.added else []
        return with_codes(self.entries, codes) + added

    def record(self, id: int) -> Record:
        """The one with one of the `ids`."""
        record = self.entry(id)
        assert isinstance(record, Record)
        return record

    def records(self, codes: Collection[int]) -> list[Record]:
        return records_with(self.entries, codes) + records_with(self.added, codes)

    @cached_property
    def kinds(self) -> dict[str, int]:
        """The id that attachments of each kind have."""
        blocks = (*self.module.find_blocks(BlockId.METADATA_KIND), *self.blocks)
        records = (r for block in blocks for r in block.by_code().get(KindCode.KIND, ()))
        return {record.text(1): record.get(0) for record in records if record.size()}

    def kind(self, name: str) -> int | None:
        """One of `kinds`, without reading the other names."""
        return find_kind(self.module.find_blocks(BlockId.METADATA_KIND) + self.blocks, name)

    def add_kind(self, name: str) -> int:
        """One of `kinds`, added if the module lacks it."""
        kinds = self.kinds
        if name not in kinds:
            self.touch()
            kinds[name] = max(kinds.values(), default=-1) + 1
            blocks = (*self.module.find_blocks(BlockId.METADATA_KIND), *self.blocks)
            block = next((b for b in blocks if KindCode.KIND in b.by_code()), None) or self.block
            block.items.append(Record(KindCode.KIND, [kinds[name], *chars(name)]))
        return kinds[name]
