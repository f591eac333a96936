"""Loops over all of a metadata block's records. Compiled, since debug info has millions."""

import cython
from cython.cimports.formats.bitstream.tree import Block, Record

from formats.errors import Refusal
from formats.ir.schema import NEWEST_LLVM, SHAPES, BlockId, KindCode, MetadataCode, describe
from formats.ir.schema.metadata import TAKE_IDS
from formats.ir.tables import metadata_strings
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.records import require
from formats.light import Collection

_SHAPES = SHAPES[BlockId.METADATA]
with_ids = cython.declare(cython.ulonglong, TAKE_IDS)
strings = cython.declare(cython.ulonglong, MetadataCode.STRINGS)
old_string = cython.declare(cython.ulonglong, MetadataCode.STRING_OLD)
value = cython.declare(cython.ulonglong, MetadataCode.VALUE)
list_name = cython.declare(cython.ulonglong, MetadataCode.NAME)
named_node = cython.declare(cython.ulonglong, MetadataCode.NAMED_NODE)
kind = cython.declare(cython.ulonglong, KindCode.KIND)


def _takes_id(code: cython.ulonglong) -> cython.bint:
    return code < 64 and with_ids >> code & 1


def adds_entries(record: Record) -> bool:
    return bool(record.code == strings or _takes_id(record.code))


def read_entries(module: ModuleBlock, blocks: list[Block]) -> list[Record | str]:
    return [entry for block in blocks for entry in _entries(module, block)]


def _entries(module: ModuleBlock, block: Block) -> list[Record | str]:
    record: Record
    entries: list[Record | str] = []
    for record in block.records:
        code: cython.ulonglong = record.code
        if code == strings:
            entries += metadata_strings.unpack(block, record)
        elif code == old_string:
            entries.append(record.text())
        elif _takes_id(code):
            if code == value and record.size() < 2:
                require(block, record, 2)
            entries.append(record)
        elif code not in _SHAPES and (module.stated_release or 0) > NEWEST_LLVM:
            # LLVM skips a record that it does not know, but a later LLVM's may take an id.
            raise Refusal(f"{describe(block.id, code)} is not known", block.start)
    return entries


def named_lists(blocks: list[Block]) -> dict[str, list[tuple[Block, Record, Record]]]:
    """The block and the NAME and NAMED_NODE records of each."""
    record: Record
    found: dict[str, list[tuple[Block, Record, Record]]] = {}
    for block in blocks:
        name = None
        for record in block.records:
            if record.code == named_node and name is not None:
                found.setdefault(name.text(), []).append((block, name, record))
            name = record if record.code == list_name else None
    return found


def with_codes(entries: list[Record | str], codes: Collection[int]) -> list[int]:
    """The index of each record that has one of the codes."""
    i: cython.Py_ssize_t
    wanted: cython.ulonglong = 0
    for i in codes:
        wanted |= cython.cast(cython.ulonglong, i < 64) << (i & 63)
    found = []
    for i, entry in enumerate(entries):
        if isinstance(entry, Record):
            record: Record = entry
            if record.code < 64 and wanted >> record.code & 1:
                found.append(i)
    return found


def records_with(entries: list[Record | str], codes: Collection[int]) -> list[Record]:
    return [entries[i] for i in with_codes(entries, codes)]


def find_kind(blocks: list[Block], name: str) -> int | None:
    record: Record
    for block in blocks:
        for record in block.records:
            if record.code == kind and record.size() == 1 + len(name) and record.text(1) == name:
                return int(record.get(0))
    return None
