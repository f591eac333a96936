"""Prints rules.md from the rules' docstrings. `make docs` runs it, and a test notices drift."""

from rules import Options
from rules.registry import warning_kinds

rules = sorted(Options().rules, key=lambda rule: rule.name)
print("# Rules\n")
print(
    "Made from the rules by `make docs`. `bcmigrate rules NAME` prints the same text. All are on by"
)
print("default; `--select` and `--ignore` choose by name.\n")
print("| rule | what it does |\n| --- | --- |")
for rule in rules:
    print(f"| [`{rule.name}`](#{rule.name}) | {rule.summary} |")
print("""
## Warnings

Each warning ends with a name in brackets, which `--ignore` takes. A name below silences only that
warning, also under `--strict`, and changes no output. Any other is a rule's, and turns it off.

| warning | means |
| --- | --- |""")
for kind in warning_kinds():
    print(f"| `{kind.name}` | {kind.summary} |")
for rule in rules:
    print(f"\n## {rule.name}\n\n{rule.page}")
