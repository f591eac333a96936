cimport cython

from formats.bitstream.abbrev cimport u64
from formats.bitstream.cursor cimport Cursor
from formats.bitstream.tree cimport Block

@cython.final
cdef class Scanner:
    cdef Cursor cursor
    cdef list abbrevs
    cdef int width
    cdef Py_ssize_t passed
    cdef dict blockinfo
    cdef list by_id
    cdef int inherit(self, Block block, u64 id) except -1
    cdef int open(self, Block block) except -1
    cdef int open_nested(self, Cursor outer, Block parent) except -1
    cdef int step(self, u64 wanted, u64 counted) except -1
    cdef bint next_record(self, u64 wanted) except -1

cdef enum:
    AT_END, AT_RECORD, AT_BLOCK
