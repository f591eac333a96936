"""The interface of a rule."""

from formats.ir import Module
from formats.light import TYPE_CHECKING, Callable, NamedTuple
from rules.finding import Findings

if TYPE_CHECKING:
    from rules.options import Options

Apply = Callable[[Module, "Options"], Findings]


class Rule(NamedTuple):
    name: str
    apply: Apply
    order: int

    @property
    def page(self) -> str:
        """The docstring, as Markdown."""
        from inspect import cleandoc  # Slow to load.

        return cleandoc(self.apply.__doc__ or self.name)

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]


def rule(name: str, order: int = 0) -> Callable[[Apply], Rule]:
    """Makes a rule of a generator, which edits the module and yields a finding for each edit.

    A rule names a destination, so a second run finds nothing to do. It raises `Refusal` for what it
    cannot migrate faithfully. Rules run by `order`, and plugins after their equals.
    """
    return lambda apply: Rule(name, apply, order)
