"""The module's globals and comdats, and their names."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from formats import limits
from formats.bitstream import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.attributes import Key
from formats.ir.codes import BlockId, Linkage, ModuleCode, VstCode
from formats.ir.records import chars, require, text
from formats.ir.types import Type
from formats.ir.values import (
    Function,
    Global,
    Names,
    by_kind,
    read_globals,
    with_convention,
    with_names,
    with_prefix,
)
from formats.ir.walk import NEW

if TYPE_CHECKING:
    from formats.ir.module import Module


class Symbols:
    def __init__(self, module: "Module") -> None:
        self._module = module
        self._base = base = 2 if module.version >= 2 else 0
        self._entries: dict[int, Record] = {}
        self.original = read_globals(module, base)
        self.added: list[Function] = []
        self.renames: dict[str, str] = {}
        if not base:
            self._read_symbol_table()
        self.functions, self.variables, self.aliases = by_kind(self.original)

    def __iter__(self) -> Iterator[Global]:
        return iter([*self.original, *self.added])

    def named(self, prefix: str | tuple[str, ...]) -> list[Global]:
        """The globals whose names start so."""
        return with_prefix(self.original + self.added, prefix)

    def called(self, names: Collection[str]) -> list[Global]:
        return with_names(self.original + self.added, names)

    def with_convention(self, convention: int) -> list[Function]:
        return with_convention(self.functions, convention)

    def functions_with(self, keys: Collection[Key], on_parameters: bool) -> list[Function]:
        """The functions with one of these attributes, on a parameter or on themselves."""
        lists = self._module.attributes.lists_with(keys, on_parameters)
        return [f for f in self.functions if f.attribute_list in lists] if lists else []

    def _read_symbol_table(self) -> None:
        for block in self._module.find_blocks(BlockId.VALUE_SYMTAB):
            for record in block.records:
                if record.code in (VstCode.ENTRY, VstCode.FNENTRY):
                    require(block, record, _name_start(record))
                    id = record.get(0)
                    if id >= len(self.original):
                        raise FormatError("a name is given to no global", block.start)
                    if record.size() > limits.NAME_BYTES:
                        raise FormatError("a name is too long", block.start)
                    self._entries[id] = record
                    self.original[id].name = record.text(_name_start(record))

    @cached_property
    def _comdat_names(self) -> dict[Record, str]:
        comdats = self._module.records.get(ModuleCode.COMDAT, ())
        for record in comdats:
            require(self._module.block, record, 3 if self._base else 2)
        if self._base:
            names = Names(self._module)
            return {record: names.of(record) for record in comdats}
        return {record: text(record.ops[2:][: record.ops[1]]) for record in comdats}

    def rename(self, names: Mapping[Global, str]) -> None:
        """Renames all at once, so that names can trade places. Comdats of the same name follow."""
        if not names:
            return
        renames = {symbol.name: name for symbol, name in names.items()}
        taken = self.called({*renames, *names.values()})
        _refuse_collisions([symbol.name for symbol in taken], renames, "@")
        _refuse_collisions(list(self._comdat_names.values()), renames, "the comdat $")
        for record in self._module.records.get(ModuleCode.ASM, ()):
            for name in sorted(renames.keys() & set(re.split(r"[^\w.$]+", record.text()))):
                raise Refusal(f"@{name} has to be renamed, but the module's assembly names it")
        self._module.touch()
        self._module.file.symbols_changed = True
        originals = {new: old for old, new in self.renames.items()}
        for symbol, name in names.items():
            self.renames[originals.get(symbol.name, symbol.name)] = name
            self._name(symbol, name)
        for record, old in self._comdat_names.items():
            self._comdat_names[record] = renames.get(old, old)
            if old in renames and self._base:
                record.ops[:2] = self._module.strtab.add(renames[old])
            elif old in renames:
                new = chars(renames[old])
                record.ops[1 : 2 + record.ops[1]] = [len(new), *new]

    def _name(self, symbol: Global, name: str) -> None:
        symbol.name = name
        if self._base:
            symbol.record.ops[:2] = self._module.strtab.add(name)
            return
        if symbol.id not in self._entries:
            block = self._module.find_block(BlockId.VALUE_SYMTAB)
            if block is None:
                block = self._module.add_block(Block(BlockId.VALUE_SYMTAB, []))
            self._entries[symbol.id] = Record(VstCode.ENTRY, [symbol.id])
            block.items.append(self._entries[symbol.id])
        entry = self._entries[symbol.id]
        entry.ops[_name_start(entry) :] = chars(name)

    def declare(self, name: str, type: Type) -> Function:
        """The function of this name and type, declared if the module has none."""
        module = self._module
        for symbol in self.called({name}):
            if isinstance(symbol, Function) and symbol.value_type is type:
                return symbol
            raise Refusal(f"cannot declare {symbol}: the name is taken")
        pointer = module.types.pointer(type, module.layout.program_space)
        # Every reader takes the ten fields of LLVM 3.2; the oldest only with a pointer type.
        fields = [(pointer if module.llvm < 4 else type).id, 0, 1, Linkage.EXTERNAL, *[0] * 6]
        record = Record(ModuleCode.FUNCTION, [0] * self._base + fields)
        function = Function(module, record, NEW + len(module.added_values), self._base, name)
        module.touch()
        module.file.symbols_changed = True
        module.added_values.append(function)
        self.added.append(function)
        self.functions.append(function)
        self._name(function, name)
        return function


def _name_start(entry: Record) -> int:
    return 2 if entry.code == VstCode.FNENTRY else 1


def _refuse_collisions(names: list[str], renames: Mapping[str, str], sigil: str) -> None:
    present = set(names)
    owners: dict[str, str] = {}
    for old, new in renames.items():
        if old in present:
            other = owners.setdefault(new, new if new in present and new not in renames else old)
            if other != old:
                raise Refusal(f"{sigil}{old} and {sigil}{other} would both be named {new}")
