"""Builds the instructions of a lowering. Most methods take scalars and vectors alike."""

from collections.abc import Callable, Sequence

from formats import limits
from formats.intrinsics import lookup
from formats.intrinsics.matching import bits
from formats.ir import (
    BinaryOp,
    Builder,
    Call,
    Cast,
    CstCode,
    Function,
    Instruction,
    Module,
    Type,
    Value,
)
from formats.ir.body.body import MetadataArgument
from formats.ir.schema import TypeCode
from formats.ir.tables.constants import signed_operand
from formats.ir.tables.types import Types
from formats.light import reduce
from rules.downgrade.intrinsics.declared import name_for

Argument = Value | MetadataArgument
# An older optimiser moves a shuffle's unused lanes into a divisor, where `undef` may be zero.
VECTOR_DIVISION_SINCE = 10


class NoLowering(Exception):
    """This use has no older form. The text, if any, goes on from the name: `on a vector`."""


class FloatPredicate:
    """Those of fcmp."""

    OEQ, OGT, OGE, OLT, OLE, ONE, ORD, UNO, UEQ, UGT, UGE, ULT, ULE, UNE = range(1, 15)


def declare(module: Module, release: int, base: str, type: Type) -> Function:
    """The release's intrinsic of this type. Its reader gives it its attributes."""
    intrinsic = lookup(base, release)
    name = name_for(module, intrinsic, type, release) if intrinsic else None
    if not name or not intrinsic or intrinsic.name != base:
        raise NoLowering
    return module.symbols.declare(name, type)


