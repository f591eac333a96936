from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.operands cimport OperandReader
from formats.ir.body.queries cimport Queries
from formats.ir.body.use_lists cimport UseLists

cdef class Editor(Queries):
    cdef readonly bint moved_blocks
    cdef OperandReader reader
    cdef UseLists users
    cdef Operands ops
    cdef u64 listed_codes, listed_callee
    cdef dict constants
    cdef set released_constants
    cdef set released_types
    cdef set released_lists
    cdef int constants_end
    cdef Py_ssize_t nodes_read
    cdef int watched_node
    cdef u64 watched_value
    cdef readonly object place_in_module
    cdef dict news
    cdef int list_under(self, key) except -1
    cdef int take_in(self, int handle) except -1
    cdef list names_of(self, long long id)
    cdef list users_of(self, long long key)
    cdef int forget(self, int handle, Py_ssize_t position) except -1
    cdef int make(self, u64 block_id, u64 code, ops, int following) except -1
    cdef int make_from(self, u64 block_id, u64 code, Operands ops, int following) except -1
    cdef int put(self, int handle, int following) except -1
    cdef int remove(self, int handle) except -1
    cdef void count_uses(self, int handle, Operands uses, int step) noexcept
    cdef int abandon(self, u64 id) except -1
    cdef int settle(self, pending) except -1
    cdef int hand_records(self, int source, int target) except -1
    cpdef int insert(self, u64 code, ops, int anchor, bint after, int located) except -1
    cpdef int set(self, int handle, Py_ssize_t position, u64 value) except -1
    cpdef u64 add_constant(self, u64 type_id, u64 code, ops) except? 0
    cpdef int replace_uses(self, u64 old, u64 new, sparing) except -1
    cdef int add_boundary(self) except -1
    cdef int put_boundary(self, int boundary, int following) except -1
