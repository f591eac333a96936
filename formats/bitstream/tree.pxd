cimport cython

from formats.bitstream.abbrev cimport Abbrev, Operands, u64
from formats.bitstream.cursor cimport Cursor, Source

@cython.final
@cython.no_gc
cdef class Record:
    cdef public u64 code
    cdef public bytes blob
    cdef list listed
    cdef unsigned int* packed
    cdef int packed_size
    cdef readonly unsigned short abbrev_id
    cdef unsigned char operand_bytes
    cdef inline u64 unpacked(self, Py_ssize_t index) noexcept
    cdef int load_into(self, Operands ops) except -1
    cdef int store(self, Operands ops) except -1
    cpdef Py_ssize_t size(self) except -1
    cpdef u64 get(self, Py_ssize_t index) except? 0xFFFFFFFFFF
    cpdef int set(self, Py_ssize_t index, u64 operand) except -1

@cython.final
@cython.no_gc
cdef class Block:
    cdef readonly u64 id
    cdef readonly int width
    cdef unsigned char outer_width
    cdef unsigned char depth
    cdef readonly Source source
    cdef readonly Py_ssize_t start
    cdef readonly Py_ssize_t end
    cdef readonly Py_ssize_t written_at
    cdef readonly dict blockinfo
    cdef list decoded
    cdef list[Abbrev] inherited(self, u64 id)
    cdef Block child(self, Cursor cursor, blockinfo)
    cdef list decode(self)
