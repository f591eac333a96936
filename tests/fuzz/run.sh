#!/usr/bin/env bash
# Fuzzes a copy of the tree whose compiled core has AddressSanitizer and libFuzzer's coverage.
# usage: tests/fuzz/run.sh [SECONDS [TARGET...]]     It needs clang-14 and what the tests need.
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-$PWD/.venv/bin/python} seconds=${1:-600}
targets=${*:2} work=$PWD/scratch/fuzz

"$python" -m pip install --quiet atheris
"$python" -m tests.fuzz.seeds "$work/inputs"
mkdir -p "$work/tree" "$work/findings"
git ls-files --cached --others --exclude-standard | tar -cT - | tar -xC "$work/tree"
cd "$work/tree"
CC=clang-14 LDSHARED="clang-14 -shared" CFLAGS="-O1 -fwrapv -fsanitize=address,fuzzer-no-link" \
    "$python" setup.py --quiet build_ext --inplace

runtime=$("$python" -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so
# Weighing the inputs and watching for leaks would take a third of the time.
for target in ${targets:-bitstream module renumbering editing downgrading pointers newer spirv containers mangling}; do
    LD_PRELOAD=$runtime ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
        "$python" -m tests.fuzz "$target" "../inputs/$target" -artifact_prefix="../findings/$target-" \
        -max_total_time="$seconds" -timeout=10 -max_len=40000 -rss_limit_mb=3000 \
        -entropic=0 -detect_leaks=0
done
