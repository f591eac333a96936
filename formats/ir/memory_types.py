"""The operands outside instructions that say how memory is laid out."""

from formats.ir.body.body import LocalConstant
from formats.ir.schema import SHAPES, BlockId, ModuleCode
from formats.ir.schema.attributes import Encoding
from formats.ir.tables.attributes import Attributes
from formats.ir.tables.constants import Constant
from formats.ir.tables.globals import Variable
from formats.ir.tables.types import Type, Types

_ALIGN = ModuleCode.GLOBALVAR.position("align")


def states_alignment(variable: Variable) -> bool:
    return bool(variable.record.get(_align_at(variable)))


def set_alignment(variable: Variable, align: int) -> None:
    variable.module.touch()
    variable.record.ops[_align_at(variable)] = align.bit_length()


def _align_at(variable: Variable) -> int:
    return _ALIGN - (0 if variable.module.version >= 2 else ModuleCode.GLOBALVAR.position("type"))


def gep_source(constant: Constant) -> Type | None:
    """The type that a constant getelementptr indexes. Before LLVM 3.7 it states none."""
    record, types = constant.record, constant.module.types
    is_old = SHAPES[BlockId.CONSTANTS][record.code].since < 4
    return None if is_old and not record.size() & 1 else types[record.get(0)]


def set_gep_source(constant: Constant, type: Type) -> None:
    record = constant.record
    if isinstance(constant, LocalConstant):
        constant.rewrite(constant.type, record.code, type.id, *record.ops[1:])
    else:
        constant.module.touch()
        record.ops[0] = type.id


def attribute_type(types: Types, attributes: Attributes, slot: int, kind: int) -> Type | None:
    """The T of an attribute such as `byval(T)`."""
    ops = attributes.groups[slot][kind]
    return types[ops[2]] if ops[0] == Encoding.TYPE else None


def with_attribute_type(attributes: Attributes, slot: int, kind: int, type: Type) -> Attributes:
    group = {**attributes.groups[slot], kind: (Encoding.TYPE, kind, type.id)}
    return Attributes({**attributes.groups, slot: group})
