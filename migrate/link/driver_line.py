"""Sorts the arguments of GCC or clang by the tool that they reach, and finds the inputs of each."""

import os
from collections.abc import Iterable, Iterator

from formats.light import re
from migrate.link import device_libs, response
from migrate.link import option_tables as tables
from migrate.link.found import Found
from migrate.link.linker_line import LinkerLine, Settings
from migrate.link.words import Word, expand

# The next argument is one of the driver's own, for the host or for a device only.
_FOR_ONE_SIDE = re.compile(r"-Xarch_.*|-Xopenmp-target(=.*)?|-Xoffload-compiler.*")
_STATIC = frozenset({"-static", "--static", "-static-pie", "--static-pie", "-N", "-n"})
# A linker takes a value after these, but a driver or llvm-link does not.
_SWITCHES = frozenset({"-c", "-f", "-O", "-P", "--debug"})
_LONG_SPELLINGS = {
    "--library-directory": "-L",
    "--language": "-x",
    "--prefix": "-B",
    "--output": "-o",
}
_JOINED = re.compile(
    r"-[LxBT]|(--(library-directory|language|prefix|sysroot|config)|-(working-directory|fuse-ld)"
    r"|--ld-path)="
)


class DriverLine:
    """A program that we do not know may be a linker or a driver, so it gets `either` reading."""

    def __init__(self, words: Iterable[Word], found: Found, either: bool) -> None:
        self._found, self._either = found, either
        self._own: list[Word] = []
        self._linker: list[Word] = []
        self._device_linker: list[Word] = []
        self._frontend: list[Word] = []
        self._values: dict[str, list[str]] = {}
        self.configured: list[Word] = []  # the words of configuration files
        self._sort(iter(words))

    def _last(self, option: str) -> str:
        return self._values.get(option, [""])[-1]

    def _sort(self, words: Iterator[Word]) -> None:
        for word in words:
            if _FOR_ONE_SIDE.fullmatch(word.text):
                for value in _next(words, word):
                    value.file_prefix = "-Wl,"
                    self._argument(value, words)
            elif not self._pass_on(word, words):
                self._argument(word, words)

    def _pass_on(self, word: Word, rest: Iterator[Word]) -> bool:
        """Whether the word only passes others to another tool."""
        text = word.text
        if text in ("-Xlinker", "--for-linker"):
            self._linker += _next(rest, word)
        elif text.startswith("-Wl,"):
            self._linker += expand(word.unwrap("-Wl,", commas=True))
        elif text.startswith("--for-linker="):
            self._linker += expand(word.unwrap("--for-linker="))
        elif text.startswith("-Xoffload-linker"):
            self._device_linker += _next(rest, word)
        elif text in ("-Xclang", "-Xpreprocessor"):
            self._frontend += _next(rest, word)
        elif text.startswith("-Xclang="):
            self._frontend += word.unwrap("-Xclang=")
        elif text.startswith("-Wp,"):
            self._frontend += word.unwrap("-Wp,", commas=True)
        elif text in device_libs.FRONTEND_OPTIONS:  # in a line for `clang -cc1`
            self._frontend += word, *_next(rest, word)
        else:
            return False
        return True

    def _argument(self, word: Word, rest: Iterator[Word]) -> None:
        text = word.text
        if word.file_prefix and self._pass_on(word, rest):
            return
        if text == "-" or not text.startswith("-"):
            word.is_ir = self._last("-x") == "ir"
            self._linker.append(word)
        elif text.startswith(("-l", "-T")) or (self._either and _is_the_linkers(text)):
            library = [word, *(_next(rest) if text in ("-l", "-T") else ())]
            # While `-x` is in force, a plain path in place of `-lk` would be compiled.
            if self._last("-x") not in ("", "none"):
                library[-1].file_prefix = "-Wl,"
            self._linker += library
            self._own.append(word)
        elif text in tables.DRIVER and not (self._either and text == "-x"):
            for value in _next(rest):
                value.understood = text not in ("-mllvm", "-filelist")
                self._note(text, value.text)
        else:
            self._own.append(word)
            if (match := _JOINED.match(text)) and match.end() < len(text):
                self._note(match[0].rstrip("="), text[match.end() :])
            elif self._either and text not in _SWITCHES:
                self._linker.append(word)

    def _note(self, option: str, value: str) -> None:
        self._values.setdefault(_LONG_SPELLINGS.get(option, option), []).append(value)
        if option == "--config" and os.path.isfile(value) and self._values[option].count(value) < 2:
            file = Word(value)
            file.fixed = True
            contents = re.sub(r"(?m)^\s*#.*|\\\r?\n", "", response.read(value, 0))
            file.load(contents.replace("<CFGDIR>", os.path.dirname(os.path.abspath(value))))
            self.configured.append(file)
            self._sort(expand(file.inner))

    def find(self, guessed: list[str]) -> None:
        found, flags = self._found, {word.text for word in self._own}
        found.directory = self._last("-working-directory")
        early = self._values.get("-L", [])
        late = [path or "." for path in _split(os.environ.get("LIBRARY_PATH"))]
        settings = Settings(
            gold="gold" in os.path.basename(self._last("--ld-path") or self._last("-fuse-ld")),
            static="-static" in flags if self._either else bool(flags & _STATIC),
            relocatable="-r" in flags,
            sysroot=self._last("--sysroot"),
            early=early,
            late=late,
            guessed=[*self._values.get("-B", []), *guessed],
            device_libraries=device_libs.static_libraries(self._own, [*early, *late], found),
        )
        LinkerLine(self._linker, settings, found).find()
        if self._device_linker:
            LinkerLine(self._device_linker, settings._replace(static=True), found).find()
        device_libs.find(self._own, found)
        device_libs.find_in_frontend(self._frontend, found)


def _next(words: Iterator[Word], after: Word | None = None) -> list[Word]:
    """The next word, if there is one. It takes `after` with it if it is removed."""
    if (word := next(words, None)) is None:
        return []
    word.after = after
    return [word]


def _is_the_linkers(text: str) -> bool:
    """Whether a linker reads this option otherwise than a driver does."""
    return text in ("-b", "--output") or text.startswith(("-Bst", "-Bd"))


def _split(variable: str | None) -> list[str]:
    return variable.split(os.pathsep) if variable else []
