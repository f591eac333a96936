cimport cython

from formats.bitstream.abbrev cimport Operands, u64

# What a record adds, as in roles.py.
cdef enum:
    NOTHING, STATEMENT, RESULT, CALL, CONSTANT, SETTYPE, VERSION, METADATA

# What an operand turned out to be, as in Role.
cdef enum:
    NO_ID, VALUE, VALUE_PLUS_1, NAMED, WRAPPED, RELATIVE, CALLEE, SIGNED
    MD, MD_PLUS_1, MD_RELATIVE, INSTRUCTION, CALLEE_TYPE

@cython.final
cdef class Resolver:
    cdef Operands table
    cdef Operands type_starts
    cdef Operands type_records
    cdef Operands value_types
    cdef Operands roles
    cdef readonly Py_ssize_t module_values
    cdef bint relative
    cdef u64 format
    cdef u64 constant_type
    cdef u64* ops
    cdef Py_ssize_t size
    cdef Py_ssize_t next
    cdef u64 count
    cdef u64 value
    cdef u64 result_type
    cdef u64 callee_type
    cdef u64 operand_type
    cdef u64* type_record(self, u64 type_id) noexcept
    cdef u64 pointee(self, u64 type_id) noexcept
    cdef u64* signature(self, u64 type_id) noexcept
    cdef int enter_function(self, u64 type_id) except -1
    cdef void mark(self, int role) noexcept
    cdef void pair(self, int role) noexcept
    cdef bint call(self) noexcept
    cdef bint run(self, Py_ssize_t at) noexcept
    cdef int resolve(self, u64 block_id, u64 code, Operands ops, Py_ssize_t offset) except -1
