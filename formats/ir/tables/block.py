"""The module block: its records, a count of its edits, and the tables that need no other."""

from formats.bitstream import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.schema import NEWEST_LLVM, AttributeCode, BlockId, IdentificationCode, ModuleCode
from formats.ir.tables.attributes import AttributeTable
from formats.ir.tables.data_layout import DataLayout
from formats.ir.tables.records import chars, require
from formats.ir.tables.string_table import StringTable
from formats.ir.tables.types import Types
from formats.ir.tables.values import Value
from formats.light import cached_property, lru_cache
from formats.text import is_number

# Blocks that belong before one that is added.
_EARLIER = (BlockId.BLOCKINFO, BlockId.PARAMATTR, BlockId.PARAMATTR_GROUP, BlockId.CONSTANTS)
_GLOBALS = (
    *(ModuleCode.GLOBALVAR, ModuleCode.FUNCTION),
    *(ModuleCode.ALIAS, ModuleCode.ALIAS_OLD, ModuleCode.IFUNC),
)
_FUNCTION_FIELDS_IN_3_2 = 10
_FROM = " (bcmigrate, from "
# Intel's compiler numbers the list of GUIDs otherwise than LLVM.
_INTEL, _INTEL_GUIDLIST = "Intel.oneAPI.", 21


@lru_cache(maxsize=64)
def release_in(producer: str) -> float | None:
    """That of `LLVM3.8.1` is 3.8, and that of `LLVM 19.1.7` is 19."""
    major, dot, rest = producer.removeprefix("LLVM").removeprefix(" ").partition(".")
    if not (producer.startswith("LLVM") and dot and is_number(major, 4)):
        return None
    return float(f"3.{rest[0]}") if major == "3" and is_number(rest[:1], 1) else int(major)


def llvm_of_zig(producer: str) -> int:
    """Zig 0.13 comes with LLVM 18, and each later Zig with the next. 0 for another producer."""
    minor = producer.removeprefix("zig 0.").partition(".")[0]
    is_zig = producer.startswith("zig 0.") and is_number(minor, 4)
    return min(int(minor) + 5, NEWEST_LLVM) if is_zig else 0


