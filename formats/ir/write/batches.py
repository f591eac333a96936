"""Encodes a large module's bodies in batches, some of them in other processes.

A process starts with the types' numbers as they then are, and gives up a batch that needs another.
So the bytes are the same however many processes there are.
"""

from formats.errors import BcmigrateError
from formats.ir.body.bodies import Bodies
from formats.ir.body.encode import Encoder, in_batches
from formats.ir.body.numbering import TypeNumbers
from formats.light import Any, Callable

BATCH_BYTES = 1 << 15
# With fewer for each process, starting one costs more than it gains.
BATCHES_EACH = 32
# Typed pointers bring new types. One in this many batches goes first, to number the usual ones.
SAMPLE = 8

# As `migrate.batch.helpers.share`, but it may use fewer processes.
Share = Callable[[int, int, Callable[[int], Any], Callable[[int, Any], None]], None]


def encode(
    bodies: Bodies, places: list[int], encoder: Encoder, numbers: TypeNumbers, share: Share | None
) -> None:
    batches = in_batches(bodies.blocks, places, BATCH_BYTES)

    def ahead(turn: int) -> Any:
        numbers.is_closed = True
        for each in bodies.passes:
            each.take_tally()
        try:
            encoded = encoder.bodies(bodies, batches[turn])
        except BcmigrateError:
            return None
        tallies = [each.take_tally() for each in bodies.passes]
        return None if None in tallies else (encoded, tallies)

    def take(turn: int, done: Any) -> None:
        encoded, tallies = done or (encoder.bodies(bodies, batches[turn]), [])
        encoder.store(bodies, batches[turn], *encoded)
        for each, tally in zip(bodies.passes, tallies, strict=False):
            each.add_tally(tally)

    most = len(batches) // BATCHES_EACH
    if most > 1:
        # Their records are written anyway, and they are most of the types that calls name.
        for id in bodies.symbols.types_stated():
            numbers.number(id)
        if bodies.module.types.become_typed:
            counts = []
            for turn in range(0, len(batches), SAMPLE):
                take(turn, None)
                counts.append(numbers.count)
            del batches[::SAMPLE]
            # Where types keep coming, as in C++, helpers would give up most batches.
            late = counts[len(counts) // 2 :]
            share = share if 4 * len(set(late)) <= 3 * len(late) else None
        if share:
            share(most, len(batches), ahead, take)
            return
    for turn in range(len(batches)):
        take(turn, None)
