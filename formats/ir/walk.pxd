cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.bitstream.cursor cimport Cursor
from formats.bitstream.emitter cimport Emitter
from formats.bitstream.tree cimport Block
from formats.ir.resolve cimport Resolver

@cython.final
cdef class Shift:
    cdef Operands ids
    cdef Operands local_ids
    cdef u64 old
    cdef u64 added
    cdef u64 moved(self, u64 id) noexcept

@cython.final
cdef class Walker:
    cdef Resolver resolver
    cdef Cursor cursor
    cdef Emitter emitter
    cdef Operands ops
    cdef public Shift values
    cdef public Shift metadata
    cdef public Shift instructions
    cdef bytes sought
    cdef int found
    cdef set casts
    cdef bint writing
    cdef void shift(self, Operands ops, u64* roles, u64 value) noexcept
    cdef int look(self, u64 block_id) except -1
    cdef bint matters(self, u64 block_id) except -1
    cdef int stream(self, u64 block_id, int width, blockinfo, int depth) except -1
    cdef int start(self, Block block) except -1
