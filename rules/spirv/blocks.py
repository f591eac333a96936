"""The translator copies a function's control flow, whether or not SPIR-V allows it."""

from collections import Counter
from heapq import heappop, heappush

from formats.ir import Block, Instruction, Module, Node
from formats.ir.body.body import Attachment
from formats.ir.schema import FuncCode
from rules import Findings, Options, change, rule
from rules.spirv.reader import INTEGERS, MEMBERS, spirv_reader

_UNROLL = tuple(f"llvm.loop.unroll.{way}" for way in ("disable", "enable", "full", "count"))


@rule("spirv-block-order", order=MEMBERS)
def block_order(module: Module, options: Options) -> Findings:
    """Puts each block after those that lead to it, for a translator before 19.

    Before, as optimisers leave it:

          br label %test
        body:
          %next = add i32 %i, 1
          br label %test
        test:
          %i = phi i32 [ 0, %entry ], [ %next, %body ]

    After `--target llvm-spirv-15`, `test` comes before `body`. In SPIR-V a block has to follow its
    dominators, and later translators see to that themselves.
    """
    reader = spirv_reader(module, options)
    if not reader or not reader.is_early:
        return
    count = 0
    for body in module.bodies.with_records([FuncCode.INST_BR, FuncCode.INST_SWITCH]):
        if not body.editor.edges_back(to_itself=False):
            continue
        if (order := _in_order(body.editor.edges())) != sorted(order):
            starts = body.editor.boundaries()
            body.edit().reorder([starts[place] for place in order])
            count += 1
    if count:
        yield change(None, f"functions with blocks out of order ({count})", None, "in order")


def _in_order(edges: list[list[int]]) -> list[int]:
    """The nearest to their order in which only a loop's edges lead back. Dead blocks go last."""
    ahead = _edges_ahead(edges)
    unplaced = Counter(to for targets in ahead.values() for to in targets)
    order, ready = [], [0]
    while ready:
        order.append(heappop(ready))
        for to in ahead[order[-1]]:
            unplaced[to] -= 1
            if not unplaced[to]:
                heappush(ready, to)
    return order + [place for place in range(len(edges)) if place not in ahead]


def _edges_ahead(edges: list[list[int]]) -> dict[int, set[int]]:
    """For each block that can be reached, the edges that close no loop in a depth-first walk."""
    ahead: dict[int, set[int]] = {0: set()}
    # The blocks on the way from the entry, each with the edges that are left to follow.
    way = {0: iter(sorted(edges[0]))}
    while way:
        block = next(reversed(way))
        to = next(way[block], None)
        if to is None:
            way.popitem()
        elif to not in way:
            ahead[block].add(to)
            if to not in ahead:
                ahead[to], way[to] = set(), iter(sorted(edges[to]))
    return ahead


@rule("spirv-loop-hints", order=INTEGERS)
def loop_hints(module: Module, options: Options) -> Findings:
    """Drops the hints on unrolling of which a translator would make an invalid `OpLoopMerge`.

    Before, in a function with two loops:

        br i1 %more, label %loop, label %done, !llvm.loop !{!"llvm.loop.unroll.disable"}

    After `--target llvm-spirv-19`:

        br i1 %more, label %loop, label %done

    A hint stays on a function's only loop, if that has several blocks. It also stays on loops that
    test at their top and have exits of their own, as in code that is not optimised.
    """
    reader = spirv_reader(module, options)
    kind = module.metadata.kind("llvm.loop") if reader and not reader.is_backend else None
    if kind is None:
        return
    count = 0
    for body in module.bodies.with_attachment(kind):
        taken: set[Block] = set()
        hints = [hint for hint in body.attachments(kind) if _is_on_unrolling(hint)]
        is_only_loop = len(hints) == 1 and body.editor.edges_back(to_itself=True) == 1
        for hint in hints:
            branch = hint.instruction
            if branch and branch.opcode == "br" and not _can_merge(branch, is_only_loop, taken):
                hint.remove()
                count += 1
    if count:
        yield change(None, f"hints on unrolling ({count})", "!llvm.loop", None)


def _is_on_unrolling(hint: Attachment) -> bool:
    properties = (op for op in (hint.node.operands if hint.node else ()) if isinstance(op, Node))
    return any(name in _UNROLL for each in properties for name in each.operands[:1])


def _can_merge(branch: Instruction, is_only_loop: bool, taken: set[Block]) -> bool:
    """`taken` has the headers and exits of the loops that keep their hints."""
    if branch["condition"] is not None:
        # It states such a hint once for each loop of the function, and misplaces it in one block.
        ends = (successor.terminator.opcode for successor in branch.successors)
        return is_only_loop and "switch" not in ends and branch.block not in branch.successors
    header = branch["true"]
    test = header.terminator
    if test.opcode != "br" or test["condition"] is None:
        return True  # The translator passes over it.
    blocks = {header, test["false"], branch.block}
    if len(blocks) < 3 or not taken.isdisjoint([header, test["false"]]):
        return False
    taken |= {header, test["false"]}
    return True
