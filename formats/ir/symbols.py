"""Functions, variables, aliases, ifuncs and comdats, and their names."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from formats import limits
from formats.bitstream import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.attributes import Attributes
from formats.ir.codes import BlockId, Linkage, ModuleCode, VstCode
from formats.ir.constants import Value
from formats.ir.records import chars, require, text
from formats.ir.resolve import UNKNOWN_TYPE
from formats.ir.types import Type
from formats.ir.walk import NEW

if TYPE_CHECKING:
    from formats.ir.module import Module

# What linker_private and linker_private_weak are read as.
_OLD_LINKAGES = {13: Linkage.PRIVATE, 14: Linkage.PRIVATE}


class Global(Value):
    """Fields count from after the name, which leads a record where there is a string table."""

    __slots__ = ("_base", "name")
    _LINKAGE = 3

    def __init__(self, module: "Module", record: Record, id: int, base: int, name: str) -> None:
        self.module = module
        self.record = record
        self.id = id
        self._base = base
        self.name = name

    def __str__(self) -> str:
        return f"@{self.name or self.id}"

    def _get(self, field: int) -> int:
        return self.record.ops[self._base + field]

    def _set(self, field: int, value: int) -> None:
        self.module.touch()
        self.record.ops[self._base + field] = value

    @property
    def _has_pointer_type(self) -> bool:
        """Before LLVM 3.7 the record has the pointer's type, not that of what it points to."""
        raise NotImplementedError

    @property
    def stated_type(self) -> int:
        """For the resolver: the id of the pointer's type, or of a function's own."""
        return self._get(0) if self._has_pointer_type else UNKNOWN_TYPE

    @property
    def value_type(self) -> Type:
        type = self.module.types[self._get(0)]
        return (type.pointee or type) if self._has_pointer_type else type

    @value_type.setter
    def value_type(self, type: Type) -> None:
        if self._has_pointer_type:
            type = self.module.types.pointer(type, self.space)
        self._set(0, type.id)

    @property
    def space(self) -> int:
        return self.module.types[self._get(0)].space or 0

    def move_to(self, space: int) -> None:
        self._set(0, self.module.types.pointer(self.value_type, space).id)

    @property
    def type(self) -> Type:
        return self.module.types.pointer(self.value_type, self.space)

    @property
    def is_declaration(self) -> bool:
        return False

    @property
    def linkage(self) -> int:
        linkage = self._get(self._LINKAGE)
        return _OLD_LINKAGES.get(linkage, linkage)

    @linkage.setter
    def linkage(self, linkage: int) -> None:
        self.module.file.symbols_changed = True
        self._set(self._LINKAGE, linkage)


class Variable(Global):
    __slots__ = ()

    @property
    def _has_pointer_type(self) -> bool:
        return not self._get(1) & 2

    @property
    def space(self) -> int:
        return super().space if self._has_pointer_type else self._get(1) >> 2

    def move_to(self, space: int) -> None:
        if self._has_pointer_type:
            super().move_to(space)
        else:
            self._set(1, space << 2 | self._get(1) & 3)

    @property
    def is_declaration(self) -> bool:
        return not self._get(2)

    @property
    def initializer(self) -> Value | None:
        return None if self.is_declaration else self.module.value(self._get(2) - 1)

    @initializer.setter
    def initializer(self, value: Value) -> None:
        self._set(2, value.id + 1)

    @property
    def section(self) -> str:
        index, sections = self._get(5), self.module.sections
        return sections[index - 1] if 0 < index <= len(sections) else ""


class Function(Global):
    __slots__ = ()
    _SPACE = 16

    @property
    def _has_pointer_type(self) -> bool:
        return not self.module.types[self._get(0)].is_function

    @property
    def space(self) -> int:
        ops, at = self.record.ops, self._base + self._SPACE
        return ops[at] if at < len(ops) else self.module.layout.program_space

    def move_to(self, space: int) -> None:
        """A record from before LLVM 8 has no space of its own, and follows the layout."""
        if self._base + self._SPACE < len(self.record.ops):
            self._set(self._SPACE, space)

    @property
    def stated_type(self) -> int:
        return self.record.ops[self._base]

    @property
    def parameters(self) -> list[Type]:
        return self.value_type.parts[1:]

    @property
    def convention(self) -> int:
        return self._get(1)

    @convention.setter
    def convention(self, convention: int) -> None:
        self._set(1, convention)

    @property
    def is_declaration(self) -> bool:
        return bool(self._get(2))

    @property
    def attributes(self) -> Attributes:
        return self.module.attributes[self._get(4)]

    @attributes.setter
    def attributes(self, attributes: Attributes) -> None:
        self._set(4, self.module.attributes.intern(attributes))


