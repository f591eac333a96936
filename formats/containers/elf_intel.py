"""The sections in which Intel's offload bundler describes an object's bundle sections.

`.tgtsym` lists the symbols that each target defines, as `TARGET.NAME` and a zero byte. Older
releases also have `__CLANG_OFFLOAD_BUNDLE_SIZE__TARGET`, with the size of each file in that
target's section. `ld -r` concatenates both.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from formats import text
from formats.containers import elf_file, magic
from formats.containers.elf_file import Elf, Section
from formats.containers.sequence import Contents
from formats.containers.splice import Part
from formats.errors import FormatError, Refusal

_SYMBOLS = b".tgtsym"
_SIZES = b"__CLANG_OFFLOAD_BUNDLE_SIZE__"


class Sizes:
    """The size sections. The unbundler splits a bundle section by them alone, so we do too."""

    def __init__(self, file: Elf) -> None:
        self._file = file
        waiting: dict[bytes, list[Section]] = {}
        for section in reversed(file.sections):
            if section.name.startswith(_SIZES):
                name = magic.BUNDLE_MAGIC + section.name.removeprefix(_SIZES)
                waiting.setdefault(name, []).append(section)
        # By the index of the bundle section. Those of one name pair up in order.
        self._sections = {
            s.index: waiting[s.name].pop() for s in file.sections if waiting.get(s.name)
        }

    def files(self, bundle: Section) -> list[Part] | None:
        """The files in a bundle section, if their sizes are stated."""
        if not (section := self._sections.get(bundle.index)):
            return None
        _require_plain(section)
        ends = [0, *accumulate(self._file.entries(section, self._file.layouts.xword))]
        data = self._file.contents(bundle)
        if ends[-1] > len(data) or data[ends[-1] :].strip(b"\0"):
            name = text.decode(section.name)
            cause = f"{name} states {ends[-1]} bytes, but its bundle section has {len(data)}"
            raise FormatError(cause, section.part.start)
        return [Part(start, end) for start, end in pairwise(ends)]

    def mend(self, bundle: Section, files: Sequence[Part]) -> None:
        """`files` are those that `files()` gave, with their replacements."""
        if section := self._sections.get(bundle.index):
            sizes = [file.new_size for file in files]
            section.part.replacement = elf_file.pack(self._file.layouts.xword, sizes, "a size")


def rename_symbols(
    file: Elf, changed: Sequence[tuple[Section, Contents]]
) -> Iterator[tuple[Section, Contents]]:
    """Each `.tgtsym` that lists a renamed symbol, with its new contents."""
    renames = {}
    for section, new in changed:
        if section.name.startswith(magic.BUNDLE_MAGIC):
            prefix = section.name.removeprefix(magic.BUNDLE_MAGIC) + b"."
            renames.update({prefix + old: prefix + name for old, name in new.renames.items()})
    for section in file.sections if renames else ():
        if section.name == _SYMBOLS:
            _require_plain(section)
            old = file.contents(section)
            data = b"\0".join(renames.get(name, name) for name in old.split(b"\0"))
            if data != old:
                section.part.replacement = data
                yield section, Contents(data, [Part(0, len(old), replacement=data)], {})


def _require_plain(section: Section) -> None:
    if section.header.sh_flags & elf_file.SHF_COMPRESSED:
        name = text.decode(section.name)
        raise Refusal(f"section {name} is compressed, and would go stale", section.part.start)
