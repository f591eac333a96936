"""The files that hold bitcode, nested freely.

    interface   visitor, magic
    nesting     walk; sequence, for files laid end to end
    formats     wrapper, archive*, bundle, compressed_bundle, offload_binary, elf*, fatbinary
    shared      layout reads and writes declared structures; splice moves what follows an edit

A format's module is imported when the format is met: construct is slow to load.
"""

from formats.containers.magic import HEAD_BYTES, identify
from formats.containers.visitor import Rewritten, Visitor
from formats.containers.walk import rewrite

__all__ = ["HEAD_BYTES", "Rewritten", "Visitor", "identify", "rewrite"]
