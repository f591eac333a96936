"""One module. Each part is decoded when it is first asked for."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from formats.bitstream import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.attributes import AttributeTable
from formats.ir.bodies import Bodies
from formats.ir.codes import AttributeCode, BlockId, IdentificationCode, ModuleCode, TypeCode
from formats.ir.constants import Constants
from formats.ir.layout import Layout
from formats.ir.metadata import ModuleMetadata
from formats.ir.records import chars, require, text
from formats.ir.symbols import Symbols
from formats.ir.types import Types
from formats.ir.values import Value
from formats.ir.walk import NEW

if TYPE_CHECKING:
    from formats.ir.file import BitcodeFile, StringTable

# Blocks that belong before one that is added.
_EARLIER = (BlockId.BLOCKINFO, BlockId.PARAMATTR, BlockId.PARAMATTR_GROUP, BlockId.CONSTANTS)


class Module:
    def __init__(
        self, file: "BitcodeFile", identification: Block | None, block: Block, strtab: "StringTable"
    ) -> None:
        self.file = file
        self.identification = identification
        self.block = block
        self.strtab = strtab
        self.records: dict[int, list[Record]] = block.by_code()
        self._blocks = block.by_id()
        self._singles = {code: records[-1] for code, records in self.records.items()}
        # Counts edits, so that a caller can tell whether there were any.
        self.revision = 0
        self.added_values: list[Value] = []
        # For a rule's own view of the module, kept from one rule to the next.
        self.views: dict[object, object] = {}
        self.version = 0
        if version := self._singles.get(ModuleCode.VERSION):
            require(block, version, 1)
            self.version = version.ops[0]
        if self.version > 2:
            raise Refusal(f"module version {self.version} is not known", block.start)
        self.producer = self._read_identification()
        self.llvm = self._llvm_version()

    def _read_identification(self) -> str:
        records = (
            {r.code: r.ops for r in self.identification.records} if self.identification else {}
        )
        if any(records.get(IdentificationCode.EPOCH, ())):
            raise Refusal("the bitcode is of a later epoch", self.block.start)
        return text(records.get(IdentificationCode.STRING, ()))

    def _llvm_version(self) -> int:
        """The major version that wrote it. For other producers, the oldest that could have."""
        if match := re.match(r"LLVM ?([0-9]{1,4})\.", self.producer):
            return int(match[1])
        if self.has_ir and TypeCode.OPAQUE_POINTER in self.type_block.by_code():
            return 15
        return 5 if self.version >= 2 else 3

    def touch(self) -> None:
        self.revision += 1

    def find_blocks(self, id: int) -> list[Block]:
        return list(self._blocks.get(id, ()))

    def find_block(self, id: int) -> Block | None:
        return self._blocks[id][0] if id in self._blocks else None

    def single(self, code: int) -> Record | None:
        """A record that a module has once."""
        return self._singles.get(code)

    def after_globals(self) -> int:
        """The index in the module block that follows the types and the last global."""
        items = self.block.items
        last = self.symbols.original[-1].record if self.symbols.original else self.type_block
        return max(items.index(last), items.index(self.type_block)) + 1

    def after_declarations(self) -> int:
        """Where a new global goes: after the last, or without one, after the triple and layout."""
        records = map(self.single, (ModuleCode.TRIPLE, ModuleCode.DATALAYOUT))
        return max([self.after_globals(), *(self.block.items.index(r) + 1 for r in records if r)])

    def add_block(self, block: Block) -> Block:
        """Adds a block after the constants and before the bodies, where llvm-link sees it."""
        items, at = self.block.items, self.after_globals()
        for item in items[at:]:
            if isinstance(item, Block) and item.id not in _EARLIER:
                break
            if item is self.single(ModuleCode.HASH):
                break
            at += 1
        items.insert(at, block)
        self._blocks.setdefault(block.id, []).append(block)
        return block

    @property
    def has_ir(self) -> bool:
        """False for a ThinLTO index, or a file that is minimised for the thin link."""
        return BlockId.TYPE in self._blocks

    @property
    def type_block(self) -> Block:
        block = self.find_block(BlockId.TYPE)
        if block is None:
            raise FormatError("the module has no type table", self.block.start)
        return block

    @cached_property
    def predates_attribute_groups(self) -> bool:
        """LLVM 3.2 has none, and only a list tells its modules from those of 3.3."""
        if block := self.find_block(BlockId.PARAMATTR):
            return any(record.code == AttributeCode.ENTRY_OLD for record in block.records)
        short = all(function.record.size() <= 10 for function in self.symbols.functions)
        return short and not self.identification and self.version < 2

    def _string(self, code: int) -> str:
        record = self._singles.get(code)
        return record.text() if record else ""

    @cached_property
    def triple(self) -> str:
        return self._string(ModuleCode.TRIPLE)

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0]

    @cached_property
    def sections(self) -> list[str]:
        return [record.text() for record in self.records.get(ModuleCode.SECTIONNAME, ())]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self._string(ModuleCode.DATALAYOUT), self.block.start)

    def set_layout(self, string: str) -> None:
        self.touch()
        self.layout = Layout(string, self.block.start)
        items, record = self.block.items, self._singles.pop(ModuleCode.DATALAYOUT, None)
        if record is None:
            # LLVM rejects a layout that comes after a global.
            before = self.single(ModuleCode.TRIPLE) or self.type_block
            record = Record(ModuleCode.DATALAYOUT, [])
            items.insert(items.index(before) + 1, record)
        if string:
            record.ops = chars(string)
            self._singles[ModuleCode.DATALAYOUT] = record
        else:
            items.remove(record)

    @cached_property
    def types(self) -> Types:
        return Types(self.type_block, self.llvm < 15, self.touch)

    @cached_property
    def attributes(self) -> AttributeTable:
        return AttributeTable(self)

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols(self)

    @cached_property
    def constants(self) -> Constants:
        first = self.find_block(BlockId.CONSTANTS)
        if first and first.start and self.block.items.index(first) < self.after_globals():
            raise Refusal("constants come before a global, which no LLVM writes", first.start)
        return Constants(self)

    @cached_property
    def metadata(self) -> ModuleMetadata:
        return ModuleMetadata(self)

    @cached_property
    def bodies(self) -> Bodies:
        return Bodies(self)

    @cached_property
    def value_count(self) -> int:
        """How many values the module had when it was read. A function's own come after them."""
        return len(self.symbols.original) + len(self.constants.type_ids)

    def value(self, id: int) -> Value:
        symbols = self.symbols.original
        if id < len(symbols):
            return symbols[id]
        if id < self.value_count:
            return self.constants.at(id - len(symbols))
        if NEW <= id < NEW + len(self.added_values):
            return self.added_values[id - NEW]
        raise FormatError(f"value {id} is not defined", self.block.start)
