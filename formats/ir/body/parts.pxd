cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.tree cimport Block, Record
from formats.ir.body.decode cimport Decoder

cdef enum:
    DOWN, UP

cdef class Parts

@cython.final
cdef class Reached:
    cdef Parts parts
    cdef bytearray marks

@cython.final
cdef class Parts:
    cdef u64 read
    cdef u64 count
    cdef Operands edges
    cdef Operands firsts
    cdef u64 index(self, u64 id) noexcept
    cdef u64 id(self, u64 index) noexcept
    cdef int join(self, u64 whole, u64 part) except -1
    cdef int join_operands(self, u64 id, Decoder decoder, Block block, Record record) except -1
    cdef u64 first(self, u64 index, int direction) noexcept
    cdef list neighbours(self, u64 id, int direction)
    cdef Reached reached(self, ids, int direction)
