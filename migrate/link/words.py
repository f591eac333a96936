"""Another program's arguments, as words that can be replaced where they stand.

Whatever is not replaced keeps its exact spelling, also in a response file.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from formats.light import NamedTuple, re
from formats.text import encode
from migrate.link import response

# GCC, clang and their linkers differ from a shell: a backslash escapes any character, also in
# either kind of quotes, and a quote that is never closed ends with the file.
_TOKEN = re.compile(r"""(?s)(?:\\.?|"(?:\\.?|[^"\\])*+"?|'(?:\\.?|[^'\\])*+'?|[^ \t\r\n\\"'])++""")
_PIECE = re.compile(r"""(?s)\\(.)|"((?:\\.?|[^"\\])*+)"?|'((?:\\.?|[^'\\])*+)'?""")
_ESCAPE = re.compile(r"(?s)\\(.)")
# The rules of Windows: only double quotes group, and backslashes count only before one.
_WINDOWS_TOKEN = re.compile(r"""(?:\\[\\"]|"(?:\\[\\"]|[^"])*+"?|[^ \t\r\n"])++""")


def _unquote(token: str) -> str:
    return _PIECE.sub(lambda m: m[1] or _ESCAPE.sub(r"\1", m[2] or m[3] or ""), token)


def _unquote_windows(token: str) -> str:
    return re.sub(r'(\\*)"', lambda m: m[1][: len(m[1]) // 2] + '"' * (len(m[1]) % 2), token)


def _quote(text: str, windows: bool) -> str:
    """Double quotes, since releases of GCC differ over backslashes in single ones."""
    if windows:
        return '"' + re.sub(r'(\\*)("|\Z)', lambda m: 2 * m[1] + (m[2] and '\\"'), text) + '"'
    return '"' + re.sub(r'([\\"])', r"\\\1", text) + '"'


class _ResponseFile(NamedTuple):
    contents: str
    spans: list[tuple[int, int]]
    windows: bool
    once: bool

    def copy(self, words: Sequence["Word"], scratch: str) -> str:
        """Writes the file again with its changed words, and returns the path."""
        pieces: list[str] = []
        at = 0
        for word, (start, end) in zip(words, self.spans, strict=True):
            if word.changed:
                new = " ".join(_quote(text, self.windows) for text in word.spell(scratch))
                pieces += self.contents[at:start], new
                at = end
        descriptor, path = tempfile.mkstemp(".rsp", dir=scratch)
        with open(descriptor, "wb") as file:
            file.write(encode("".join([*pieces, self.contents[at:]])))
        return path


class Word:
    """An argument, or a part of one. `inner` are the words that it holds for another tool."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.inner: list[Word] = []
        self.after: Word | None = None  # the word that only passes it on, such as `-Xlinker`
        self.fixed = False  # it cannot be replaced
        self.understood = False  # it is known to be an input, or known to be none
        self.is_ir = False  # `-x ir` is in force
        self.file_prefix = ""  # what a path needs here to reach the linker
        self._prefix = ""
        self._new: list[str] | None = None
        self._file: _ResponseFile | None = None

    def replace(self, text: str) -> None:
        self._new = [text]

    def remove(self) -> None:
        self._new = []
        if self.after:
            self.after.remove()

    def unwrap(self, prefix: str, commas: bool = False) -> list["Word"]:
        """The words after a prefix such as `-Wl,`."""
        rest = self.text.removeprefix(prefix)
        self._prefix, self.inner = prefix, list(map(Word, rest.split(",") if commas else [rest]))
        for word in self.inner:
            word.fixed, word.after = self.fixed, self if len(self.inner) == 1 else None
        return self.inner

    def load(self, contents: str, windows: bool = False, once: bool = False) -> None:
        """Makes it a response file. A pipe can be read only `once`, so it always gets a copy."""
        tokens = list((_WINDOWS_TOKEN if windows else _TOKEN).finditer(contents))
        self.inner = [Word((_unquote_windows if windows else _unquote)(t[0])) for t in tokens]
        self._file = _ResponseFile(contents, [token.span() for token in tokens], windows, once)
        for word in self.inner:
            word.fixed = self.fixed

    @property
    def changed(self) -> bool:
        if self._new is not None or (self._file and self._file.once):
            return True
        return any(word.changed for word in self.inner)

    def leaves(self) -> Iterator["Word"]:
        if not self.inner:
            yield self
        for word in self.inner:
            yield from word.leaves()

    def spell(self, scratch: str) -> list[str]:
        """The arguments that take its place. New response files go into `scratch`."""
        if self._new is not None or not self.changed:
            return [self.text] if self._new is None else self._new
        if self._file:
            return ["@" + self._file.copy(self.inner, scratch)]
        texts = [text for word in self.inner for text in word.spell(scratch)]
        if self._prefix == "-Wl," and any("," in text for text in texts):
            return [part for text in texts for part in ("-Xlinker", text)]
        return [self._prefix + ",".join(texts)] if texts else []


def expand(words: Iterable[Word], windows: bool = False, depth: int = 0) -> Iterator[Word]:
    """Puts the words of each response file in its place. `@rpath/x`, which is no file, stays."""
    for word in words:
        path = word.text[1:]
        if word.text.startswith("@") and os.path.exists(path) and not os.path.isdir(path):
            word.load(response.read(path, depth), windows, once=not os.path.isfile(path))
            yield from expand(word.inner, windows, depth + 1)
        else:
            yield word
