"""Functions, variables and aliases. Compiled, since a library has tens of thousands."""

import cython
from cython.cimports.formats.bitstream.tree import Record
from cython.cimports.formats.ir.tables.type_table import TypeTable

from formats import limits
from formats.errors import FormatError
from formats.ir.schema import Linkage, ModuleCode, Shape, TypeCode
from formats.ir.schema.module import EXPLICIT_TYPE
from formats.ir.tables.attributes import Attributes
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.types import Type
from formats.ir.tables.values import Value
from formats.text import encode

# Positions count the two fields of the name, which only modules with a string table have.
name_fields = type_field = ModuleCode.FUNCTION.position("type")
convention_field = ModuleCode.FUNCTION.position("calling_conv")
is_declaration_field = ModuleCode.FUNCTION.position("is_declaration")
attributes_field = ModuleCode.FUNCTION.position("attributes")
initializer_field = ModuleCode.GLOBALVAR.position("initializer")
space_field = cython.declare(cython.Py_ssize_t, ModuleCode.FUNCTION.position("address_space"))
flags_field = cython.declare(cython.Py_ssize_t, ModuleCode.GLOBALVAR.position("flags"))
alias_space_field = cython.declare(cython.Py_ssize_t, ModuleCode.ALIAS.position("address_space"))
_SECTION = ModuleCode.GLOBALVAR.position("section")
_EXTERNALLY_INITIALIZED = ModuleCode.GLOBALVAR.position("externally_initialized")
_THREAD_LOCAL = ModuleCode.GLOBALVAR.position("thread_local")
_VARIABLE_ATTRIBUTES = ModuleCode.GLOBALVAR.position("attributes")
_UNNAMED_ADDR = ModuleCode.FUNCTION.position("unnamed_addr")
_COMDAT = ModuleCode.FUNCTION.position("comdat")
_ALIASES = (ModuleCode.ALIAS, ModuleCode.IFUNC, ModuleCode.ALIAS_OLD)
_TARGET: dict[int, int] = {code: code.position("target") for code in _ALIASES}
_DLL_STORAGE: dict[int, int] = {
    code: code.position("dll_storage_class") for code in (ModuleCode.GLOBALVAR, ModuleCode.FUNCTION)
}
_GLOBALS = (ModuleCode.GLOBALVAR, ModuleCode.FUNCTION, *_ALIASES)
_LINKAGE: dict[int, int] = {code: code.position("linkage") for code in _GLOBALS}
_VISIBILITY: dict[int, int] = {code: code.position("visibility") for code in _GLOBALS}
_HIDDEN = _GLOBALLY_UNNAMED = 1

function_type = cython.declare(cython.ulonglong, TypeCode.FUNCTION)
old_alias = cython.declare(cython.ulonglong, ModuleCode.ALIAS_OLD)
explicit_type = cython.declare(cython.ulonglong, EXPLICIT_TYPE)
# What linker_private and linker_private_weak are read as.
_OLD_LINKAGES = {13: Linkage.PRIVATE, 14: Linkage.PRIVATE}


