import random
import re
import resource

import pytest

from formats import containers, limits
from formats.bitstream import Abbrev, Block, Record, Writer, read_blocks
from formats.errors import FormatError
from formats.ir import BitcodeFile
from formats.ir.body.index import Index
from formats.ir.schema import MAGIC
from tests.edits import reencode
from tests.formats.leaves import Leaves
from tests.tools import FROZEN, bcmigrate, real_inputs, run, sample, tool

LITERAL, FIXED, VBR, ARRAY, CHAR6, BLOB = range(6)
GROUPS = {
    **dict.fromkeys(("opencl-cts-spir", "llvm-compatibility", "libdevice", "libigc1"), 1),
    "postgresql-15": 1,
    "libclc-14": 5,
    "libclc-22": 5,
}


def written(*blocks):
    writer = Writer(MAGIC)
    writer.write(blocks)
    return b"".join(writer.take())


@pytest.mark.parametrize("group", [None, *GROUPS])
def test_decoding_and_encoding_everything_gives_the_same_bytes(group):
    paths = sample(real_inputs(group), GROUPS[group]) if group else FROZEN
    assert paths
    for path in paths:
        data, leaves = path.read_bytes(), Leaves(reencode)
        assert containers.rewrite(data, leaves).data == data, path
        assert leaves.count == 1


def random_block(rng, depth=0):
    def number():
        return rng.getrandbits(rng.choice([0, 1, 5, 6, 20, 21, 32, 33, 64]))

    def field(encodings):
        encoding = rng.choice(encodings)
        widths = {LITERAL: [0, 7], FIXED: [0, 1, 8, 32], VBR: [0, 2, 6, 32], CHAR6: [0]}
        return encoding, rng.choice(widths[encoding])

    items, abbrevs = [], []
    for _ in range(rng.randrange(30)):
        way = rng.random()
        if way < 0.1 and depth < 3:
            items.append(random_block(rng, depth + 1))
        elif way < 0.3 and len(abbrevs) < 12:
            fields = [field([LITERAL, FIXED, VBR, CHAR6]) for _ in range(rng.randrange(4))]
            tail = rng.choice([[], [(ARRAY, 0), field([FIXED, VBR, CHAR6])], [(BLOB, 0)]])
            abbrevs.append(Abbrev([(VBR, 6), *fields, *tail]))
            items.append(abbrevs[-1])
        elif abbrevs and way < 0.8:
            # Many of these do not fit their abbreviation.
            index = rng.randrange(len(abbrevs))
            fields = abbrevs[index].fields[1:]
            ops = [
                {LITERAL: v, CHAR6: ord("q")}.get(e, 0) for e, v in fields if e not in (ARRAY, BLOB)
            ]
            blob = rng.randbytes(rng.randrange(9)) if fields[-1:] == [(BLOB, 0)] else None
            if blob is None:
                ops = [
                    op if rng.random() < 0.8 else number()
                    for op in ops + ops[-1:] * rng.randrange(2)
                ]
            items.append(Record(rng.randrange(100), ops, blob, 4 + index))
        else:
            items.append(Record(rng.randrange(100), [number() for _ in range(rng.randrange(12))]))
    return Block(rng.randrange(40, 400), items, rng.choice([4, 5, 32]))


def flat(block):
    for item in block.items:
        if isinstance(item, Block):
            yield from flat(item)
        elif isinstance(item, Record):
            yield item.code, item.ops, item.blob


@pytest.mark.parametrize("seed", range(100))
def test_any_record_stream_survives_writing_and_reading(seed):
    block = random_block(random.Random(seed))
    data = written(block)
    assert list(flat(read_blocks(data, 4)[0][0])) == list(flat(block))
    assert reencode(data) == data


@pytest.mark.parametrize("last", [255, 256, 1 << 32])
@pytest.mark.parametrize("operand", [0, 256, 1 << 40])
def test_a_long_record_takes_any_operand_however_it_was_packed(last, operand):
    ops = [*range(256)] * 8 + [last]
    [block], _ = read_blocks(written(Block(40, [Record(1, ops)])), 4)
    block.records[0].set(7, operand)
    ops[7] = operand
    assert list(flat(read_blocks(written(block), 4)[0][0])) == [(1, ops, None)]


def test_llvm_reads_the_same_records(tmp_path):
    block = Block(99, [random_block(random.Random(seed)) for seed in range(20)])
    (tmp_path / "s.bc").write_bytes(written(block))
    dump = run(tool("llvm-bcanalyzer", 22), "-dump", tmp_path / "s.bc").decode("latin-1")
    theirs = [
        (int(code), [int(op) % (1 << 64) for op in re.findall(r" op\d+=(-?\d+)", ops)])
        for code, ops in re.findall(r"<UnknownCode(\d+)(.*?)/>", dump)
    ]
    assert theirs == [(code, ops) for code, ops, _ in flat(block)]


