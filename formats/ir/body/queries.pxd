from formats.bitstream.abbrev cimport u64
from formats.ir.body.arena cimport Arena, Node, Operand

cdef class Queries:
    cdef readonly Arena arena
    cdef readonly u64 first_local
    cdef Node* node(self, Py_ssize_t handle) except NULL
    cdef Operand* operand(self, Py_ssize_t handle, Py_ssize_t position) except NULL
    cpdef list field(self, Py_ssize_t handle, str name)
    cpdef object record(self, Py_ssize_t handle)
    cpdef object definition(self, u64 id)
    cpdef int first_node(self, int handle) except -1
    cpdef int neighbour(self, int handle, bint forward) except -2

cdef bint knows_block(Node* node) noexcept
cdef bint is_own_cast(Arena arena, u64 id) noexcept
cdef Operand* _callee(Arena arena, Node* node) noexcept
cdef object _number(Arena arena, Node* node, str name)
cdef int _mark(char* wanted, codes) except -1
