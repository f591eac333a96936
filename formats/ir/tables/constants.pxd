cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.tree cimport Record
from formats.ir.tables.values cimport Value

cdef u64 geps

cpdef Py_ssize_t source_at(Record record) except -1
cpdef int check_length(Record record) except -1
cpdef u64 field_number(u64 code, u64 first) noexcept

@cython.final
cdef class ConstantTypes:
    cdef Operands type_ids
    cdef Operands fields
    cdef u64 codes

cdef class Constant(Value):
    cdef public Record record
    cdef public object type_id
