cimport cython

from formats.bitstream.abbrev cimport Operands, u64

# The words of an edge. Each direction has the index that it leads to, and the next such edge.
cdef enum:
    DOWN = 0, UP = 2, WORDS = 4

@cython.final
cdef class Parts:
    cdef u64 read
    cdef u64 count
    cdef Operands edges
    cdef Operands firsts
    cdef u64 index(self, u64 id) noexcept
    cdef u64 id(self, u64 index) noexcept
    cdef int join(self, u64 whole, u64 part) except -1
    cdef list neighbours(self, u64 id, int direction)
    cdef list reached(self, ids, int direction)
