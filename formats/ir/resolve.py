"""Runs the table of `roles` over one record: marks each operand, and makes relative ids absolute.

Relative ids count back from the next value, so the resolver follows which instructions have a
result. It also follows the values' types where a record states them: a call from before LLVM 3.7
has no other way to tell its result and arguments.
"""

from collections.abc import Sequence
from functools import cache

import cython
from cython.cimports.formats.bitstream.abbrev import Operands
from cython.cimports.formats.bitstream.tree import Record
from cython.cimports.formats.ir.resolve import (
    CALL,
    CALLEE,
    CALLEE_TYPE,
    CONSTANT,
    INSTRUCTION,
    MD,
    MD_PLUS_1,
    MD_RELATIVE,
    NAMED,
    NO_ID,
    RELATIVE,
    RESULT,
    SETTYPE,
    SIGNED,
    STATEMENT,
    VALUE,
    VALUE_PLUS_1,
    VERSION,
    WRAPPED,
)

from formats.errors import FormatError, Refusal
from formats.ir import roles
from formats.ir.codes import TypeCode

# A value's type is a type id, perhaps with SAME_SPACE_ONLY set, or UNKNOWN_TYPE.
UNKNOWN_TYPE = 0xFFFFFFFF
SAME_SPACE_ONLY = 1 << 32

unknown = cython.declare(cython.ulonglong, UNKNOWN_TYPE)
same_space_only = cython.declare(cython.ulonglong, SAME_SPACE_ONLY)
low_32_bits = cython.declare(cython.ulonglong, 0xFFFFFFFF)
ob_metadata = cython.declare(cython.ulonglong, 0x80000000)
blocks = cython.declare(cython.ulonglong, roles.BLOCKS)
codes = cython.declare(cython.ulonglong, roles.CODES)
test_length = cython.declare(cython.ulonglong, roles.LENGTH)
test_format = cython.declare(cython.ulonglong, roles.FORMAT)
void_type = cython.declare(cython.ulonglong, TypeCode.VOID)
label_type = cython.declare(cython.ulonglong, TypeCode.LABEL)
pointer_type = cython.declare(cython.ulonglong, TypeCode.POINTER)
metadata_type = cython.declare(cython.ulonglong, TypeCode.METADATA)
function_type = cython.declare(cython.ulonglong, TypeCode.FUNCTION)


class Role:
    """The marks that Python code looks for."""

    USES: tuple[int, ...] = (VALUE, RELATIVE, SIGNED)
    VALUES: tuple[int, ...] = (*USES, NAMED, WRAPPED, CALLEE)
    OF_NO_ID: int = NO_ID
    OF_WRAPPED: int = WRAPPED
    OF_RELATIVE: int = RELATIVE
    OF_CALLEE: int = CALLEE
    OF_CALLEE_TYPE: int = CALLEE_TYPE
    OF_INSTRUCTION: int = INSTRUCTION


@cache
def _table() -> Operands:
    table: Operands = Operands()
    table.load(roles.compiled())
    return table


