cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.cursor cimport Cursor
from formats.bitstream.scanner cimport Scanner
from formats.ir.tables.type_table cimport TypeTable

cdef enum:
    REMEMBERED = 2048

@cython.final
cdef class Origins:
    cdef Scanner scanner
    cdef TypeTable types
    cdef Cursor cursor
    cdef Operands starts
    cdef u64 first_argument, first_result, here, function
    cdef int records_left
    cdef bint is_float(self, u64 here, u64 first_result, u64 function) except -1
    cdef bint holds_floats(self, u64 type_id) noexcept
    cdef bint from_value(self, u64 id) except -1
    cdef bint from_record(self, u64 id, Cursor cursor) except -1
    cdef bint from_operand(self, u64 id, u64 distance) except -1
