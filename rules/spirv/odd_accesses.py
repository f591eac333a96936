"""Loads and stores an odd integer, such as the `i24` of C's bit fields, in pieces."""

from collections.abc import Iterator

from formats.ir import BinaryOp, Cast, Instruction, Type, Value
from formats.ir.schema import FuncCode
from formats.light import reduce
from rules.downgrade.atomics import type_in_memory
from rules.downgrade.intrinsics.code import Code
from rules.spir.flat.pointers import erase_if_unused, is_cast

SHAPES = (FuncCode.INST_LOAD, FuncCode.INST_STORE)


def in_pieces(code: Code, access: Instruction, wide: Type) -> None:
    """`wide` holds all of its bytes. SPIR-V's devices are little-endian."""
    type, pointer = type_in_memory(access), access["pointer"]
    pieces = list(_pieces(code, access, ((type.width or 0) + 7) // 8))
    if access.opcode == "store":
        value = code.resize(access["value"], wide)
        for shift, part, fields in pieces:
            bits = code.resize(code.binary(BinaryOp.LSHR, value, shift), part)
            code.add("store", value=bits, **fields)
        access.erase()
    else:
        loads = [(code.add("load", type=part, **fields), shift) for shift, part, fields in pieces]
        parts = [code.binary(BinaryOp.SHL, code.resize(load, wide), by) for load, by in loads]
        access.replace(code.resize(reduce(code.either, parts), type))
    erase_if_unused(pointer)


def _pieces(
    code: Code, access: Instruction, size: int
) -> Iterator[tuple[int, Type, dict[str, object]]]:
    """Each one's first bit, its type, and the fields of its load or store."""
    byte, offset = code.types.integer(8), 0
    start = code.pointing_to(_before_bitcast(access["pointer"]), byte)
    # A record has the logarithm of the alignment plus 1.
    align = access["align"] or 1
    for step in (4, 2, 1):
        # A runtime may take a piece to be aligned as its type is.
        while offset + step <= size and step <= 1 << align - 1:
            part, index = code.types.integer(8 * step), code.body.integer(offset)
            place = code.add("getelementptr", source_type=byte, pointer=start, indices=[index])
            fields = {"align": step.bit_length(), "volatile": access["volatile"]}
            yield 8 * offset, part, {"pointer": code.pointing_to(place, part), **fields}
            offset += step


def _before_bitcast(pointer: Value) -> Value:
    """A typed pointer to the odd integer would keep that type in the module."""
    if isinstance(pointer, Instruction):
        return pointer["source"] if is_cast(pointer, Cast.BITCAST) else pointer
    opcode, source = pointer.cast_source or (None, pointer)
    return source if opcode == Cast.BITCAST else pointer
