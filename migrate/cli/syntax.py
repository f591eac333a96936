"""The command line, declared once. `typer_app` is built from it, and `plain` reads it."""

from itertools import pairwise

from formats.light import Any, NamedTuple, Sequence
from rules import targets

Values = dict[str, Any]
AUDIT_FORMATS = ("text", "summary", "files", "diff", "json")


class Flag(NamedTuple):
    """The type of `default` is that of the value: a switch, a number, a list or text."""

    names: tuple[str, ...]
    metavar: str | None
    help: str
    default: bool | int | str | tuple[()] | None = None

    @property
    def key(self) -> str:
        return self.names[-1].lstrip("-").replace("-", "_")


def _switch(help: str, *names: str) -> Flag:
    return Flag(names, None, help, False)


class Command(NamedTuple):
    help: str
    metavar: str
    argument_help: str
    flags: tuple[Flag, ...]


_FROM_MAP = Flag(
    ("--from-map",),
    "MAP",
    "The map that a module is in, where that cannot be told, or flat for code with all its "
    "pointers in 0. Any triple is then remapped.",
)
_PLUGIN = Flag(("--plugin",), "FILE.py", "Add the rules in this file.", ())
_EXCLUDE = Flag(
    ("--exclude",), "GLOB", "Leave the files and folders that match out of a directory.", ()
)
_SHARED = (
    Flag(("--target",), "READER", f"Who will read the output: {targets.CHOICES}."),
    _switch("Keep each module's format version, and warn if it is too new.", "--keep-format"),
    Flag(
        ("--address-map",),
        "MAP",
        "The map to end in: generic-zero (default), private-zero, amdgpu, or pairs from SPIR's "
        "numbers, such as 0:4,4:0.",
    ),
    _FROM_MAP,
    Flag(("--kernel",), "NAME", "Make this function a SPIR kernel. It may be repeated.", ()),
    Flag(("--image-form",), "FORM", "both (default), attribute, annotation or enum.", "both"),
    Flag(("--select",), "RULE,...", "Run only these rules.", ()),
    Flag(("--ignore",), "NAME,...", "Skip these rules, or silence these warnings.", ()),
    _PLUGIN,
    _switch("Run LLVM 22's verifier on each result first.", "--verify"),
    Flag(
        ("--verify-with",),
        "'COMMAND'",
        "Run your own reader on each resulting module first, with {} for its path and no shell.",
        (),
    ),
    _switch("Make a warning an error.", "--strict"),
    Flag(("--report",), "FILE", "Write the JSON report here."),
    Flag(("-j", "--jobs"), "N", "How many processes to use; all cores by default.", 0),
    _switch("Print no warnings, notes or summary.", "-q", "--quiet"),
    _switch("Print each change and each file.", "-v", "--verbose"),
)
_OUTPUTS = (
    Flag(("-o", "--output"), "FILE", "Write one file here; - is standard output."),
    Flag(("--out-dir",), "DIR", "Write the files below this directory."),
    _switch("Replace the files that change.", "--in-place"),
    Flag(("--depfile",), "FILE", "Write dependencies for Make or Ninja."),
    Flag(("--depfile-for",), "PROGRAM", "make or ninja, for names that the two read differently."),
    _switch("Leave an output that already has the right bytes.", "--write-if-changed"),
)
_INPUTS = "INPUT...", "Files, directories, @FILE with more arguments, or - for standard input."

COMMANDS = {
    "upgrade": Command(
        "Migrate files, archives and directories.", *_INPUTS, (*_OUTPUTS, _EXCLUDE, *_SHARED)
    ),
    "audit": Command(
        "List what upgrade would change, and write nothing.",
        *_INPUTS,
        (
            Flag(
                ("--format",),
                "FORMAT",
                "text (default): each change. summary: one screen of counts. "
                "files: the paths that would change, quoted for xargs. diff: each module's IR. "
                "json: the report.",
                "text",
            ),
            _switch("With --format files, end each path with NUL, for xargs -0.", "-0", "--null"),
            _EXCLUDE,
            *_SHARED,
        ),
    ),
    "inspect": Command(
        "Show members, producers, GPUs, versions, maps and kernels.",
        *_INPUTS,
        (
            Flag(("--format",), "FORMAT", "text (default) or json.", "text"),
            _switch("Also list every block and record.", "--records"),
            _EXCLUDE,
            _FROM_MAP,
        ),
    ),
    "rules": Command(
        "List the rules and warnings, or explain one.",
        "[NAME]",
        "A rule or warning to explain.",
        (_PLUGIN,),
    ),
    "link": Command(
        "Migrate a linker's inputs into copies, then run it.",
        "-- LINKER ARG...",
        "The linker's own command line.",
        _SHARED,
    ),
}


def is_ours(before: Sequence[str]) -> bool:
    """Whether the argument after these is still bcmigrate's, and not a linker's."""
    if "--" in before or before[:1] != ["link"]:
        return "--" not in before
    valued = {n for flag in COMMANDS["link"].flags if flag.default is not False for n in flag.names}
    return all(word.startswith("-") or last in valued for last, word in pairwise(before))


def plain(arguments: Sequence[str]) -> tuple[str, Values] | None:
    """Reads a line that has only exact flags, their values and paths, as builds write it.

    Importing typer takes longer than migrating most files. Every other line is left to it.
    """
    if not arguments or arguments[0] not in ("upgrade", "audit"):
        return None
    flags = {name: flag for flag in COMMANDS[arguments[0]].flags for name in flag.names}
    values: Values = {"words": [], **{flag.key: flag.default for flag in flags.values()}}
    rest = iter(arguments[1:])
    for word in rest:
        if word == "-" or not word.startswith("-"):
            values["words"].append(word)
            continue
        name, equals, value = (
            word.partition("=") if word[1] == "-" else (word[:2], word[2:], word[2:])
        )
        flag = flags.get(name)
        if flag and flag.default is False and not equals:
            values[flag.key] = True
            continue
        given = value if equals else next(rest, None)
        if flag is None or flag.default is False or given is None:
            return None
        if flag.default == 0 and not (given.isascii() and given.isdigit()):
            return None
        kept = int(given) if flag.default == 0 else given
        values[flag.key] = (*values[flag.key], kept) if flag.default == () else kept
    return (arguments[0], values) if values["words"] else None
