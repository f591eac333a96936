"""The sections in which ELF objects carry bitcode."""

from formats.containers import bundle, elf_file, elf_intel, magic, sequence
from formats.containers.elf_file import Elf, Section
from formats.containers.elf_references import Moves, SymbolTable
from formats.containers.splice import Part, Splice
from formats.containers.structs import build
from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk, starting_at

# The object's own code, which an archiver with an LTO plugin indexes in place of the native code.
_HOST = (b".llvmbc", b".llvm.lto")
_OFFLOADING = b".llvm.offloading"  # LLVM 14 appends the triple and the processor
_FAT_BINARIES = (b".hip_fatbin", b".nv_fatbin", b"__nv_relfatbin")
_PREFIXES = (*_HOST, _OFFLOADING, magic.BUNDLE_MAGIC, *_FAT_BINARIES)


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    # Most objects have none of these sections, and a search for the names is far quicker
    # than parsing.
    if not any(name in data for name in _PREFIXES):
        return walk.foreign(data)
    file = Elf(data)
    carriers = [section for section in file.sections if _may_carry_bitcode(section)]
    if not carriers:
        return walk.foreign(data)
    layouts, header = file.layouts, file.header
    head = Part(0, layouts.ehdr.sizeof())
    table_size = len(file.sections) * header.e_shentsize
    table = Part(header.e_shoff, header.e_shoff + table_size, layouts.width)
    splice = Splice(data, [head, table, *(section.part for section in file.sections)], "a section")
    if header.e_type != elf_file.ET_REL or header.e_phnum:
        probe = _Probe()
        _visit(file, carriers, walk._replace(visitor=probe))
        return walk.unsupported(data, "linked ELF") if probe.found else walk.foreign(data)

    visited = _visit(file, carriers, walk)
    if not visited:
        return walk.foreign(data)
    changed = [(section, new) for section, new in visited if section.part.replacement is not None]
    if any(map(_has_code, file.sections)):
        only_devices = bool(changed) and not any(section.name in _HOST for section, _ in changed)
        walk.counters.native.append(only_devices or (walk.host and not changed))
    if not changed:
        return Rewritten(data, {})
    changed += list(elf_intel.rename_symbols(file, changed))
    symbols = SymbolTable(file)
    symbols.mend({section.index: Moves(section, new) for section, new in changed})
    splice.place()
    for section in file.sections:
        section.header.sh_offset = section.part.new_start
    for section, new in changed:
        section.header.sh_size = len(new.data)
    header.e_shoff = table.new_start
    head.replacement = build(layouts.ehdr, header, "the ELF header")
    headers = [section.header for section in file.sections]
    table.replacement = elf_file.pack(layouts.shdr, headers, "a section header")

    renames: dict[bytes, bytes] = {}
    for section, new in changed:
        if section.name in _HOST:
            renames.update(new.renames)
    # The native code keeps its names, so an archive's index has to as well.
    native = symbols.defined_names() if renames else set()
    return Rewritten(splice.join(), {old: renames[old] for old in renames if old not in native})


def _may_carry_bitcode(section: Section) -> bool:
    return section.name.startswith(_PREFIXES) and section.part.new_size > 0


def _has_code(section: Section) -> bool:
    return bool(section.header.sh_flags & elf_file.SHF_EXECINSTR and section.header.sh_size)


def _visit(
    file: Elf, carriers: list[Section], walk: Walk
) -> list[tuple[Section, sequence.Contents]]:
    """Each section with its new contents, but not those that hold only a zero placeholder."""
    visited, sizes = [], elf_intel.Sizes(file)
    for section in carriers:
        old, name, inner = file.contents(section), section.name, walk
        if name.startswith(magic.BUNDLE_MAGIC):
            entry_id = name.removeprefix(magic.BUNDLE_MAGIC)
            name, inner = bundle.entry_name(entry_id), walk._replace(host=bundle.is_host(entry_id))
        compressed = section.header.sh_flags & elf_file.SHF_COMPRESSED
        stated = None if compressed else sizes.files(section)
        with starting_at(section.part.start):
            if compressed:
                walk.child(name).unsupported(old, "compressed ELF section")
                new = sequence.Contents(old, [Part(0, len(old))], {})
            elif stated is None:
                new = sequence.rewrite(old, inner, name, section.header.sh_addralign)
            else:
                new = sequence.rewrite_files(old, stated, inner, name)
                sizes.mend(section, stated)
        section.part.replace(old, new.data)
        if new.files:
            visited.append((section, new))
    return visited


class _Probe:
    """A visitor that only notes whether there is bitcode. Most linked HIP files have none."""

    found = False

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        self.found = True
        return Rewritten(data, {})

    def unsupported(self, member: str, kind: str) -> None:
        self.found = True

    def external(self, path: str, member: str, size: int, listed: object) -> None: ...

    def native(self, member: str, host: bool) -> None: ...

    def trailing(self, member: str, size: int) -> None: ...

    def foreign(self, member: str) -> None: ...
