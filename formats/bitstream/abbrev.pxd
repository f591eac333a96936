cimport cython

ctypedef unsigned long long u64

cdef enum:
    END_BLOCK = 0
    ENTER_SUBBLOCK = 1
    DEFINE_ABBREV = 2
    UNABBREV_RECORD = 3
    FIRST_APPLICATION_ABBREV = 4

cdef enum:
    LITERAL = 0
    FIXED = 1
    VBR = 2
    ARRAY = 3
    CHAR6 = 4
    BLOB = 5
    UNUSABLE = 6

@cython.final
cdef class Operands:
    cdef u64* at
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity
    cdef int reserve(self, Py_ssize_t capacity) except -1
    cdef int push(self, u64 value) except -1
    cdef int load(self, values) except -1
    cdef object as_list(self)

# The usual instruction: a literal code, some VBR6 `numbers`, and `bits` of fixed fields. Its third
# operand, if that is fixed and below 64, lies `third_at` bits into those.
cdef struct Plain:
    u64 code
    u64 numbers
    u64 bits
    u64 third_at
    u64 third_mask

ctypedef Plain* PlainPointer

@cython.final
cdef class Abbrev:
    cdef readonly list fields
    cdef Operands encodings
    cdef Operands values
    cdef Py_ssize_t scalars
    cdef int tail
    cdef Plain plain
    cdef Plain as_plain(self) noexcept

cdef inline int push(Operands operands, u64 value) except -1:
    # `Operands.push`, without a call into this module.
    if operands.size == operands.capacity:
        operands.reserve(operands.size + 1)
    operands.at[operands.size] = value
    operands.size += 1
    return 0
