cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena, NodePointer
from formats.ir.body.editor cimport Editor

@cython.final
cdef class Step:
    cdef int role
    cdef u64 type_id
    cdef u64 code
    cdef Operands ops
    cdef Operands references
    cdef int copied
    cdef u64 made, made_in
    cdef void fill(self, Operands slots) noexcept

@cython.final
cdef class Recipe:
    cdef list steps
    cdef list constants
    cdef set callees
    cdef Py_ssize_t own, result, heir, after_records
    cdef bint is_idle, passes_on
    cdef readonly Py_ssize_t repeats

@cython.final
cdef class _Lesson:
    cdef Editor editor
    cdef Arena arena
    cdef int handle, before, after, first_built
    cdef Py_ssize_t first_step, first_constant
    cdef set shared_lists
    cdef str copied
    cdef dict slots
    cdef dict boundaries
    cdef Recipe recipe
    cdef list region(self)
    cdef Recipe learn(self)
    cdef int slot(self, u64 id) except -2
    cdef Step step(self, int handle)

@cython.final
cdef class Recipes:
    cdef dict known
    cdef set shared_lists
    cdef str copied
    cdef Operands heirs
    cdef Operands words
    cdef Operands slots
    cdef tuple keys
    cdef _Lesson lesson
    cdef u64 run
    cdef object key(self, Editor editor, int handle, context, bint is_blind)
    cdef int name_slots(self, Editor editor, int old, Recipe recipe) except -1
    cdef int take(self, Editor editor, int old, Recipe recipe) except -1
    cdef int finish(self, Editor editor) except -1

cdef int _arguments(Arena arena, int handle, Operands found) except -1
cdef int _position(Arena arena, NodePointer node, str field) except -2
cdef object _describe(Arena arena, u64 id, int depth)
cdef int _reuse_operands(Arena arena, int erased, int first) except -1