class Resolver:
    def __init__(self, types: Sequence[Record], value_types: list[int], version: int) -> None:
        self.table = _table()
        # Each type is its code, its length and its operands. The first is for unknown ids.
        self.type_starts = Operands()
        self.type_records = Operands()
        self.type_records.load([0, 0])
        record: Record
        i: cython.Py_ssize_t
        for record in types:
            self.type_starts.push(self.type_records.size)
            self.type_records.push(record.code)
            self.type_records.push(record.size())
            for i in range(record.size()):
                self.type_records.push(record.get(i))
        self.value_types = Operands()
        self.value_types.load(value_types)
        self.module_values = len(value_types)
        self.roles = Operands()
        self.relative = version >= 1
        self.format = version
        self.constant_type = self.callee_type = unknown

    def type_record(self, type_id: cython.ulonglong) -> cython.p_ulonglong:
        if type_id >= cython.cast(cython.ulonglong, self.type_starts.size):
            return self.type_records.at
        return self.type_records.at + self.type_starts.at[type_id]

    def pointee(self, type_id: cython.ulonglong) -> cython.ulonglong:
        record: cython.p_ulonglong = self.type_record(type_id)
        return record[2] if record[0] == pointer_type and record[1] else unknown

    def signature(self, type_id: cython.ulonglong) -> cython.p_ulonglong:
        """[FUNCTION, length, vararg, result, parameters...], from that type or a pointer to it."""
        record: cython.p_ulonglong = self.type_record(type_id)
        if record[0] == pointer_type:
            record = self.type_record(self.pointee(type_id))
        return record if record[0] == function_type and record[1] >= 2 else cython.NULL

    def enter_function(self, type_id: cython.ulonglong) -> cython.int:
        i: cython.ulonglong
        signature: cython.p_ulonglong = self.signature(type_id)
        if not signature:
            raise FormatError("a function has no function type")
        self.value_types.size = self.module_values
        for i in range(2, signature[1]):
            self.value_types.push(signature[2 + i])
        return 0

    def mark(self, role: cython.int) -> cython.void:
        if self.next >= self.size:
            return
        operand: cython.ulonglong = self.ops[self.next]
        if role in (RELATIVE, CALLEE, MD_RELATIVE, SIGNED) and self.relative:
            if role == SIGNED:
                operand = -(operand >> 1) if operand & 1 else operand >> 1
            self.ops[self.next] = (self.value - operand) & low_32_bits
        elif role in (VALUE_PLUS_1, MD_PLUS_1) and not operand:
            role = NO_ID
        self.roles.at[self.next] = role
        self.next += 1

    def pair(self, role: cython.int) -> cython.void:
        self.operand_type = unknown
        if self.next >= self.size:
            return
        self.mark(role)
        value: cython.ulonglong = self.ops[self.next - 1]
        if value < self.value:
            self.operand_type = self.value_types.at[value]
        elif self.next < self.size:
            self.operand_type = self.ops[self.next]
            self.mark(NO_ID)

    def call(self) -> cython.bint:
        i: cython.ulonglong
        self.pair(CALLEE)
        if self.callee_type == unknown:
            self.callee_type = self.operand_type
        signature: cython.p_ulonglong = self.signature(self.callee_type)
        if not signature or signature[1] - 2 > cython.cast(cython.ulonglong, self.size - self.next):
            return False
        self.result_type = signature[3]
        for i in range(2, signature[1]):
            code: cython.ulonglong = self.type_record(signature[2 + i])[0]
            self.mark(
                NO_ID if code == label_type else MD_RELATIVE if code == metadata_type else RELATIVE
            )
        while signature[2] and self.next < self.size:
            self.pair(RELATIVE)
        return True

    def run(self, at: cython.Py_ssize_t) -> cython.bint:
        """Follows the roles from `at` to the next 0. False if a call's type cannot be told."""
        table: cython.p_ulonglong = self.table.at
        left: cython.ulonglong
        while table[at] and self.next < self.size:
            role: cython.Py_UCS4 = table[at]
            operand: cython.ulonglong = self.ops[self.next]
            at += 1
            if role == "_":
                self.mark(NO_ID)
            elif role == "p":
                self.pair(RELATIVE)
            elif role == "r":
                self.mark(RELATIVE)
            elif role == "M":
                self.mark(MD_PLUS_1)
            elif role == "m":
                self.mark(MD)
            elif role == "v":
                self.mark(VALUE)
            elif role == "V":
                self.mark(VALUE_PLUS_1)
            elif role == "g":
                self.mark(NAMED)
            elif role == "w":
                self.mark(WRAPPED)
            elif role == "s":
                self.mark(SIGNED)
            elif role == "i":
                self.mark(INSTRUCTION)
            elif role == "T":
                self.result_type = operand
                self.mark(NO_ID)
            elif role == "F":
                self.callee_type = operand
                self.mark(CALLEE_TYPE)
            elif role == "#":
                self.count = operand
                self.mark(NO_ID)
            elif role == "P":
                self.pair(RELATIVE)
                self.result_type = self.operand_type
            elif role == "G":
                self.pair(RELATIVE)
                self.result_type = self.operand_type | same_space_only
            elif role == "L":
                self.pair(RELATIVE)
                self.result_type = self.pointee(self.operand_type)
            elif role == "c":
                if not self.call():
                    return False
            elif role == "b":
                if operand == ob_metadata:
                    self.mark(NO_ID)
                    self.mark(MD_RELATIVE)
                else:
                    self.pair(RELATIVE)
            elif role == "o":
                code: cython.ulonglong = self.type_record(operand)[0]
                self.mark(NO_ID)
                self.mark(MD if code == metadata_type else NO_ID if code == void_type else WRAPPED)
            elif role in "*~W":
                left = self.size - self.next
                left = min(left, 1 + (operand >> 32)) if role == "W" else left - (role == "~")
                while left:
                    self.roles.at[self.next] = NO_ID
                    self.next += 1
                    left -= 1
            else:
                left = self.count if role == "[" else self.size
                while left and cython.cast(cython.ulonglong, self.size - self.next) >= table[at]:
                    self.run(at + 2)
                    left -= 1
                at = table[at + 1]
        return True

    def resolve(
        self,
        block_id: cython.ulonglong,
        code: cython.ulonglong,
        ops: Operands,
        offset: cython.Py_ssize_t,
    ) -> cython.int:
        """Fills `roles`, and returns what the record adds. `value` is the id of its result."""
        seen: cython.ulonglong
        table: cython.p_ulonglong = self.table.at
        row: cython.Py_ssize_t = 0
        if block_id < blocks and code < codes:
            row = table[block_id * codes + code]
        while row:
            subject: cython.ulonglong = table[row + 1]
            if subject == test_length:
                seen = ops.size
            elif subject == test_format:
                seen = self.format
            else:
                seen = ops.at[subject] if subject < cython.cast(cython.ulonglong, ops.size) else 0
            if table[row + 3] <= seen & table[row + 2] <= table[row + 4]:
                break
            row = table[row]
        if not row:
            raise _unknown(block_id, code, "is not known", offset)

        self.roles.reserve(ops.size)
        self.ops, self.size, self.next = ops.at, ops.size, 0
        self.value = self.value_types.size
        self.result_type = self.callee_type = unknown
        if not self.run(row + 6):
            raise _unknown(block_id, code, "calls something whose type cannot be told", offset)
        while self.next < self.size:
            if self.ops[self.next]:
                raise _unknown(block_id, code, f"has an unknown operand {self.next}", offset)
            self.mark(NO_ID)

        adds: cython.int = table[row + 5]
        if adds == CALL:
            if self.result_type == unknown:
                raise FormatError("a call has no callee", offset)
            adds = STATEMENT if self.type_record(self.result_type)[0] == void_type else RESULT
        if adds == CONSTANT:
            self.result_type = self.constant_type
        if adds in (RESULT, CONSTANT):
            self.value_types.push(self.result_type)
        elif adds == SETTYPE and ops.size:
            self.constant_type = ops.at[0]
        elif adds == VERSION and ops.size:
            self.format = ops.at[0]
        return adds


def _unknown(block_id: int, code: int, what: str, offset: int) -> Refusal:
    return Refusal(f"cannot follow the ids: {roles.describe(block_id, code)} {what}", offset)
