"""The progress bar and the closing tables. Only a terminal gets them, as rich loads slowly."""

import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from formats.light import re
from migrate.outcome import STATUSES
from migrate.output.console import printable
from migrate.output.counts import Counts

_STYLES = {"changed": "green", "failed": "bold red", "warned": "yellow"}
_SECONDS_PER_FRAME = 0.1


@contextmanager
def progress(total: int) -> Iterator[Callable[[], None]]:
    """Lines for the terminal are held, and come out above the bar with each frame."""
    console, held, last = Console(file=sys.stderr), io.StringIO(), 0.0
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=total)

    def draw() -> None:
        if held.tell():
            console.out(held.getvalue(), end="", highlight=False)
            held.seek(0)
            held.truncate()
        bar.refresh()

    def advance() -> None:
        nonlocal last
        bar.advance(task)
        if time.monotonic() - last > _SECONDS_PER_FRAME:
            draw()
            last = time.monotonic()

    stdout = held if sys.stdout.isatty() else sys.stdout
    with bar, redirect_stderr(held), redirect_stdout(stdout):
        try:
            yield advance
        finally:
            draw()


def _table(title: str, columns: tuple[str, ...], rows: dict[str, list[int]]) -> Table:
    table = Table(title, box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(column, justify="right")
    for name, numbers in rows.items():
        cells = zip(numbers, columns, strict=True)
        styled = [Text(str(n), _STYLES.get(column, "") if n else "dim") for n, column in cells]
        table.add_row(Text(printable(name)), *styled)
    return table


def _in_natural_order(name: str) -> list[str]:
    return [part.zfill(8) if part.isdigit() else part for part in re.split("([0-9]+)", name)]


def tables(counts: Counts) -> None:
    console = Console(file=sys.stderr)
    if counts.by_rule:
        rules = {rule: [n["change"], n["warning"]] for rule, n in sorted(counts.by_rule.items())}
        console.print("", _table("files by rule", ("changed", "warned"), rules))
    producers = {
        name: counts.by_producer[name] for name in sorted(counts.by_producer, key=_in_natural_order)
    }
    rows = {
        name: [n[s] for s in STATUSES] for name, n in {**producers, "all": counts.files}.items()
    }
    console.print("", _table("files by producer", STATUSES, rows))
