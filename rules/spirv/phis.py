from collections import Counter
from collections.abc import Iterator

from formats.ir import Block, Builder, Instruction, Module
from formats.ir.schema import FuncCode
from rules import Findings, Options, change, rule
from rules.spirv.reader import CODE, spirv_reader


@rule("spirv-phis", order=CODE)
def phis(module: Module, options: Options) -> Findings:
    """Makes a `phi` name each block once, for a SPIR-V target.

    Before:

        switch i32 %n, label %other [i32 1, label %end  i32 2, label %end]
      end:
        %r = phi i32 [7, %entry], [7, %entry], [0, %other]

    After:

        switch i32 %n, label %other [i32 1, label %both  i32 2, label %both]
      both:
        br label %end
      end:
        %r = phi i32 [7, %both], [0, %other]

    LLVM has an entry for each edge, and the translator copies them, which is invalid in SPIR-V.
    The backend may cast each by itself, and then stops.
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    count = 0
    for switch in list(_with_double_edges(module)):
        edges = Counter(switch.successors)
        targets = [target for target in edges if edges[target] > 1 and _phis(target)]
        if targets and (switch.opcode == "br" or switch["magic"] is None):
            _join_edges(switch, targets)
            count += len(targets)
    if count:
        yield change(None, f"cases that meet in a phi ({count})", None, "a block between")


def _with_double_edges(module: Module) -> Iterator[Instruction]:
    for body in module.bodies.with_records([FuncCode.INST_PHI]):
        lasts = map(body.instruction, body.editor.with_double_edges())
        yield from (last for last in lasts if last.opcode in ("switch", "br"))


def _phis(block: Block) -> list[Instruction]:
    editor, body = block.body.editor, block.body
    found: list[Instruction] = []
    following: Instruction | None = body.instruction(
        editor.neighbour(editor.boundary_node(block.start), True)
    )
    while following and following.opcode == "phi":
        found.append(following)
        following = following.next
    return found


def _join_edges(switch: Instruction, targets: list[Block]) -> None:
    source, between = switch.block, {}
    for target in targets:
        # A split needs an instruction to start the new block, so the branch comes first.
        branch = Builder(switch, after=True).add("br", true=target)
        branch.split_block().erase()
        between[target] = branch.block
    # To a phi, the last part that was split off has become the predecessor.
    last = between[targets[0]]
    for successor in dict.fromkeys(switch.successors):
        for phi in _phis(successor):
            if successor not in between:
                phi["blocks"] = [source if block is last else block for block in phi["blocks"]]
                continue
            pairs = [*zip(phi["blocks"], phi["values"], strict=True)]
            first = between[successor], next(value for block, value in pairs if block is last)
            blocks, values = zip(first, *(p for p in pairs if p[0] is not last), strict=True)
            new = Builder(phi).add("phi", type=phi.type, values=values, blocks=blocks)
            # `replace` leaves the new one's operands, and in a loop the phi may be among them.
            new["values"] = [new if value is phi else value for value in values]
            phi.replace(new)
    if switch.opcode == "br":
        switch["true"] = switch["false"] = last
    else:
        switch["blocks"] = [between.get(block, block) for block in switch["blocks"]]
        switch["default"] = between.get(switch["default"], switch["default"])
