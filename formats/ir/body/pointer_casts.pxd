cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.tree cimport Record
from formats.ir.body.arena cimport Arena, Node
from formats.ir.body.operands cimport OperandReader
from formats.ir.tables.type_table cimport TypeTable, type_record

# As in the schema's TypeCode.
cdef enum:
    VECTOR = 12, OPAQUE_POINTER = 25

# Whether a local's type is decided.
cdef enum:
    DECIDED, OPEN, OPEN_SLOT

# Of a local that the body had at the start.
cdef packed struct Facts:
    unsigned int opaque_type
    # The node after which its casts go. NONE where nothing can follow, as after an invoke.
    int anchor
    # The local that is its first cast there, or NONE.
    int cast
    unsigned char state

ctypedef Facts* FactsPointer

cdef inline bint is_opaque(TypeTable types, u64 type_id) noexcept:
    # Vectors of pointers count as pointers, here and in the class below.
    cdef u64* record = type_record(types, type_id)
    return (type_record(types, record[3]) if record[0] == VECTOR else record)[0] == OPAQUE_POINTER

@cython.final
cdef class PointerCasts:
    cdef TypeTable types
    cdef object constants
    cdef Operands globals
    cdef Arena arena
    cdef OperandReader reader
    cdef Operands ops
    cdef Operands memory
    cdef Facts* facts
    cdef u64 fact_count
    cdef dict shared
    cdef dict nearby
    cdef dict assembly
    cdef dict own_assembly
    cdef int constants_end
    cdef readonly Py_ssize_t count
    cdef int start(self, Arena arena) except -1
    cdef int finish(self) except -1
    cdef bint was_opaque(self, u64 id) noexcept
    cdef u64 opaque_type(self, u64 id) noexcept
    cdef u64 typed(self, u64 id) noexcept
    cdef bint is_constant(self, u64 id) noexcept
    cdef u64 scalar(self, u64 type_id) noexcept
    cdef u64 pointee(self, u64 type_id) noexcept
    cpdef u64 pointer_to(self, u64 pointee, u64 like) except? 0
    cdef bint is_alike(self, u64 type_id, u64 opaque) except -1
    cdef u64 address(self, int handle, u64 source, u64 like) except? 0
    cdef void restate(self, int handle) noexcept
    cdef int convert(self, int handle, Py_ssize_t index, u64 type_id) except -1
    cdef u64 cast_constant(self, u64 id, u64 type_id) except? 0
    cdef u64 cast_local(self, u64 id, u64 type_id, int user) except? 0
    cdef int make(self, u64 block_id, u64 code, int following) except -1
    cdef u64 constant(self, int handle, u64 id) except? 0
    cdef int own_constant(self, int handle) except -1
    cdef int module_constant(self, Arena arena, Record record, u64 id) except -1

cdef u64 _key(u64 id, u64 type_id) noexcept