class Global(Value):
    """The setters change the global alone. `Module` has the edits that also mend its uses.

    Its name is `_length` bytes of `_text`, from `_start` on. Most are never asked for as a string.
    """

    def __init__(self, module: ModuleBlock, record: Record, id: int, name: str) -> None:
        self.module: ModuleBlock = module
        self.record = record
        self.id = id
        self._shift = 0 if module.version >= 2 else name_fields
        self._name: str | None = None
        self._text: bytes = b""
        self._start: int = 0
        self._length: int = 0
        self.name = name
        self.is_erased = False

    @property
    def name(self) -> str:
        if self._name is None:
            characters: cython.p_const_char = self._text
            start: cython.Py_ssize_t = self._start
            self._name = characters[start : start + self._length].decode("utf-8", "surrogateescape")
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name, self._text = name, encode(name)
        self._start, self._length = 0, len(self._text)

    def __str__(self) -> str:
        return f"@{self.name or self.id}"

    def _get(self, field: cython.Py_ssize_t) -> cython.ulonglong:
        return self.record.get(field - self._shift)

    def _set(self, field: cython.Py_ssize_t, value: cython.ulonglong) -> cython.int:
        self.module.revision += 1
        return self.record.set(field - self._shift, value)

    def _has_pointer_type(self, types: TypeTable) -> cython.bint:
        """Before LLVM 3.7 the record has the pointer's type, not that of what it points to."""
        raise NotImplementedError

    def _stated_space(self, program_space: cython.ulonglong) -> cython.ulonglong:
        raise NotImplementedError

    def type_id(self, types: TypeTable, program_space: cython.ulonglong) -> cython.ulonglong:
        stated: cython.ulonglong = self._get(type_field)
        if not self._has_pointer_type(types):
            return types.pointer(stated, self._stated_space(program_space))
        if isinstance(self, Function):
            return types.pointer(types.pointee(stated), self._stated_space(program_space))
        return stated

    @property
    def type(self) -> Type:
        types = self.module.types
        return types[self.type_id(types.table, self.module.layout.program_space)]

    @property
    def value_type(self) -> Type:
        types = self.module.types
        type = types[self._get(type_field)]
        return (type.pointee or type) if self._has_pointer_type(types.table) else type

    @value_type.setter
    def value_type(self, type: Type) -> None:
        self._state_type(type, self.space)

    def _state_type(self, type: Type, space: int) -> None:
        types = self.module.types
        if self._has_pointer_type(types.table):
            type = types.pointer(type, space)
        types.released.add(self._get(type_field))
        self.module.retyped()
        self._set(type_field, type.id)

    @property
    def space(self) -> int:
        if self._has_pointer_type(self.module.types.table):
            return self.type.space or 0
        return int(self._stated_space(0))

    def move_to(self, space: int) -> None:
        self._state_type(self.value_type, space)

    @property
    def is_declaration(self) -> bool:
        return False

    @property
    def attribute_list(self) -> int:
        return 0

    @property
    def linkage(self) -> int:
        linkage = int(self._get(_LINKAGE[self.record.code]))
        return _OLD_LINKAGES.get(linkage, linkage)

    @linkage.setter
    def linkage(self, linkage: int) -> None:
        self.module.symbols_changed = True
        self._set(_LINKAGE[self.record.code], linkage)

    def clear(self, shape: Shape, name: str) -> None:
        """Sets a field that `Symbols.stating` has found to 0."""
        self._set(shape.position(name), 0)

    @property
    def visibility(self) -> int:
        field = _VISIBILITY[self.record.code]
        return int(self._get(field)) if field - self._shift < self.record.size() else 0

    @visibility.setter
    def visibility(self, visibility: int) -> None:
        self.module.symbols_changed = True
        self._set(_VISIBILITY[self.record.code], visibility)

    @property
    def is_hidden(self) -> bool:
        return self.visibility == _HIDDEN

    def unhide(self) -> bool:
        """Gives a hidden one the default visibility, and tells whether it was hidden."""
        if is_hidden := self.is_hidden:
            self.visibility = 0
        return is_hidden

    @property
    def is_dllimport(self) -> bool:
        field = _DLL_STORAGE.get(self.record.code)
        return bool(field and field - self._shift < self.record.size() and self._get(field) == 1)


class Variable(Global):
    def _has_pointer_type(self, types: TypeTable) -> cython.bint:
        return not self._get(flags_field) & explicit_type

    def _stated_space(self, program_space: cython.ulonglong) -> cython.ulonglong:
        return self._get(flags_field) >> 2

    def move_to(self, space: int) -> None:
        if self._has_pointer_type(self.module.types.table):
            Global.move_to(self, space)
        else:
            self.module.retyped()
            self._set(flags_field, space << 2 | self._get(flags_field) & 3)

    @property
    def is_declaration(self) -> bool:
        return not self._get(initializer_field)

    @property
    def attribute_list(self) -> int:
        stated = _VARIABLE_ATTRIBUTES - self._shift < self.record.size()
        return int(self._get(_VARIABLE_ATTRIBUTES)) if stated else 0

    @property
    def is_constant(self) -> bool:
        return bool(self._get(flags_field) & 1)

    @property
    def is_thread_local(self) -> bool:
        stated = _THREAD_LOCAL - self._shift < self.record.size()
        return bool(stated and self._get(_THREAD_LOCAL))

    @property
    def is_externally_initialized(self) -> bool:
        stated = _EXTERNALLY_INITIALIZED - self._shift < self.record.size()
        return bool(stated and self._get(_EXTERNALLY_INITIALIZED))

    @property
    def initializer_id(self) -> int | None:
        return None if self.is_declaration else int(self._get(initializer_field) - 1)

    @property
    def initializer(self) -> Value | None:
        id = self.initializer_id
        return None if id is None else self.module.value(id)

    @initializer.setter
    def initializer(self, value: Value) -> None:
        self._set(initializer_field, value.module_id + 1)

    def make_declaration(self) -> None:
        self.linkage = Linkage.EXTERNAL
        self._set(initializer_field, 0)

    @property
    def section(self) -> str:
        index, sections = int(self._get(_SECTION)), self.module.sections
        return sections[index - 1] if 0 < index <= len(sections) else ""