def bits(*fields):
    """A module block with abbreviation ids of 3 bits, whose contents are (value, width) fields."""
    number = width = 0
    for value, size in fields:
        number, width = number | value << width, width + size
    words = (width + 31) // 32 + 4
    header = (1 | 8 << 2 | 3 << 10 | words << 32).to_bytes(8, "little")
    return MAGIC + header + number.to_bytes(4 * words, "little")


HUGE = [(63, 6)] * 11 + [(1, 6)]
ZERO_WIDTH_ARRAY = [(2, 3), (3, 5), (1, 1), (1, 8), (0, 1), (ARRAY, 3), (0, 1), (FIXED, 3), (0, 5)]
BLOB_ABBREV = [(2, 3), (2, 5), (1, 1), (1, 8), (0, 1), (BLOB, 3)]
WIDE = Abbrev([(LITERAL, 1)] * limits.ABBREV_FIELDS)
HOSTILE = {
    "is more than the": bits((3, 3), (1, 6), *HUGE),
    "bytes left can hold": bits(*BLOB_ABBREV, (4, 3), *HUGE),
    "zero width": bits(*ZERO_WIDTH_ARRAY, (4, 3), *HUGE),
    "wider than 64 bits": bits((3, 3), *[(63, 6)] * 20),
    "is not defined": bits((7, 3)),
    "ends before its stated length": bits((0, 3)),
    "unknown encoding": bits((2, 3), (1, 5), (0, 1), (7, 3)),
    "field of 1 bits": bits((2, 3), (1, 5), (0, 1), (VBR, 3), (1, 5)),
    "out of order": bits((2, 3), (1, 5), (0, 1), (ARRAY, 3), (4, 3)),
    "fields": bits((2, 3), *[(31, 5)] * 6, (1, 5)),
    "abbreviations": written(Block(8, [Abbrev([(LITERAL, 1)])] * (limits.ABBREVS_PER_BLOCK + 1))),
    "for each of its bits": written(Block(8, [WIDE, *[Record(1, [1] * 1023, None, 4)] * 999])),
    "is cut short": FROZEN[0].read_bytes()[:500],
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize("cause", HOSTILE)
def test_hostile_streams_end_in_one_line_under_a_cap_on_memory_and_time(cause, tmp_path):
    (tmp_path / "in.bc").write_bytes(HOSTILE[cause])
    done = bcmigrate("upgrade", "in.bc", "-o", "out.bc", status=2, cwd=tmp_path, preexec_fn=capped)
    assert re.fullmatch(rf"in.bc: error: offset 0x[0-9a-f]+: .*{cause}.*\n", done.stderr.decode())
    assert [path.name for path in tmp_path.iterdir()] == ["in.bc"]


def test_nesting_is_bounded():
    block = Block(99, [])
    for _ in range(limits.BLOCK_DEPTH):
        block = Block(99, [block])
    with pytest.raises(FormatError, match="nest more than"):
        reencode(written(block))


def test_an_operand_past_64_bits_is_an_error():
    with pytest.raises(FormatError, match="does not fit"):
        written(Block(99, [Record(1, [1 << 64])]))


def indexed(body, follows_calls):
    """As the first body of some module."""
    module = BitcodeFile(FROZEN[0].read_bytes()).modules[0]
    return Index([body], module.bodies.function_types, module.types.table, 0, True, follows_calls)


@pytest.mark.parametrize("seed", range(50))
def test_the_index_skips_to_the_records_that_a_full_decoding_finds(seed):
    rng = random.Random(seed)
    items = random_block(rng, depth=3).items
    for _ in range(60):
        # Codes and counts of one, two and three chunks.
        count = rng.choice([*range(14), 31, 32, 1023, 1024])
        ops = [rng.getrandbits(rng.choice([1, 5, 6, 30, 45, 46, 64])) for _ in range(count)]
        items.insert(rng.randint(0, len(items)), Record(rng.choice([2, 19, 34, 200, 1026]), ops))
    body = read_blocks(written(Block(12, items, 5)), 4)[0][0]
    allocas = [record.ops for record in body.records if record.code == 19]
    index = indexed(body, seed % 2)
    assert index.allocas.keys() - {None} == {ops[4] for ops in allocas if len(ops) > 4}
    assert bool(index.allocas[None]) == any(len(ops) <= 4 for ops in allocas)
    codes = {record.code for record in body.records}
    assert {code for code in range(63) if index.with_records([code])} == codes & {*range(63)}


def test_the_index_finds_an_opcode_after_a_forward_reference_but_takes_no_flags_for_one():
    earlier, ahead = Record(2, [1, 2, 5, 6]), Record(2, [2**32 - 1, 0, 2, 9])
    body = read_blocks(written(Block(12, [earlier, ahead], 5)), 4)[0][0]
    index = indexed(body, False)
    assert [opcode for opcode in (5, 6, 9) if index.with_binop(opcode)] == [5, 9]
