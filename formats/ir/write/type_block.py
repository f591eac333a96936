"""Writes the type block from the table. Its records pass by, and are not kept."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands, push
from cython.cimports.formats.bitstream.cursor import Cursor
from cython.cimports.formats.bitstream.tree import Record
from cython.cimports.formats.bitstream.writer import Relay, Writer
from cython.cimports.formats.ir.tables.type_table import TypeTable, type_record

from formats.ir.schema import TypeCode
from formats.ir.tables.records import chars
from formats.ir.tables.types import Types
from formats.light import Any

numentry = cython.declare(cython.ulonglong, TypeCode.NUMENTRY)
struct_name = cython.declare(cython.ulonglong, TypeCode.STRUCT_NAME)
typed_pointer = cython.declare(cython.ulonglong, TypeCode.POINTER)
target_type = cython.declare(cython.ulonglong, TypeCode.TARGET_TYPE)


class TypeWriter:
    """Without `numbering`, every type keeps its id. `TypeNumbers` describes what it has.

    `abbrev_ids`, `blobs` and `names` have what each of the module's own types was read with.
    """

    def __init__(self, types: Types, numbering: Any = None) -> None:
        self.types, self.numbering = types, numbering
        self.table: TypeTable = types.table
        self.numbers: Operands = numbering and numbering.numbers
        self.kept: bytearray = numbering and numbering.kept
        self.ops, self.abbrev_ids = Operands(), Operands()
        self.names: list[Record | None] = []
        self.blobs: dict[int, bytes] = {}
        self.name: Record | None = None
        self.is_counted = numbering is None

    def write(self, writer: Writer) -> None:
        i: cython.Py_ssize_t
        self.writer = writer
        writer.enter(self.types.block)
        relay: Relay = Relay(writer, self.types.block)
        while relay.next():
            self.take(relay)
        self.write_count(0)
        self.write_name(self.name)
        added_names = self.types.added_names
        appended: Operands = self.numbering.appended if self.numbering else Operands()
        for i in range(appended.size):
            id: cython.Py_ssize_t = appended.at[i]
            if id < self.abbrev_ids.size:
                self.write_name(self.names[id])
            elif added_names and id in added_names:
                self.write_name(Record(struct_name, chars(added_names[id])))
            self.write_type(id, self.abbrev_ids.at[id] if id < self.abbrev_ids.size else 0)
        writer.exit()

    def take(self, relay: Relay) -> cython.int:
        cursor: Cursor = relay.cursor
        if cursor.code == struct_name:
            self.write_name(self.name)
            name: Record = Record.__new__(Record)
            name.abbrev_id, name.blob, self.name = relay.abbrev_id, cursor.blob, name
            return name.store(cursor.ops)
        if cursor.code != numentry:
            return self.take_type(cursor, relay.abbrev_id)
        return relay.emit() if self.numbers is None else self.write_count(relay.abbrev_id)

    def take_type(self, cursor: Cursor, abbrev_id: cython.Py_ssize_t) -> cython.int:
        id: cython.Py_ssize_t = self.abbrev_ids.size
        name: Record | None = self.name
        self.name = None
        if cursor.code == target_type != type_record(self.table, id)[0]:
            name = None
        push(self.abbrev_ids, abbrev_id)
        if cursor.blob is not None:
            self.blobs[id] = cursor.blob
        is_kept: cython.bint = self.kept is None or self.kept[id]
        self.names.append(None if is_kept else name)
        if is_kept:
            self.write_count(0)
            self.write_name(name)
            self.write_type(id, abbrev_id)
        return 0

    def write_count(self, abbrev_id: cython.Py_ssize_t) -> cython.int:
        if not self.is_counted:
            self.is_counted, self.ops.size = True, 0
            push(self.ops, self.numbering.count)
            self.writer.emit(abbrev_id, numentry, self.ops, None)
        return 0

    def write_name(self, name: Record | None) -> cython.int:
        if name is not None:
            name.load_into(self.ops)
            self.writer.emit(name.abbrev_id, struct_name, self.ops, name.blob)
        return 0

    def write_type(self, id: cython.ulonglong, abbrev_id: cython.Py_ssize_t) -> cython.int:
        i: cython.Py_ssize_t
        table: TypeTable = self.table
        words: cython.p_ulonglong = type_record(table, id)
        self.ops.size = 0
        if table.becomes_typed(id):
            push(self.ops, self.number(table.default_pointee))
            push(self.ops, words[2])
            return self.writer.emit(abbrev_id, typed_pointer, self.ops, None)
        first, end = table.part_range(id)
        for i in range(words[1]):
            push(self.ops, self.number(words[2 + i]) if first <= i < end else words[2 + i])
        return self.writer.emit(
            abbrev_id, words[0], self.ops, self.blobs.get(id) if self.blobs else None
        )

    def number(self, id: cython.ulonglong) -> cython.ulonglong:
        if self.numbers is None:
            return id
        if id >= cython.cast(cython.ulonglong, self.numbers.size) or not self.numbers.at[id]:
            raise ValueError(f"type {id} has no number")
        return self.numbers.at[id] - 1