class Function(Global):
    """A record from before LLVM 8 has no address space of its own, and follows the layout."""

    def _has_pointer_type(self, types: TypeTable) -> cython.bint:
        return types.code(self._get(type_field)) != function_type

    def _stated_space(self, program_space: cython.ulonglong) -> cython.ulonglong:
        stated: cython.bint = space_field - self._shift < self.record.size()
        return self._get(space_field) if stated else program_space

    @property
    def space(self) -> int:
        return int(self._stated_space(self.module.layout.program_space))

    def _state_space(self, space: cython.ulonglong) -> cython.bint:
        """Whether the record has room for it."""
        stated: cython.bint = space_field - self._shift < self.record.size()
        if stated:
            self.record.set(space_field - self._shift, space)
        return stated

    def move_to(self, space: int) -> None:
        if self._state_space(space):
            self.module.retyped()

    @property
    def has_unnamed_addr(self) -> bool:
        """Whether no module can tell its address from that of a copy."""
        is_stated = _UNNAMED_ADDR - self._shift < self.record.size()
        return bool(is_stated and self._get(_UNNAMED_ADDR) == _GLOBALLY_UNNAMED)

    def leave_comdat(self) -> None:
        if _COMDAT - self._shift < self.record.size():
            self.module.symbols_changed = True
            self._set(_COMDAT, 0)

    @property
    def parameters(self) -> list[Type]:
        return self.value_type.parts[1:]

    @property
    def convention(self) -> int:
        return int(self._get(convention_field))

    @convention.setter
    def convention(self, convention: int) -> None:
        self._set(convention_field, convention)

    @property
    def is_declaration(self) -> bool:
        return bool(self._get(is_declaration_field))

    @property
    def attribute_list(self) -> int:
        return int(self._get(attributes_field))

    @property
    def attributes(self) -> Attributes:
        return self.module.attributes[self.attribute_list]

    @attributes.setter
    def attributes(self, attributes: Attributes) -> None:
        self._set(attributes_field, self.module.attributes.replace(self.attribute_list, attributes))


class Alias(Global):
    """An alias, or an ifunc, whose `target` is its resolver."""

    def _has_pointer_type(self, types: TypeTable) -> cython.bint:
        return self.record.code == old_alias

    def _stated_space(self, program_space: cython.ulonglong) -> cython.ulonglong:
        return self._get(alias_space_field)

    def move_to(self, space: int) -> None:
        if self._has_pointer_type(self.module.types.table):
            Global.move_to(self, space)
        else:
            self.module.retyped()
            self._set(alias_space_field, space)

    @property
    def is_ifunc(self) -> bool:
        return bool(self.record.code == ModuleCode.IFUNC)

    @property
    def target(self) -> Value:
        return self.module.value(self._get(_TARGET[self.record.code]))

    @target.setter
    def target(self, value: Value) -> None:
        self._set(_TARGET[self.record.code], value.module_id)


def strip_aliases(value: Value) -> Value:
    """The value under any constant casts and aliases."""
    if isinstance(value, Global) and not isinstance(value, Alias):
        return value
    for _ in range(limits.CAST_DEPTH):
        value = value.strip_casts()
        if not isinstance(value, Alias) or value.is_ifunc:
            return value
        value = value.target
    raise FormatError(f"aliases nest more than {limits.CAST_DEPTH} deep", value.module.block.start)
