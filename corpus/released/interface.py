"""Prints, as JSON, the public interface of whichever bcmigrate this Python has."""

import inspect
import json
import os
import re
import subprocess
import sys

import migrate
import rules

COMMANDS = ("", "upgrade", "audit", "inspect", "rules", "link")
TARGETS = [*(f"llvm-{n}" for n in range(7, 23)), "libnvvm", "libnvvm-legacy", "adaptivecpp"]


def describe(value):
    if not callable(value):
        return {}
    parameters = inspect.signature(value).parameters.values()
    return {
        "parameters": [
            [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
            for p in parameters
        ],
        "bases": [base.__name__ for base in getattr(value, "__mro__", ())],
        "fields": list(getattr(value, "_fields", ())),
    }


def flags(command):
    # -P keeps a checkout in the working directory from being imported instead.
    line = [sys.executable, "-P", "-m", "migrate", *command.split(), "--help"]
    text = subprocess.check_output(line, env=os.environ | {"COLUMNS": "300"}, text=True)
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text)))


if __name__ == "__main__":
    names = [(package, name) for package in (migrate, rules) for name in package.__all__]
    interface = {
        "names": {
            f"{package.__name__}.{name}": {}
            if name == "Findings"
            else describe(getattr(package, name))
            for package, name in names
        },
        "flags": {command: flags(command) for command in COMMANDS},
        "rules": [rule.name for rule in migrate.Options().rules],
        "targets": [migrate.Options(target=name).target.name for name in TARGETS],
    }
    json.dump(interface, sys.stdout)
