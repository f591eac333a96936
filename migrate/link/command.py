"""A whole command line: which kind of program it runs, and which files that program reads."""

import os
import shutil
from collections.abc import Sequence
from itertools import takewhile

from formats.light import re
from migrate.link import option_tables as tables
from migrate.link.driver_line import DriverLine
from migrate.link.found import Found
from migrate.link.linker_line import LinkerLine, Settings
from migrate.link.words import Word, expand

# A name may have a target before it and a version after it: x86_64-linux-gnu-gcc-12.
_PROGRAM = re.compile(
    r"(?:.*-)??(?:"
    r"(?P<llvm_link>llvm-link)"
    r"|(?P<gold>(?:ld\.)?gold)"
    r"|(?P<linker>ld(?:\.(?:bfd|lld|mold))?|lld|mold|clang-(?:linker|nvlink)-wrapper)"
    r"|(?P<driver>(?:amd)?(?:clang|flang)(?:\+\+)?|[gc]\+\+|g?cc|gfortran|hipcc|icp?x|dpcpp|acpp)"
    r")(?:-[0-9.]+)?"
)
_DEVICE_LINKER = re.compile(r"--device-linker=([^-=][^=]*=)?")


class Command:
    def __init__(self, command: Sequence[str]) -> None:
        self._program, self._words = command[0], list(map(Word, command[1:]))
        self.found = found = Found()
        # A launcher may come first, as in `ccache clang` and `zig cc`.
        leading = takewhile(lambda text: not text.startswith("-"), command)
        matches = ((text, _PROGRAM.fullmatch(os.path.basename(text))) for text in leading)
        program, kind = next(((text, m.lastgroup) for text, m in matches if m), (command[0], None))
        words = list(expand(self._words, windows="--rsp-quoting=windows" in command))
        guessed, roots = _beside(program), self._words
        if kind in ("driver", None):
            driver = DriverLine(words, found, either=kind is None)
            driver.find(guessed)
            roots = [*roots, *driver.configured]
        else:
            settings = Settings(llvm_link=kind == "llvm_link", gold=kind == "gold", guessed=guessed)
            LinkerLine(words, settings, found).find()
            _find_for_devices(words, found)
        for word in (leaf for root in roots for leaf in root.leaves()):
            if not word.understood and not word.text.startswith(tables.NO_INPUTS):
                _leave_any_file(word.text, found)

    def spell(self, scratch: str) -> list[str]:
        """The command with its replacements."""
        return [self._program, *(text for word in self._words for text in word.spell(scratch))]


def _beside(program: str) -> list[str]:
    """A toolchain searches its own `lib`."""
    path = shutil.which(program)
    return [os.path.normpath(os.path.join(os.path.realpath(path), "../../lib"))] if path else []


def _find_for_devices(words: Sequence[Word], found: Found) -> None:
    """clang-linker-wrapper passes these on to the linkers of the devices."""
    inner = [w.unwrap(m[0])[0] for w in words if (m := _DEVICE_LINKER.match(w.text))]
    if inner:
        directories = [word.text[2:] for word in words if re.match("-L.", word.text)]
        LinkerLine(inner, Settings(static=True, early=directories, late=[]), found).find()


def _leave_any_file(text: str, found: Found) -> None:
    """An option that we do not know may still make the program read the file that it names."""
    for path in dict.fromkeys((text.partition("=")[2], *re.split(r"[=,:\s]", text))):
        found.leave(path, f"the argument {text} is not followed")
