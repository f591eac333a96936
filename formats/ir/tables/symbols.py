"""The module's globals and comdats, and their names. Compiled, for the loops over all of them."""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.ir.tables.globals import (
    attributes_field,
    convention_field,
    initializer_field,
    is_declaration_field,
    name_fields,
    type_field,
)

from formats import limits
from formats.bitstream.tree import Block, Record
from formats.errors import FormatError, Refusal
from formats.ir.schema import BlockId, Linkage, ModuleCode, Shape, VstCode
from formats.ir.tables.attributes import Key
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.globals import Alias, Function, Global, Variable
from formats.ir.tables.records import chars, require, text
from formats.ir.tables.selection import having_names, starting, where
from formats.ir.tables.types import Type
from formats.ir.tables.values import NEW
from formats.light import Any, Collection, Iterator, Mapping, cached_property, re
from formats.text import decode

entry_code = cython.declare(cython.ulonglong, VstCode.ENTRY)
function_entry_code = cython.declare(cython.ulonglong, VstCode.FNENTRY)
_RESERVED = "llvm."
# The class for each record, and how many fields LLVM insists on after the name.
_KINDS: dict[int, tuple[type[Global], int]] = {
    ModuleCode.GLOBALVAR: (Variable, 6),
    ModuleCode.FUNCTION: (Function, 8),
    ModuleCode.ALIAS: (Alias, 4),
    ModuleCode.IFUNC: (Alias, 4),
    ModuleCode.ALIAS_OLD: (Alias, 3),
}


class Names:
    """Reads names from the string table. They may overlap, so their sum has a limit."""

    def __init__(self, module: ModuleBlock) -> None:
        self.strtab = module.strtab.data
        self.offset = module.block.start
        self.longest = limits.NAME_BYTES
        self.left = limits.STRING_REUSE * module.file_size

    def check(self, record: Record) -> cython.int:
        start: cython.ulonglong = record.get(0)
        size: cython.ulonglong = record.get(1)
        length: cython.ulonglong = len(self.strtab)
        if start > length or size > length - start:
            raise FormatError("a name lies outside the string table", self.offset)
        if size > self.longest or size > self.left:
            raise FormatError("a name, or all names together, are too long", self.offset)
        self.left -= size
        return 0

    def of(self, record: Record) -> str:
        self.check(record)
        return decode(self.strtab[record.get(0) : record.get(0) + record.get(1)])


def _read_globals(module: ModuleBlock, base: cython.Py_ssize_t) -> list[Global]:
    """In the order of their ids, and named if there is a string table."""
    record: Record
    symbol: Global
    fields: cython.Py_ssize_t = 0
    code: cython.ulonglong = 0
    kind: Any = None
    symbols: list[Global] = []
    names: Names = Names(module)
    for item in module.block.items:
        if not isinstance(item, Record):
            continue
        record = item
        if record.code != code:
            code = record.code
            kind, fields = _KINDS.get(code, (None, 0))
        if kind is not None:
            if record.size() < base + fields:
                require(module.block, record, base + fields)
            # Naming the class lets Cython skip the lookup.
            symbol = Function.__new__(Function) if kind is Function else kind.__new__(kind)
            symbol.module, symbol.record, symbol.id = module, record, len(symbols)
            symbol._shift = name_fields - base
            symbol._text = names.strtab
            if base:
                names.check(record)
                symbol._start, symbol._length = record.get(0), record.get(1)
            symbols.append(symbol)
    return symbols


