"""csmith's random programs, ten to a module, since starting the tools costs more than one does."""

import re
from itertools import count, islice

from tests.tools import attempt, run, tool

SEEDS = 10
INCLUDE = "-I/usr/include/csmith"
OPTIONS = ["--no-argc", "--concise", "--max-funcs", "4", "--max-block-depth", "3"]
OPTIONS += ["--max-array-dim", "2"]
_OWN_NAMES = re.compile(r"\b(g_\d+|func_\d+|[SU]\d+|main|__undefined)\b")


def batch(number, scratch):
    """The seeds of a batch, and the C of a program that runs the one that its argument names."""
    programs = dict(islice(_ending(1000 * number, scratch), SEEDS))
    parts = [_OWN_NAMES.sub(rf"\1_{seed}", source) for seed, source in programs.items()]
    cases = "".join(f"  case {seed}: return main_{seed}();\n" for seed in programs)
    main = f"int main(int n, char **words) {{\n  switch (atoi(words[1])) {{\n{cases}  }}\n"
    return list(programs), "\n".join(["#include <stdlib.h>", *parts, main + "  return 1;\n}\n"])


def _ending(first, scratch):
    """csmith does not promise that a program ends. Processor time is the same on a busy machine."""
    for seed in count(first):
        source = run(tool("csmith"), "--seed", seed, *OPTIONS, cwd=scratch)
        if b"transparent_crc(" not in source:
            continue  # It has no variables, so its checksum is always 0.
        run(tool("cc"), "-w", INCLUDE, "-x", "c", "-", "-o", scratch / "seed", stdin=source)
        if (
            attempt("sh", "-c", "ulimit -c 0; ulimit -t 1; exec ./seed", cwd=scratch).returncode
            == 0
        ):
            yield seed, source.decode()
