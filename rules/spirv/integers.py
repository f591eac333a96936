"""An optimiser makes integers of any width, and packs booleans into them. SPIR-V has neither."""

from formats.ir import (
    BinaryOp,
    Body,
    Cast,
    CstCode,
    Instruction,
    Module,
    Predicate,
    Type,
    Value,
)
from formats.ir.body.body import LocalConstant
from formats.ir.schema import TypeCode
from formats.ir.schema.constants import BLANK
from formats.ir.tables.constants import signed_operand
from rules import Findings, Options, change, rule
from rules.downgrade.atomics import type_in_memory
from rules.downgrade.intrinsics.code import Code
from rules.spirv import odd_accesses
from rules.spirv.reader import INTEGERS, spirv_reader

WIDTHS = (1, 8, 16, 32, 64)
# These move an integer without looking at it.
_MOVES = ("select", "phi", "freeze", "extractelement", "insertelement", "shufflevector")
_WIDENED = ("binop", "cmp", "cast", "switch", *_MOVES)
_SIGNED = (BinaryOp.SDIV, BinaryOp.SREM, BinaryOp.ASHR)


@rule("spirv-integers", order=INTEGERS)
def integers(module: Module, options: Options) -> Findings:
    """Widens odd integers of up to 64 bits, and unpacks vectors of booleans, for a SPIR-V target.

    Before:

        %wide = zext i32 %n to i33
        %square = mul i33 %wide, %wide

    After:

        %wide = zext i32 %n to i64
        %whole = mul i64 %wide, %wide
        %square = and i64 %whole, 8589934591

    The translator would need an extension, and the backend would leave the upper bits in. A
    `bitcast` between a vector and an integer becomes shifts, if either has such a type. A load or
    store of an odd integer, as of C's bit fields, becomes several of its bytes. A function that
    passes one keeps them all.
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    types = module.types
    ids = (*types.table.with_code(TypeCode.INTEGER), *types.table.with_code(TypeCode.VECTOR))
    unusual = [id for id in ids if odd_width(types[id]) or _is_booleans(types[id])]
    uses = list(module.users_of_types(unusual))
    users = {symbol for symbol, _ in uses}
    with_odd = {symbol for symbol, id in uses if odd_width(types[id])}
    unpacked = bypassed = split = widened = 0
    for function in (function for function in module.bodies.functions if function in users):
        body = module.bodies[function]
        unpacked += sum(
            _unpack(Code(cast, reader.release), cast) for cast in body.instructions("cast")
        )
        if function in with_odd:
            bypassed += _bypass_structs(body)
            split += _split_accesses(module, body, reader.release)
            widened += _widen(body, reader.release)
            body.editor.sweep()  # An unused constant would count as a use of its type.
    if unpacked:
        yield change(None, f"bitcasts of vectors ({unpacked})", "bitcast", "shifts")
    if bypassed:
        yield change(None, f"odd integers in structs ({bypassed})", "extractvalue", "the integer")
    if split:
        yield change(None, f"loads and stores of odd integers ({split})", "iN", "in pieces")
    if widened:
        yield change(None, f"instructions on odd integers ({widened})", "iN", "the next width")


def odd_width(type: Type) -> int:
    """The width, if it is one to widen."""
    width = type.scalar.width or 0
    return width if width < WIDTHS[-1] and width not in WIDTHS else 0


def _is_booleans(type: Type) -> bool:
    return type.is_vector and type.scalar.width == 1


def _unpack(code: Code, cast: Instruction) -> bool:
    source = cast["source"]
    vector, word = (source.type, cast.type) if cast.type.width else (cast.type, source.type)
    step = vector.scalar.width or 0
    if cast["opcode"] != Cast.BITCAST or not (vector.is_vector and step and word.width):
        return False
    if (
        word.width > WIDTHS[-1]
        or vector.is_scalable
        or not (step == 1 or odd_width(word) or odd_width(vector))
    ):
        return False
    cast.replace(code.packed(source, word) if cast.type is word else code.unpacked(source, vector))
    return True


def _bypass_structs(body: Body) -> int:
    """A lowered `with.overflow` packs its results only for them to be taken out again."""
    count = 0
    for extract in body.instructions("extractvalue"):
        whole = insert = extract["aggregate"]
        if not any(map(odd_width, whole.type.parts)):
            continue
        # Such a pair has two, and code that cannot be reached may have a circle of them.
        if _is_insert(insert) and insert["indices"][0] != extract["indices"][0]:
            insert = insert["aggregate"]
        if _is_insert(insert) and insert["indices"] == extract["indices"]:
            extract.replace_uses(insert["value"])
            extract.erase()
            count += 1
            while _is_insert(whole) and not whole.users:
                unused, whole = whole, whole["aggregate"]
                unused.erase()
    return count


def _is_insert(value: Value) -> bool:
    return isinstance(value, Instruction) and value.opcode == "insertvalue"


def _split_accesses(module: Module, body: Body, release: int) -> int:
    count = 0
    for access in body.instructions("load", "store"):
        type = type_in_memory(access)
        if access.shape in odd_accesses.SHAPES and odd_width(type) and not type.is_vector:
            odd_accesses.in_pieces(Code(access, release), access, _wide(module, type))
            count += 1
    return count


def _wide(module: Module, type: Type) -> Type:
    if not (width := odd_width(type)):
        return type
    return type.with_scalar(module.types.integer(min(w for w in WIDTHS if w > width)))


def _widen(body: Body, release: int) -> int:
    """A widened value always has its upper bits clear."""
    found = {
        instruction: (instruction.type, [operand.type for operand in instruction.operands])
        for instruction in body
        if any(odd_width(value.type) for value in (instruction, *instruction.operands))
    }
    if not found:
        return 0
    constants = [constant for constant in body.constants(*range(64)) if odd_width(constant.type)]
    operands = [op for instruction in found for op in instruction.operands if odd_width(op.type)]
    if not all(map(_can_widen, found)) or not all(map(_is_plain, [*constants, *operands])):
        return 0
    for constant in constants:
        _widen_constant(constant)
    editors = {
        instruction: _Widening(instruction, *types, release) for instruction, types in found.items()
    }
    for instruction, editor in editors.items():
        if instruction.opcode == "phi":
            instruction["type"] = editor.wide
        elif instruction.opcode == "cast":
            editor.cast()
        elif instruction.opcode in ("binop", "cmp"):
            editor.operation()
    return len(found)


def _can_widen(instruction: Instruction) -> bool:
    if instruction.opcode == "cast":
        return bool(instruction["opcode"] != Cast.BITCAST)
    if instruction.opcode == "switch":
        return instruction["magic"] is None
    return instruction.opcode in _WIDENED


def _is_plain(value: Value) -> bool:
    """An instruction, or a number that only this function has."""
    if not isinstance(value, LocalConstant):
        return isinstance(value, Instruction)
    if value.record.code == CstCode.AGGREGATE:
        return all(isinstance(element, LocalConstant) for element in value.operands)
    return value.record.code in BLANK or value.integer is not None


def _widen_constant(constant: LocalConstant) -> None:
    wide, record = _wide(constant.module, constant.type), constant.record
    if record.code == CstCode.AGGREGATE:
        constant.rewrite(wide, record.code, *record.ops)
    elif constant.integer:
        constant.rewrite(wide, CstCode.INTEGER, signed_operand(constant.integer, wide.width or 0))
    else:
        constant.rewrite(wide, CstCode.NULL)


class _Widening:
    """Goes by the types from before, since an operand may or may not have been widened yet."""

    def __init__(self, old: Instruction, result: Type, operands: list[Type], release: int) -> None:
        self._old, self._release = old, release
        self._result, self._operand = result, (*operands, result)[0]
        self.wide = _wide(old.module, result)

    def _signed(self, value: Value) -> Value:
        """With its sign in the upper bits."""
        width, code = odd_width(self._operand), Code(self._old, self._release)
        if not width:
            return value
        sign = code.integer(_wide(code.module, self._operand), 1 << width - 1)
        return code.binary(BinaryOp.SUB, code.binary(BinaryOp.XOR, value, sign), sign)

    def _masked(self, code: Code, value: Value) -> Value:
        width = odd_width(self._result)
        return code.both(value, code.integer(self.wide, (1 << width) - 1)) if width else value

    def operation(self) -> None:
        old, code = self._old, Code(self._old, self._release)
        lhs, rhs = old["lhs"], old["rhs"]
        if old.opcode == "cmp":
            if old["predicate"] >= Predicate.SGT:
                lhs, rhs = self._signed(lhs), self._signed(rhs)
            old.replace(code.compare(old["predicate"], lhs, rhs))
            return
        if old["opcode"] in _SIGNED:
            lhs, rhs = (
                self._signed(lhs),
                rhs if old["opcode"] == BinaryOp.ASHR else self._signed(rhs),
            )
        old.replace(self._masked(code, code.binary(old["opcode"], lhs, rhs)))

    def cast(self) -> None:
        old, code = self._old, Code(self._old, self._release)
        opcode, value = old["opcode"], old["source"]
        if opcode in (Cast.SEXT, Cast.SITOFP):
            value = self._signed(value)
        if _wide(code.module, self._operand) is not self.wide:
            value = code.cast(opcode, value, self.wide)
        old.replace_uses(self._masked(code, value))
        old.erase()
