cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.scanner cimport Scanner
from formats.bitstream.tree cimport Block
from formats.ir.body.origins cimport Origins
from formats.ir.tables.type_table cimport TypeTable

# The words that the index has for each body. LATE_OPCODES has the codes from 64 up.
cdef enum:
    OPCODES, LATE_OPCODES, CASTS, BINOPS, CONSTANTS, METADATA, ATTACHMENTS, DOUBTS, WORDS

@cython.final
cdef class Index:
    cdef Scanner scanner
    cdef Scanner inner
    cdef Origins origins
    cdef u64 function_type
    cdef u64 first_constant
    cdef TypeTable types
    cdef u64 module_values
    cdef bint relative
    cdef u64 wanted
    cdef Operands words
    cdef Operands callees
    cdef Operands lists
    cdef readonly dict allocas
    cdef bint allocates
    cdef Operands anywhere
    cdef u64* current
    cdef u64 next_value
    cdef u64 first_result
    cdef int body(self, Block body, Py_ssize_t index, u64 function_type) except -1
    cdef int record(self, Py_ssize_t index) except -1
    cdef int look_closer(self, u64 code, Operands ops, Origins origins) except -1
    cdef int call(self, Py_ssize_t index) except -1
    cdef int nested(self, Block body) except -1
    cdef list having(self, int word, u64 bits)
    cdef list doubting(self, u64 doubt, int word, u64 bits)
    cdef list paired(self, Operands pairs, ids)

cdef int _pair(Operands pairs, u64 id, u64 body) except -1
cdef u64 _bit(u64 number) noexcept
cdef void _announce(Block body) noexcept
