"""Each libNVVM that the targets promise, with `ptxas`, as the oracle."""

import os
import re
import sys
from math import prod
from pathlib import Path
from typing import NamedTuple

from tests import llvm
from tests.tools import ROOT, attempt, missing

MODERN, LEGACY = TARGETS = "libnvvm", "libnvvm-legacy"
RELEASES = {MODERN: ("13.0", "13"), LEGACY: ("12.0", "12.9", "13.0", "13")}
GPUS = {MODERN: 100, LEGACY: 80}
NEWEST = "13"
# What the driver links in by itself.
_SYSTEM_CALLS = {"vprintf", "malloc", "free", "__assertfail"}
# Clang marks every kernel `noinline`, and CUDA 13.0 gives a variable without a place a register.
# In about one run of 300 on the same bytes, it also finds a function too large for debug info.
_HARMLESS = (
    r".*(is a kernel, so overriding noinline|Register name .* is too large|Function too large).*"
)


def installed(release, pattern):
    root = os.environ.get("BCMIGRATE_CUDA")
    found = root and next(Path(root, release).rglob(pattern), None)
    return found or missing(f"CUDA {release}: run .ci/get-cuda, and set BCMIGRATE_CUDA")


def attempt_ptx(data, release, gpu, *options):
    """Links libdevice in as far as it is needed."""
    files = (installed(release, pattern) for pattern in ("libnvvm.so*", "libdevice.10.bc"))
    script = ROOT / "tools/libnvvm.py"
    return attempt(
        sys.executable, "-IS", script, *files, f"-arch=compute_{gpu}", *options, stdin=data
    )


def ptx(data, target, release=NEWEST, *options, gpu=None, external=(), verify=True):
    """What libNVVM verifies and compiles without a word, and `ptxas` accepts."""
    gpu = gpu or GPUS[target]
    done = attempt_ptx(data, release, gpu, *["--verify"] * verify, *options)
    said = re.sub(_HARMLESS, "", done.stderr.decode()).strip()
    assert (done.returncode, said) == (0, ""), f"{release}: {said}"
    text = done.stdout.decode()
    called = set(re.findall(r"\.extern \.func\s+(?:\(.*?\)\s*)?([^\s(]+)", text))
    assert called <= {*_SYSTEM_CALLS, *external}, release
    ptxas = [installed(NEWEST, "ptxas"), f"-arch=sm_{gpu}", "-O0", *["-c"] * bool(external)]
    assembled = attempt(*ptxas, "-", "-o", os.devnull, stdin=done.stdout)
    assert assembled.returncode == 0, f"{release}: {assembled.stderr.decode()}"
    return text


def each_ptx(data, target, *options, **keywords):
    """Migrates it, and compiles the result with every release."""
    result = llvm.migrated(data, target=target)
    return [ptx(result.data, target, release, *options, **keywords) for release in RELEASES[target]]


class Entry(NamedTuple):
    sizes: list[int]
    bounds: dict[str, int]
    """A number of threads is the product of its axes."""


def entries(text):
    found = {}
    for name, parameters, bounds in re.findall(r"\.entry (\S+?)\((.*?)\)(.*?)\{", text, re.DOTALL):
        sizes = []
        for one in re.findall(r"\.param [^,]*", parameters):
            length, bits = re.search(r"\[(\d+)\]", one), re.search(r"\.[busf](\d+)\b", one)
            sizes.append(int(length[1]) if length else int(bits[1]) // 8 if bits else 8)
        numbers = re.findall(r"\.(\w+) ([\d, ]+)", bounds)
        found[name] = Entry(sizes, {key: prod(map(int, axes.split(","))) for key, axes in numbers})
    return found


def body(text, name):
    """A function's instructions, one to an element."""
    code = re.search(rf"\.(?:entry|func)[^;{{]*?\b{name}\([^;{{]*\{{(.*?)\n\}}", text, re.DOTALL)[1]
    lines = (" ".join(line.split("//")[0].split()) for line in code.splitlines())
    return [line for line in lines if line.endswith(";") and not line.startswith(".")]
