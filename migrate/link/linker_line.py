"""Finds the input files in a linker's or a compiler driver's arguments."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrate.link import response

# Options whose next argument is no input, even if such a file exists.
_TAKE_A_VALUE = frozenset(
    {
        *("-o", "--o", "--output", "-MF", "-MT", "-MQ", "-Map", "--Map", "-x", "-T", "--script"),
        *("-soname", "--soname", "-h", "-rpath", "--rpath", "-rpath-link", "-e", "--entry", "-u"),
        *("-m", "-z", "-plugin", "--plugin", "-dynamic-linker", "--dynamic-linker", "-target"),
        *("--exclude-libs", "--out-implib", "--dependency-file", "-mllvm"),
    }
)
_SPELLINGS = {
    "-L": ("--library-path=", "--library-path", "-L"),
    "-l": ("--library=", "--library", "-l"),
    "file": ("--override=", "-override=", "--override", "-override"),
}
_STATIC = frozenset({"-static", "--static", "-Bstatic", "-dn", "-non_shared"})
_DYNAMIC = frozenset({"-Bdynamic", "-dy", "-call_shared"})


class Word:
    """An argument, or one part of a `-Wl,` list. A `text` of None removes it."""

    def __init__(self, text: str, after_xlinker: "Word | None" = None) -> None:
        self.text: str | None = text
        self.after_xlinker = after_xlinker

    def remove(self) -> None:
        self.text = None
        if self.after_xlinker:
            self.after_xlinker.remove()


class Input(NamedTuple):
    """`word` gives the path after `prefix`. `option` is the separate `-l` before it, if any."""

    path: str
    word: Word
    prefix: str = ""
    option: Word | None = None

    def replace(self, path: str) -> None:
        self.word.text = self.prefix + path
        if self.option:
            self.option.remove()


class LinkerLine:
    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments: list[tuple[str, list[Word]]] = []
        self._words: list[Word] = []
        self.has_response_file = False
        xlinker = None
        for argument in self._expand(arguments):
            if argument == "-Xlinker" and not xlinker:
                xlinker = Word(argument)
                self._arguments.append(("", [xlinker]))
                continue
            prefix = "-Wl," if argument.startswith("-Wl,") else ""
            parts = self._expand(argument.split(",")[1:]) if prefix else [argument]
            words = [Word(part, xlinker) for part in parts]
            self._arguments.append((prefix, words))
            self._words += words
            xlinker = None

    def _expand(self, arguments: Sequence[str]) -> list[str]:
        expanded = response.expand(arguments, lenient=True)
        self.has_response_file |= expanded != list(arguments)
        return expanded

    def arguments(self) -> list[str]:
        """With the replacements, and response files expanded."""
        arguments = []
        for prefix, words in self._arguments:
            texts = [word.text for word in words if word.text is not None]
            if prefix and any("," in text for text in texts):
                arguments += [part for text in texts for part in ("-Xlinker", text)]
            elif texts:
                arguments.append(prefix + ",".join(texts))
        return arguments

    def _options(self) -> Iterator[tuple[str, Input]]:
        """Each argument as "-L", "-l", "file" or "flag", with its value."""
        words = iter(self._words)
        for word in words:
            text = word.text or ""
            if text in _TAKE_A_VALUE:
                next(words, None)
                continue
            matches = (
                (k, s) for k, all_of in _SPELLINGS.items() for s in all_of if text.startswith(s)
            )
            kind, spelling = next(matches, ("flag" if text.startswith("-") else "file", ""))
            if text != spelling or not spelling:
                yield kind, Input(text[len(spelling) :], word, spelling if kind == "file" else "")
            elif value := next(words, None):
                yield kind, Input(value.text or "", value, "", None if kind == "file" else word)

    def inputs(self) -> list[Input]:
        """Named files, and the libraries that lie in a `-L` directory."""
        options = list(self._options())
        directories = [found.path for kind, found in options if kind == "-L"]
        static = any(kind == "flag" and found.path == "-static" for kind, found in options)
        inputs, pushed = [], []
        for kind, found in options:
            if kind == "file" and os.path.isfile(found.path):
                inputs.append(found)
            elif kind == "-l" and (path := _library(found.path, directories, static)):
                inputs.append(found._replace(path=path))
            elif kind == "flag" and found.path == "--push-state":
                pushed.append(static)
            elif kind == "flag" and found.path == "--pop-state" and pushed:
                static = pushed.pop()
            elif kind == "flag" and found.path in _STATIC | _DYNAMIC:
                static = found.path in _STATIC
        return inputs


def _library(name: str, directories: Sequence[str], static: bool) -> str | None:
    """The file that the linker would pick, unless that is a shared library."""
    names = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"][static:]
    paths = (os.path.join(directory, name) for directory in directories for name in names)
    path = next(filter(os.path.isfile, paths), None)
    return None if path is None or path.endswith(".so") else path
