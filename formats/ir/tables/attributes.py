# cython: annotation_typing=False
"""Attribute lists and groups. Both are shared, so an edit makes a new list and changes none."""

from formats.bitstream.tree import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.schema import AttributeCode, AttrKind, GroupCode
from formats.ir.schema.attributes import Encoding
from formats.ir.tables.records import chars, require, text
from formats.ir.tables.values import NEW
from formats.light import Callable, Collection, Iterable, Iterator, Sequence, partial
from formats.text import encode

# The slots of a list.
RESULT, FUNCTION = 0, 0xFFFFFFFF


def parameter(index: int) -> int:
    """The slot of the parameter with this 0-based index."""
    return index + 1


# An `AttrKind`, or the name of a string attribute.
Key = int | str
# The operands of each attribute in a slot, by key. A string's are bytes, since one that lists a
# processor's features may have thousands.
Group = dict[Key, Sequence[int]]

# Stands for everything from an encoding that is not known to the end of its group.
UNREAD = -1
# Stands for the attributes of an LLVM 3.2 slot that `_OLD_BITS` does not name, as their mask.
OLD_MASK = -2
_OLD_BITS = {AttrKind.STRUCT_RET: 1 << 4, AttrKind.BY_VAL: 1 << 7}
_FIRST_ATTRIBUTE = GroupCode.ENTRY.position("attributes")
_IN_MASKS = frozenset({OLD_MASK, *_OLD_BITS})
# On a parameter, on the function, or anywhere.
_SLOTS = {
    True: range(parameter(0), FUNCTION),
    False: range(FUNCTION, FUNCTION + 1),
    None: range(FUNCTION + 1),
}

# How many operands the encodings of a fixed length take.
_LENGTHS = {Encoding.ENUM: 2, Encoding.WITHOUT_TYPE: 2, Encoding.INTEGER: 3, Encoding.TYPE: 3}


def _range_end(ops: list[int], at: int, width: int) -> int:
    return at + 2 if width <= 64 else at + 1 + (ops[at] & 0xFFFFFFFF) + (ops[at] >> 32)


def _packed(ops: list[int]) -> Sequence[int]:
    try:
        return bytes(ops)
    except ValueError:
        return tuple(ops)  # LLVM cuts each to 8 bits, but ends the string only at a whole 0.


def _string(key: str, value: str) -> bytes:
    words = (key, value) if value else (key,)
    encoding = Encoding.STRING_WITH_VALUE if value else Encoding.STRING
    return bytes([encoding]) + encode("\0".join(words)) + b"\0"


def _parse(ops: list[int]) -> Group:
    group: Group = {}
    at = _FIRST_ATTRIBUTE
    while at < len(ops):
        encoding = ops[at]
        key: Key = ops[at + 1]
        if encoding in _LENGTHS:
            end = at + _LENGTHS[encoding]
        elif encoding in (Encoding.STRING, Encoding.STRING_WITH_VALUE):
            end = ops.index(0, at + 1) + 1
            key = text(ops[at + 1 : end - 1])
            end = ops.index(0, end) + 1 if encoding == Encoding.STRING_WITH_VALUE else end
        elif encoding == Encoding.RANGE:
            end = _range_end(ops, at + 3, ops[at + 2])
        elif encoding == Encoding.RANGE_LIST:
            end = at + 4
            for _ in range(min(ops[at + 2], len(ops))):
                end = _range_end(ops, end, ops[at + 3])
        else:
            key, end = UNREAD, len(ops)
        if end > len(ops):
            raise IndexError(end)
        group[key] = _packed(ops[at:end]) if isinstance(key, str) else tuple(ops[at:end])
        at = end
    return group


def _has_any(group: Group, keys: Collection[Key]) -> bool:
    for key in group:  # noqa: SIM110 - a generator would be slow here.
        if key in keys:
            return True
    return False


