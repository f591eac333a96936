cimport cython

from formats.bitstream.abbrev cimport u64
from formats.bitstream.cursor cimport Cursor
from formats.bitstream.tree cimport Block

@cython.final
cdef class Survey:
    cdef Cursor cursor
    cdef u64 kind
    cdef readonly list implicit_allocas
    cdef readonly dict explicit_allocas
    cdef readonly list casting
    cdef readonly list attaching
    cdef readonly list metadata
    cdef int body(self, Block body, Py_ssize_t index) except -1

@cython.final
cdef class Records:
    cdef Cursor cursor
    cdef object abbrevs
    cdef int width
    cdef bint step(self) except -1
