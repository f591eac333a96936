"""One module's diff, and the changes that it cannot show."""

from collections.abc import Iterator, Sequence
from functools import cache

from formats.errors import BcmigrateError
from formats.ir import BitcodeFile
from formats.ir.file import joined
from formats.light import re
from formats.text import decode
from migrate import text
from migrate.diff import lines, numbering
from migrate.engine import Edit, Migration
from migrate.outcome import Diff
from rules import Finding
from rules.registry import is_downgrade

_UNDONE = "Not in the diff, being undone when LLVM 22 loads the module, or by another change"
_DOWNGRADED = (
    "The diff may not show these, since LLVM 22 undoes much of a downgrade as it loads a module"
)
_ENUM = "it takes the `image` of --image-form enum for `speculatable`, and drops the access"
_NO_IR = "Not in a diff, since it is no part of a module"
# A change whose message has these words shows only in lines that have those.
_SHOWS_IN = {"data layout": "target datalayout", "debug info": "!DI"}
_GLOBAL = re.compile(r'@(?:"([^"]*)"|([-\w$.]+))|"[^"]*"')


def diffs(migration: Migration) -> list[Diff]:
    """They cover every change of a finished migration that kept its edits."""
    changes: dict[str, list[Finding]] = {}
    for finding in migration.findings:
        if finding.kind == "change":
            changes.setdefault(finding.member, []).append(finding)
    found = [
        _diff(migration, edit, changes.pop(edit.member))
        for edit in migration.edits or ()
        if edit.member in changes
    ]
    return found + [Diff(member, "", _NO_IR, rest) for member, rest in changes.items()]


def _diff(migration: Migration, edit: Edit, changes: list[Finding]) -> Diff:
    texts, doubt = [], None
    for side, bitcode in (("input", edit.before), ("result", edit.after)):
        answer = text.printed(bitcode, verified=True)
        if answer.fault is not None and not answer.data:
            why = f"No diff, since llvmlite's LLVM 22 cannot load the {side}: {answer.fault}"
            return Diff(edit.member, "", f"{why}\nThe changes are", changes, is_missing=True)
        if answer.fault is not None and doubt is None:
            why = (
                _ENUM if "'speculatable' does not apply to param" in answer.fault else answer.fault
            )
            doubt = f"The diff may mislead, since LLVM 22 rejects the {side}: {why}"
        texts.append(answer.data.decode().splitlines())
    old, new = texts[0], numbering.like(*texts)
    hunks = "\n".join(lines.unified(old, new, _functions(old)))
    downgrades = {rule.name for rule in migration.options.active if is_downgrade(rule)}
    is_downgraded = any(change.rule in downgrades for change in changes)
    if is_downgraded and (release := BitcodeFile(edit.before).modules[0].format) > text.DIALECT:
        doubt = f"The diff may mislead, since LLVM 22 can misread an input of LLVM {release}"
    if doubt:
        return Diff(edit.member, hunks, f"{doubt}\nThe changes are", changes)
    if is_downgraded:
        # A module between two of these rules is in no release's format, so none can print it.
        return Diff(edit.member, hunks, _DOWNGRADED, changes)
    undone = list(_undone(migration, edit, changes, old, new)) if hunks else changes
    return Diff(edit.member, hunks, _UNDONE, undone)


def _functions(ir: Sequence[str]) -> list[str]:
    """For each line, the `@name` of the function that it is in, if any."""
    names, name = [], ""
    for line in ir:
        if line.startswith("define "):
            name = next(match[0] for match in _GLOBAL.finditer(line) if match[0][0] == "@")
        names.append(name)
        name = "" if line == "}" else name
    return names


def _undone(
    migration: Migration, edit: Edit, changes: list[Finding], old: list[str], last: list[str]
) -> Iterator[Finding]:
    """The changes that leave no trace in the text.

    What LLVM undoes differs from release to release, and plugins can change anything. So it is
    found by printing the module after each rule, and seeing what that rule's changes did.
    """
    rules = [*dict.fromkeys(change.rule for change in changes)]
    waiting: list[Finding] = []
    for rule in rules:
        waiting += [change for change in changes if change.rule == rule]
        new = last if rule == rules[-1] else _text_after(migration, edit.before, rule)
        if new is not None:
            new = numbering.like(old, new) if len(rules) > 1 else new
            yield from _without_trace(waiting, old, new)
            old, waiting = new, []


def _text_after(migration: Migration, bitcode: bytes, rule: str | None) -> list[str] | None:
    """The text once the rules up to this one have run. None if it needs the rest to load."""
    partly, file = Migration(migration.options), BitcodeFile(bitcode)
    rules = migration.options.active
    partly.rules = rules[: [each.name for each in rules].index(rule or "") + 1]
    (module,) = file.modules
    if migration.from_text:
        module.llvm = text.version(module)
    try:
        bitcode = joined(partly.migrate(file, {"": module}))
        return text.printed(bitcode).data.decode().splitlines() or None
    except BcmigrateError:
        return None


def _without_trace(changes: list[Finding], old: list[str], new: list[str]) -> Iterator[Finding]:
    gaps, changed = lines.gaps(old, new), set[str]()
    for ir, spans in ((old, [gap.old for gap in gaps]), (new, [gap.new for gap in gaps])):
        places, functions = [i for span in spans for i in span], _functions(ir)
        places += numbering.users(ir, places)
        changed.update(part for i in places for part in (ir[i], functions[i]))
    joined = "\n".join(changed)
    symbols = {_symbol(_unescaped(a) or b) for a, b in set(_GLOBAL.findall(joined))}
    has = cache(joined.__contains__)
    for change in changes:
        needed = [trace for words, trace in _SHOWS_IN.items() if words in change.message]
        is_named = change.symbol is None or _symbol(change.symbol) in symbols
        if not (gaps and is_named and all(map(has, needed))):
            yield change


def _unescaped(name: str) -> str:
    raw = re.sub(
        rb"\\([0-9A-F]{2}|\\)",
        lambda match: match[1] if match[1] == b"\\" else bytes.fromhex(match[1].decode()),
        name.encode(),
    )
    return decode(raw)


def _symbol(name: str) -> str:
    """What a finding's name and LLVM's share: it respells intrinsics, and numbers the unnamed."""
    if name.startswith("llvm."):
        return ".".join(name.split(".")[:2])
    return "0" if name.isdigit() else name
