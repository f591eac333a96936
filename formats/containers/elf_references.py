"""Updates the symbols and relocations that point into a rewritten section."""

from collections.abc import Mapping

from formats import text
from formats.containers import elf_file as elf
from formats.containers.elf_file import Elf, Section
from formats.containers.sequence import Contents
from formats.errors import FormatError, Refusal
from formats.light import Any

_PC_BIAS = 8  # a PC-relative addend falls short of its target by up to this


class Moves:
    """Maps a section's old offsets to new ones. From the first change on, only those at the
    start or end of a file have a counterpart."""

    def __init__(self, section: Section, new: Contents) -> None:
        self._section = section
        self._fixed = next(file.start for file in new.files if file.replacement is not None)
        whole = {section.header.sh_size: len(new.data)}
        self._starts = {file.start: file.new_start for file in new.files} | whole
        self._ends = {file.end: file.new_start + file.new_size for file in new.files} | whole

    def start(self, offset: int) -> int:
        return self._find(offset, self._starts)

    def end(self, offset: int) -> int:
        return self._find(offset, self._ends)

    def refusal(self, cause: str) -> Refusal:
        name = text.decode(self._section.name)
        return Refusal(f"section {name} cannot change: {cause}", self._section.part.start)

    def _find(self, offset: int, places: Mapping[int, int]) -> int:
        if offset in places:
            return places[offset]
        if offset <= self._fixed:
            return offset
        raise self.refusal(f"a symbol or relocation points inside it, at {offset:#x}")


class SymbolTable:
    def __init__(self, file: Elf) -> None:
        tables = file.of_type(elf.SHT_SYMTAB)
        if len(tables) > 1:
            raise FormatError("the object has two symbol tables", tables[1].part.start)
        self._file = file
        self._section = tables[0] if tables else None
        self._symbols = file.entries(tables[0], file.layouts.sym) if tables else []

    def defined_names(self) -> set[bytes]:
        if not self._section:
            return set()
        starts = (symbol.st_name for symbol in self._symbols if symbol.st_shndx != elf.SHN_UNDEF)
        return set(self._file.strings(self._section.header.sh_link).read(starts))

    def mend(self, moves: Mapping[int, Moves]) -> None:
        """`moves` is by section index."""
        file = self._file
        relocations = file.of_type(elf.SHT_REL, elf.SHT_RELA, elf.SHT_CREL)
        for section in relocations:
            if section.header.sh_info in moves and section.header.sh_size:
                raise moves[section.header.sh_info].refusal("relocations apply to its bytes")
        inside = {
            number: moves[index] for number, index in enumerate(self._homes()) if index in moves
        }
        if not inside or not self._section:
            return
        for section in relocations:
            self._mend_relocations(section, inside)
        for number, move in inside.items():
            symbol = self._symbols[number]
            value = move.start(symbol.st_value)
            if symbol.st_size:
                symbol.st_size = move.end(symbol.st_value + symbol.st_size) - value
            symbol.st_value = value
        self._section.part.replacement = elf.pack(file.layouts.sym, self._symbols, "a symbol")

    def _homes(self) -> list[int]:
        """The index of each symbol's section, or SHN_UNDEF."""
        tables = self._file.of_type(elf.SHT_SYMTAB_SHNDX)
        extended = self._file.entries(tables[0], self._file.layouts.shndx) if tables else []
        homes = []
        for number, symbol in enumerate(self._symbols):
            if symbol.st_shndx == elf.SHN_XINDEX and number < len(extended):
                homes.append(extended[number])
            else:
                reserved = symbol.st_shndx >= elf.SHN_LORESERVE
                homes.append(elf.SHN_UNDEF if reserved else symbol.st_shndx)
        return homes

    def _mend_relocations(self, section: Section, inside: Mapping[int, Moves]) -> None:
        layouts, kind = self._file.layouts, section.header.sh_type
        if kind == elf.SHT_CREL:
            raise next(iter(inside.values())).refusal("CREL relocations may point into it")
        layout = layouts.rela if kind == elf.SHT_RELA else layouts.rel
        relocations = self._file.entries(section, layout)
        moved = False
        for relocation in relocations:
            number = self._symbol_number(relocation)
            if not (move := inside.get(number)):
                continue
            if kind == elf.SHT_REL:
                raise move.refusal("a relocation with an implicit addend points into it")
            # With such an addend it points at the symbol itself, and moves with that.
            if not -_PC_BIAS <= relocation.r_addend <= 0:
                value = self._symbols[number].st_value
                relocation.r_addend = move.start(value + relocation.r_addend) - move.start(value)
                moved = True
        if moved:
            section.part.replacement = elf.pack(layout, relocations, "a relocation")

    def _symbol_number(self, relocation: Any) -> int:
        info: int = relocation.r_info
        layouts = self._file.layouts
        if layouts.width == 4:
            return info >> 8
        # MIPS64 has separate fields here, with the symbol first in either byte order.
        if self._file.header.e_machine == elf.EM_MIPS and layouts.order == "<":
            return info & 0xFFFFFFFF
        return info >> 32
