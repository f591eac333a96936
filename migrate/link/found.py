"""The files that a command line leads to."""

import os
from collections.abc import Callable

from formats.light import NamedTuple
from migrate.link.words import Word


class Input(NamedTuple):
    path: str
    replace: Callable[[str], None]
    """Makes the command line use another file instead."""
    may_be_text: bool = False
    """The program reads textual IR here, whatever the file is called."""


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path) and path != os.devnull


class Found:
    def __init__(self) -> None:
        self.inputs: list[Input] = []
        # Files that the program may read but that no copy can replace, each with the reason.
        self.unfollowed: dict[str, str] = {}
        self.dependency_files: list[str] = []
        # An option that writes files beside the inputs, where they would be lost with the copies.
        self.writes_beside: str | None = None
        self.directory = ""  # where the program's relative paths start

    def locate(self, path: str) -> str:
        return os.path.join(self.directory, path)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.locate(path))

    def follow(
        self, path: str, word: Word, replace: Callable[[str], None], may_be_text: bool = False
    ) -> None:
        word.understood |= self.is_file(path)
        if word.fixed:
            self.leave(path, "a configuration file names it")
        elif self.is_file(path):
            self.inputs.append(Input(self.locate(path), replace, may_be_text))
        elif may_be_text and (path == "-" or _is_stream(self.locate(path))):
            self.unfollowed[path if path == "-" else self.locate(path)] = "it is a stream"

    def follow_word(self, word: Word, prefix: str = "", may_be_text: bool = False) -> None:
        """For a word that is `prefix` and then a path."""
        path = word.text.removeprefix(prefix)
        self.follow(path, word, lambda copy: word.replace(prefix + copy), may_be_text)

    def leave(self, path: str, reason: str) -> None:
        if self.is_file(path):
            self.unfollowed.setdefault(self.locate(path), reason)
