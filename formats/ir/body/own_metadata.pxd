cimport cython

from formats.bitstream.scanner cimport Scanner
from formats.bitstream.tree cimport Record

@cython.final
cdef class OwnMetadata:
    cdef dict rewritten
    cdef Scanner outer
    cdef Scanner inner
    cdef bint next_block(self) except -1
    cdef Record current(self)
