from formats.ir import FUNCTION, RESULT, AttrKind, Function, Module
from formats.light import TYPE_CHECKING
from rules import Findings, Options, Refusal, change, rule, warning
from rules.nvvm.annotations import (
    ALIGN,
    TARGET_IGNORES,
    UPGRADING_LLVM,
    Annotations,
    editing,
    reader,
)
from rules.targets import Nvptx

if TYPE_CHECKING:
    from formats.ir import Call

ALIGNSTACK = AttrKind.STACK_ALIGNMENT
_LARGEST_ALIGNSTACK = 256


@rule("nvvm-align")
def align(module: Module, options: Options) -> Findings:
    """Spells the alignment of parameters and results as `align` entries or as `alignstack`.

    Before:

        define void @f(%S %s)
        !0 = !{ptr @f, !"align", i32 65568}

    After `--target llvm-22`:

        define void @f(%S alignstack(32) %s)

    The entry's value is `slot << 16` plus the bytes, where slot 0 is the result. Each form harms
    some reader, so nothing changes without `--target`. An `alignstack` that the target does not
    read becomes an entry: on a parameter before LLVM 19 and for legacy libNVVM, on the result
    before LLVM 21. Direct calls then lose theirs. An indirect call that has one is refused.
    """
    backend = reader(module, options)
    if backend is None:
        return
    with editing(module) as annotations:
        if not backend.entries:
            yield from _to_attributes(annotations)
        elif any(_unread(slot, backend) for slot in module.attributes.everywhere(ALIGNSTACK)):
            yield from _from_calls(module, backend)
            yield from _to_entries(module, annotations, backend)


def split(number: int) -> tuple[int, int]:
    """The slot and the bytes of an entry."""
    return number >> 16, number & 0xFFFF


def _what(slot: int) -> str:
    return "alignment of the result" if slot == RESULT else f"alignment of parameter {slot - 1}"


def _unread(slot: int, backend: Nvptx) -> bool:
    read = backend.result_alignstack if slot == RESULT else backend.parameter_alignstack
    return slot != FUNCTION and not read


def _take_unread(owner: "Function | Call", backend: Nvptx) -> dict[int, int]:
    """Removes each `alignstack` that the backend does not read, and gives its bytes by slot."""
    attributes = owner.attributes
    slots = [slot for slot in attributes.slots(ALIGNSTACK) if _unread(slot, backend)]
    if slots:
        parts = (attributes.only(slot).remove(slot, ALIGNSTACK) for slot in slots)
        owner.attributes = attributes.updated(parts)
    return {slot: int(attributes.get(slot, ALIGNSTACK) or 0) for slot in slots}


def _to_attributes(annotations: Annotations) -> Findings:
    for function, entries in annotations.of_functions([ALIGN]).items():
        given: dict[int, int] = {}
        attributes, count = function.attributes, len(function.parameters)
        for entry in entries:
            slot, size = split(entry.number or 0)
            if slot > count or given.setdefault(slot, size) != size:
                raise Refusal(f"{function}: {entry} names no parameter, or contradicts another")
            if size.bit_count() != 1 or size > _LARGEST_ALIGNSTACK:
                raise Refusal(f"{function}: alignstack cannot hold the {size} bytes of {entry}")
            annotations.drop(entry)
            needs = UPGRADING_LLVM if slot == RESULT else 19
            yield change(function, _what(slot), str(entry), f"alignstack({size})", needs)
        function.attributes = attributes.updated(
            attributes.only(slot).set(slot, ALIGNSTACK, size) for slot, size in given.items()
        )


def _entry_sizes(annotations: Annotations) -> dict[tuple[Function, int], int]:
    found = annotations.of_functions([ALIGN]).items()
    pairs = [(function, split(e.number or 0)) for function, entries in found for e in entries]
    return {(function, slot): size for function, (slot, size) in reversed(pairs)}


def _to_entries(module: Module, annotations: Annotations, backend: Nvptx) -> Findings:
    known = _entry_sizes(annotations)
    for function in module.symbols.functions:
        for slot, size in _take_unread(function, backend).items():
            after = None
            if (function, slot) not in known:
                after = str(annotations.add(function, ALIGN, slot << 16 | size))
            yield change(function, _what(slot), f"alignstack({size})", after)
            if slot != RESULT and not (backend.aligns_definitions or function.is_declaration):
                yield warning(
                    function, f"the target applies the {_what(slot)} only to calls", TARGET_IGNORES
                )


def _from_calls(module: Module, backend: Nvptx) -> Findings:
    """A backend takes a direct call's alignment from the callee."""
    for call in module.bodies.calls_with(ALIGNSTACK):
        sizes = _take_unread(call, backend)
        callee = call.callee if sizes else None
        declared = callee.attributes if callee else None
        for slot, size in sizes.items():
            if declared is None or declared.get(slot, ALIGNSTACK) != size:
                raise Refusal(f"{call.caller}: the target cannot read a call's own alignstack")
            what = f"{_what(slot)} in the call to {callee}"
            yield change(call.caller, what, f"alignstack({size})", None)
