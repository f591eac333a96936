from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.arena cimport Arena, Operand
from formats.ir.body.passes cimport Pass
from formats.ir.body.pointer_casts cimport PointerCasts

# What is done with the type that an instruction needs of an operand.
cdef enum:
    WISH, CAST

cdef class TypedPointers(Pass):
    cdef readonly PointerCasts casts
    cdef object bodies
    cdef dict former_types
    cdef dict merged_types
    cdef dict pointees
    cdef dict call_types
    cdef Arena arena
    cdef u64 signature
    cdef Operands handles
    cdef Operands blocks
    cdef int stage
    cpdef int visit(self, Arena arena) except -1
    cdef int collect(self) except -1
    cdef int keep_allocas_first(self, int first) except -1
    cdef bint has_pointers(self, int handle) noexcept
    cdef int state(self, u64 id) noexcept
    cdef int infer(self, int handle, bint is_last) except -1
    cdef u64 merged(self, int handle, bint is_last) except? 0
    cdef u64 call_type(self, int handle) except? 0
    cdef bint is_assembly(self, u64 id) except -1
    cdef u64 with_functions(self, u64 signature, Operand* arguments, Py_ssize_t count) except? 0
    cdef int need(self, int handle, Py_ssize_t index, u64 type_id) except -1
    cdef int prefer(self, Py_ssize_t index, u64 type_id) except -1
    cdef int need_pointer(self, int handle, Py_ssize_t index, u64 pointee) except -1
    cdef int need_all(self, int handle, Py_ssize_t start, Py_ssize_t end, u64 type_id) except -1
    cdef int constrain(self, int handle) except -1
    cdef int load(self, int handle) except -1
    cdef int store(self, int handle) except -1
    cdef int compare(self, int handle) except -1
    cdef int call(self, int handle) except -1

cdef bint _among(u64 codes, u64 code) noexcept
