from formats.bitstream.abbrev cimport u64
from formats.bitstream.tree cimport Record
from formats.ir.tables.globals cimport Function, Global, Variable

cdef const unsigned char* _spelling(Global symbol) except NULL
cdef Py_ssize_t _glance(const unsigned char* name, Py_ssize_t size) noexcept
