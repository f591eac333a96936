"""Finds rules."""

import os
from collections.abc import Mapping
from functools import cache
from importlib import import_module

from rules.rule import Rule


def rules_in(namespace: Mapping[str, object]) -> list[Rule]:
    return [value for value in namespace.values() if isinstance(value, Rule)]


@cache
def built_in() -> tuple[Rule, ...]:
    modules = [
        import_module(f"rules.{os.path.basename(folder)}.{file.removesuffix('.py')}")
        for folder, _, files in list(os.walk(os.path.dirname(__file__)))[1:]
        for file in files
        if file.endswith(".py") and file[0].isalpha()
    ]
    return tuple(dict.fromkeys(rule for module in modules for rule in rules_in(vars(module))))
