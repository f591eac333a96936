from formats.bitstream.abbrev cimport u64

cdef bint _takes_id(u64 code) noexcept
