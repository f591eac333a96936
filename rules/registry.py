"""Finds rules."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path

from rules.rule import Rule


def rules_in(namespace: Mapping[str, object]) -> list[Rule]:
    return [value for value in namespace.values() if isinstance(value, Rule)]


@cache
def built_in() -> tuple[Rule, ...]:
    files = sorted(Path(__file__).parent.glob("*/[a-z]*.py"))
    modules = [import_module(f"rules.{file.parent.name}.{file.stem}") for file in files]
    return tuple(dict.fromkeys(rule for module in modules for rule in rules_in(vars(module))))
