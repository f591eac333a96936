from collections import Counter

from formats.ir import Block, Builder, Instruction, Module
from rules import Findings, Options, change, rule
from rules.spirv.reader import CODE, spirv_reader


@rule("spirv-phis", order=CODE)
def phis(module: Module, options: Options) -> Findings:
    """Makes a `phi` name each block once, for SPIR-V's translator.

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
    """
    reader = spirv_reader(module, options)
    if not reader or reader.is_backend:
        return
    count = 0
    for switch in list(module.bodies.instructions("switch")):
        for target, edges in Counter(switch.successors).items():
            if edges > 1 and _phis(target) and switch["magic"] is None:
                _join_edges(switch, target)
                count += 1
    if count:
        yield change(None, f"cases that meet in a phi ({count})", None, "a block between")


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


def _join_edges(switch: Instruction, target: Block) -> None:
    """A split needs an instruction to start the new block, so the branch comes first."""
    source = switch.block
    branch = Builder(switch, after=True).add("br", true=target)
    branch.split_block().erase()
    between = branch.block
    # To a phi, the part that was split off has become the predecessor.
    for successor in set(switch.successors) - {target}:
        for phi in _phis(successor):
            phi["blocks"] = [source if block is between else block for block in phi["blocks"]]
    for phi in _phis(target):
        pairs = [*zip(phi["blocks"], phi["values"], strict=True)]
        first = next(pair for pair in pairs if pair[0] is between)
        blocks, values = zip(first, *(p for p in pairs if p[0] is not between), strict=True)
        phi.replace(Builder(phi).add("phi", type=phi.type, values=values, blocks=blocks))
    switch["blocks"] = [between if block is target else block for block in switch["blocks"]]
    if switch["default"] is target:
        switch["default"] = between
