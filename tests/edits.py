"""Edits below the level of the rules, which tests and fuzzers share."""

from formats.bitstream import Block, Record, Writer, read_blocks
from formats.ir import BitcodeFile


def every_block(blocks):
    """Decodes each block on the way."""
    for block in blocks:
        yield block
        yield from every_block(block.blocks)


def reencode(data, edit=None):
    """Decodes every block, lets `edit` change the list of them, and encodes them all again."""
    top, end = read_blocks(data, 4)
    blocks = list(every_block(top))
    if edit:
        edit(blocks)
    writer = Writer(data[:4])
    writer.write(top)
    return writer.take() + data[end:]


def records(data, block_id, code):
    blocks = every_block(read_blocks(data, 4)[0])
    return [r for block in blocks if block.id == block_id for r in block.records if r.code == code]


def add_probe(data, lift=False):
    """Adds named metadata with a new constant, string, node and declaration: every id moves."""
    file = BitcodeFile(data)
    for module in file.modules:
        if module.has_ir:
            types, metadata = module.types, module.metadata
            function = module.symbols.declare("probe.f", types.function(types.void()))
            node = metadata.node(987654321, "probe.text", metadata.node("probe.inner"), function)
            metadata.set_named("probe", [node])
            for body in module.bodies if lift else ():
                body.edit()
    return file.write()


def damage(data, rng):
    """A well-formed bitstream whose records make less sense."""

    def edit(blocks):
        for _ in range(rng.randint(1, 3)):
            items = rng.choice([block for block in blocks if block.id]).items
            places = [at for at, item in enumerate(items) if isinstance(item, Record | Block)]
            if places:
                _damage_item(items, rng.choice(places), rng)

    return reencode(data, edit)


def _damage_item(items, at, rng):
    item, way = items[at], rng.randrange(10)
    if way == 0:
        del items[at]
    elif way == 1:
        items.insert(rng.randrange(len(items)), items.pop(at) if rng.random() < 0.5 else item)
    elif isinstance(item, Block) or item.blob is not None:
        return
    elif way == 2:
        item.code = rng.randrange(67)
    elif way == 3:
        del item.ops[rng.randint(0, len(item.ops)) :]
    elif way == 4 or not item.ops:
        item.ops.insert(rng.randint(0, len(item.ops)), rng.randrange(40))
    else:
        place = rng.randrange(min(len(item.ops), 24))
        near = max(item.ops[place] + rng.randint(-2, 2), 0)
        extreme = rng.choice([1 << 31, (1 << 32) - 1, 1 << 40, (1 << 64) - 1])
        item.ops[place] = rng.choice([0, near, near, rng.randrange(64), extreme]) & (1 << 64) - 1
