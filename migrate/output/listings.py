"""`audit --format files` and `--format diff`."""

import os
import sys

from formats.light import re
from migrate.outcome import Diff, Outcome
from migrate.output import wording
from migrate.output.console import Console, file_name, out, printable

_BOLD, _RED, _GREEN, _YELLOW, _CYAN = "1", "31", "32", "33", "36"
_COLOURS = {"-": _RED, "+": _GREEN, "@": _CYAN}


class Paths(Console):
    """Paths as `xargs` reads them, or with `null`, as `xargs -0` does."""

    def __init__(self, quiet: bool, verbose: bool, null: bool) -> None:
        super().__init__(None, quiet, verbose)
        self._null = null

    def show_changes(self, outcome: Outcome) -> None:
        path = outcome.job.input
        if path.startswith(("-", "@")) and path != "-":
            path = os.path.join(os.curdir, path)  # Or a program takes it for an option.
        word = path if self._null else re.sub(r"""([\s'"\\])""", r"\\\1", path, flags=re.ASCII)
        if self.stdout_is_terminal:
            out(word)
        else:
            sys.stdout.buffer.write(os.fsencode(word) + (b"\0" if self._null else b"\n"))


class Diffs(Console):
    def show_changes(self, outcome: Outcome) -> None:
        for diff in outcome.diffs:
            self._show(file_name(outcome.job.input) + diff.member, diff)
            if diff.is_missing:
                self.note("LLVM 22 cannot load some modules, so their changes are only listed")

    def _show(self, place: str, diff: Diff) -> None:
        lines = [(f"--- {place}", _BOLD), (f"+++ {place}", _BOLD)]
        lines += [(line, _COLOURS.get(line[0], "")) for line in diff.hunks.splitlines()]
        if diff.listed:
            remarks = f"{diff.heading}:".split("\n")
            remarks += [f"  {wording.change(change)}" for change in diff.listed]
            lines += [(f"# {remark}", _YELLOW) for remark in remarks]
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        coloured = self.stdout_is_terminal and not is_plain
        sys.stdout.writelines(
            f"\x1b[{colour}m{printable(line)}\x1b[0m\n"
            if coloured and colour
            else f"{printable(line)}\n"
            for line, colour in lines
        )
