from formats.ir import Function, Module, Node
from rules import Findings, Options, Refusal, change, rule, warning
from rules.nvvm.annotations import (
    GRID_CONSTANT,
    TARGET_IGNORES,
    Annotations,
    Entry,
    editing,
    integer,
    reader,
)

ATTRIBUTE = "nvvm.grid_constant"


@rule("nvvm-grid-constant")
def grid_constant(module: Module, options: Options) -> Findings:
    """Spells `grid_constant` as an entry or as a parameter attribute.

    Before:

        define void @k(i32 %n, ptr byval(%S) %s)
        !0 = !{ptr @k, !"grid_constant", !1}
        !1 = !{i32 2}

    After `--target llvm-22`:

        define void @k(i32 %n, ptr byval(%S) "nvvm.grid_constant" %s)

    Each form harms some reader, so nothing changes without `--target`. LLVM 19 to 21 and libNVVM
    get the entry, whose indexes count from 1. Older LLVMs cannot express it and crash on the entry.
    They get the attribute, which they ignore and a later run can turn back, and a warning.
    """
    backend = reader(module, options)
    if backend is None:
        return
    with editing(module) as annotations:
        entries = annotations.of_functions([GRID_CONSTANT])
        for function in dict.fromkeys(
            [*entries, *module.symbols.functions_with([ATTRIBUTE], on_parameters=True)]
        ):
            found = entries.get(function, [])
            listed = {slot for entry in found for slot in slots(entry)}
            if listed and not 0 < min(listed) <= max(listed) <= len(function.parameters):
                raise Refusal(f"{function}: a grid_constant entry names no parameter")
            if backend.grid_constant == "entry":
                yield from _to_entry(annotations, function, found, listed)
                continue
            for entry in found:
                annotations.drop(entry)
                yield change(function, GRID_CONSTANT, str(entry), None)
            yield from add_attributes(function, listed)
            if backend.grid_constant is None and function.attributes.slots(ATTRIBUTE):
                yield warning(
                    function,
                    "the target cannot express grid_constant, and will copy",
                    TARGET_IGNORES,
                )


def slots(entry: Entry) -> list[int]:
    """An entry's indexes count from 1, as slots do. One that is no integer shows as 0."""
    values = entry.value.operands if isinstance(entry.value, Node) else [entry.value]
    return [integer(value) or 0 for value in values]


def add_attributes(function: Function, listed: set[int]) -> Findings:
    attributes = function.attributes
    missing = sorted(listed - set(attributes.slots(ATTRIBUTE)))
    for slot in missing:
        yield change(function, f"parameter {slot - 1}", None, f'"{ATTRIBUTE}"')
    if missing:
        parts = (attributes.only(slot).set(slot, ATTRIBUTE) for slot in missing)
        function.attributes = attributes.updated(parts)


def set_entry(
    annotations: Annotations, function: Function, entries: list[Entry], listed: set[int]
) -> Findings:
    """Backends read only a function's first list, so there is at most one."""
    if (
        len(entries) == 1
        and isinstance(entries[0].value, Node)
        and set(slots(entries[0])) == listed
    ):
        return
    for entry in entries:
        annotations.drop(entry)
    after = None
    if listed:
        node = annotations.module.metadata.node(*sorted(listed))
        after = str(annotations.add(function, GRID_CONSTANT, node))
    if entries or listed:
        yield change(function, GRID_CONSTANT, "; ".join(map(str, entries)) or None, after)


def _to_entry(
    annotations: Annotations, function: Function, entries: list[Entry], listed: set[int]
) -> Findings:
    attributes, count = function.attributes, len(function.parameters)
    stated = [slot for slot in attributes.slots(ATTRIBUTE) if 0 < slot <= count]
    for slot in stated:
        yield change(function, f"parameter {slot - 1}", f'"{ATTRIBUTE}"', None)
    if stated:
        parts = (attributes.only(slot).remove(slot, ATTRIBUTE) for slot in stated)
        function.attributes = attributes.updated(parts)
    yield from set_entry(annotations, function, entries, {*listed, *stated})
