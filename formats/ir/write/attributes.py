"""Numbers the attribute lists. Those that edits left unused are not written, nor their groups.

A list's id is its place in the table. A new list takes the place of an unused one, and the last
list fills any other gap. So hardly any id moves, and bodies can still be copied.
"""

from formats.bitstream import Block, Record
from formats.ir.module import Module
from formats.ir.schema import AttributeCode, BlockId, GroupCode
from formats.ir.tables.attributes import FUNCTION, Attributes, Group, group_operands, mask_operands
from formats.ir.tables.values import NEW
from formats.light import NamedTuple, cached_property


class ListNumbers(NamedTuple):
    order: list[int]
    """The ids that are written, old or provisional. They start with 0, for no list."""
    old: int
    same: dict[int, int]
    """The list that each added one turns out to be."""

    @property
    def moved(self) -> set[int]:
        """The old ids that have another place."""
        return {id for place, id in enumerate(self.order) if place != id < self.old}


def number_lists(module: Module) -> ListNumbers:
    table, bodies = module.attributes, module.bodies
    old = len(table.lists) + 1
    if not table.added and not table.released:
        return ListNumbers(list(range(old)), old, {})
    used = module.symbols.attribute_lists()
    for body in bodies.edited.values():
        used |= body.editor.attribute_lists()

    records = dict(enumerate(table.lists, 1))
    ids = {tuple(record.ops): id for id, record in reversed(records.items())}
    groups = _Groups(module)
    same: dict[int, int] = {}
    code = AttributeCode.ENTRY_OLD if table.has_masks else AttributeCode.ENTRY
    for id in sorted(id for id in used if 0 <= id - NEW < len(table.added)):
        key = groups.ids_for(table[id]) if code == AttributeCode.ENTRY else mask_operands(table[id])
        same[id] = ids.setdefault(key, id) if key else 0
        if same[id] == id:
            records[id] = Record(code, list(key))

    unused = (table.released & set(range(1, old))) - used - set(same.values())
    if unused:
        unused -= bodies.call_index.attribute_lists(but=bodies.edited)
    if unused and bodies.index.with_unknown_records():
        unused = set()
    order = list(records)
    for id in sorted(unused, reverse=True):
        order[id - 1] = order[-1]
        order.pop()
    _store(module, [records[id] for id in order])
    groups.drop([records[id] for id in unused], table.lists)
    return ListNumbers([0, *order], old, same)


def _store(module: Module, lists: list[Record]) -> None:
    if lists or module.attributes.lists:
        block, before = _block(module, BlockId.PARAMATTR), set(module.attributes.lists)
        block.items = [*(item for item in block.items if item not in before), *lists]
        module.attributes.lists = lists


def _block(module: Module, id: int) -> Block:
    """Groups come before lists, and both before the globals."""
    if block := module.find_block(id):
        return block
    items = module.block.items
    if lists := module.find_block(BlockId.PARAMATTR):
        return module.add_block(Block(id, []), items.index(lists))
    before = module.find_block(BlockId.PARAMATTR_GROUP) or module.type_block
    return module.add_block(Block(id, []), items.index(before) + 1)


class _Groups:
    """A group states its own id, so adding or dropping one moves none."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._records = module.attributes.groups
        self._last = max(self._records, default=0)

    @cached_property
    def _ids(self) -> dict[tuple[object, ...], int]:
        group = self._module.attributes.group
        return {(record.get(1), *group(id).values()): id for id, record in self._records.items()}

    def ids_for(self, attributes: Attributes) -> tuple[int, ...]:
        # LLVM's order, which has the function first.
        slots = sorted(attributes.groups.items(), key=lambda item: (item[0] + 1) & FUNCTION)
        return tuple(self._id(slot, group) for slot, group in slots if group)

    def _id(self, slot: int, group: Group) -> int:
        key = slot, *group.values()
        if key not in self._ids:
            id = self._ids[key] = self._last = self._last + 1
            self._records[id] = Record(GroupCode.ENTRY, [id, slot, *group_operands(group)])
            _block(self._module, BlockId.PARAMATTR_GROUP).items.append(self._records[id])
        return self._ids[key]

    def drop(self, dropped: list[Record], kept: list[Record]) -> None:
        """Drops the groups that only the dropped lists had."""
        unused = {id for record in dropped for id in record.ops} & self._records.keys()
        if not unused:
            return
        unused -= {id for record in kept for id in record.ops}
        for id in unused:
            positions = self._module.attributes.type_positions(id) or ()
            self._module.types.released.update(self._records[id].get(at) for at in positions)
        records = {self._records.pop(id) for id in unused}
        block = _block(self._module, BlockId.PARAMATTR_GROUP)
        block.items = [item for item in block.items if item not in records]


def type_operands(module: Module) -> list[tuple[Record, int]] | None:
    """Where groups name types. None if a group cannot be read to its end."""
    table = module.attributes
    found: list[tuple[Record, int]] = []
    for id, record in table.groups.items():
        positions = table.type_positions(id)
        if positions is None:
            return None
        found += [(record, at) for at in positions] if positions else ()
    return found
