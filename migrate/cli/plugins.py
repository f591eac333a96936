"""Loads a user's own rules."""

import sys
from collections.abc import Iterable
from types import ModuleType

from migrate.outcome import UsageError
from migrate.output import files
from rules import Rule
from rules.registry import built_in, rules_in


def load(paths: Iterable[str]) -> list[Rule]:
    rules = []
    for number, path in enumerate(dict.fromkeys(paths)):
        module = ModuleType(f"bcmigrate_plugin_{number}")
        module.__file__ = path
        sys.modules[module.__name__] = module
        try:
            # Importing would leave a __pycache__ in the user's source tree.
            exec(compile(files.read(path), path, "exec"), vars(module))
        except Exception as error:
            raise UsageError(
                f"{path}: the plugin does not load: {type(error).__name__}: {error}"
            ) from None
        own = [rule for rule in rules_in(vars(module)) if rule not in built_in()]
        if not own:
            raise UsageError(f"{path}: the plugin has no function with @rule(NAME)")
        rules += own
    return rules
