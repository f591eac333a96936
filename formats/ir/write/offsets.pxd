from formats.bitstream.abbrev cimport Operands
from formats.bitstream.tree cimport Block, Record
from formats.ir.tables.globals cimport Function