def _first_operands(keys: Collection[Key]) -> bytearray:
    """Flags each operand, by its low byte, with which one of the keys could start."""
    wanted = bytearray(256)
    for key in keys:
        if isinstance(key, str):
            wanted[Encoding.STRING] = wanted[Encoding.STRING_WITH_VALUE] = True
        elif key < 0:
            return bytearray(b"\1") * 256
        else:
            wanted[key & 0xFF] = True
    return wanted


def _has_operand(record: Record, wanted: bytearray) -> bool:
    """Most groups can be told from those that are sought without being parsed."""
    for at in range(_FIRST_ATTRIBUTE, record.size()):  # noqa: SIM110 - as above
        if wanted[record.get(at) & 0xFF]:
            return True
    return False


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
        return ops[2] if ops[0] == Encoding.INTEGER else True

    def slots(self, key: Key) -> list[int]:
        """The slots that have this attribute."""
        return sorted(slot for slot, group in self.groups.items() if key in group)

    def set(self, slot: int, key: Key, value: str | int | None = None) -> "Attributes":
        ops: Sequence[int]
        if isinstance(key, int):
            ops = (Encoding.ENUM, key) if value is None else (Encoding.INTEGER, key, int(value))
        else:
            ops = _string(key, "" if value is None else str(value))
        # It goes first: a reader from before LLVM 9 loses a byval(T) that a string follows.
        return Attributes({**self.groups, slot: {key: ops, **self._without(slot, key)}})

    def remove(self, slot: int, key: Key) -> "Attributes":
        return Attributes({**self.groups, slot: self._without(slot, key)})

    def only(self, slot: int) -> "Attributes":
        """One slot, to edit alone and give to `updated`. `set` and `remove` copy every slot."""
        return Attributes({slot: self.groups.get(slot, {})})

    def updated(self, parts: Iterable["Attributes"]) -> "Attributes":
        """With the slots of these parts in place of its own."""
        edited = {slot: group for part in parts for slot, group in part.groups.items()}
        return Attributes(self.groups | edited)

    def _without(self, slot: int, key: Key) -> Group:
        group = self.groups.get(slot, {})
        if UNREAD in group:
            raise Refusal(f"an attribute has the unknown encoding {group[UNREAD][0]}")
        return {other: ops for other, ops in group.items() if other != key}


def _edit_once(
    edit: Callable[[int, Group], Group], known: dict[object, Group], slot: int, group: Group
) -> Group:
    key = slot, *group.values()
    if key not in known:
        known[key] = edit(slot, group)
    return known[key]


def _check_slot(slot: int) -> None:
    """LLVM would cut it to 32 bits, and find an attribute where our searches find none."""
    if slot > FUNCTION:
        raise FormatError("an attribute has a slot of more than 32 bits")


