"""Values, and the globals among them. Compiled, since a library has tens of thousands."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import cython
from cython.cimports.formats.bitstream.tree import Block, Record

from formats import limits
from formats.errors import FormatError
from formats.ir.attributes import Attributes
from formats.ir.codes import Cast, Linkage, ModuleCode, VstCode
from formats.ir.records import require
from formats.ir.resolve import UNKNOWN_TYPE
from formats.ir.types import Type

if TYPE_CHECKING:
    from formats.ir.module import Module

function_space = cython.declare(cython.Py_ssize_t, 16)
# What linker_private and linker_private_weak are read as.
_OLD_LINKAGES = {13: Linkage.PRIVATE, 14: Linkage.PRIVATE}


class Value:
    """A global or a constant. There is one object for each, so `is` compares them."""

    def __init__(self, module: "Module", record: Record, id: int) -> None:
        self.module = module
        self.record = record
        self.id = id

    @property
    def type(self) -> Type:
        raise NotImplementedError

    @property
    def cast_source(self) -> "tuple[int, Value] | None":
        """The opcode and the operand, if this is a cast."""
        return None

    def strip_casts(self, address_spaces: bool = True) -> "Value":
        """The value under any bitcasts, and under addrspacecasts unless told otherwise."""
        opcodes = (Cast.BITCAST, Cast.ADDRSPACECAST) if address_spaces else (Cast.BITCAST,)
        value = self
        for _ in range(limits.CAST_DEPTH):
            cast = value.cast_source
            if not cast or cast[0] not in opcodes:
                return value
            value = cast[1]
        raise FormatError(f"casts nest more than {limits.CAST_DEPTH} deep", self.module.block.start)


class Global(Value):
    """Fields count from after the name, which leads a record where there is a string table."""

    _LINKAGE = 3

    def __init__(self, module: "Module", record: Record, id: int, base: int, name: str) -> None:
        self.module = module
        self.record = record
        self.id = id
        self._base = base
        self.name = name

    def __str__(self) -> str:
        return f"@{self.name or self.id}"

    def _get(self, field: cython.Py_ssize_t) -> int:
        return int(self.record.get(self._base + field))

    def _set(self, field: cython.Py_ssize_t, value: cython.ulonglong) -> cython.int:
        self.module.revision += 1
        return self.record.set(self._base + field, value)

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
    def _pointer_space(self) -> int:
        return self.module.types[self._get(0)].space or 0

    @property
    def space(self) -> int:
        return self._pointer_space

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
    @property
    def _has_pointer_type(self) -> bool:
        return not self._get(1) & 2

    @property
    def space(self) -> int:
        return self._pointer_space if self._has_pointer_type else self._get(1) >> 2

    def move_to(self, space: int) -> None:
        if self._has_pointer_type:
            Global.move_to(self, space)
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
    @property
    def _has_pointer_type(self) -> bool:
        return not self.module.types[self._get(0)].is_function

    @property
    def space(self) -> int:
        if self._base + function_space < self.record.size():
            return self._get(function_space)
        return self.module.layout.program_space

    def move_to(self, space: int) -> None:
        """A record from before LLVM 8 has no space of its own, and follows the layout."""
        if self._base + function_space < self.record.size():
            self._set(function_space, space)

    @property
    def stated_type(self) -> int:
        return self._get(0)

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
    def attribute_list(self) -> int:
        return self._get(4)

    @property
    def attributes(self) -> Attributes:
        return self.module.attributes[self._get(4)]

    @attributes.setter
    def attributes(self, attributes: Attributes) -> None:
        self._set(4, self.module.attributes.intern(attributes))


class Alias(Global):
    """An alias, or an ifunc, whose `target` is its resolver."""

    _TARGET = 2

    @property
    def is_ifunc(self) -> bool:
        return bool(self.record.code == ModuleCode.IFUNC)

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


class OldAlias(Alias):
    _LINKAGE = 2
    _TARGET = 1

    @property
    def _has_pointer_type(self) -> bool:
        return True

    @property
    def space(self) -> int:
        return self._pointer_space

    def move_to(self, space: int) -> None:
        Global.move_to(self, space)


# The class for each record, and how many fields LLVM insists on.
KINDS: dict[int, tuple[type[Global], int]] = {
    ModuleCode.GLOBALVAR: (Variable, 6),
    ModuleCode.FUNCTION: (Function, 8),
    ModuleCode.ALIAS: (Alias, 4),
    ModuleCode.IFUNC: (Alias, 4),
    ModuleCode.ALIAS_OLD: (OldAlias, 3),
}


def read_globals(module: "Module", base: cython.Py_ssize_t) -> list[Global]:
    """In the order of their ids, and named if there is a string table."""
    record: Record
    symbol: Global
    fields: cython.Py_ssize_t = 0
    code: cython.ulonglong = 0
    kind: Any = None
    symbols: list[Global] = []
    names: Names = Names(module)
    for record in module.block.records:
        if record.code != code:
            code = record.code
            kind, fields = KINDS.get(code, (None, 0))
        if kind is not None:
            if record.size() < base + fields:
                require(module.block, record, base + fields)
            # Naming the class lets Cython skip the lookup.
            symbol = Function.__new__(Function) if kind is Function else kind.__new__(kind)
            symbol.module, symbol.record, symbol.id, symbol._base = (
                module,
                record,
                len(symbols),
                base,
            )
            symbol.name = names.of(record) if base else ""
            symbols.append(symbol)
    return symbols


def by_kind(symbols: list[Global]) -> tuple[list[Function], list[Variable], list[Alias]]:
    others = [symbol for symbol in symbols if not isinstance(symbol, Function)]
    return (
        [symbol for symbol in symbols if isinstance(symbol, Function)],
        [symbol for symbol in others if isinstance(symbol, Variable)],
        [symbol for symbol in others if isinstance(symbol, Alias)],
    )


def definitions(functions: list[Function]) -> list[Function]:
    return [function for function in functions if not function._get(2)]


def with_convention(functions: list[Function], convention: cython.ulonglong) -> list[Function]:
    return [f for f in functions if f._get(1) == convention]


def with_prefix(symbols: list[Global], prefix: str | tuple[str, ...]) -> list[Global]:
    return [symbol for symbol in symbols if symbol.name.startswith(prefix)]


def with_names(symbols: list[Global], names: Collection[str]) -> list[Global]:
    return [symbol for symbol in symbols if symbol.name in names]


class Names:
    """Reads names from the string table. They may overlap, so their sum has a limit."""

    def __init__(self, module: "Module") -> None:
        self.strtab = module.strtab.data
        self.offset = module.block.start
        self.longest = limits.NAME_BYTES
        self.left = limits.STRING_REUSE * module.file.size

    def of(self, record: Record) -> str:
        start: cython.ulonglong = record.get(0)
        size: cython.ulonglong = record.get(1)
        length: cython.ulonglong = len(self.strtab)
        if start > length or size > length - start:
            raise FormatError("a name lies outside the string table", self.offset)
        if size > self.longest or size > self.left:
            raise FormatError("a name, or all names together, are too long", self.offset)
        self.left -= size
        characters: cython.p_const_char = self.strtab
        name: str = characters[start : start + size].decode("utf-8", "surrogateescape")
        return name


def point_at_bodies(
    symtab: Block, functions: list[Function], bodies: list[Block], origin: cython.Py_ssize_t
) -> None:
    """Gives each FNENTRY the words from the byte `origin` to where its body was written."""
    function: Function
    body: Block
    record: Record
    written = {}
    for function, body in zip(functions, bodies, strict=True):
        written[function.id] = (body.written_at - origin) // 4
    for record in symtab.by_code().get(VstCode.FNENTRY, ()):
        if record.size() < 2:
            require(symtab, record, 2)
        record.set(1, written.get(record.get(0), record.get(1)))
