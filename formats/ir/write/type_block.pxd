cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.cursor cimport Cursor
from formats.bitstream.tree cimport Record
from formats.bitstream.writer cimport Relay, Writer
from formats.ir.tables.type_table cimport TypeTable

@cython.final
cdef class TypeWriter:
    cdef object types, numbering
    cdef bytearray kept
    cdef TypeTable table
    cdef Writer writer
    cdef Operands numbers, ops, abbrev_ids
    cdef list names
    cdef dict blobs
    cdef Record name
    cdef bint is_counted
    cdef int take(self, Relay relay) except -1
    cdef int take_type(self, Cursor cursor, Py_ssize_t abbrev_id) except -1
    cdef int write_count(self, Py_ssize_t abbrev_id) except -1
    cdef int write_name(self, Record name) except -1
    cdef int write_type(self, u64 id, Py_ssize_t abbrev_id) except -1
    cdef u64 number(self, u64 id) except? 0
