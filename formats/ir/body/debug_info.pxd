from formats.bitstream.abbrev cimport u64
from formats.bitstream.tree cimport Record
from formats.ir.tables.metadata cimport Scope

cpdef u64 field(Record record, Py_ssize_t position) except? 0xFFFFFFFFFF
