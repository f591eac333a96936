"""Finds the rules and the kinds of warning in the folders below this one, at any depth."""

import os
import sys

from formats.light import Iterator, Mapping, cache
from rules.finding import WarningKind
from rules.rule import Rule

DOWNGRADES, NEWER, LIBNVVM = "rules.downgrade.", "rules.newer.", "rules.libnvvm."
# They have no rules. Those that need them import them, so that other runs start sooner.
_ON_DEMAND = ("rules.spir.flat.", "rules.spir.bridge.")


def rules_in(namespace: Mapping[str, object]) -> list[Rule]:
    return [value for value in namespace.values() if isinstance(value, Rule)]


def _module_names(folder: str, package: str, without: tuple[str, ...]) -> Iterator[str]:
    """Skips names such as `__pycache__`, and an editor's hidden files."""
    for entry in os.scandir(folder):
        name = f"{package}.{entry.name.removesuffix('.py')}"
        if not entry.name[0].isalpha() or f"{name}.".startswith(without):
            continue
        if entry.is_dir():
            yield from _module_names(entry.path, name, without)
        elif entry.name.endswith(".py") and package != __package__:
            yield name


@cache
def _definitions(without: tuple[str, ...]) -> list[Rule | WarningKind]:
    names = sorted(_module_names(os.path.dirname(__file__), "rules", (*_ON_DEMAND, *without)))
    for name in names:
        __import__(name)
    values = [value for name in names for value in vars(sys.modules[name]).values()]
    return list({value: None for value in values if type(value) in (Rule, WarningKind)})


def built_in(*without: str) -> tuple[Rule, ...]:
    """What starts with one of `without` is not imported."""
    return tuple(value for value in _definitions(without) if isinstance(value, Rule))


def is_downgrade(rule: Rule) -> bool:
    return getattr(rule.apply, "__module__", "").startswith((DOWNGRADES, LIBNVVM))


def warning_kinds() -> list[WarningKind]:
    return sorted(value for value in _definitions(()) if isinstance(value, WarningKind))
