"""The files that hold bitcode, nested freely.

    interface   visitor is what the caller supplies; magic tells a file's kind
    nesting     walk descends into members; sequence splits files that lie end to end
    formats     bitcode, wrapper, archive*, bundle, compressed_bundle, offload_binary, elf*,
                fatbinary
    shared      structs reads and writes headers; slices reads parts and names; splice moves
                what follows an edit

A format's module is imported when the format is met, because `construct` is slow to load.
Archives, which builds meet most often, do without it.
"""

from formats.containers.magic import HEAD_BYTES, compression, identify
from formats.containers.visitor import Rewritten, Visitor
from formats.containers.walk import rewrite

__all__ = ["HEAD_BYTES", "Rewritten", "Visitor", "compression", "identify", "rewrite"]