class Symbols:
    def __init__(self, module: ModuleBlock) -> None:
        self._module = module
        self._base = base = name_fields if module.version >= 2 else 0
        self._entries: dict[int, Record] = {}
        self.original = symbols = _read_globals(module, base)
        self.added: list[Global] = []
        self.erased: list[Global] = []
        self._present = list(symbols)
        self._reserved: list[Global] | None = None
        # For a prefix, the globals that have it, by name. Most lookups are of intrinsics.
        self._by_name: dict[str, dict[str, Global]] = {}
        self.former_names: dict[Global, str] = {}
        if not base:
            self._read_symbol_table()
        functions: list[Function] = []
        variables: list[Variable] = []
        aliases: list[Alias] = []
        for symbol in symbols:
            if isinstance(symbol, Function):
                functions.append(symbol)
            elif isinstance(symbol, Variable):
                variables.append(symbol)
            elif isinstance(symbol, Alias):
                aliases.append(symbol)
        self.functions, self.variables, self.aliases = functions, variables, aliases

    def __iter__(self) -> Iterator[Global]:
        return iter(list(self._present))

    def with_prefix(self, prefix: str | tuple[str, ...]) -> list[Global]:
        prefixes = (prefix,) if isinstance(prefix, str) else prefix
        if not all([each.startswith(_RESERVED) for each in prefixes]):  # noqa: C419
            return starting(self._present, prefixes)
        # Rules ask for families of intrinsics over and over.
        if self._reserved is None:
            self._reserved = starting(self._present, (_RESERVED,))
        return starting(self._reserved, prefixes)

    # Its name in the first release.
    named = with_prefix

    def with_names(self, names: Collection[str]) -> list[Global]:
        are_reserved = all([name.startswith(_RESERVED) for name in names])  # noqa: C419
        return having_names(self.with_prefix(_RESERVED) if are_reserved else self._present, names)

    def with_convention(self, convention: cython.ulonglong) -> list[Function]:
        return [f for f in self.functions if _field(f, convention_field) == convention]

    def with_linkage(self, linkage: int) -> list[Global]:
        return where(self._present, lambda symbol: symbol.linkage == linkage)

    def stating(self, shape: Shape, name: str) -> list[Global]:
        """The functions or the variables, by their shape, whose field of this name is not 0."""
        s: Global
        field: cython.Py_ssize_t = shape.position(name)
        among = self.functions if shape is ModuleCode.FUNCTION else self.variables
        return [s for s in among if field - s._shift < s.record.size() and s._get(field)]

    def functions_with(self, keys: Collection[Key], on_parameters: bool) -> list[Function]:
        """The functions with one of these attributes, on a parameter or on themselves."""
        lists = self._module.attributes.lists_with(keys, on_parameters)
        return [f for f in self.functions if _field(f, attributes_field) in lists] if lists else []

    def definitions(self) -> list[Function]:
        return [f for f in self.functions if not _field(f, is_declaration_field)]

    def initializers(self, first: cython.ulonglong, end: cython.ulonglong) -> dict[Variable, int]:
        """The id of each variable's initialiser, unless it lies from `first` up to `end`."""
        found = {}
        for variable in self.variables:
            stated: cython.ulonglong = _field(variable, initializer_field)
            if stated and not first < stated <= end:
                found[variable] = stated - 1
        return found

    def functions_by_space(self) -> dict[int, list[Global]]:
        function: Function
        found: dict[int, list[Global]] = {}
        run: list[Global] = []
        program_space: cython.ulonglong = self._module.layout.program_space
        last: cython.ulonglong = 0
        for function in self.functions:
            if not run or function._stated_space(program_space) != last:
                last = function._stated_space(program_space)
                run = found.setdefault(last, [])
            run.append(function)
        return found

    def move(self, symbols: list[Global], space: int) -> None:
        """`move_to` for many."""
        any_moved: cython.bint = False
        for symbol in symbols:
            if isinstance(symbol, Function):
                any_moved |= cython.cast(Function, symbol)._state_space(space)
            else:
                symbol.move_to(space)
        if any_moved:
            self._module.retyped()

    def stated_types(self, functions: list[Function], ids: Operands) -> None:
        """Adds the type id in each one's record: that of its signature, or of a pointer to it."""
        for function in functions:
            ids.push(_field(function, type_field))

    def types_stated(self) -> list[int]:
        """Those ids for all globals, each once."""
        return list({_field(symbol, type_field): None for symbol in self._present})

    def attribute_lists(self) -> set[int]:
        """Those that functions and variables have."""
        lists = {_field(function, attributes_field) for function in self.functions}
        return lists | {variable.attribute_list for variable in self.variables}

    @property
    def renames(self) -> dict[str, str]:
        """From the name that each renamed global had when it was read, to its name now."""
        return {old: symbol.name for symbol, old in self.former_names.items()}

    def _read_symbol_table(self) -> None:
        record: Record
        for block in self._module.find_blocks(BlockId.VALUE_SYMTAB):
            for record in block.records:
                if record.code in (entry_code, function_entry_code):
                    if record.size() < _name_start(record):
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

    def comdat_names(self) -> set[str]:
        return set(self._comdat_names.values())

    def rename(self, names: Mapping[Global, str]) -> None:
        """Renames all at once, so that names can trade places. Comdats of the same name follow."""
        if not names:
            return
        renames = {symbol.name: name for symbol, name in names.items()}
        taken = self.with_names({*renames, *names.values()})
        _refuse_collisions([symbol.name for symbol in taken], renames, "@")
        _refuse_collisions(list(self._comdat_names.values()), renames, "the comdat $")
        for record in self._module.records.get(ModuleCode.ASM, ()):
            for name in sorted(renames.keys() & set(re.split(r"[^\w.$]+", record.text()))):
                raise Refusal(f"@{name} has to be renamed, but the module's assembly names it")
        self._module.touch()
        self._module.symbols_changed = True
        for symbol, name in names.items():
            self.former_names.setdefault(symbol, symbol.name)
            self._name(symbol, name)
        self._list_names(renames, names)
        for record, old in self._comdat_names.items():
            self._comdat_names[record] = renames.get(old, old)
            if old in renames and self._base:
                record.ops[:2] = self._module.strtab.add(renames[old])
            elif old in renames:
                new = chars(renames[old])
                record.ops[1 : 2 + record.ops[1]] = [len(new), *new]

    def _name(self, symbol: Global, name: str) -> None:
        if not (symbol.name.startswith(_RESERVED) and name.startswith(_RESERVED)):
            self._reserved = None
        symbol.name = name
        if self._base:
            offset, size = self._module.strtab.add(name)
            symbol.record.set(0, offset)
            symbol.record.set(1, size)
            return
        if symbol.id not in self._entries:
            block = self._module.find_block(BlockId.VALUE_SYMTAB)
            if block is None:
                block = self._module.add_block(Block(BlockId.VALUE_SYMTAB, []))
            self._entries[symbol.id] = Record(VstCode.ENTRY, [symbol.id])
            block.items.append(self._entries[symbol.id])
        entry = self._entries[symbol.id]
        entry.ops[_name_start(entry) :] = chars(name)

    def _find(self, name: str) -> Global | None:
        prefix = _RESERVED if name.startswith(_RESERVED) else ""
        if prefix not in self._by_name:
            self._by_name[prefix] = {symbol.name: symbol for symbol in self.with_prefix(prefix)}
        return self._by_name[prefix].get(name)

    def _list_names(self, freed: Collection[str], named: Collection[Global] = ()) -> None:
        for by_name in self._by_name.values():
            for name in freed:
                by_name.pop(name, None)
            by_name.update({symbol.name: symbol for symbol in named})

    def declare(self, name: str, type: Type) -> Function:
        """The function of this name and type, declared if the module has none."""
        module = self._module
        if symbol := self._find(name):
            if isinstance(symbol, Function) and symbol.value_type is type:
                return symbol
            raise Refusal(f"cannot declare {symbol}: the name is taken")
        # Every reader takes the ten fields of LLVM 3.2; the oldest only with a pointer type.
        if module.version < 2 and (module.stated_release or 0) < 4:
            type = module.types.pointer(type, module.layout.program_space)
        fields = [type.id, 0, 1, Linkage.EXTERNAL, *[0] * 6]
        record = Record(ModuleCode.FUNCTION, [0] * self._base + fields)
        function = Function(module, record, NEW + len(module.added_values), name)
        self.functions.append(function)
        self._add(function)
        return function

    def copy(self, variable: Variable, name: str) -> Variable:
        """Adds a variable that is like another in all but its name."""
        module = self._module
        if self._find(name):
            raise Refusal(f"cannot add @{name}: the name is taken")
        record = Record(ModuleCode.GLOBALVAR, list(variable.record.ops))
        copy = Variable(module, record, NEW + len(module.added_values), name)
        self.variables.append(copy)
        self._add(copy)
        return copy

    def _add(self, symbol: Global) -> None:
        module = self._module
        module.touch()
        module.symbols_changed = True
        module.added_values.append(symbol)
        self.added.append(symbol)
        self._present.append(symbol)
        if self._reserved is not None and symbol.name.startswith(_RESERVED):
            self._reserved.append(symbol)
        self._name(symbol, symbol.name)
        self._list_names((), [symbol])

    def free_name(self, name: str) -> str:
        """This name, with a number after it if it is taken."""
        number = 0
        while self._find(free := f"{name}.{number}" if number else name):
            number += 1
        return free

    def make_definition(self, function: Function) -> None:
        """For an added declaration that is about to get the module's last body."""
        function._set(is_declaration_field, 0)
        block = self._module.find_block(BlockId.VALUE_SYMTAB)
        if block and self._module.single(ModuleCode.VSTOFFSET):
            if self._base:
                block.items.append(Record(VstCode.FNENTRY, [function.id, 0]))
            else:
                self._entries[function.id].code = VstCode.FNENTRY
                self._entries[function.id].ops.insert(1, 0)

    def erase(self, *symbols: Function | Variable) -> None:
        """Erases declarations or variables, and frees their names. Their uses have to go too."""
        kept: Global
        module = self._module
        for symbol in symbols:
            if isinstance(symbol, Function) and not symbol.is_declaration:
                raise ValueError(f"{symbol} is defined, and only a declaration can be erased")
        for symbol in symbols:
            module.touch()
            module.symbols_changed = True
            module.types.released.add(_field(symbol, type_field))
            module.attributes.released.add(symbol.attribute_list)
            self._list_names([symbol.name])
            self.former_names.pop(symbol, None)
            self.erased += [symbol] * (symbol.id < NEW)
            cython.cast(Global, symbol).is_erased = True
        lists: list[Any] = [self.functions, self.variables, self._present, self.added]
        for listed in (*lists, self._reserved or []) if symbols else ():
            listed[:] = [kept for kept in listed if not kept.is_erased]

    def erase_aliases(self, aliases: Collection[Alias]) -> None:
        """Frees their names. `Module.erase_aliases` mends their uses too."""
        gone = set(aliases)
        self._module.touch()
        self._module.symbols_changed = True
        self.aliases = [alias for alias in self.aliases if alias not in gone]
        self._present = [symbol for symbol in self._present if symbol not in gone]
        self._reserved = None
        for alias in aliases:
            self._list_names([alias.name])
            self.former_names.pop(alias, None)
        self.erased += aliases


def _field(symbol: Global, field: cython.Py_ssize_t) -> cython.ulonglong:
    return symbol._get(field)


def _name_start(entry: Record) -> cython.Py_ssize_t:
    return 2 if entry.code == function_entry_code else 1


def _refuse_collisions(names: list[str], renames: Mapping[str, str], sigil: str) -> None:
    present = set(names)
    owners: dict[str, str] = {}
    for old, new in renames.items():
        if old in present:
            other = owners.setdefault(new, new if new in present and new not in renames else old)
            if other != old:
                raise Refusal(f"{sigil}{old} and {sigil}{other} would both be named {new}")
