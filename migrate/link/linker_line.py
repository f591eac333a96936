"""Finds the files that GNU ld, gold, lld or llvm-link would read, given their arguments."""

import os
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape, glob

from formats.light import NamedTuple, re
from migrate.link import option_tables as tables
from migrate.link import response, scripts
from migrate.link.found import Found
from migrate.link.words import Word

_STATIC = frozenset({"static", "Bstatic", "dn", "non_shared", "n", "nmagic", "N", "omagic"})
_DYNAMIC = frozenset({"Bdynamic", "dy", "call_shared"})
_RELOCATABLE = frozenset({"r", "i", "Ur", "relocatable"})
# For gold, these hold for the whole line.
_STATIC_IN_GOLD = frozenset({"static", "n", "nmagic", "N", "omagic"})
# Letters with their value in the same word. `-b` and `-a` also start long names.
_JOINED = re.compile(r"-([lLTo]|b(binary|default|elf)|a(archive|shared|default)$)")
_MAY_NAME_INPUTS = ("plugin-opt", "mllvm", "import")
_WRITE_BESIDE_INPUTS = re.compile(r"--?(plugin-opt=)?thinlto-(index-only|emit-\w+-files)\b.*")
_SYSTEM_DIRECTORIES = ("/usr/local/lib*", "/usr/lib*", "/lib*", "/usr/lib/*-linux-*")


class Settings(NamedTuple):
    """What the linker's own arguments do not show."""

    llvm_link: bool = False
    gold: bool = False
    static: bool = False
    relocatable: bool = False
    sysroot: str = ""
    early: Sequence[str] = ()
    """A driver's own `-L` directories, which it puts before the system's."""
    late: Sequence[str] | None = None
    """Those that it puts among or after the system's. None if there is no driver."""
    guessed: Sequence[str] = ()
    """More directories that may be searched, as the system's are."""
    device_libraries: Sequence[str] = ()
    """Files that a driver would link into device code, if an `-l` has their name."""


class _Option(NamedTuple):
    """`name` has no dashes, and is empty for a file. `word` holds the value, after `prefix`."""

    name: str
    word: Word
    prefix: str = ""
    before: Word | None = None  # the option, where the value is a word of its own

    @property
    def value(self) -> str:
        return self.word.text.removeprefix(self.prefix)


def _long_name(name: str) -> str:
    starts = tables.LINKER_ABBREVIATIONS.items()
    return next((n for s, n in starts if name.startswith(s) and n.startswith(name)), name)


def _options(words: Iterable[Word], llvm_link: bool) -> Iterator[_Option]:
    letters = tables.LLVM_LINK_LETTERS if llvm_link else tables.LINKER_LETTERS
    names = tables.LLVM_LINK_NAMES if llvm_link else tables.LINKER_NAMES
    rest = iter(words)
    for word in rest:
        text = word.text
        if text == "-" or not text.startswith("-"):
            yield _Option("", word)
            continue
        spelled, equals, _ = text.partition("=")
        name = spelled.removeprefix("-").removeprefix("-")
        if len(text) > 2 and not llvm_link:
            # With one dash, `-output` is `-o utput`.
            name = name if text[1] == "o" and name != "override" else _long_name(name)
        has_value = name == "override" or (name in names and (llvm_link or text[1] != "o"))
        if has_value and equals:
            yield _Option(name, word, spelled + equals)
        elif has_value or (len(text) == 2 and name in letters):
            if value := next(rest, None):
                yield _Option(name, value, "", word)
        elif text[1] in letters and _JOINED.match(text):
            yield _Option(text[1], word, text[:2])
        else:
            yield _Option(name, word, text)


