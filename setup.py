"""Compiles the core. Everything else about the build is in pyproject.toml."""

import os
import sys
from collections import defaultdict
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

if sys.byteorder != "little":
    sys.exit("bcmigrate's bit loop needs a little-endian machine")

# Ids are unsigned and sizes signed, and Cython compares them freely.
FLAGS = ["-g0", "-Wno-sign-compare", "-Wno-unused-function", "-DCYTHON_COMPRESS_STRINGS=0"]
# Each part that the loader maps or protects takes time.
LINKING = ["-Wl,-z,noseparate-code"] if sys.platform == "linux" else []
DIRECTIVES = {
    "cdivision": True,
    "auto_pickle": False,
    # Without binding, functions are plain built-in ones, and modules load a quarter sooner.
    "binding": False,
    # An operand that a damaged record lacks is None. Unchecked, its fields are stray memory.
    "nonecheck": True,
}
# A module with a .pxd file beside it is compiled.
modules = cythonize(
    [str(path.with_suffix(".py")) for path in sorted(Path("formats").rglob("*.pxd"))],
    build_dir="build/cython",
    nthreads=os.cpu_count() if sys.platform == "linux" else 0,
    compiler_directives=DIRECTIVES,
)
# Those of one folder share a library, as `formats.finder` expects.
sources = defaultdict(list)
for module in modules:
    sources[module.name.rpartition(".")[0]] += module.sources
setup(
    options={"build_ext": {"parallel": True}},
    ext_modules=[
        Extension(f"{package}.compiled", files, extra_compile_args=FLAGS, extra_link_args=LINKING)
        for package, files in sources.items()
    ],
)
