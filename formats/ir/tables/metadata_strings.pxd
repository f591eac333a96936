from formats.bitstream.tree cimport Block, Record

cdef tuple _lengths(Block block, Record record)