class AttributeTable:
    """`lists` and `groups` are those that were read. `write.attributes` numbers the `added` ones.

    `released` has the lists that an edit stopped using in some place, and that may be unused.
    """

    def __init__(
        self,
        lists: Block | None,
        groups: Block | None,
        predates_groups: Callable[[], bool],
        touch: Callable[[], None],
    ) -> None:
        self._predates_groups = predates_groups
        self._touch = touch
        self._group_block = groups
        codes = (AttributeCode.ENTRY_OLD, AttributeCode.ENTRY)
        self.lists = [record for record in lists.records if record.code in codes] if lists else []
        self.groups: dict[int, Record] = {}
        for record in groups.by_code().get(GroupCode.ENTRY, ()) if groups else ():
            if groups and record.size() < 2:
                require(groups, record, 2)
            _check_slot(record.get(1))
            self.groups[record.get(0)] = record
        self.added: list[Attributes] = []
        self.released: set[int] = set()
        # The added lists that several calls or functions have.
        self.shared: set[int] = set()
        self._parsed: dict[int, Group] = {}
        self._views = {0: Attributes({})}

    @property
    def has_masks(self) -> bool:
        """Whether its lists are LLVM 3.2's, which have a mask for each slot and no groups."""
        return not self.groups and self._predates_groups()

    def group(self, id: int) -> Group:
        if id not in self._parsed:
            try:
                self._parsed[id] = _parse(self.groups[id].ops)
                self.groups[id].pack()
            except (LookupError, ValueError):
                cause = f"attribute group {id} is missing or cut short"
                raise FormatError(
                    cause, self._group_block.start if self._group_block else None
                ) from None
        return self._parsed[id]

    def __getitem__(self, id: int) -> Attributes:
        """The list with this id. As for LLVM, one that is not in the table is empty."""
        if 0 <= id - NEW < len(self.added):
            return self.added[id - NEW]
        id = id if id <= len(self.lists) else 0
        if id not in self._views:
            self._views[id] = self._read(self.lists[id - 1])
        return self._views[id]

    def _read(self, record: Record) -> Attributes:
        groups: dict[int, Group] = {}
        if record.code == AttributeCode.ENTRY_OLD:
            for slot, mask in zip(record.ops[::2], record.ops[1::2], strict=False):
                _check_slot(slot)
                kinds = (kind for kind, bit in _OLD_BITS.items() if mask & bit)
                groups[slot] = {kind: (Encoding.ENUM, kind) for kind in kinds}
                if others := mask & ~sum(_OLD_BITS.values()):
                    groups[slot][OLD_MASK] = (others,)
            return Attributes(groups)
        for group_id in dict.fromkeys(record.ops):
            group = self.group(group_id)
            slot = self.groups[group_id].get(1)
            groups[slot] = {**groups.get(slot, {}), **group}
        return Attributes(groups)

    def replace(self, id: int, attributes: Attributes) -> int:
        """The id for a function or call that had the list `id`, and now has these attributes."""
        if self.has_masks and any(group.keys() - _IN_MASKS for group in attributes.groups.values()):
            raise Refusal(
                "an LLVM 3.2 attribute table has no groups, and cannot hold the attribute"
            )
        # An added list with one user can be overwritten.
        if 0 <= id - NEW < len(self.added) and id not in self.shared:
            self.added[id - NEW] = attributes
            return id
        self.released.add(id)
        if self.added and self.added[-1] is attributes:
            self.shared.add(NEW + len(self.added) - 1)
        else:
            self.added.append(attributes)
        return NEW + len(self.added) - 1

    def _groups_with(self, keys: Collection[Key]) -> list[int]:
        wanted, found = _first_operands(keys), []
        for id, record in self.groups.items():
            if _has_operand(record, wanted) and _has_any(self.group(id), keys):
                found.append(id)
        return found

    def everywhere(self, key: Key) -> Iterator[int]:
        """The slot of each group that has the attribute, whichever function or call uses it."""
        yield from (self.groups[id].get(1) for id in self._groups_with([key]))
        yield from (slot for added in self.added for slot in added.slots(key))

    def type_positions(self, id: int) -> list[int] | None:
        """Where a group names types, as in `byval(T)`. None if it cannot be read to its end."""
        group, at, positions = self.group(id), _FIRST_ATTRIBUTE, []
        for ops in group.values():
            if ops[0] == Encoding.TYPE:
                positions.append(at + 2)
            at += len(ops)
        # An attribute that is there twice is read once.
        return None if UNREAD in group or at != self.groups[id].size() else positions

    def string_keys(self) -> set[str]:
        """The names of the string attributes that were read, on any function or call."""
        wanted = _first_operands([""])
        ids = [id for id, record in self.groups.items() if _has_operand(record, wanted)]
        return {key for id in ids for key in self.group(id) if isinstance(key, str)}

    def lists_with(self, keys: Collection[Key], on_parameters: bool | None = None) -> set[int]:
        """The lists with one of these attributes: on a parameter, on the function, or anywhere."""
        slots, groups, found = _SLOTS[on_parameters], set(), set()
        for id in self._groups_with(keys):
            if self.groups[id].get(1) in slots:
                groups.add(id)
        for id, record in enumerate(self.lists if groups else (), 1):
            if not groups.isdisjoint(record.ops):
                found.add(id)
        # LLVM 3.2's lists hold the attributes themselves, as added ones do.
        in_masks = not self.groups and not _IN_MASKS.isdisjoint(keys)
        others = range(1, len(self.lists) + 1 if in_masks else 1)
        for id in (*others, *range(NEW, NEW + len(self.added))):
            for slot, group in self[id].groups.items():
                if slot in slots and _has_any(group, keys):
                    found.add(id)
        return found

    def edit_strings(self, part: str, edit: Callable[[str], str]) -> None:
        """Edits each string attribute's key and value. Only those with `part` can change."""

        def edited(key: Key, ops: Sequence[int]) -> tuple[Key, Sequence[int]]:
            if isinstance(key, int):
                return key, ops
            words = [edit(word) for word in text(ops[1:-1]).split("\0")]
            return words[0], _packed([ops[0], *chars("\0".join(words)), 0])

        # Most modules have no such string, and their groups need not be parsed.
        if self.added or any(part in record.text() for record in self.groups.values()):
            self.rewrite(lambda _, group: dict(edited(*item) for item in group.items()))

    def drop(self, slot: int, keys: Collection[Key]) -> list[Key]:
        """Takes them out of every group for a slot. Returns each as often as it was there."""
        dropped: list[Key] = []

        def without(at: int, group: Group) -> Group:
            found = [key for key in keys if key in group] if at == slot else []
            dropped.extend(found)
            return {key: ops for key, ops in group.items() if key not in found}

        self.rewrite(without, keys)
        return dropped

    def rewrite(self, edit: Callable[[int, Group], Group], keys: Collection[Key] = ()) -> bool:
        """Edits every group in its place, given its slot. Tells whether any changed.

        With `keys`, it may pass over the groups that have none of them.
        A reader parses the groups that nothing uses too, and rejects an empty one.
        """
        changed, emptied = False, set()
        # Added lists repeat the same few groups.
        edit = partial(_edit_once, edit, {}) if self.added else edit
        for id in self._groups_with(keys) if keys else self.groups:
            old, record = self.group(id), self.groups[id]
            if (new := edit(record.get(1), old)) != old:
                changed, self._parsed[id] = True, new
                record.ops = [id, record.get(1), *group_operands(new)]
                record.pack()
                emptied |= set() if new else {id}
        for at, added in enumerate(self.added):
            groups = {
                slot: group if keys and not _has_any(group, keys) else edit(slot, group)
                for slot, group in added.groups.items()
            }
            if groups != added.groups:
                changed, self.added[at] = True, Attributes(groups)
        if emptied and self._group_block:
            records = {self.groups.pop(id) for id in emptied}
            # A group that is added may take one of these ids.
            self._parsed = {id: group for id, group in self._parsed.items() if id not in emptied}
            self._group_block.items = [i for i in self._group_block.items if i not in records]
            for record in self.lists:
                record.ops = [id for id in record.ops if id not in emptied]
        if changed:
            self._touch()
            self._views = {0: Attributes({})}
        return changed


def with_attribute(group: Group, key: Key, value: str | int | None = None) -> Group:
    return Attributes({0: group}).set(0, key, value).groups[0]


def value_in(group: Group, key: Key) -> str | int | None:
    """As `Attributes.get` gives it."""
    return Attributes({0: group}).get(0, key)


def mask_operands(attributes: Attributes) -> tuple[int, ...]:
    """Those of an LLVM 3.2 list."""
    masks = (
        (
            slot,
            sum(ops[0] if key == OLD_MASK else _OLD_BITS[int(key)] for key, ops in group.items()),
        )
        for slot, group in sorted(attributes.groups.items())
        if group
    )
    return tuple(op for pair in masks for op in pair)


def group_operands(group: Group) -> list[int]:
    operands: list[int] = []
    for ops in group.values():
        operands += ops
    return operands
