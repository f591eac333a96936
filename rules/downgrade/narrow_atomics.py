from collections import Counter

from formats.ir import Instruction, Module
from formats.ir.body.edits import WIDTH_OF, Edit
from formats.ir.schema import FuncCode, Shape, TypeCode
from formats.ir.schema.fields import between
from formats.ir.schema.instructions import AtomicOp, Ordering
from rules import Findings, Options, change, rule
from rules.downgrade import word_loops
from rules.downgrade.alike import one_of_each
from rules.downgrade.atomics import (
    AMDGPU_NARROW_ACCESS,
    OPERATIONS,
    VALUE_FIELDS,
    access_of,
    exchange_loop,
    type_in_memory,
)
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.promise import INSTRUCTIONS, going_down

_RMW, _CMPXCHG = FuncCode.INST_ATOMICRMW, FuncCode.INST_CMPXCHG
_LOAD, _STORE = FuncCode.INST_LOADATOMIC, FuncCode.INST_STOREATOMIC
_AMDGPU_CMPXCHG = 9
# The release from which each backend selects these instructions, on integers and on `half`.
_SELECTED_SINCE: dict[str, dict[Shape, tuple[int, int]]] = {
    "amdgcn": {
        _RMW: (16, 16),
        _CMPXCHG: (_AMDGPU_CMPXCHG, _AMDGPU_CMPXCHG),
        **dict.fromkeys((_LOAD, _STORE), (AMDGPU_NARROW_ACCESS, AMDGPU_NARROW_ACCESS)),
    },
    "nvptx": {_RMW: (15, 16), _CMPXCHG: (15, 15)},
}
# Generic, global and shared memory, on both GPUs.
_SPACES = (0, 1, 3)


# Before the other rules on atomics and intrinsics, which then see to what the loops hold.
@rule("downgrade-narrow-atomics", order=INSTRUCTIONS - 2)
def narrow_atomics(module: Module, options: Options) -> Findings:
    """Replaces the atomic operations on 8 or 16 bits that an older GPU backend cannot select.

    Before, for `llvm-14` on NVPTX:

        %old = atomicrmw fadd ptr addrspace(1) %p, half %x monotonic

    After, in a loop that changes only those 16 bits:

        %pair = cmpxchg i32 addrspace(1)* %word, i32 %seen, i32 %new monotonic monotonic

    Later backends make the same loop. A load takes its bits from the word around them.

    | before LLVM | for | what |
    | --- | --- | --- |
    | 16 | NVPTX | `atomicrmw` on `half` |
    | 15 | NVPTX | `atomicrmw` and `cmpxchg` on integers |
    | 16; 15; 9 | AMDGPU | `atomicrmw`; `load` and `store`; `cmpxchg` |
    """
    release = going_down(module, options)
    selected = _SELECTED_SINCE.get(module.backend.removesuffix("64"))
    if not release or not selected or (options.target and options.target.is_libnvvm):
        return
    lost = range(release + 1, int(module.format) + 1)
    shapes = [shape for shape, releases in selected.items() if any(r in lost for r in releases)]
    searches = [
        Edit(shape, "find", when=between(_width_in_memory(shape), 8, 16)) for shape in shapes
    ]
    counts: Counter[str] = Counter()
    for atomic in one_of_each(module, module.bodies.having(searches), counts, copied="sync_scope"):
        type = type_in_memory(atomic)
        is_half = type.code == TypeCode.HALF
        size = 2 if is_half else {8: 1, 16: 2}.get(type.width or 0, 0)
        is_lost = size and selected[atomic.shape][is_half] in lost
        if is_lost and atomic["pointer"].type.space in _SPACES and word_loops.fits_a_word(atomic):
            counts[f"{atomic.opcode} on {8 * size} bits"] += 1
            _lower(atomic, release)
    for what, count in counts.items():
        yield change(None, f"{what} ({count})", what, "what the backend selects")


def _width_in_memory(shape: Shape) -> str:
    """For a load, that of its result."""
    return WIDTH_OF + next(iter(VALUE_FIELDS.get(shape.opcode, ())), "")


def _lower(atomic: Instruction, release: int) -> None:
    if atomic.opcode == "load":
        word_loops.load_from_word(atomic)
        return
    if atomic.opcode == "store":
        store, access = atomic, access_of(atomic)
        access["ordering"] = max(access["ordering"], Ordering.MONOTONIC)
        operands = {"pointer": store["pointer"], "value": store["value"]}
        atomic = Code(store, release).add(
            "atomicrmw", operation=AtomicOp.XCHG, **operands, **access
        )
        store.erase()
    if atomic.module.backend == "amdgcn" and release >= _AMDGPU_CMPXCHG:
        # This backend widens a cmpxchg by itself, so the loop can be a third as long.
        exchange_loop(atomic, OPERATIONS[atomic["operation"]][2], release)
    else:
        word_loops.as_loop(atomic)