class ModuleBlock:
    """What the tables share. `formats.ir.Module` adds the tables that build on each other."""

    def __init__(
        self, identification: Block | None, block: Block, strtab: StringTable, file_size: int
    ) -> None:
        self.identification = identification
        self.block = block
        self.strtab = strtab
        self.file_size = file_size
        self._sort()
        # Counts edits, so that a caller can tell whether there were any.
        self.revision = 0
        # Counts the edits that may give a value another type.
        self.retypings = 0
        # Whether a linker would see a difference in names or linkage.
        self.symbols_changed = False
        self.added_values: list[Value] = []
        self.version = 0
        if version := self._singles.get(ModuleCode.VERSION):
            require(block, version, 1)
            self.version = version.ops[0]
        if self.version > 2:
            raise Refusal(f"module version {self.version} is not known", block.start)
        self.producer = self._read_identification()
        # The code that the file has for it. In between, its record has LLVM's.
        self.guid_list_code: int = ModuleCode.GUIDLIST
        if self.producer.startswith(_INTEL) and ModuleCode.GUIDLIST not in self.records:
            self.guid_list_code = _INTEL_GUIDLIST
            for record in self.records.get(_INTEL_GUIDLIST, ()):
                record.code = ModuleCode.GUIDLIST
            self._sort()

    def _sort(self) -> None:
        self.records: dict[int, list[Record]] = self.block.by_code()
        self._blocks = self.block.by_id()
        self._singles = {code: records[-1] for code, records in self.records.items()}

    def _read_identification(self) -> str:
        if self.identification is None:
            return ""
        records = {record.code: record for record in self.identification.records}
        if (epoch := records.get(IdentificationCode.EPOCH)) and any(epoch.ops):
            raise Refusal("the bitcode is of a later epoch", self.block.start)
        return name.text() if (name := records.get(IdentificationCode.STRING)) else ""

    @cached_property
    def stated_release(self) -> float | None:
        """The LLVM release that the producer's name gives, such as 3.8 or 19."""
        return release_in(self.producer)

    @property
    def first_producer(self) -> str:
        """The producer, or for a module that was written for another release, the one before."""
        named, _, first = self.producer.partition(_FROM)
        is_ours = named.rstrip("0123456789.") == "LLVM" and first.endswith(")")
        return first.removesuffix(")") if is_ours else self.producer

    def name_release(self, release: int) -> None:
        """Makes the identification name a release, and the first producer after it."""
        self.touch()
        self.producer = f"LLVM{release}.0.0{_FROM}{self.first_producer})"
        self.stated_release = release
        for record in self.identification.records if self.identification else ():
            if record.code == IdentificationCode.STRING:
                record.ops = chars(self.producer)

    def remove(self, *items: Record | Block) -> None:
        """Takes records or blocks out of the module block."""
        self.touch()
        self.block.items = [item for item in self.block.items if item not in items]
        self._sort()

    def touch(self) -> None:
        self.revision += 1

    def retyped(self) -> None:
        self.revision += 1
        self.retypings += 1

    def value(self, id: int) -> Value:
        raise NotImplementedError

    def find_blocks(self, id: int) -> list[Block]:
        return list(self._blocks.get(id, ()))

    @property
    def block_ids(self) -> list[int]:
        """Those of the blocks in the module's."""
        return list(self._blocks)

    def find_block(self, id: int) -> Block | None:
        return self._blocks[id][0] if id in self._blocks else None

    def single(self, code: int) -> Record | None:
        """A record that a module has once."""
        return self._singles.get(code)

    def after_globals(self) -> int:
        """The index in the module block that follows the types and the last global."""
        lasts = [self._singles[code] for code in _GLOBALS if code in self._singles]
        return max(map(self.block.index, [self.type_block, *lasts])) + 1

    def after_declarations(self) -> int:
        """Where a new global goes: after the last, or without one, after the triple and layout."""
        records = map(self.single, (ModuleCode.TRIPLE, ModuleCode.DATALAYOUT))
        return max([self.after_globals(), *(self.block.items.index(r) + 1 for r in records if r)])

    def add_block(self, block: Block, at: int | None = None) -> Block:
        """By default it goes after the constants and before the bodies, where llvm-link sees it."""
        items = self.block.items
        if at is None:
            at = self.after_globals()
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

    def _predates_attribute_groups(self) -> bool:
        """LLVM 3.2 has none. Without a list, only its short function records tell it from 3.3."""
        if block := self.find_block(BlockId.PARAMATTR):
            return any(record.code == AttributeCode.ENTRY_OLD for record in block.records)
        functions = self.records.get(ModuleCode.FUNCTION, ())
        short = all(record.size() <= _FUNCTION_FIELDS_IN_3_2 for record in functions)
        return short and not self.identification and self.version < 2

    def _string(self, code: int) -> str:
        record = self._singles.get(code)
        return record.text() if record else ""

    @cached_property
    def triple(self) -> str:
        return self._string(ModuleCode.TRIPLE)

    def set_triple(self, triple: str) -> None:
        self.touch()
        self.symbols_changed = True
        self.triple, self.architecture = triple, triple.partition("-")[0]
        if ModuleCode.TRIPLE not in self._singles:
            # A reader settles the layout at the first global, and needs the triple by then.
            record = self._singles[ModuleCode.TRIPLE] = Record(ModuleCode.TRIPLE, [])
            self.block.items.insert(self.block.items.index(self.type_block) + 1, record)
        self._singles[ModuleCode.TRIPLE].ops = chars(triple)

    @cached_property
    def sync_scopes(self) -> list[str]:
        """By id. The system's name is empty."""
        block = self.find_block(BlockId.SYNC_SCOPE_NAMES)
        return [record.text() for record in block.records] if block else ["singlethread", ""]

    @cached_property
    def architecture(self) -> str:
        return self.triple.partition("-")[0]

    @property
    def source_filename(self) -> str:
        return self._string(ModuleCode.SOURCE_FILENAME)

    @cached_property
    def sections(self) -> list[str]:
        return [record.text() for record in self.records.get(ModuleCode.SECTIONNAME, ())]

    @cached_property
    def layout(self) -> DataLayout:
        return DataLayout(self._string(ModuleCode.DATALAYOUT), self.block.start)

    def set_layout(self, string: str) -> None:
        self.retyped()
        self.layout = DataLayout(string, self.block.start)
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
        return Types(self.type_block, (self.stated_release or 0) < 15, self.retyped)

    @cached_property
    def attributes(self) -> AttributeTable:
        lists, groups = map(self.find_block, (BlockId.PARAMATTR, BlockId.PARAMATTR_GROUP))
        return AttributeTable(lists, groups, self._predates_attribute_groups, self.touch)
