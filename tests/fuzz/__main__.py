"""One target under atheris: python -m tests.fuzz TARGET [libFuzzer's arguments]. See run.sh."""

import random
import sys
from contextlib import suppress
from pathlib import Path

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


name, inputs = sys.argv.pop(1), Path(sys.argv[1])
seeds = [path.read_bytes() for path in sorted(inputs.glob("seed-*"))]


def with_damaged_records(data):
    """Flipped bits seldom get past the bitstream. So an input that is no bitcode is a script: it
    picks a seed module, and each four bytes after that pick damage to its records."""
    if not data.startswith(b"BC"):
        script, data = data[1:33], seeds[sum(data[:1]) % len(seeds)]
        for at in range(0, len(script), 4):
            with suppress(BcmigrateError, IndexError):
                data = damage(data, random.Random(script[at : at + 4]))
    TARGETS[name](data)


atheris.Setup(
    sys.argv, with_damaged_records if name in ("module", "renumbering") else TARGETS[name]
)
atheris.Fuzz()
