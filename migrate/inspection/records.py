"""`inspect --records`: every block and record."""

from collections.abc import Iterator

from formats.bitstream import Block, Record
from formats.ir import BitcodeFile
from formats.ir.schema import BLOCK_NAMES, shape_of


def dump(file: BitcodeFile) -> Iterator[str]:
    for block in file.blocks:
        yield from _dump(block, 1)


def _dump(block: Block, depth: int) -> Iterator[str]:
    yield f"{'  ' * depth}{BLOCK_NAMES.get(block.id, 'unknown')} block {block.id}"
    for item in block.items:
        if isinstance(item, Block):
            yield from _dump(item, depth + 1)
        elif isinstance(item, Record):
            shape = shape_of(block.id, item.code)
            name = "record" if shape is None else shape.name
            blob = "" if item.blob is None else f" and a blob of {len(item.blob)} bytes"
            yield f"{'  ' * (depth + 1)}{name} {item.code}: {item.ops}{blob}"
    block.revert()
