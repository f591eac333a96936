cimport cython

from formats.bitstream.abbrev cimport u64
from formats.bitstream.cursor cimport Cursor
from formats.bitstream.tree cimport Block

@cython.final
cdef class Records:
    cdef Cursor cursor
    cdef object abbrevs
    cdef int width
    cdef Py_ssize_t passed
    cdef int open(self, Block block) except -1
    cdef int open_nested(self, Cursor outer, Block parent) except -1
    cdef bint step(self, u64 codes) except -1

@cython.final
cdef class Survey:
    cdef Cursor cursor
    cdef Records inner
    cdef u64 kind
    cdef readonly list implicit_allocas
    cdef readonly dict explicit_allocas
    cdef readonly list casting
    cdef readonly list assembling
    cdef readonly list attaching
    cdef readonly list metadata
    cdef int body(self, Block body, Py_ssize_t index) except -1
    cdef int block(self, Block body, Py_ssize_t index) except -1
