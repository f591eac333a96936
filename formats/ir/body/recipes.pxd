cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena
from formats.ir.body.editor cimport Editor

@cython.final
cdef class Step:
    cdef bint is_constant
    cdef u64 type_id
    cdef u64 code
    cdef list ops
    cdef list references

@cython.final
cdef class Recipes:
    cdef dict known
    cdef set shared_lists
    cdef dict heirs
    cdef object last_key
    cdef object key(self, Arena arena, int call, context)
    cdef int add_step(self, Arena arena, int handle, slots, steps) except -2
    cdef int take(self, Editor editor, int call, steps, int result) except -1

cdef list _arguments(Arena arena, int call)
cdef object _describe(Arena arena, u64 id, int depth)
