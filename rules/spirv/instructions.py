from collections import Counter
from itertools import compress
from operator import ne

from formats.ir import Block, Body, Builder, CallingConv, Module
from formats.ir.body.edits import Edit
from formats.ir.schema import BlockId, FuncCode, TypeCode
from formats.ir.schema.fields import between
from rules import Findings, Options, change, rule
from rules.downgrade.alike import sites_of
from rules.downgrade.obstacles import obstruct
from rules.downgrade.operators import thaw
from rules.spir.flat.constants import number
from rules.spir.flat.kernels import wrap_called
from rules.spirv.reader import CODE, Reader, spirv_reader

_LATE = ("late alloca", "a first one")
_WITHOUT_INDICES = Edit(FuncCode.INST_GEP, "find", unless=between("indices", 0))


@rule("spirv-instructions", order=CODE)
def instructions(module: Module, options: Options) -> Findings:
    """Replaces the instructions that a SPIR-V target's LLVM has, but that it cannot translate.

    | before | after |
    | --- | --- |
    | `freeze`, for a translator before 19 | its operand, as later ones do. SPIR-V has no poison |
    | `add nsw` or `fadd fast` that feeds an earlier `phi`, for the same | no flags |
    | `getelementptr` without indices | its pointer |
    | `alloca i32, i64 4` | `alloca [4 x i32]`, which needs no extension |
    | an `alloca` after other code, for a translator | one at the function's start |
    | a call to a kernel, for the backend | a call to its body, of which the kernel is a wrapper |

    An `alloca` in a loop gives new memory each time, so a translator's target refuses it.
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    counts: Counter[tuple[str, str]] = Counter()
    if reader.is_early:
        counts["freeze", "its operand"], _ = thaw(module)
        counts["flags on a loop's counter", "none"] = _clear_loop_flags(module)
    for body, handles in module.bodies.having([_WITHOUT_INDICES]):
        for idle in map(body.instruction, handles):
            idle.replace_uses(idle["pointer"])
            idle.erase()
            counts["getelementptr without indices", "its pointer"] += 1
    for body in module.bodies.with_unusual_allocas():
        _allocas(module, body, reader, counts)
        if not reader.is_backend:
            counts[_LATE] += _overtake_debug_records(body)
    for (before, after), count in (+counts).items():
        yield change(None, f"{before} ({count})", before, after)
    if reader.is_backend:
        kernels = module.symbols.with_convention(CallingConv.SPIR_KERNEL)
        called = {call.callee for call in module.bodies.calls(kernels)}
        yield from wrap_called(module, [kernel for kernel in kernels if kernel in called])


def _clear_loop_flags(module: Module) -> int:
    """It would state them twice."""
    count = 0
    for body, handles in sites_of(module, [FuncCode.INST_PHI]):
        editor = body.editor
        binops = editor.find(BlockId.FUNCTION, [FuncCode.INST_BINOP])
        flagged = {editor.result(h): h for h in compress(binops, editor.numbers(binops, "flags"))}
        if not flagged:
            continue
        both = editor.find(BlockId.FUNCTION, [FuncCode.INST_PHI, FuncCode.INST_BINOP])
        places = {handle: place for place, handle in enumerate(both)}
        for phi in handles:
            for _, _, id in editor.field(phi, "values"):
                if id in flagged and places[flagged[id]] > places[phi]:
                    body.instruction(flagged.pop(id))["flags"], count = 0, count + 1
    return count


def alloca_counts(body: Body) -> dict[int | None, int | None]:
    """By the id of each size that its allocas have, how many elements that is, if it is fixed."""
    sizes = body.editor.numbers_of(FuncCode.INST_ALLOCA, "size")
    return {id: None if id is None else number(body.value(id)) for id in sizes}


def _allocas(module: Module, body: Body, reader: Reader, done: Counter[tuple[str, str]]) -> None:
    counts, editor = alloca_counts(body), body.editor
    ones = (id for id, count in counts.items() if count == 1 and id is not None)
    single = {id for id in ones if not body.value(id).cast_source}
    handles = editor.find(BlockId.FUNCTION, [FuncCode.INST_ALLOCA])
    leading = len(editor.leading(FuncCode.INST_ALLOCA))
    if leading == len(handles) and not set(counts.values()) - {None, 0, 1}:
        return
    start = editor.neighbour(handles[leading - 1], True) if leading else body.first.handle
    anchor, replaced, moved = body.instruction(start), [], []
    in_loops: set[Block] | None = None
    for index, (handle, size) in enumerate(
        zip(handles, editor.numbers(handles, "size"), strict=True)
    ):
        count, is_late = counts[size], index >= leading and not reader.is_backend
        if not count or (count == 1 and not is_late):
            continue
        if index >= leading:
            in_loops = _in_loops(body) if in_loops is None else in_loops
            if in_loops and body.block(editor.boundary(handle, False)) in in_loops:
                if is_late:
                    obstruct(module, "instruction", "alloca in a loop", body.function, None)
                continue
        if size in single:
            moved.append(handle)
            continue
        alloca = body.instruction(handle)
        type = alloca.type.pointee or alloca["type"]
        whole = type if count == 1 else module.types.get(TypeCode.ARRAY, count, type.id)
        new = Builder(anchor, located=False).add("alloca", type=whole, align=alloca["align"])
        replaced.append((alloca, new, anchor if index < leading else alloca))
        done[_LATE if count == 1 else ("alloca with a count", "an array")] += 1
    editor = body.edit() if moved else editor
    for handle in moved:
        editor.move(handle, start)
    done[_LATE] += len(moved)
    for alloca, new, place in replaced:
        alloca.replace(Builder(place).pointer_cast(new, alloca.type))


def _overtake_debug_records(body: Body) -> int:
    """For a translator they are calls, and so no alloca may follow one. Returns how many did."""
    editor = body.editor
    leading = editor.leading(FuncCode.INST_ALLOCA)
    behind = sum(map(ne, map(editor.first_node, leading), leading))
    if behind:
        body.edit().put_first(leading)
    return behind


def _in_loops(body: Body) -> set[Block]:
    """Those on a cycle, and those between two."""
    after = {block: set(block.terminator.successors) for block in body.blocks}
    before: dict[Block, set[Block]] = {block: set() for block in after}
    for block, successors in after.items():
        for successor in successors:
            before[successor].add(block)
    waiting = list(after)
    while waiting:
        block = waiting.pop()
        if block in after and not (after[block] and before[block]):
            for successor in after[block]:
                before[successor].remove(block)
            for predecessor in before[block]:
                after[predecessor].remove(block)
            waiting += after.pop(block) | before.pop(block)
    return set(after)
