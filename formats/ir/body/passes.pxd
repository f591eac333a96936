cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.tree cimport Record
from formats.ir.body.arena cimport Arena, Node, Operand
from formats.ir.tables.type_table cimport TypeTable

cdef class Pass:
    cdef int node(self, Arena arena, Node* node) except -1
    cpdef int visit(self, Arena arena) except -1

cdef class ValueSearch(Pass):
    cdef bytes sought
    cdef list found
    @cython.final
    cdef bint is_sought(self, Arena arena, Operand* operand) noexcept
    @cython.final
    cdef bint has(self, Arena arena, u64 id) noexcept
    @cython.final
    cdef bint may_name(self, Arena arena, Record constant) except -1
    cdef int node(self, Arena arena, Node* node) except -1

cdef class CastSearch(Pass):
    cdef u64 opcode
    cdef public set found
    cdef int node(self, Arena arena, Node* node) except -1

cdef class AllocaSearch:
    cdef object is_one
    cdef bint is_single(self, Arena arena, Node* node) except -1

cdef class TypeSearch(Pass):
    cdef TypeTable types
    cdef readonly set unseen
    cdef bytearray seen
    cdef Operands waiting
    cdef Operands trail
    cdef readonly bint unsure
    cpdef int see(self, u64 id) except -1
    cpdef int visit(self, Arena arena) except -1
    cdef int node(self, Arena arena, Node* node) except -1

cdef class Census(Pass):
    cdef readonly set records
    cdef Operands counts
    cdef Operands bits
    cdef Operands greatest
    cdef int node(self, Arena arena, Node* node) except -1
