"""One target under atheris: python -m tests.fuzz TARGET [libFuzzer's arguments]. See run.sh."""

import random
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["formats", "rules", "migrate"]):
    # What the product loads late has to be loaded here to be instrumented.
    import formats.containers.archive
    import formats.containers.compressed_bundle
    import formats.containers.elf
    import formats.containers.offload_binary
    import formats.containers.wrapper
    import formats.mangling.choice
    import formats.mangling.names
    import formats.mangling.rewriting  # noqa: F401
    from formats.errors import BcmigrateError
    from tests.edits import damage
    from tests.fuzz.targets import TARGETS


def mutate_records(data, size, seed):
    """Flipped bits seldom get past the bitstream, so most changes are made to records."""
    rng = random.Random(seed)
    if rng.random() < 0.8:
        with suppress(BcmigrateError, IndexError):
            return damage(data, rng)[:size]
    return atheris.Mutate(data, size)


name = sys.argv.pop(1)
mutator = {"custom_mutator": mutate_records} if name in ("module", "renumbering") else {}
atheris.Setup(sys.argv, TARGETS[name], **mutator)
atheris.Fuzz()
