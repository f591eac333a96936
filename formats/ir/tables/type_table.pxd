cimport cython

from formats.bitstream.abbrev cimport Operands, u64

cdef enum:
    NO_TYPE = 0x7FFFFFFF

@cython.final
cdef class TypeTable:
    cdef Operands starts
    cdef Operands words
    cdef Operands buckets
    cdef Py_ssize_t hashed
    cdef u64 hashed_codes
    cdef readonly Py_ssize_t original
    cdef readonly u64 codes
    cdef public bint typed_pointers
    cdef readonly bint is_rewritten
    cdef public set target_pointers
    cdef public u64 default_pointee
    cdef u64* space_at(self, u64 id) except? NULL
    cdef int append(self, u64 code, u64* ops, Py_ssize_t size) except -1
    cdef Py_ssize_t bucket(self, u64 code, u64* ops, Py_ssize_t size) noexcept
    cdef int rehash(self) except -1
    cdef u64 intern(self, u64 code, u64* ops, Py_ssize_t size) except? 0
    cpdef u64 integer(self, u64 width) except? 0
    cpdef u64 pointer(self, u64 pointee, u64 space) except? 0
    cdef bint becomes_typed(self, u64 id) noexcept
    cdef u64 pointee(self, u64 id) noexcept
    cdef u64* signature(self, u64 id) noexcept
    cpdef u64 code(self, u64 id) noexcept
    cpdef (Py_ssize_t, Py_ssize_t) part_range(self, u64 id) noexcept

cdef inline u64* type_record(TypeTable table, u64 id) noexcept:
    # [code, length, operands...], or [0, 0] for no type. Adding a type moves it.
    if id >= <u64>table.starts.size:
        return table.words.at
    return table.words.at + table.starts.at[id]

cdef u64 _bit(u64 code) noexcept
