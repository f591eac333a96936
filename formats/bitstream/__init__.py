"""LLVM's bitstream container: blocks, records and abbreviations, with no meaning attached.

abbrev    abbreviations, and the operand buffer that records pass through
cursor    bits to operands
emitter   operands to bits
tree      blocks and records as objects; a block stays raw bytes until its items are asked for
writer    those objects to a file
scanner   steps through a raw block, past the records that are not wanted

All are compiled by Cython and do not run uncompiled. A `.pxd` file holds the C
declarations of the module beside it.
"""

from formats.bitstream.abbrev import Abbrev
from formats.bitstream.tree import Block, Record, read_blocks, unpack_vbr6
from formats.bitstream.writer import Writer, pack_vbr6

__all__ = ["Abbrev", "Block", "Record", "Writer", "pack_vbr6", "read_blocks", "unpack_vbr6"]
