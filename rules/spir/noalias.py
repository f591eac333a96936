"""`!noalias.addrspace` lists half-open ranges of the spaces that an access does not touch."""

from formats.ir import Constant, Function, Module, Node
from formats.light import Iterator
from rules import Refusal

# The verifier wants the ranges in signed order, and no two that touch.
_LOWEST, _END = -(1 << 31), 1 << 31

Ranges = list[tuple[int, int]]


def move(module: Module, permutation: dict[int, int]) -> Iterator[Function]:
    """Yields each function that changed."""
    kind, bodies = module.metadata.kind("noalias.addrspace"), module.bodies
    if kind is None:
        return
    for body in bodies.with_attachment(kind):
        changed = False
        for attachment in list(body.attachments(kind)):
            if (node := attachment.node) and (bounds := _moved(node, permutation)) is not None:
                attachment.replace(module.metadata.node(*bounds))
                changed = True
        if changed:
            yield body.function


def _moved(node: Node, permutation: dict[int, int]) -> list[int] | None:
    """The bounds after the move, or None if they cover the same spaces."""
    ranges = _ranges(node)
    inside = {space for space in permutation if any(low <= space < high for low, high in ranges)}
    arrived = {permutation[space] for space in inside}
    if arrived == inside:
        return None
    for space in inside - arrived:
        halves = [((low, min(high, space)), (max(low, space + 1), high)) for low, high in ranges]
        ranges = [(low, high) for pair in halves for low, high in pair if low < high]
    merged: Ranges = []
    for low, high in sorted([*ranges, *((space, space + 1) for space in arrived)]):
        if merged and low <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    if len(merged) > 1 and (merged[0][0], merged[-1][1]) == (_LOWEST, _END):
        merged[-1] = (merged[-1][0], merged.pop(0)[1])
    return [bound for pair in merged for bound in pair]


def _ranges(node: Node) -> Ranges:
    """A range that wraps around becomes two."""
    numbers = [op.integer if isinstance(op, Constant) else None for op in node.operands]
    bounds = [(number - _LOWEST) % (1 << 32) + _LOWEST for number in numbers if number is not None]
    if len(bounds) != len(numbers) or len(bounds) % 2:
        raise Refusal("a !noalias.addrspace node is no list of ranges")
    ranges: Ranges = []
    for low, high in zip(bounds[::2], bounds[1::2], strict=True):
        ranges += [(low, high)] if low <= high else [(low, _END), (_LOWEST, high)]
    return [(low, high) for low, high in ranges if low < high]
