cimport cython

from formats.ir.body.body cimport Body

@cython.final
cdef class _Operands:
    cdef Body _body
    cdef object _release
    cdef object _shape
    cdef dict _fields
    cdef list _ops
    cdef list _missing
    cdef object _add(self, parts, fields)
    cdef object _push(self, field, thing)
    cdef object _fill_gaps(self)
    cdef object _group(self, group, fields)
