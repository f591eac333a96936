from formats.ir import CallingConv, Function, Global, Module, Node
from formats.light import Iterable
from rules import Findings, Options, Refusal, change, rule, warning
from rules.nvvm import align, grid_constant
from rules.nvvm.annotations import (
    ALIGN,
    BOUND_KEYS,
    CLUSTER_RANK,
    GRID_CONSTANT,
    KERNEL,
    KNOWN_KEYS,
    NAME,
    SAMPLER,
    UPGRADED_KEYS,
    UPGRADING_LLVM,
    Annotations,
    Entry,
    editing,
    is_nvptx,
)
from rules.nvvm.crashes import refuse_crashes
from rules.nvvm.images import BAD_IMAGE

# Which key counts when a parameter has several, before and from LLVM 21.
_OLD_PRECEDENCE = ("rdwrimage", "wroimage", "rdoimage", SAMPLER)
_NEW_PRECEDENCE = (SAMPLER, "rdoimage", "wroimage", "rdwrimage")


@rule("nvvm-repair", order=-1)
def repair(module: Module, options: Options) -> Findings:
    """Rewrites entries that LLVM versions read differently, as the module's own LLVM read them.

    Before, from LLVM 19:

        !0 = !{ptr @k, !"maxnreg", i32 32}
        !1 = !{ptr @k, !"maxnreg", i32 48}

    After:

        !0 = !{ptr @k, !"maxnreg", i32 32}

    | case | from LLVM 20 or older | from 21 on |
    | --- | --- | --- |
    | two values for one key | the first stays | the last stays |
    | `kernel` is 0 | removed | removed |
    | `kernel` is 2 or more | removed | becomes 1 |
    | `kernel` in a module for another target | removed | removed |
    | read-only and writable image | writable stays | read-only stays |
    | the subject is a bitcast | removed up to 15, then the cast goes | the cast goes |
    | an index past the parameters | removed | removed |
    | `grid_constant` is one integer | from 19, becomes a list; before, also an attribute | a list |

    Keys that are not known always survive. A node that crashes LLVM is refused: one that is empty,
    lacks a value, or has a value that is no integer.
    """
    if not module.metadata.named(NAME):
        return
    with editing(module) as annotations:
        refuse_crashes(module, annotations, KNOWN_KEYS)
        yield from _subjects(module, annotations)
        if not is_nvptx(module):
            for entries in annotations.of_functions([KERNEL]).values():
                yield from _drop(annotations, entries, f"kernel entry for {module.architecture}")
        upgrades = module.llvm >= UPGRADING_LLVM
        for function, entries in annotations.of_functions({ALIGN, *BOUND_KEYS}).items():
            yield from _duplicates(annotations, function, entries, upgrades)
        for function, entries in annotations.of_functions([KERNEL]).items():
            yield from _kernel(annotations, function, entries, upgrades)
        for function, entries in annotations.of_functions(_OLD_PRECEDENCE).items():
            yield from _images(annotations, function, entries, upgrades)
        for function, entries in annotations.of_functions([GRID_CONSTANT]).items():
            yield from _grid_constant(annotations, function, entries)


def _drop(annotations: Annotations, entries: Iterable[Entry], what: str) -> Findings:
    for entry in entries:
        annotations.drop(entry)
        subject = entry.subject.strip_casts()
        yield change(subject if isinstance(subject, Global) else None, what, str(entry), None)


def _subjects(module: Module, annotations: Annotations) -> Findings:
    for entry in annotations:
        if isinstance(entry.subject, Function):
            continue
        subject = entry.subject.strip_casts(address_spaces=False)
        if not isinstance(subject, Global):
            continue
        if subject is not entry.subject and module.llvm >= 16:
            annotations.retarget(entry, subject)
            yield change(subject, "subject of a node", f"bitcast {subject}", str(subject))
        if subject is not entry.subject and entry.key in KNOWN_KEYS:
            yield from _drop(annotations, [entry], "entry for a bitcast, which its LLVM ignores")
        elif not isinstance(subject, Function) and entry.key in UPGRADED_KEYS:
            yield from _drop(annotations, [entry], "entry for something that is no function")


def _duplicates(
    annotations: Annotations, function: Function, entries: list[Entry], upgrades: bool
) -> Findings:
    kept: dict[str | int, int | None] = {}
    attributes, count = function.attributes, len(function.parameters)
    if 19 <= annotations.module.llvm < UPGRADING_LLVM:
        # These versions look at the attribute before the entry.
        for slot in attributes.slots(align.ALIGNSTACK):
            kept[slot] = slot << 16 | int(attributes.get(slot, align.ALIGNSTACK) or 0)
    # Before it upgraded them, LLVM did not know NVIDIA's spelling.
    ranked = entries[::-1] if upgrades else sorted(entries, key=lambda e: e.key == CLUSTER_RANK[1])
    for entry in ranked:
        key: str | int = CLUSTER_RANK[0] if entry.key in CLUSTER_RANK else entry.key
        if entry.key == ALIGN:
            key = align.split(entry.number or 0)[0]
        if isinstance(key, int) and key > count:
            yield from _drop(annotations, [entry], "entry for no parameter")
        elif kept.setdefault(key, entry.number) != entry.number:
            yield from _drop(annotations, [entry], "conflicting value, which its LLVM ignores")


def _kernel(
    annotations: Annotations, function: Function, entries: list[Entry], upgrades: bool
) -> Findings:
    is_kernel = any(e.number for e in entries) if upgrades else entries[0].number == 1
    if (
        not is_kernel
        and function.convention == CallingConv.PTX_KERNEL
        and annotations.module.llvm < 20
    ):
        raise Refusal(f"{function} is ptx_kernel, but {entries[0]} says that it is no kernel")
    wrong = [entry for entry in entries if not is_kernel or entry.number != 1]
    yield from _drop(annotations, wrong, "kernel entry that LLVM versions read differently")
    if is_kernel and wrong == entries:
        yield change(function, "kernel", None, str(annotations.add(function, KERNEL, 1)))


def _images(
    annotations: Annotations, function: Function, entries: list[Entry], upgrades: bool
) -> Findings:
    precedence = _NEW_PRECEDENCE if upgrades else _OLD_PRECEDENCE
    kept: dict[int | None, Entry] = {}
    for entry in sorted(entries, key=lambda entry: precedence.index(entry.key)):
        first = kept.setdefault(entry.number, entry)
        if first.key != entry.key:
            yield warning(
                function, f"{entry} contradicts {first}, which its LLVM prefers", BAD_IMAGE
            )
            yield from _drop(annotations, [entry], "contradictory image entry")


def _grid_constant(annotations: Annotations, function: Function, entries: list[Entry]) -> Findings:
    llvm, count = annotations.module.llvm, len(function.parameters)
    # Up to 21, a list counts only as the function's first entry.
    read = [e for e in entries if llvm > 21 or e is entries[0] or not isinstance(e.value, Node)]
    slots = {slot for entry in read for slot in grid_constant.slots(entry)}
    valid = {slot for slot in slots if 0 < slot <= count}
    if llvm >= 19 or any(isinstance(entry.value, Node) for entry in entries):
        yield from grid_constant.set_entry(annotations, function, entries, valid)
        return
    # A list would crash the module's own LLVM. 19 to 21 read the integer, and 22 the attribute.
    yield from _drop(
        annotations, [e for e in entries if e.number not in valid], "entry for no parameter"
    )
    yield from grid_constant.add_attributes(function, valid)
