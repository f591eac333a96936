"""The operands in an arena that name each value, and the attachments of each instruction."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.body.arena import (
    NONE,
    Arena,
    NodePointer,
    OperandPointer,
    has_block,
)
from cython.cimports.formats.ir.body.plans import ERASED, INSTRUCTION_ID, MENTION

from formats.errors import Refusal
from formats.ir.schema import BlockId

attachment_block = cython.declare(cython.ulonglong, BlockId.METADATA_ATTACHMENT)
# Listing the uses of all values, and keeping the lists, costs about this many searches for one.
MOST_SCANS = cython.declare(cython.int, 24)
# In an operand's `field`, while `find` runs.
LISTED = cython.declare(cython.int, 1 << 15)


def _has_key(operand: OperandPointer, key: cython.longlong) -> cython.bint:
    if key >= 0:
        return operand.value == cython.cast(cython.ulonglong, key) and operand.kind >= MENTION
    return operand.value == -1 - key and operand.kind == INSTRUCTION_ID


class UseLists:
    """A key is a value's id, or for an instruction's attachments, -1 minus its handle.

    The lists are made once they have been needed often enough. An entry is two words: a node's
    handle above an operand's position, and the entry before it under the same key, or 0. An edit
    only adds entries. `find` drops those whose operand has changed since, or that are there twice.
    """

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.scans = 0
        self.entries: Operands = None

    def expect(self, searches: cython.Py_ssize_t) -> cython.void:
        """With many to come, scanning first would be a waste."""
        if searches > MOST_SCANS:
            self.scans = MOST_SCANS

    def find(self, key: cython.longlong) -> list[tuple[int, int]]:
        """The node and the position of each operand."""
        i: cython.Py_ssize_t
        handle: cython.int
        arena: Arena = self.arena
        if key < 0 and not has_block(arena, attachment_block):
            return []
        if self.entries is None:
            if self.scans < MOST_SCANS:
                self.scans += 1
                return self.scan(key)
            self.entries, self.of_locals = Operands(), Operands()
            self.of_others: dict[int, int] = {}
            self.entries.load([0, 0])
            handle = arena.head
            while handle != NONE:
                for i in range(arena.nodes[handle].count):
                    self.note(handle, i)
                handle = arena.nodes[handle].next
        words: cython.p_ulonglong = self.entries.at
        found = []
        # Entry 0 stands before the list, so that the first one is unlinked as the others are.
        later: cython.ulonglong = 0
        first: cython.ulonglong = self.latest(key)
        words[1] = first
        while words[2 * later + 1]:
            entry: cython.ulonglong = words[2 * later + 1]
            handle, i = words[2 * entry] >> 32, words[2 * entry] & 0x7FFFFFFF
            node: NodePointer = arena.nodes + handle
            operand: OperandPointer = arena.operands + node.first + i
            is_there: cython.bint = node.role != ERASED and i < node.count
            if is_there and _has_key(operand, key) and not operand.field & LISTED:
                operand.field |= LISTED
                found.append((handle, i))
                later = entry
            else:
                words[2 * later + 1] = words[2 * entry + 1]
        for handle, i in found:
            arena.operands[arena.nodes[handle].first + i].field &= ~LISTED
        if words[1] != first:
            self.set_latest(key, words[1])
        found.reverse()
        return found

    def scan(self, key: cython.longlong) -> list[tuple[int, int]]:
        i: cython.Py_ssize_t
        found = []
        handle: cython.int = self.arena.head
        while handle != NONE:
            node: NodePointer = self.arena.nodes + handle
            operands: OperandPointer = self.arena.operands + node.first
            for i in range(node.count):
                if _has_key(operands + i, key):
                    found.append((handle, i))
            handle = node.next
        return found

    def latest(self, key: cython.longlong) -> cython.ulonglong:
        index: cython.ulonglong = key - self.arena.first_local
        if index >> 31:
            return self.of_others.get(key, 0)
        is_listed: cython.bint = index < cython.cast(cython.ulonglong, self.of_locals.size)
        return self.of_locals.at[index] if is_listed else 0

    def set_latest(self, key: cython.longlong, entry: cython.ulonglong) -> cython.int:
        index: cython.ulonglong = key - self.arena.first_local
        if index >> 31:
            self.of_others[key] = entry
        elif index < cython.cast(cython.ulonglong, self.arena.locals_prepared):
            while self.of_locals.size < self.arena.locals_prepared:
                self.of_locals.push(0)
            self.of_locals.at[index] = entry
        else:
            raise ValueError(f"value {key} is not defined")
        return 0

    def note(self, handle: cython.int, position: cython.Py_ssize_t) -> cython.int:
        """Comes after an operand is made or changed."""
        operand: OperandPointer = self.arena.operands + self.arena.nodes[handle].first + position
        if self.entries is None or (operand.kind < MENTION and operand.kind != INSTRUCTION_ID):
            return 0
        if self.entries.size >> 31:
            raise Refusal("a function has had too many edits", self.arena.offset)
        key: cython.longlong = operand.value if operand.kind >= MENTION else -1 - operand.value
        self.entries.push(cython.cast(cython.ulonglong, handle) << 32 | position)
        self.entries.push(self.latest(key))
        return self.set_latest(key, self.entries.size // 2 - 1)
