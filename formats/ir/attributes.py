"""Attribute groups and lists. Both are shared, so an edit appends new ones and changes none."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from formats.bitstream import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.codes import AttributeCode, AttrKind, BlockId
from formats.ir.records import chars, require, text

if TYPE_CHECKING:
    from formats.ir.module import Module

# The slots of a list.
RESULT, FUNCTION = 0, 0xFFFFFFFF


def parameter(index: int) -> int:
    """The slot of the parameter with this 0-based index."""
    return index + 1


# An `AttrKind`, or the name of a string attribute.
Key = int | str
# The operands of each attribute in a slot, by key.
Group = dict[Key, tuple[int, ...]]

_ENUM, _INT, _STRING, _STRING_VALUE, _NO_TYPE, _TYPE, _RANGE, _RANGE_LIST = 0, 1, 3, 4, 5, 6, 7, 8
# Stands for everything from an encoding that is not known to the end of its group.
_UNREAD = -1
_OLD_BITS = {AttrKind.STRUCT_RET: 1 << 4, AttrKind.BY_VAL: 1 << 7}


def _range_end(ops: list[int], at: int, width: int) -> int:
    return at + 2 if width <= 64 else at + 1 + (ops[at] & 0xFFFFFFFF) + (ops[at] >> 32)


def _parse(ops: list[int]) -> Group:
    group: Group = {}
    at = 2
    while at < len(ops):
        encoding = ops[at]
        key: Key = ops[at + 1]
        if encoding in (_STRING, _STRING_VALUE):
            end = ops.index(0, at + 1) + 1
            key = text(ops[at + 1 : end - 1])
            end = ops.index(0, end) + 1 if encoding == _STRING_VALUE else end
        elif encoding in (_ENUM, _NO_TYPE):
            end = at + 2
        elif encoding in (_INT, _TYPE):
            end = at + 3
        elif encoding == _RANGE:
            end = _range_end(ops, at + 3, ops[at + 2])
        elif encoding == _RANGE_LIST:
            end = at + 4
            for _ in range(min(ops[at + 2], len(ops))):
                end = _range_end(ops, end, ops[at + 3])
        else:
            key, end = _UNREAD, len(ops)
        if end > len(ops):
            raise IndexError(end)
        group[key] = tuple(ops[at:end])
        at = end
    return group


class Attributes:
    """The attributes of a function or a call. The methods that edit return a new object."""

    def __init__(self, groups: dict[int, Group]) -> None:
        self.groups = groups

    def get(self, slot: int, key: Key) -> str | int | None:
        """A string's value ("" if it has none), an integer's value, True for others, or None."""
        ops = self.groups.get(slot, {}).get(key)
        if ops is None:
            return None
        if isinstance(key, str):
            return text(ops[ops.index(0) + 1 : -1])
        return ops[2] if ops[0] == _INT else True

    def slots(self, key: Key) -> list[int]:
        """The slots that have this attribute."""
        return sorted(slot for slot, group in self.groups.items() if key in group)

    def set(self, slot: int, key: Key, value: str | int | None = None) -> "Attributes":
        ops: tuple[int, ...]
        if isinstance(key, int):
            ops = (_ENUM, key) if value is None else (_INT, key, int(value))
        elif value in (None, ""):
            ops = (_STRING, *chars(key), 0)
        else:
            ops = (_STRING_VALUE, *chars(key), 0, *chars(str(value)), 0)
        # First, because libNVVM's legacy reader silently drops a byval(T) that a string follows.
        others = self.remove(slot, key).groups.get(slot, {})
        return Attributes({**self.groups, slot: {key: ops, **others}})

    def remove(self, slot: int, key: Key) -> "Attributes":
        group = self.groups.get(slot, {})
        if _UNREAD in group:
            raise Refusal(f"an attribute has the unknown encoding {group[_UNREAD][0]}")
        rest = {other: ops for other, ops in group.items() if other != key}
        return Attributes({**self.groups, slot: rest})


class AttributeTable:
    def __init__(self, module: "Module") -> None:
        self._module = module
        self._list_block = module.find_block(BlockId.PARAMATTR)
        self._group_block = module.find_block(BlockId.PARAMATTR_GROUP)
        codes = (AttributeCode.ENTRY_OLD, AttributeCode.ENTRY)
        self._lists = [r for r in _records(self._list_block) if r.code in codes]
        self._groups: dict[int, Record] = {}
        for record in _records(self._group_block):
            if self._group_block and record.code == AttributeCode.GRP_ENTRY:
                require(self._group_block, record, 2)
                self._groups[record.get(0)] = record
        self._last_group = max(self._groups, default=0)
        self._parsed: dict[int, Group] = {}
        self._views = {0: Attributes({})}
        self._group_ids: dict[tuple[int, ...], int] = {}
        self._list_ids: dict[tuple[int, ...], int] = {}

    def _group(self, id: int) -> Group:
        if id not in self._parsed:
            try:
                self._parsed[id] = _parse(self._groups[id].ops)
            except (LookupError, ValueError):
                offset = (self._group_block or self._module.block).start
                raise FormatError(f"attribute group {id} is missing or cut short", offset) from None
        return self._parsed[id]

    def __getitem__(self, id: int) -> Attributes:
        """The list with this id. As for LLVM, one that is not in the table is empty."""
        id = id if id <= len(self._lists) else 0
        if id not in self._views:
            self._views[id] = self._read(self._lists[id - 1])
        return self._views[id]

    def _read(self, record: Record) -> Attributes:
        groups: dict[int, Group] = {}
        if record.code == AttributeCode.ENTRY_OLD:
            for slot, mask in zip(record.ops[::2], record.ops[1::2], strict=False):
                groups[slot] = {key: (_ENUM, key) for key, bit in _OLD_BITS.items() if mask & bit}
            return Attributes(groups)
        for group_id in dict.fromkeys(record.ops):
            group = self._group(group_id)
            slot = self._groups[group_id].ops[1]
            groups[slot] = {**groups.get(slot, {}), **group}
        return Attributes(groups)

    def everywhere(self, key: Key) -> Iterator[int]:
        """The slot of each group that has the attribute, whichever function or call uses it."""
        return (record.ops[1] for id, record in self._groups.items() if key in self._group(id))

    def lists_with(self, keys: Collection[Key], on_parameters: bool) -> set[int]:
        """The lists with one of these attributes, on a parameter or on the function."""
        slots = range(parameter(0), FUNCTION) if on_parameters else (FUNCTION,)
        candidates = (id for id, record in self._groups.items() if record.get(1) in slots)
        groups = {id for id in candidates if not self._group(id).keys().isdisjoint(keys)}
        if not self._groups:  # LLVM 3.2's lists hold the attributes themselves.
            ids = range(1, len(self._lists) + 1)
            return {
                id for id in ids for key in keys if any(s in slots for s in self[id].slots(key))
            }
        lists = enumerate(self._lists if groups else (), 1)
        return {id for id, record in lists if not groups.isdisjoint(record.ops)}

    def drop_types(self, key: int) -> int:
        """Spells a type attribute without its type, as LLVM 8 did. Returns how many changed."""
        changed = 0
        for id, record in self._groups.items():
            group = self._group(id)
            if group.get(key, (_ENUM,))[0] in (_TYPE, _NO_TYPE):
                self._module.touch()
                self._group_ids.clear()
                self._views = {0: Attributes({})}
                group[key] = (_ENUM, key)
                record.ops[2:] = [op for ops in group.values() for op in ops]
                changed += 1
        return changed

    def intern(self, attributes: Attributes) -> int:
        """The id of a list that holds these attributes."""
        if not self._groups and self._module.predates_attribute_groups:
            raise Refusal(
                "an LLVM 3.2 attribute table has no groups, and cannot hold the attribute"
            )
        if not self._group_ids:
            self._group_ids = {tuple(r.ops[1:]): id for id, r in self._groups.items()}
            self._list_ids = {tuple(r.ops): id for id, r in enumerate(self._lists, 1)}
        # LLVM's order, which has the function first.
        slots = sorted(attributes.groups.items(), key=lambda item: (item[0] + 1) & FUNCTION)
        ids = tuple(self._intern_group(slot, group) for slot, group in slots if group)
        if ids and ids not in self._list_ids:
            self._list_block = self._list_block or self._add_block(BlockId.PARAMATTR)
            self._lists.append(Record(AttributeCode.ENTRY, list(ids)))
            self._list_block.items.append(self._lists[-1])
            self._list_ids[ids] = len(self._lists)
        return self._list_ids[ids] if ids else 0

    def _intern_group(self, slot: int, group: Group) -> int:
        ops = (slot, *(op for attribute in group.values() for op in attribute))
        if ops not in self._group_ids:
            self._group_block = self._group_block or self._add_block(BlockId.PARAMATTR_GROUP)
            id = self._group_ids[ops] = self._last_group = self._last_group + 1
            self._groups[id] = Record(AttributeCode.GRP_ENTRY, [id, *ops])
            self._group_block.items.append(self._groups[id])
        return self._group_ids[ops]

    def _add_block(self, id: int) -> Block:
        """Groups come before lists, and both before the globals."""
        block, items = Block(id, []), self._module.block.items
        if self._list_block:
            items.insert(items.index(self._list_block), block)
        else:
            items.insert(items.index(self._group_block or self._module.type_block) + 1, block)
        return block


def _records(block: Block | None) -> list[Record]:
    return block.records if block else []