class Code(Builder):
    """Inserts before an instruction, with its debug location, for a release to read."""

    def __init__(self, anchor: Instruction, release: int, after: bool = False) -> None:
        super().__init__(anchor, after)
        self.module: Module = anchor.module
        self.types: Types = self.module.types
        self.release = release
        self._declared: dict[tuple[object, ...], Function] = {}

    def vector_type(self, element: Type, length: int) -> Type:
        return self.types.get(TypeCode.VECTOR, length, element.id)

    def integer_type(self, like: Type, width: int) -> Type:
        return like.with_scalar(self.types.integer(width))

    def word_for(self, type: Type) -> Type:
        """The integer type with as many bits."""
        return self.types.integer(self.module.layout.types.bits(type))

    def pointing_to(self, pointer: Value, type: Type) -> Value:
        space = pointer.type.space
        assert space is not None
        return self.pointer_cast(pointer, self.types.pointer(type, space))

    # Constants

    def integer(self, type: Type, number: int) -> Value:
        """Of any width, and wrapped to it."""
        width = type.scalar.width or 0
        number &= (1 << width) - 1
        if not number:
            return self.body.null(type)
        if width <= 64:
            return self.splat(type, self.body.integer(number, width))
        words = (signed_operand(number >> at & (1 << 64) - 1, 64) for at in range(0, width, 64))
        return self.splat(type, self.body.constant(type.scalar, CstCode.WIDE_INTEGER, *words))

    def number(self, type: Type, encoding: int) -> Value:
        """A floating-point constant with these bits."""
        words = [encoding >> at & (1 << 64) - 1 for at in range(0, bits(type.scalar), 64)]
        if type.scalar.code == TypeCode.X86_FP80:
            words = [encoding >> 16, encoding & 0xFFFF]
        return self.splat(type, self.body.constant(type.scalar, CstCode.FLOAT, *words))

    def splat(self, type: Type, constant: Value) -> Value:
        if type.is_scalable:
            first = self.insert(self.body.undef(type), constant, 0)
            zeros = self.body.null(self.integer_type(type, 32))
            return self.add("shufflevector", first=first, second=first, mask=zeros)
        if type.is_vector:
            return self.body.constant(type, CstCode.AGGREGATE, *[constant.id] * self.lanes(type))
        return constant

    # Instructions. An int stands for a constant of the other operand's type.

    def _like(self, other: Value, value: Value | int) -> Value:
        return self.integer(other.type, value) if isinstance(value, int) else value

    def binary(self, opcode: int, lhs: Value, rhs: Value | int) -> Value:
        rhs = self._like(lhs, rhs)
        # `downgrade-miscompiled` would not see to it in a module of the target's own release.
        if opcode in BinaryOp.DIVISIONS and self.release < VECTOR_DIVISION_SINCE:
            return self.each_lane(
                lambda x, y: [self.add("binop", lhs=x, rhs=y, opcode=opcode)], lhs, rhs
            )[0]
        return self.add("binop", lhs=lhs, rhs=rhs, opcode=opcode)

    def either(self, lhs: Value, rhs: Value | int) -> Value:
        return self.binary(BinaryOp.OR, lhs, rhs)

    def both(self, lhs: Value, rhs: Value | int) -> Value:
        return self.binary(BinaryOp.AND, lhs, rhs)

    def compare(self, predicate: int, lhs: Value, rhs: Value | int) -> Value:
        return self.add("cmp", lhs=lhs, rhs=self._like(lhs, rhs), predicate=predicate)

    def select(self, condition: Value, true: Value, false: Value | int) -> Value:
        return self.add("select", condition=condition, true=true, false=self._like(true, false))

    def bitcast(self, value: Value, type: Type) -> Value:
        return value if value.type is type else self.cast(Cast.BITCAST, value, type)

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """An integer as one of another width."""
        if value.type is type:
            return value
        if (value.type.scalar.width or 0) > (type.scalar.width or 0):
            return self.cast(Cast.TRUNC, value, type)
        return self.cast(Cast.SEXT if signed else Cast.ZEXT, value, type)

    def intrinsic(self, base: str, result: Type, *arguments: Argument) -> Call:
        """Calls one of the release's, which is declared with the suffixes for these types."""
        return self.call(self.declared(base, result, arguments), *arguments)

    def declared(self, base: str, result: Type, arguments: Sequence[Argument]) -> Function:
        metadata = self.types.get(TypeCode.METADATA)
        parameters = [a.type if isinstance(a, Value) else metadata for a in arguments]
        # Each lane of a vector asks again.
        if (key := (base, result, *parameters)) not in self._declared:
            type = self.types.function(result, *parameters)
            self._declared[key] = declare(self.module, self.release, base, type)
        return self._declared[key]

    def temporary(self, type: Type) -> Value:
        """An alloca at the function's start, where it is part of the frame."""
        return Builder(self.body.first, located=False).add("alloca", type=type)

    # Vectors and structs

    def lanes(self, type: Type) -> int:
        if type.is_scalable:
            raise NoLowering("on a scalable vector")
        if (type.length or 0) > limits.LOWERED_ELEMENTS:
            raise NoLowering(f"on more than {limits.LOWERED_ELEMENTS} elements")
        return type.length or 0

    def extract(self, vector: Value, lane: int) -> Value:
        return self.add("extractelement", vector=vector, index=self.body.integer(lane))

    def insert(self, vector: Value, element: Value, lane: int) -> Value:
        index = self.body.integer(lane)
        return self.add("insertelement", vector=vector, element=element, index=index)

    def elements(self, vector: Value) -> list[Value]:
        return [self.extract(vector, lane) for lane in range(self.lanes(vector.type))]

    def vector(self, elements: Sequence[Value]) -> Value:
        vector = self.body.undef(self.vector_type(elements[0].type, len(elements)))
        for lane, element in enumerate(elements):
            vector = self.insert(vector, element, lane)
        return vector

    def unpacked(self, word: Value, vector: Type) -> Value:
        """What a bitcast of an integer gives on a little-endian machine."""
        shifts = (lane * (vector.scalar.width or 0) for lane in range(self.lanes(vector)))
        parts = [self.binary(BinaryOp.LSHR, word, shift) for shift in shifts]
        return self.vector([self.resize(part, vector.scalar) for part in parts])

    def packed(self, vector: Value, word: Type) -> Value:
        """The reverse."""
        lanes = enumerate(self.resize(element, word) for element in self.elements(vector))
        step = vector.type.scalar.width or 0
        return reduce(self.either, [self.binary(BinaryOp.SHL, one, at * step) for at, one in lanes])

    def constant_vector(self, element: Type, numbers: Sequence[int]) -> Value:
        ids = (self.integer(element, number).id for number in numbers)
        return self.body.constant(self.vector_type(element, len(numbers)), CstCode.AGGREGATE, *ids)

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        mask = self.constant_vector(self.types.integer(32), lanes)
        return self.add("shufflevector", first=first, second=second, mask=mask)

    def field(self, struct: Value, index: int) -> Value:
        return self.add("extractvalue", aggregate=struct, indices=[index])

    def struct(self, type: Type, fields: Sequence[Value]) -> Value:
        struct = self.body.undef(type)
        for index, field in enumerate(fields):
            struct = self.add("insertvalue", aggregate=struct, value=field, indices=[index])
        return struct

    def each_lane(self, scalar: Callable[..., list[Value]], *operands: Value) -> list[Value]:
        """The results of a function of scalars, for operands that may be vectors."""
        if not operands[0].type.is_vector:
            return scalar(*operands)
        results = [
            scalar(*(self.extract(o, lane) if o.type.is_vector else o for o in operands))
            for lane in range(self.lanes(operands[0].type))
        ]
        return [self.vector(lanes) for lanes in zip(*results, strict=True)]


class Loop:
    """A block before an instruction, with one phi, that runs until a condition holds."""

    def __init__(self, anchor: Instruction, release: int, first: Value) -> None:
        self._anchor, self._first = anchor, first
        self.entry = anchor.split_block()
        self._before, self.block = self.entry.block, anchor.block
        self.code = Code(anchor, release)
        self.phi = self.code.add(
            "phi", type=first.type, values=[first] * 2, blocks=[self._before] * 2
        )

    def until(self, done: Value, following: Value) -> None:
        branch = self._anchor.split_block()
        Builder(branch).add("br", true=self._anchor.block, false=self.block, condition=done)
        branch.erase()
        self.phi["values"] = [self._first, following]
        self.phi["blocks"] = [self._before, self.block]

    def skip_if(self, condition: Value) -> None:
        """Comes after `until`."""
        Builder(self.entry).add(
            "br", true=self._anchor.block, false=self.block, condition=condition
        )
        self.entry.erase()
