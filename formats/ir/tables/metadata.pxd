cimport cython

from formats.bitstream.abbrev cimport u64
from formats.bitstream.tree cimport Record

cdef class Scope

@cython.final
cdef class Node:
    cdef Scope _scope
    cdef Record _record
    cdef readonly object id

cdef class Scope:
    cdef readonly object module, value
    cdef readonly list entries, added
    cdef Scope _outer
    cdef object _first, _read
    cpdef bint is_own(self, id) except -1
    cpdef object entry(self, id)
    cdef object at(self, id)

cdef u64 value_code, old_node_code, metadata_type, void_type
