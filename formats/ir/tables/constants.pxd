cimport cython

from formats.bitstream.abbrev cimport Operands, u64

cpdef u64 field_number(u64 code, u64 first) noexcept

@cython.final
cdef class ConstantTypes:
    cdef Operands type_ids
    cdef Operands fields
