cimport cython

from formats.bitstream.abbrev cimport Abbrev, Operands, Plain, u64

cdef extern from *:
    u64 trailing_zeros "__builtin_ctzll"(u64)
    void prefetch "__builtin_prefetch"(const void*)
    # Of nine VBR6 chunks: each one's top and lowest bit; the value of every other one, or pair.
    const u64 CONTINUES "0x20820820820820ULL"
    const u64 ONES "0x1041041041041ULL"
    const u64 FIVES "0x1f01f01f01fULL"
    const u64 TENS "0x3ff0003ffULL"

cdef u64 _joined(u64 chunks) noexcept
cdef u64 _two_chunks(u64 word) noexcept

@cython.final
cdef class Source:
    cdef readonly object data
    cdef object view
    cdef const unsigned char* at
    cdef Py_ssize_t length

@cython.final
cdef class Cursor:
    cdef Source source
    cdef const unsigned char* at
    cdef Py_ssize_t length
    cdef Py_ssize_t position
    cdef Py_ssize_t end
    cdef Py_ssize_t credit
    cdef bint overflowed
    cdef u64 code
    cdef u64 skipped
    cdef u64 noted
    cdef u64 notes[64]
    cdef u64 never_noted
    cdef u64* starts
    cdef u64 start_mask
    cdef u64 next_start
    cdef Operands ops
    cdef bytes blob
    cdef u64 block_id
    cdef int block_width
    cdef Py_ssize_t block_end
    cdef int open(self, Source source, Py_ssize_t start, Py_ssize_t end) except -1
    cdef int fail(self, str cause) except -1
    cdef inline u64 word_at(self, Py_ssize_t position) noexcept
    cdef inline u64 fixed(self, int width) noexcept
    cdef u64 last_word(self, Py_ssize_t byte) noexcept
    cdef inline u64 vbr(self, int width) noexcept
    cdef inline u64 small_vbr6(self) noexcept
    cdef u64 vbr_rest(self, u64 chunk, int width) noexcept
    cdef inline void vbr6_run(self, u64* values, Py_ssize_t count) noexcept
    cdef inline void fixed_run(self, u64* values, Py_ssize_t count, int width) noexcept
    cdef u64 field(self, u64 encoding, u64 value) noexcept
    cdef inline void fields(self, u64* out, u64* encodings, u64* values, Py_ssize_t count) noexcept
    cdef void align(self) noexcept
    cdef int check(self) except -1
    cdef inline Py_ssize_t count(self, Py_ssize_t bits_each) except -1
    cdef int check_count(self, u64 count, Py_ssize_t bits_each) except -1
    cdef inline Py_ssize_t abbrev_id(self, int width) except -1
    cdef Py_ssize_t next(self, int width, list[Abbrev] abbrevs) except -1
    cdef int block_header(self) except -1
    cdef int end_block(self) except -1
    cdef list[Abbrev] define_abbrev(self, list[Abbrev] abbrevs)
    cdef Abbrev abbrev_of(self, Operands fields)
    cdef Py_ssize_t skip_records(self, int width, list[Abbrev] abbrevs, u64 wanted, u64 counted) except -1
    cdef inline u64 skip_abbreviated(self, Abbrev abbrev, int most_fields) noexcept
    cdef inline bint note(self, Plain* plain, u64 word, Py_ssize_t fixed_start) noexcept
    cdef inline Py_ssize_t past_vbr6(self, Py_ssize_t position, u64 count) noexcept
    cdef int record(self, Py_ssize_t abbrev_id, list[Abbrev] abbrevs) except -1
