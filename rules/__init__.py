"""What to change, and why. Records are known here only by the names of their fields.

rule, finding   what a rule is, and what it yields
options         what the user asked for
targets         what each reader understands
maps            address maps
registry        finds the rules: any file in a folder below this one may hold some
idle            which of them need not be loaded
nvvm/, spir/, downgrade/, newer/, libnvvm/, general/
                the rules, one to a file, and what they share

The names below, with those of `formats.ir`, are all that a rule's author needs.
"""

from formats.errors import Refusal
from rules.finding import Finding, Findings, WarningKind, change, note, warning
from rules.options import Options
from rules.rule import Rule, rule

__all__ = [
    "Finding",
    "Findings",
    "Options",
    "Refusal",
    "Rule",
    "WarningKind",
    "change",
    "note",
    "rule",
    "warning",
]
