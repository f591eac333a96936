"""Annotations that crash LLVM. What their writer meant cannot be told, so they are refused."""

from formats.ir import Constant, Global, Module, Node, Value
from rules import Refusal
from rules.nvvm.annotations import GRID_CONSTANT, NAME, Annotations, Entry, integer, is_nvptx


def refuse_crashes(module: Module, annotations: Annotations, known_keys: frozenset[str]) -> None:
    for place, subject, fault in annotations.malformed:
        raise _refusal(place, subject, fault)
    # Another backend reads no entries, so only those that LLVM upgrades on loading matter.
    every_key = is_nvptx(module)
    for entry in annotations:
        if entry.number is None and isinstance(entry.subject, Global):
            known = entry.key in known_keys
            if (known or every_key) and not _is_readable(entry, known):
                fault = f'gives "{entry.key}" a value that is no integer'
                raise _refusal(annotations.place(entry), entry.subject, fault)


def _is_readable(entry: Entry, known: bool) -> bool:
    if isinstance(entry.value, Node) and (entry.key == GRID_CONSTANT or not known):
        return all(integer(operand) is not None for operand in entry.value.operands)
    return not known and isinstance(entry.value, Constant) and entry.value.type.width is not None


def _refusal(place: int, subject: Value | None, fault: str) -> Refusal:
    about = f", about {subject}," if isinstance(subject, Global) else ""
    return Refusal(f"node {place} of !{NAME}{about} {fault}, which crashes LLVM")
