"""ELF's structures in each class and byte order, and a file's sections."""

from collections.abc import Sequence
from dataclasses import dataclass

from construct import Array, Bytes, FormatField, Struct, this

from formats.containers.slices import StringTable, cut
from formats.containers.splice import Part
from formats.containers.structs import build, parse
from formats.errors import FormatError
from formats.light import Any, NamedTuple, cache

ET_REL = 1
EM_MIPS = 8
SHT_NULL, SHT_SYMTAB, SHT_RELA, SHT_NOBITS, SHT_REL, SHT_SYMTAB_SHNDX = 0, 2, 4, 8, 9, 18
SHT_CREL = 0x40000014
SHF_EXECINSTR, SHF_COMPRESSED = 0x4, 0x800
SHN_UNDEF, SHN_LORESERVE, SHN_XINDEX = 0, 0xFF00, 0xFFFF

_WIDTHS = {b"\1": 4, b"\2": 8}
_ORDERS = {b"\1": "<", b"\2": ">"}


class Layouts(NamedTuple):
    width: int
    order: str
    ehdr: Any
    shdr: Any
    sym: Any
    shndx: Any
    xword: Any
    rel: Any
    rela: Any


@cache
def _layouts(width: int, order: str) -> Layouts:
    byte, half, word, xword = (FormatField(order, code) for code in "BHLQ")
    addr, signed = (FormatField(order, code) for code in ("Qq" if width == 8 else "Ll"))
    ehdr = Struct(
        "e_ident" / Bytes(16),
        "e_type" / half,
        "e_machine" / half,
        "e_version" / word,
        "e_entry" / addr,
        "e_phoff" / addr,
        "e_shoff" / addr,
        "e_flags" / word,
        "e_ehsize" / half,
        "e_phentsize" / half,
        "e_phnum" / half,
        "e_shentsize" / half,
        "e_shnum" / half,
        "e_shstrndx" / half,
    )
    shdr = Struct(
        "sh_name" / word,
        "sh_type" / word,
        "sh_flags" / addr,
        "sh_addr" / addr,
        "sh_offset" / addr,
        "sh_size" / addr,
        "sh_link" / word,
        "sh_info" / word,
        "sh_addralign" / addr,
        "sh_entsize" / addr,
    )
    extent = ("st_value" / addr, "st_size" / addr)
    kind = ("st_info" / byte, "st_other" / byte, "st_shndx" / half)
    sym = Struct("st_name" / word, *(kind + extent if width == 8 else extent + kind))
    rel = ("r_offset" / addr, "r_info" / addr)
    rela = Struct(*rel, "r_addend" / signed)
    return Layouts(width, order, ehdr, shdr, sym, word, xword, Struct(*rel), rela)


@cache
def _table(entry: Any) -> Any:
    # An object can have tens of thousands of sections and symbols.
    return Array(this.count, entry).compile()


def pack(entry: Any, entries: Sequence[Any], what: str) -> bytes:
    return build(_table(entry), entries, what, count=len(entries))


@dataclass(slots=True)
class Section:
    index: int
    name: bytes
    header: Any
    part: Part


class Elf:
    def __init__(self, data: bytes) -> None:
        if data[4:5] not in _WIDTHS or data[5:6] not in _ORDERS:
            raise FormatError("the ELF class or byte order is not known", 4)
        self.data = data
        self.layouts = _layouts(_WIDTHS[data[4:5]], _ORDERS[data[5:6]])
        self.header = parse(self.layouts.ehdr, data, 0, "the ELF header")
        self.sections: list[Section] = []
        if self.header.e_shoff:
            self._read_sections()

    def _read_sections(self) -> None:
        at, what = self.header.e_shoff, "the section header table"
        # A count or an index that is too large for the ELF header is stored in section 0.
        zero = parse(self.layouts.shdr, self.data, at, what)
        if self.header.e_shentsize != self.layouts.shdr.sizeof():
            raise FormatError(f"{what} has entries of the wrong size", at)
        count = self.header.e_shnum or zero.sh_size
        headers = parse(_table(self.layouts.shdr), self.data, at, what, count=count)
        for index, header in enumerate(headers):
            start = min(header.sh_offset, len(self.data))
            empty = header.sh_type in (SHT_NULL, SHT_NOBITS) or not header.sh_size
            end = start if empty else header.sh_offset + header.sh_size
            self.sections.append(Section(index, b"", header, Part(start, end, header.sh_addralign)))
        index = zero.sh_link if self.header.e_shstrndx == SHN_XINDEX else self.header.e_shstrndx
        if index != SHN_UNDEF:
            names = self.strings(index).read(section.header.sh_name for section in self.sections)
            for section, name in zip(self.sections, names, strict=True):
                section.name = name

    def of_type(self, *types: int) -> list[Section]:
        return [section for section in self.sections if section.header.sh_type in types]

    def contents(self, section: Section) -> bytes:
        part = section.part
        return cut(self.data, part.start, part.end - part.start, "a section")

    def entries(self, section: Section, entry: Any) -> Any:
        contents = self.contents(section)
        count, rest = divmod(len(contents), entry.sizeof())
        if rest:
            raise FormatError("a section ends within one of its entries", section.part.start)
        return parse(_table(entry), contents, 0, "a section", count=count)

    def strings(self, index: int) -> StringTable:
        if index >= len(self.sections):
            raise FormatError(f"there is no section {index} to hold names", self.header.e_shoff)
        section = self.sections[index]
        return StringTable(self.contents(section), section.part.start, self.data)