class LinkerLine:
    def __init__(self, words: Iterable[Word], settings: Settings, found: Found) -> None:
        self._found, self._settings = found, settings
        self._options = list(_options(words, settings.llvm_link))
        self._sysroot = [settings.sysroot, *self._values("sysroot")][-1]
        own = [self._rooted(path) for path in self._values("L", "library-path")]
        self._early = own if settings.late is None else list(map(self._rooted, settings.early))
        self._late = [] if settings.late is None else [*settings.late, *own]
        self._guessed = [*settings.guessed, *self._values("Y")]
        for pattern in _SYSTEM_DIRECTORIES:
            self._guessed += sorted(glob(escape(self._sysroot) + pattern))
        self._scripts: set[str] = set()
        self._remaps = [remap.partition("=")[::2] for remap in self._remap_lines()]

    def _values(self, *names: str) -> list[str]:
        return [option.value for option in self._options if option.name in names]

    def _rooted(self, path: str) -> str:
        return re.sub(r"^(=|\$SYSROOT)", lambda _: self._sysroot, path)

    def _remap_lines(self) -> Iterator[str]:
        yield from self._values("remap-inputs")
        for path in filter(self._found.is_file, self._values("remap-inputs-file")):
            lines = response.read(self._found.locate(path), 0).splitlines()
            yield from (line.partition("#")[0].strip() for line in lines)

    def find(self) -> None:
        """Adds the named files and the libraries to `found`."""
        found, settings = self._found, self._settings
        names = {option.name for option in self._options}
        # These hold wherever they stand. A relocatable link never takes a shared library.
        always = settings.relocatable or bool(names & _RELOCATABLE)
        always |= settings.gold and (settings.static or bool(names & _STATIC_IN_GOLD))
        static, binary, pushed = settings.static, False, []
        for option in self._options:
            name, value = option.name, option.value
            if _WRITE_BESIDE_INPUTS.fullmatch(option.word.text):
                found.writes_beside = option.word.text
            if name in ("", "override"):
                self._file(option, static or always, binary)
            elif name in ("l", "library"):
                self._library(option, static or always, binary)
            elif name in ("T", "script", "dT", "default-script"):
                self._script(self._search(value), static or always)
            elif name in _STATIC | _DYNAMIC or (name == "a" and value):
                static = name in _STATIC or value == "archive"
            elif name in ("b", "format"):
                binary = value == "binary"
            elif name == "push-state":
                pushed.append(static)
            elif name == "pop-state" and pushed:
                static = pushed.pop()
            elif name == "dependency-file":
                found.dependency_files.append(found.locate(value))
            if name == "":  # What is no file may be a whole command, as after `sh -c`.
                option.word.understood |= found.is_file(value)
            elif value and name not in _MAY_NAME_INPUTS:
                option.word.understood = True
        for _, target in self._remaps:
            found.leave(target, "--remap-inputs names it")

    def _file(self, option: _Option, static: bool, binary: bool) -> None:
        path = option.value if self._found.is_file(option.value) else self._rooted(option.value)
        if self._is_plain(path, static, binary):
            word, text = option.word, self._settings.llvm_link or option.word.is_ir
            self._found.follow(path, word, lambda new: word.replace(option.prefix + new), text)

    def _is_plain(self, path: str, static: bool, binary: bool) -> bool:
        """Whether a copy can take the file's place."""
        if any(fnmatchcase(path, pattern) for pattern, _ in self._remaps):
            return False
        if binary:
            self._found.leave(path, "it is linked as data, under symbols made of its path")
        elif not self._settings.llvm_link:
            self._script(path, static)
        return not binary

    def _library(self, option: _Option, static: bool, binary: bool) -> None:
        has_device_libraries = self._leave_device_libraries(option.value)
        if not (path := self._choose(option.value, static)):
            self._leave_library(option.value, static, "the linker's own search path leads to it")
        elif has_device_libraries:
            self._leave(path, static, "clang needs its -l to find device libraries")
        elif path.endswith(".so"):
            self._leave(path, static, "it is named like a shared library")
        elif self._is_plain(path, static, binary):

            def replace(copy: str) -> None:
                option.word.replace(option.word.file_prefix + copy)
                if option.before:
                    option.before.remove()

            self._found.follow(path, option.word, replace)

    def _first(self, library: str, static: bool, directories: Iterable[str]) -> str:
        names = [f"lib{library}.so", f"lib{library}.a"][static:]
        names = [library[1:]] if library.startswith(":") else names
        paths = (f"{directory}/{name}" for directory in directories for name in names)
        return next(filter(self._found.is_file, paths), "")

    def _choose(self, library: str, static: bool) -> str:
        """The file that the linker takes, or "" if that is not certain."""
        if path := self._first(library, static, self._early):
            return path
        if self._first(library, static, self._guessed):
            return ""
        return self._first(library, static, self._late)

    def _leave_library(self, library: str, static: bool, reason: str) -> None:
        """Reports each file that the linker might take."""
        if path := self._first(library, static, self._early):
            self._leave(path, static, reason)
            return
        for directories in (self._guessed, self._late):
            self._leave(self._first(library, static, directories), static, reason)

    def _leave_device_libraries(self, library: str) -> bool:
        name = re.escape(library)
        pattern = re.compile(rf".*/(lib{name}(-[^/]*)?\.bc|libbc-{name}(-[^/]*)?\.a)")
        paths = list(filter(pattern.fullmatch, self._settings.device_libraries))
        for path in paths:
            self._found.leave(path, "clang may find it as a device library")
        return bool(paths)

    def _leave(self, path: str, static: bool, reason: str) -> None:
        self._found.leave(path, reason)
        self._script(path, static)

    def _search(self, name: str, *first: str) -> str:
        """A file that is a script, or that one names, is also looked for as a library is."""
        paths = (*(os.path.join(folder, name) for folder in first), self._rooted(name))
        directories = (*self._early, *self._guessed, *self._late)
        found = next(filter(self._found.is_file, (*paths, self._sysroot + name)), "")
        return found or self._first(f":{name}", True, directories)

    def _script(self, path: str, static: bool) -> None:
        if not self._found.is_file(path):
            return
        real = os.path.realpath(self._found.locate(path))
        if real in self._scripts:
            return
        self._scripts.add(real)
        reason = f"the linker script {path} names it"
        for command, name in scripts.read(real):
            if command == "SEARCH_DIR":
                self._guessed.append(self._rooted(name))
            elif name.startswith("-l"):
                self._leave_library(name[2:], static, reason)
            else:
                self._leave(self._search(name, os.path.dirname(path)), static, reason)
