"""One target under atheris: python -m tests.fuzz TARGET [libFuzzer's arguments]. See run.sh."""

import random
import sys
from contextlib import suppress
from pathlib import Path

import atheris

name, inputs = sys.argv.pop(1), Path(sys.argv[1])
# The others are after compiled code, and make many more runs if Python is not traced.
is_traced = name in ("module", "containers", "mangling")

with atheris.instrument_imports(
    include=["formats", "rules", "migrate"] if is_traced else ["tests"]
):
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


takes_bytes = name in ("bitstream", "containers", "mangling")
atheris.Setup(sys.argv, TARGETS[name] if takes_bytes else with_damaged_records)
atheris.Fuzz()
