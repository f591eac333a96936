cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena
from formats.ir.body.editor cimport Editor

@cython.final
cdef class Step:
    cdef bint is_constant
    cdef u64 type_id
    cdef u64 code
    cdef Operands ops
    cdef Operands references

@cython.final
cdef class Recipes:
    cdef dict known
    cdef set shared_lists
    cdef Operands heirs
    cdef Operands words
    cdef Operands values
    cdef object last_key
    cdef int last_call, first_built
    cdef object key(self, Arena arena, int call, context)
    cdef int add_step(self, Arena arena, int handle, slots, steps) except -2
    cdef int take(self, Editor editor, int call, list steps, int result) except -1
    cdef int finish(self, Editor editor) except -1

cdef int _arguments(Arena arena, int call, Operands found) except -1
cdef object _describe(Arena arena, u64 id, int depth)
