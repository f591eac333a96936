"""Tells a floating-point value during a scan, by going back to the records that made it.

`fdiv` and `sdiv` are one opcode, and most bodies that have it need not be decoded for the second.
"""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.cursor import Cursor
from cython.cimports.formats.bitstream.scanner import Scanner
from cython.cimports.formats.ir.body.origins import REMEMBERED
from cython.cimports.formats.ir.tables.type_table import TypeTable, type_record

from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.instructions import CALL_EXPLICIT_TYPE, CALL_FAST_MATH

_FLOATS = (TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT, TypeCode.DOUBLE)
_LIKE_BOTH = (FuncCode.INST_BINOP, FuncCode.INST_VSELECT, FuncCode.INST_INSERTELT)
_LIKE_FIRST = (
    *(FuncCode.INST_EXTRACTELT, FuncCode.INST_SHUFFLEVEC, FuncCode.INST_UNOP, FuncCode.INST_FREEZE),
    *_LIKE_BOTH,
)
floats = cython.declare(cython.ulonglong, sum([1 << code for code in _FLOATS]))
# The result has the elements of the first operand, or of the first two.
like_first = cython.declare(cython.ulonglong, sum([1 << code for code in _LIKE_FIRST]))
like_both = cython.declare(cython.ulonglong, sum([1 << code for code in _LIKE_BOTH]))
vector = cython.declare(cython.ulonglong, TypeCode.VECTOR)
inst_cast = cython.declare(cython.ulonglong, FuncCode.INST_CAST)
inst_load = cython.declare(cython.ulonglong, FuncCode.INST_LOAD)
inst_phi = cython.declare(cython.ulonglong, FuncCode.INST_PHI)
inst_call = cython.declare(cython.ulonglong, FuncCode.INST_CALL)
call_type = cython.declare(cython.Py_ssize_t, FuncCode.INST_CALL.position("function_type"))
explicit_type = cython.declare(cython.ulonglong, CALL_EXPLICIT_TYPE)
fast_math = cython.declare(cython.ulonglong, CALL_FAST_MATH)
# They bound the time of one question.
MOST_RECORDS = cython.declare(cython.int, 32)
MOST_BITS = cython.declare(cython.Py_ssize_t, 2048)


class Origins:
    """The scanner's cursor notes in `starts` where the records of the latest values start.

    A body's arguments have the ids from `first_argument`, and its instructions from `first_result`.
    """

    def __init__(self, scanner: Scanner, types: TypeTable, first_argument: int) -> None:
        self.scanner, self.types, self.first_argument = scanner, types, first_argument
        self.cursor, self.starts = Cursor(), Operands()
        self.starts.reserve(REMEMBERED)
        scanner.cursor.starts, scanner.cursor.start_mask = self.starts.at, REMEMBERED - 1

    def is_float(
        self, here: cython.ulonglong, first_result: cython.ulonglong, function: cython.ulonglong
    ) -> cython.bint:
        """For the value of the record that was just read. False if that cannot be told."""
        self.here, self.first_result, self.function = here, first_result, function
        self.records_left = MOST_RECORDS
        return self.from_record(here, self.scanner.cursor)

    def holds_floats(self, type_id: cython.ulonglong) -> cython.bint:
        record: cython.p_ulonglong = type_record(self.types, type_id)
        code: cython.ulonglong = self.types.code(record[3]) if record[0] == vector else record[0]
        return code < 64 and floats >> code & 1

    def from_value(self, id: cython.ulonglong) -> cython.bint:
        signature: cython.p_ulonglong = self.types.signature(self.function)
        if signature and id - self.first_argument < signature[1] - 2:
            return self.holds_floats(signature[4 + id - self.first_argument])
        self.records_left -= 1
        is_noted: cython.bint = self.first_result <= id < self.here < id + REMEMBERED
        if not is_noted or self.records_left < 0:
            return False
        start: cython.Py_ssize_t = self.starts.at[id % REMEMBERED]
        end: cython.Py_ssize_t = self.starts.at[(id + 1) % REMEMBERED]
        if end - start > MOST_BITS:
            return False
        cursor: Cursor = self.cursor
        cursor.open(self.scanner.cursor.source, start // 8, end // 8 + 1)
        cursor.position = start
        cursor.record(cursor.abbrev_id(self.scanner.width), self.scanner.abbrevs)
        return self.from_record(id, cursor)

    def from_record(self, id: cython.ulonglong, cursor: Cursor) -> cython.bint:
        code: cython.ulonglong = cursor.code
        ops: cython.p_ulonglong = cursor.ops.at
        size: cython.Py_ssize_t = cursor.ops.size
        if not size or code >= 64:
            return False
        if code == inst_phi:
            return self.holds_floats(ops[0])
        if code == inst_call:
            if size < 2 or not ops[1] & explicit_type:
                return False
            at: cython.Py_ssize_t = min(call_type - (not ops[1] & fast_math), size - 1)
            signature: cython.p_ulonglong = self.types.signature(ops[at])
            return signature != cython.NULL and self.holds_floats(signature[3])
        # After a forward reference, the other operands are one further on.
        if not 0 < ops[0] <= id:
            return False
        if (code == inst_cast and size > 1) or (code == inst_load and size == 4):
            return self.holds_floats(ops[1])
        second: cython.ulonglong = ops[1] if size > 1 and like_both >> code & 1 else 0
        if not like_first >> code & 1:
            return False
        return self.from_operand(id, ops[0]) or self.from_operand(id, second)

    def from_operand(self, id: cython.ulonglong, distance: cython.ulonglong) -> cython.bint:
        return 0 < distance <= id and self.from_value(id - distance)
