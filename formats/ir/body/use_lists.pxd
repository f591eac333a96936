cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena, Operand

@cython.final
cdef class UseLists:
    cdef Arena arena
    cdef int scans
    cdef Operands entries
    cdef Operands of_locals
    cdef dict of_others
    cdef void expect(self, Py_ssize_t searches) noexcept
    cdef list find(self, long long key)
    cdef list scan(self, long long key)
    cdef u64 latest(self, long long key) except? 0
    cdef int set_latest(self, long long key, u64 entry) except -1
    cdef int note(self, int handle, Py_ssize_t position) except -1

cdef bint _has_key(Operand* operand, long long key) noexcept
