cimport cython

from formats.bitstream.abbrev cimport Abbrev, Operands, u64
from formats.bitstream.cursor cimport Cursor, Source
from formats.bitstream.emitter cimport Emitter
from formats.bitstream.tree cimport Block

@cython.final
cdef class Writer:
    cdef Emitter emitter
    cdef Operands ops
    cdef int width
    cdef list abbrevs
    cdef list outer
    cdef Source source
    cdef Py_ssize_t run_start
    cdef Py_ssize_t run_end
    cdef list lent
    cdef Py_ssize_t lent_size
    cdef int keep(self, Block block) except -1
    cdef int flush(self) except -1
    cdef list pieces(self, bytes own, Py_ssize_t start, Py_ssize_t first_lent)
    cpdef Abbrev abbrev(self, Py_ssize_t abbrev_id)
    cdef int emit(self, Py_ssize_t abbrev_id, u64 code, Operands ops, bytes blob) except -1

@cython.final
cdef class Relay:
    cdef Writer writer
    cdef Block block
    cdef Cursor cursor
    cdef Py_ssize_t abbrev_id, passed
    cdef bint next(self) except -1
    cdef bint next_item(self) except -1
    cdef int emit(self) except -1
