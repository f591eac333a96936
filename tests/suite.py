"""Takes each valid .ll file below a directory to some targets, whose verifiers judge it."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from migrate import FormatError, Refusal
from tests import llvm

PRODUCER = 22


def failures(targets, path):
    try:
        data = llvm.assemble(path.read_text(errors="replace"), PRODUCER)
        llvm.verify(data, PRODUCER)
    except (AssertionError, UnicodeError):
        return []  # Many a test is of IR that is invalid.
    found = []
    for target in targets:
        try:
            llvm.verify(llvm.migrated(data, target=f"llvm-{target}").data, target)
        except (AssertionError, FormatError, Refusal) as error:
            if not hasattr(error, "obstacles"):
                cause = str(error).partition("\n")[0] or "a second run changes it"
                found.append(f"{path}: llvm-{target}: {cause}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--targets", type=int, nargs="+", default=range(7, PRODUCER))
    arguments = parser.parse_args()
    paths, count = sorted(arguments.directory.rglob("*.ll")), 0
    with ProcessPoolExecutor() as pool:
        for found in pool.map(partial(failures, arguments.targets), paths, chunksize=16):
            count += len(found)
            sys.stdout.writelines(f"{line}\n" for line in found)
    print(f"{count} failure(s) in {len(paths)} file(s)")
    return bool(count)


if __name__ == "__main__":
    sys.exit(main())
