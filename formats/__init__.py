"""Bytes to objects and back. Nothing here knows a rule.

bitstream/    blocks, records and abbreviations; the compiled core
ir/           a module as types, attributes, globals, constants, metadata and bodies
containers/   the files that hold modules: wrapper, ar, offload bundle and binary, ELF
intrinsics/   each LLVM release's intrinsics, with their signatures
mangling/     Itanium names, as far as address spaces go
errors, limits, text
              how reading fails, how much it takes, and names as text
light         a few names of the standard library, without the time that its modules take to load
finder        where each module is, compiled or not
"""

import sys

from formats.finder import Finder

sys.meta_path.insert(0, Finder)
