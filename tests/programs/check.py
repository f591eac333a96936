"""Takes a program down to a release, and has that release's own tools finish it."""

import tempfile
from pathlib import Path

from tests.programs.build import outputs
from tests.tools import attempt, bcmigrate, run, tool

TARGETS = range(22, 6, -1)


def _silently(*command):
    """LLVM only warns where it strips debug info or ignores something."""
    done = attempt(*command)
    said = done.stderr.decode(errors="replace")
    assert (done.returncode, said) == (0, ""), (
        f"{Path(command[0]).name}: {said[:2000] or 'crashed'}"
    )


def check(program, target):
    with tempfile.TemporaryDirectory() as scratch:
        new, old, optimised = (Path(scratch, f"{name}.bc") for name in ("new", "old", "optimised"))
        new.write_bytes(program.bitcode)
        # Before LLVM 11 there are no inline stack probes, and before 10 there is no freeze.
        strict = ["--strict", *["--ignore=inexact"] * (target < 11)]
        bcmigrate("upgrade", new, "-o", old, f"--target=llvm-{target}", *strict)
        bcmigrate("audit", old, f"--target=llvm-{target}")
        _finish(program, old, target, optimised)


def _finish(program, bitcode, target, optimised):
    native = optimised.with_suffix(".o")
    # A wrong attribute only misleads the optimiser, so the backend can take its quickest way.
    _silently(tool("opt", target), "-O2", bitcode, "-o", optimised)
    backend = ["-O0", "-relocation-model=pic", "-filetype=obj"]
    _silently(tool("llc", target), *backend, optimised, "-o", native)

    symbols = run(tool("nm"), "--just-symbols", native).split()
    left = [symbol for symbol in symbols if symbol.startswith(b"llvm.")]
    assert not left, f"the object calls {left}"
    if program.debug_info:
        sections = run(tool("readelf"), "-SW", native)
        assert b".debug_loc" in sections, "the variables have lost their locations"
    for words, old, own in zip(
        program.runs, outputs(program, native), program.outputs, strict=True
    ):
        assert own, f"the run {words} prints nothing"
        assert old == own, f"the run {words} prints {_first_difference(old, own)}"


def _first_difference(old, own):
    pairs = zip([*old.splitlines(), b"the end"], [*own.splitlines(), b"the end"], strict=False)
    return next((f"{a} for {b}" for a, b in pairs if a != b), "other line ends")
