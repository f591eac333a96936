cimport cython

from formats.bitstream.abbrev cimport u64
from formats.bitstream.tree cimport Block, Record

@cython.final
cdef class Attributes:
    cdef readonly dict groups
    cdef dict _without(self, slot, key)

@cython.final
cdef class AttributeTable:
    cdef object _predates_groups, _touch
    cdef Block _group_block
    cdef public list lists
    cdef readonly dict groups
    cdef readonly list added
    cdef readonly set released, shared
    cdef dict _parsed, _views
    cpdef dict group(self, id)
    cdef Attributes _read(self, Record record)
    @cython.locals(wanted=bytearray)
    cdef list _groups_with(self, keys)

@cython.locals(at=Py_ssize_t, encoding=u64)
cdef dict _parse(list ops)
cdef bint _has_any(dict group, keys) except -1
cdef bytearray _first_operands(keys)
@cython.locals(at=Py_ssize_t)
cdef bint _has_operand(Record record, bytearray wanted) except -1
