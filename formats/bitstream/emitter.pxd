cimport cython

from cpython.object cimport PyObject

from formats.bitstream.abbrev cimport Abbrev, Operands, u64

cdef extern from "Python.h":
    PyObject* new_bytes "PyBytes_FromStringAndSize"(const char*, Py_ssize_t) except NULL
    int resize_bytes "_PyBytes_Resize"(PyObject**, Py_ssize_t) except -1
    char* bytes_start "PyBytes_AS_STRING"(PyObject*)
    void release "Py_XDECREF"(PyObject*)

@cython.final
cdef class Emitter:
    cdef PyObject* buffer
    cdef Py_ssize_t capacity
    cdef Py_ssize_t size
    cdef u64 pending
    cdef int bits
    cdef unsigned char* start(self) noexcept
    cdef int reserve(self, Py_ssize_t more) except -1
    cdef void fixed(self, u64 value, int width) noexcept
    cdef void vbr(self, u64 value, int width) noexcept
    cdef inline void vbr6_run(self, u64* values, Py_ssize_t count) noexcept
    cdef bint field(self, u64 operand, u64 encoding, u64 value) noexcept
    cdef void align(self) noexcept
    cdef int raw(self, const unsigned char* data, Py_ssize_t size) except -1
    cdef int copy(self, const unsigned char* data, Py_ssize_t start, Py_ssize_t end) except -1
    cdef Py_ssize_t enter_block(self, int outer_width, u64 block_id, int width) except -1
    cdef int end_block(self, int width) except -1
    cdef void store_length(self, Py_ssize_t start, Py_ssize_t size) noexcept
    cdef int define_abbrev(self, int width, Abbrev abbrev) except -1
    cdef bint abbreviated(self, Abbrev abbrev, u64 code, Operands ops) noexcept
    cdef int record(self, int width, Py_ssize_t abbrev_id, Abbrev abbrev, u64 code, Operands ops, bytes blob) except -1
    cdef bytes take(self)
