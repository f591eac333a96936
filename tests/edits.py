"""Edits below the level of the rules, which tests and fuzzers share."""

from formats.bitstream import Block, Record, Writer, read_blocks
from formats.ir import BitcodeFile, Builder
from formats.ir.schema import TypeCode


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
    return b"".join([*writer.take(), data[end:]])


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


def recode(data):
    """Decodes and encodes every body."""
    file = BitcodeFile(data)
    for module in file.modules:
        for body in module.bodies if module.has_ir else ():
            body.edit()
    return file.write()


_AT_THE_START = ("phi", "landingpad", "catchpad", "cleanuppad", "catchswitch")
# No select may have these.
_UNSELECTABLE = (TypeCode.TOKEN, TypeCode.X86_AMX)


def use_every_result(data, counts, type_of=lambda _, result: result.type):
    """Selects between each result and an `undef` of its computed type, which LLVM holds equal.

    The select follows the result. Where none may stand there, it goes into a block that nothing
    reaches, in which any value may be used.
    """
    file = BitcodeFile(data)
    for module in file.modules:
        for body in module.bodies if module.has_ir else ():
            results = [i for i in body if i.has_result and i.type.code not in _UNSELECTABLE]
            results = [result for result in results if not _is_swifterror(result)]
            elsewhere = None
            for result in results:
                if _may_be_followed(result):
                    builder = Builder(result, after=True)
                else:
                    builder = elsewhere = elsewhere or _unreachable_block(body)
                other = body.undef(type_of(module, result))
                builder.add("select", true=result, false=other, condition=body.integer(1, 1))
            counts.append(len(results))
    return file.write()


def _is_swifterror(result):
    return result.opcode == "alloca" and (result["align"] or 0) & 1 << 7


def _may_be_followed(result):
    following = result.next
    if following is None or following.opcode in _AT_THE_START:
        return False
    # After a musttail call only a cast may come before the return.
    source = result["source"] if result.opcode == "cast" else result
    return not getattr(source, "is_musttail", False)


def _unreachable_block(body):
    *_, last = body.blocks[0]
    if calls := [i for i in body.blocks[0] if getattr(i, "is_musttail", False)]:
        last = calls[0]
    jump = last.split_block()
    around = jump.split_block()
    around["true"] = last.block
    return Builder(jump)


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
