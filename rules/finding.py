"""What a rule has to say about a module."""

from formats.ir import Global
from formats.light import Any, Iterable, Iterator, Literal, NamedTuple, Self, attrgetter


class Finding(NamedTuple):
    """The engine fills in `rule` and `member`."""

    kind: Literal["change", "warning", "note"]
    message: str
    symbol: str | None = None
    before: str | None = None
    after: str | None = None
    needs_llvm: int | None = None
    """The oldest LLVM that reads the result, if that is later than the one that wrote it."""
    rule: str | None = None
    member: str = ""

    @property
    def warning_name(self) -> str | None:
        """For a warning, the name that `--ignore` takes: its kind's, or else its rule's."""
        return self.rule if self.kind == "warning" else None


class WarningKind(NamedTuple):
    """Lets `--ignore` silence some warnings while their rule still runs.

    Define it at the top level of a file in a folder below `rules/`, where the registry finds it.
    """

    name: str
    summary: str


class _NamedWarning(Finding):
    """The name is no field of the tuple, since programs unpack a finding into its eight."""

    name: str

    @property
    def warning_name(self) -> str:
        return self.name

    def _replace(self, **fields: Any) -> Self:
        copy = super()._replace(**fields)
        copy.name = self.name
        return copy


Findings = Iterator[Finding]

# A rule whose edits are made as the module is written yields this. It goes on after the writing,
# and can then report how many there were, or refuse.
UNTIL_WRITTEN = Finding("note", "")
_KIND = attrgetter("kind")
# A module may have a finding for each symbol, and this spares a call for each.
_new = tuple.__new__


def placed(finding: Finding, needs_llvm: int | None, rule: str, member: str) -> Finding:
    """With its last fields filled in. `_replace` would take longer than making it did."""
    kind, message, symbol, before, after, _, _, _ = finding
    copy = _new(type(finding), (kind, message, symbol, before, after, needs_llvm, rule, member))
    if type(copy) is _NamedWarning:
        vars(copy).update(vars(finding))
    return copy


def any_change(findings: Iterable[Finding]) -> bool:
    return "change" in map(_KIND, findings)


def _name(symbol: Global | str | None) -> str | None:
    return (symbol.name or str(symbol.id)) if isinstance(symbol, Global) else symbol


def change(
    symbol: Global | str | None,
    what: str,
    before: str | None,
    after: str | None,
    needs_llvm: int | None = None,
) -> Finding:
    """An edit that was made. `before` is None for an addition, and `after` for a removal."""
    return _new(Finding, ("change", what, _name(symbol), before, after, needs_llvm, None, ""))


def warning(symbol: Global | str | None, message: str, kind: WarningKind | None = None) -> Finding:
    """The result is faithful, but may not do all that was wanted. `--strict` makes it an error."""
    finding = Finding("warning", message, _name(symbol))
    return finding if kind is None else named(finding, kind.name)


def named(finding: Finding, warning_name: str) -> Finding:
    copy = _new(_NamedWarning, finding)
    copy.name = warning_name
    return copy


def note(message: str) -> Finding:
    """Advice, which a run gives once however many modules it applies to."""
    return Finding("note", message)
