cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport NEW
from formats.ir.tables.type_table cimport TypeTable

@cython.final
cdef class Shift:
    cdef Operands places
    cdef u64 old
    cdef u64 added
    cdef u64 growth
    cdef Py_ssize_t index(self, u64 id) except -1

cdef inline u64 shifted(Shift shift, u64 id) noexcept:
    if id < shift.old:
        return shift.places.at[id]
    if id - NEW < shift.added:
        return shift.places.at[shift.old + id - NEW]
    return id + shift.growth

@cython.final
cdef class TypeNumbers:
    cdef TypeTable types
    cdef readonly Operands numbers
    cdef readonly bytearray kept
    cdef readonly u64 count
    cdef u64 steady
    cdef public bint is_closed
    cdef dict merged
    cdef readonly Operands appended
    cdef Operands waiting
    cdef int wait_for(self, u64 id) except -1
    cpdef u64 number(self, u64 id) except? 0

cdef inline u64 type_number(TypeNumbers types, u64 id) except? 0:
    if id < <u64>types.numbers.size and types.numbers.at[id]:
        return types.numbers.at[id] - 1
    return types.number(id)
