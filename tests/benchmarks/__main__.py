"""Runs bcmigrate beside opt-22, an llvmlite loop and cp, as whole processes, and prints ratios.

    python -m tests.benchmarks [speed] [scaling] [shapes]

It needs Debian's llvm-14, llvm-22, clang-19, clang-22 and time, and $BCMIGRATE_REAL_INPUTS.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from tests.benchmarks import inputs, shapes
from tests.tools import BCMIGRATE

LLVMLITE_LOOP = """
import pathlib, sys
from llvmlite import binding
source, out = map(pathlib.Path, sys.argv[1:])
for path in sorted(source.iterdir()) if source.is_dir() else [source]:
    module = binding.parse_bitcode(path.read_bytes(), binding.create_context())
    (out / path.name).write_bytes(module.as_bitcode())
"""
RECODE = """
import gc, pathlib, sys
from formats.ir import BitcodeFile
from formats.ir.body.passes import Pass
class Idle(Pass):  # It does not mark its edits, so no record is copied.
    def visit(self, arena):
        return 0
gc.disable()
source, out = map(pathlib.Path, sys.argv[1:])
file = BitcodeFile(source.read_bytes())
file.modules[0].bodies.add_pass(Idle())
(out / source.name).write_bytes(file.write())
gc.freeze()  # as the command does
"""
XARGS = 'cd "$0" && ls | xargs -P2 -I{} opt-22 {} -o "$1"/{}'


def measure(command, scratch):
    """Seconds, and the peak MiB of the largest process. The output starts empty each time."""
    out, peak = scratch / "out", scratch / "peak"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    start = time.perf_counter()
    # A child of this process would inherit its peak.
    timed = ["/usr/bin/time", "-f", "%M", "-o", peak, *command]
    subprocess.run(timed, check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, int(peak.read_text()) / 1024


def medians(commands, scratch, runs):
    """The commands take turns, so that a slow moment of the machine hits them all."""
    rounds = [[measure(command, scratch) for command in commands] for _ in range(runs)]
    return [
        tuple(map(statistics.median, zip(*one, strict=True))) for one in zip(*rounds, strict=True)
    ]


def upgrade(source, scratch, *options):
    return [BCMIGRATE, "upgrade", source, "--out-dir", scratch / "out", *options]


def compare(title, source, scratch, runs, *options, others=None):
    out = scratch / "out"
    opt = ["opt-22", source, "-o", out / "out.bc"]
    commands = {
        "bcmigrate": upgrade(source, scratch, *options),
        "opt-22": ["sh", "-c", XARGS, source, out] if source.is_dir() else opt,
        "llvmlite": [sys.executable, "-c", LLVMLITE_LOOP, source, out],
        "cp": ["cp", "-r", source, out],
        **(others or {}),
    }
    results = medians(list(commands.values()), scratch, runs)
    print(f"\n{title}\n{'':14}{'seconds':>9}{'MiB':>7}{'time':>9}{'memory':>9}  (bcmigrate is 1)")
    for name, (seconds, peak) in zip(commands, results, strict=True):
        ratios = f"{seconds / results[0][0]:9.2f}{peak / results[0][1]:9.2f}"
        print(f"{name:14}{seconds:9.3f}{peak:7.0f}{ratios}", flush=True)


def speed(scratch):
    compare("remap libigc1's 15.6 MB module", inputs.libigc(), scratch, 15)
    libclc = inputs.libclc_with_kernel(scratch)
    recode = {"only recoding": [sys.executable, "-c", RECODE, libclc, scratch / "out"]}
    title = "libclc's 8 MB NVPTX module with a kernel, for LLVM 19"
    compare(title, libclc, scratch, 7, "--target", "llvm-19", others=recode)
    aligned = inputs.libclc_with_alignstack(scratch)
    compare("the same with one alignstack, for LLVM 18", aligned, scratch, 7, "--target", "llvm-18")
    newest = inputs.real("libclc-22") / "lib-clc-amdgcn-amd-amdhsa.bc"
    for release in (15, 14):
        title = f"libclc's 8 MB module from 22 to {release}"
        compare(title, newest, scratch, 9, "--target", f"llvm-{release}")
    described = inputs.described_templates(scratch)
    for release in (14, 7):
        title = f"C++ with debug info from 22 to {release}"
        compare(title, described, scratch, 7, "--target", f"llvm-{release}")
    compare("C++ with some 700 long names", inputs.long_names(scratch), scratch, 7)
    archive = inputs.archive(scratch, 1000)
    one, two = (upgrade(archive, scratch, f"-j{n}") for n in (1, 2))
    # Two whole runs side by side show how much a second core gives on this machine.
    side_by_side = ["sh", "-c", '"$@" & "$@"; wait', "sh", *one]
    (one, _), (two, _), (both, _) = medians([one, two, side_by_side], scratch, 11)
    print(f"\nan archive of 1,000 members: {one:.3f} s with -j1, {two:.3f} s with -j2")
    print(f"-j2 gains {one / two:.2f}, and a second run beside the first {2 * one / both:.2f}")
    compare("968 OpenCL CTS files", inputs.real("opencl-cts-spir"), scratch, 9, "-j2")
    python = {name: [sys.executable, "-c", name] for name in ("import typer", "pass")}
    compare("one small file", inputs.SMALL, scratch, 31, others=python)


def scaling(scratch):
    print(f"\n{'':34}{'seconds':>9}{'MiB':>7}{'seconds':>9}{'MiB':>7}{'time':>7}{'memory':>8}")
    for title, make, size, options in (
        ("module, 15 and 150 MB", inputs.large_module, 1, ()),
        ("annotations, 10,000 and 100,000", inputs.annotated, 10_000, ("--target", "llvm-22")),
        ("archive, 1,000 and 10,000 members", inputs.archive, 1_000, ()),
        ("batch, 10,000 and 100,000 files", inputs.directory, 10_000, ("-j2",)),
    ):
        commands = [upgrade(make(scratch, n), scratch, *options) for n in (size, 10 * size)]
        (seconds, peak), (more_seconds, more) = medians(commands, scratch, 1)
        figures = f"{seconds:9.2f}{peak:7.0f}{more_seconds:9.2f}{more:7.0f}"
        print(f"{title:34}{figures}{more_seconds / seconds:7.1f}{more / peak:8.1f}", flush=True)


def cliffs(scratch):
    """Time and memory as multiples of opt-22's. Above 1 is a cliff."""
    print(f"\n{'':28}" + "".join(f"{(options or ['remap'])[-1]:>15}" for _, options in shapes.WORK))
    for shape, size in product(shapes.SHAPES, (1, 10)):
        text, paths, row = shape(size), {}, ""
        for triple, options in shapes.WORK:
            if triple not in paths:
                paths[triple] = inputs.assemble_for(triple, text, scratch)
            opt = ["opt-22", paths[triple], "-o", scratch / "out" / "out.bc"]
            theirs, ours = medians([opt, upgrade(paths[triple], scratch, *options)], scratch, 1)
            row += f"{ours[0] / theirs[0]:10.1f}{ours[1] / theirs[1]:5.1f}"
        print(f"{shape.__name__:24}{size:3}x{row}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("speed", "scaling", "shapes"):
        with tempfile.TemporaryDirectory() as directory:
            {"speed": speed, "scaling": scaling, "shapes": cliffs}[name](Path(directory))
