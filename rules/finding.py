"""What a rule has to say about a module."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from formats.ir import Global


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


Findings = Iterator[Finding]


def _name(symbol: Global | str | None) -> str | None:
    return str(symbol)[1:] if isinstance(symbol, Global) else symbol


def change(
    symbol: Global | str | None,
    what: str,
    before: str | None,
    after: str | None,
    needs_llvm: int | None = None,
) -> Finding:
    """An edit that was made. `before` is None for an addition, and `after` for a removal."""
    return Finding("change", what, _name(symbol), before, after, needs_llvm)


def warning(symbol: Global | str | None, message: str) -> Finding:
    """The result is faithful, but may not do all that was wanted. `--strict` makes it an error."""
    return Finding("warning", message, _name(symbol))


def note(message: str) -> Finding:
    """Advice, which a run gives once however many modules it applies to."""
    return Finding("note", message)