class Alias(Global):
    """An alias, or an ifunc, whose `target` is its resolver."""

    __slots__ = ()
    _TARGET = 2

    @property
    def is_ifunc(self) -> bool:
        return self.record.code == ModuleCode.IFUNC

    @property
    def _has_pointer_type(self) -> bool:
        return False

    @property
    def space(self) -> int:
        return self._get(1)

    def move_to(self, space: int) -> None:
        self._set(1, space)

    @property
    def target(self) -> Value:
        return self.module.value(self._get(self._TARGET))

    @target.setter
    def target(self, value: Value) -> None:
        self._set(self._TARGET, value.id)


class _OldAlias(Alias):
    __slots__ = ()
    _LINKAGE = 2
    _TARGET = 1

    @property
    def _has_pointer_type(self) -> bool:
        return True

    @property
    def space(self) -> int:
        return self.module.types[self._get(0)].space or 0

    def move_to(self, space: int) -> None:
        Global.move_to(self, space)


# The class for each record, and how many fields LLVM insists on.
KINDS: dict[int, tuple[type[Global], int]] = {
    ModuleCode.GLOBALVAR: (Variable, 6),
    ModuleCode.FUNCTION: (Function, 8),
    ModuleCode.ALIAS: (Alias, 4),
    ModuleCode.IFUNC: (Alias, 4),
    ModuleCode.ALIAS_OLD: (_OldAlias, 3),
}


class Symbols:
    def __init__(self, module: "Module") -> None:
        self._module = module
        self._base = base = 2 if module.version >= 2 else 0
        self._name_bytes = limits.NAME_BYTES_PER_BYTE * module.file.size
        self._comdats: list[Record] = []
        self._entries: dict[int, Record] = {}
        self.original: list[Global] = []
        self.added: list[Function] = []
        self.renames: dict[str, str] = {}
        for record in module.records:
            if record.code == ModuleCode.COMDAT:
                require(module.block, record, base + 1 if base else 2)
                self._comdats.append(record)
            elif record.code in KINDS:
                kind, fields = KINDS[record.code]
                if len(record.ops) < base + fields:
                    require(module.block, record, base + fields)
                name = self._strtab_name(record) if base else ""
                self.original.append(kind(module, record, len(self.original), base, name))
        if not base:
            self._read_symbol_table()
        self.functions = [symbol for symbol in self.original if isinstance(symbol, Function)]
        self.variables = [symbol for symbol in self.original if isinstance(symbol, Variable)]
        self.aliases = [symbol for symbol in self.original if isinstance(symbol, Alias)]

    def __iter__(self) -> Iterator[Global]:
        return iter([*self.original, *self.added])

    def _strtab_name(self, record: Record) -> str:
        offset, size = record.ops[0], record.ops[1]
        strtab = self._module.strtab.data
        self._name_bytes -= size
        if offset + size > len(strtab):
            raise FormatError("a name lies outside the string table", self._module.block.start)
        if size > limits.NAME_BYTES or self._name_bytes < 0:
            raise FormatError(
                "a name, or all names together, are too long", self._module.block.start
            )
        return strtab[offset : offset + size].decode("utf-8", "surrogateescape")

    def _read_symbol_table(self) -> None:
        for block in self._module.find_blocks(BlockId.VALUE_SYMTAB):
            for record in block.records:
                if record.code in (VstCode.ENTRY, VstCode.FNENTRY):
                    require(block, record, _name_start(record))
                    if record.ops[0] >= len(self.original):
                        raise FormatError("a name is given to no global", block.start)
                    if len(record.ops) > limits.NAME_BYTES:
                        raise FormatError("a name is too long", block.start)
                    self._entries[record.ops[0]] = record
                    self.original[record.ops[0]].name = text(record.ops[_name_start(record) :])

    @cached_property
    def _comdat_names(self) -> dict[Record, str]:
        if self._base:
            return {record: self._strtab_name(record) for record in self._comdats}
        return {record: text(record.ops[2:][: record.ops[1]]) for record in self._comdats}

    def rename(self, names: Mapping[Global, str]) -> None:
        """Renames all at once, so that names can trade places. Comdats of the same name follow."""
        if not names:
            return
        renames = {symbol.name: name for symbol, name in names.items()}
        _refuse_collisions([symbol.name for symbol in self], renames, "@")
        _refuse_collisions(list(self._comdat_names.values()), renames, "the comdat $")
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
        for symbol in self:
            if symbol.name == name:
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
    owners = {renames[name]: name for name in names if name in renames}
    for name in names:
        new = renames.get(name, name)
        if owners.get(new, name) != name:
            raise Refusal(f"{sigil}{owners[new]} and {sigil}{name} would both be named {new}")
