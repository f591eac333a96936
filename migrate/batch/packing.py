"""Results as plain tuples, which go from one process to another without a call in Python."""

from formats.light import Any, Iterable, Sequence, partial
from migrate.engine import ModuleInfo
from migrate.outcome import Job, Outcome
from rules import Finding
from rules.finding import named

Plain = tuple[Any, ...]
_finding, _module_info = partial(tuple.__new__, Finding), partial(tuple.__new__, ModuleInfo)


def pack(findings: Sequence[Finding], modules: Iterable[ModuleInfo]) -> Plain:
    names = {at: f.warning_name for at, f in enumerate(findings) if type(f) is not Finding}
    return [*map(tuple, findings)], names, [*map(tuple, modules)]


def unpack(packed: Plain) -> tuple[list[Finding], list[ModuleInfo]]:
    fields, names, modules = packed
    findings = [*map(_finding, fields)]
    for at, name in names.items():
        findings[at] = named(findings[at], name)
    return findings, [*map(_module_info, modules)]


def pack_outcome(outcome: Outcome) -> Plain:
    job, status, findings, modules, *rest = outcome
    return tuple(job), status, pack(findings, modules), rest


def unpack_outcome(packed: Plain) -> Outcome:
    job, status, found, rest = packed
    return Outcome(Job(*job), status, *unpack(found), *rest)
