"""Older GPU backends stop at `bfloat`, cut off its low bits, or take it for `half`."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from formats.ir import (
    BinaryOp,
    Cast,
    Constant,
    CstCode,
    Instruction,
    Module,
    Predicate,
    Type,
    Value,
)
from formats.ir.body.body import LocalConstant
from formats.ir.body.edits import TYPE_OF, Edit
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import equals
from formats.ir.schema.instructions import AtomicOp
from formats.ir.tables.constants import signed_operand
from rules import Findings, Options, change, rule
from rules.downgrade import atomics
from rules.downgrade.alike import one_of_each, sites_of
from rules.downgrade.intrinsics import vectors
from rules.downgrade.intrinsics.code import Code, FloatPredicate, NoLowering
from rules.downgrade.intrinsics.declared import base_name, declared
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower, refused
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, MODULE, going_down

# The releases from which each backend can hold such a value, and rounds to one correctly.
_SINCE = {"nvptx": (17, 17), "amdgcn": (16, 19)}
_SIGN = 0x8000
# A float has all that they need. Each result is rounded once, as later backends do it.
_THROUGH_FLOAT = (
    *("sqrt", "fma", "fmuladd", "powi", "pow", "ldexp", "frexp", "modf", "canonicalize"),
    *("sin", "cos", "tan", "sincos", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("exp", "exp2", "exp10", "log", "log2", "log10", "arithmetic.fence", "is.fpclass"),
    *("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"),
    *("lround", "llround", "lrint", "llrint", "fptosi.sat", "fptoui.sat"),
    *(f"{end}{kind}" for end in ("min", "max") for kind in ("num", "imum", "imumnum")),
    *(f"vector.reduce.f{end}{kind}" for end in ("min", "max") for kind in ("", "imum")),
)
_MOVES_BITS = (
    r"masked\.|\.(load|store)\.(v\d|bf16|p\d)|lane|dpp|inactive|wqm|wwm|transpose|ssa\.copy"
    r"|is\.constant|vector\.(insert|extract|reverse|splice|(de)?interleave)"
)
_ATOMICS = (
    *(FuncCode.INST_ATOMICRMW, FuncCode.INST_ATOMICRMW_OLD),
    *(FuncCode.INST_LOADATOMIC, FuncCode.INST_STOREATOMIC),
)
_COMPUTING = (FuncCode.INST_UNOP, FuncCode.INST_BINOP, FuncCode.INST_CMP2, FuncCode.INST_CAST)


def _gpu(module: Module) -> str:
    return module.backend.removesuffix("64")


def _lacks(module: Module, options: Options) -> tuple[bool, bool]:
    """Whether the target lacks the type, and whether it lacks the arithmetic."""
    release = going_down(module, options)
    holds, rounds = _SINCE.get(_gpu(module), (0, 0))
    if not release or release >= rounds or not module.types.table.with_code(TypeCode.BFLOAT):
        return False, False
    return release < holds, release < holds or rounds <= module.format


def _is_bfloat(type: Type) -> bool:
    return type.scalar.code == TypeCode.BFLOAT


# Before the rules on atomics and on intrinsics, which then see to what it makes.
@rule("downgrade-bfloat-calls", order=INSTRUCTIONS - 3)
def bfloat_calls(module: Module, options: Options) -> Findings:
    """Leaves `bfloat` only to plain instructions, where `downgrade-bfloat` has to replace it.

    Before, for `llvm-16` on NVPTX:

        %r = call bfloat @llvm.sqrt.bf16(bfloat %x)

    After, where `%wide` has the bits of `%x` in its upper half:

        %root = call float @llvm.sqrt.f32(float %wide)
        %r = fptrunc float %root to bfloat

    An atomic operation becomes one on an integer, in a `cmpxchg` loop if it computes. `llvm.fma` is
    rounded twice, as by a later backend for a GPU that has no instruction for it.
    """
    release, count = going_down(module, options), Counter[str]()
    if not release or not _lacks(module, options)[1]:
        return
    for atomic in one_of_each(module, sites_of(module, _ATOMICS), count):
        if _is_bfloat(atomics.type_in_memory(atomic)):
            count[atomic.opcode] += 1
            try:
                _on_integer(atomic, release)
            except NoLowering as why:
                what = f"{atomic.opcode} on bfloat {why}"
                obstruct(module, "instruction", what, atomic.function, None)
    for opcode, total in count.items():
        yield change(None, f"atomic {opcode} on bfloat ({total})", "bfloat", "an integer")
    for base, lowering in _lowerings():
        named = (f for f in declared(module, f"{base}.") if base_name(f) == base)
        if functions := [f for f in named if any(map(_is_bfloat, f.parameters))]:
            # What it declares is of the module's own release, and is lowered in its turn.
            yield from lower(module, int(module.format), f"{base} on bfloat", functions, lowering)


def _on_integer(atomic: Instruction, release: int) -> None:
    operation = atomic["operation"] if atomic.opcode == "atomicrmw" else AtomicOp.XCHG
    if operation & atomics.ELEMENTWISE:
        for one in atomics.by_element(atomic, operation & ~atomics.ELEMENTWISE, release):
            _on_integer(one, release)
    elif operation == AtomicOp.XCHG:
        atomics.through_integer(atomic, release)
    elif operation < len(atomics.OPERATIONS):
        atomics.exchange_loop(atomic, atomics.OPERATIONS[operation][2], release)


def _lowerings() -> Iterator[tuple[str, Lowering]]:
    # Each step of these is rounded.
    for base in ("llvm.vector.reduce.fadd", "llvm.vector.reduce.fmul"):
        yield base, vectors.LOWERINGS[base]
    for base in ("llvm.fabs", "llvm.copysign"):
        yield base, Lowering("masks", _with_sign)
    for name in _THROUGH_FLOAT:
        yield f"llvm.{name}", Lowering("the same on float", partial(_as_float, f"llvm.{name}"))


def _bits(code: Code, value: Value) -> Value:
    return code.bitcast(value, code.integer_type(value.type, 16))


def _with_sign(site: Site) -> Value:
    size, *signs = (_bits(site, argument) for argument in site.arguments)
    bits = site.both(size, _SIGN - 1)
    for sign in signs:
        bits = site.either(bits, site.both(sign, _SIGN))
    return site.bitcast(bits, site.type)


def _float_type(code: Code, type: Type) -> Type:
    if type.is_struct:
        return type.with_parts([_float_type(code, part) for part in type.parts])
    return type.with_scalar(code.types.get(TypeCode.FLOAT)) if _is_bfloat(type) else type


def _as_float(base: str, site: Site) -> Value:
    def narrowed(value: Value, type: Type) -> Value:
        if type.is_struct:
            fields = [narrowed(site.field(value, at), part) for at, part in enumerate(type.parts)]
            return site.struct(type, fields)
        return site.cast(Cast.FPTRUNC, value, type) if _is_bfloat(type) else value

    # Shifted bits keep a signalling NaN, which `llvm.is.fpclass` can tell from a quiet one.
    arguments = [_widened(site, one) if _is_bfloat(one.type) else one for one in site.arguments]
    return narrowed(site.forward(base, *arguments, result=_float_type(site, site.type)), site.type)


@rule("downgrade-bfloat", order=MODULE)
def bfloat(module: Module, options: Options) -> Findings:
    """Computes on `bfloat` with `float`, for a GPU backend that cannot, and keeps it in an `i16`.

    Before, for `llvm-16` on NVPTX:

        define bfloat @twice(bfloat %x) {
          %r = fadd bfloat %x, %x

    After, with integer instructions that widen `%x`, and that round `%sum` to the nearest even:

        define i16 @twice(i16 %x) {
          %sum = fadd float %wide, %wide

    | before LLVM | for | what changes | since the backend |
    | --- | --- | --- | --- |
    | 19 | AMDGPU | arithmetic and conversions | cuts the low bits off, without rounding |
    | 16; 17 | AMDGPU; NVPTX | the type as well | stops, cuts bits off, or stores a `half` |

    Memory and kernel parameters keep their layout. An integer is converted by way of `float`, as
    by later backends. Where the type goes, an intrinsic that still computes on it is refused.
    """
    lacks_type, lacks_arithmetic = _lacks(module, options)
    release, counts = going_down(module, options), Counter[str]()
    if not release or not lacks_arithmetic:
        return
    for old in one_of_each(module, module.bodies.having(_searches()), counts):
        if _computes(old):
            counts[old.opcode] += 1
            try:
                old.replace(_emulated(Code(old, release), old))
            except NoLowering as why:
                obstruct(module, "instruction", f"{old.opcode} on bfloat {why}", old.function, None)
    for opcode, count in counts.items():
        yield change(None, f"{opcode} on bfloat ({count})", "bfloat", "float and integers")
    if lacks_type:
        _obstruct_intrinsics(module)
        _retype(module)
        yield change(None, "type", "bfloat", "i16")


def _searches() -> list[Edit]:
    subjects = zip((*_COMPUTING, FuncCode.INST_CAST), ("", "", "lhs", "", "source"), strict=True)
    return [
        Edit(shape, "find", when=equals(TYPE_OF + subject, code))
        for shape, subject in subjects
        for code in (TypeCode.BFLOAT, TypeCode.VECTOR)
    ]


def _computes(old: Instruction) -> bool:
    is_bitcast = old.opcode == "cast" and old["opcode"] == Cast.BITCAST
    return not is_bitcast and (_is_bfloat(old.type) or _is_bfloat(old.operands[0].type))


def _emulated(code: Code, old: Instruction) -> Value:
    first, type = old.operands[0], old.type
    if old.shape is FuncCode.INST_UNOP:
        return code.bitcast(code.binary(BinaryOp.XOR, _bits(code, first), _SIGN), type)
    if old.opcode == "cast":
        return _converted(code, old["opcode"], first, type)
    fields: dict[str, object] = {name: _widened(code, old[name]) for name in ("lhs", "rhs")}
    fields |= {"flags": old["flags"]} if old["flags"] else {}
    if old.opcode == "cmp":
        return code.add("cmp", predicate=old["predicate"], **fields)
    return _rounded(code, code.add("binop", opcode=old["opcode"], **fields), type)


def _converted(code: Code, opcode: int, source: Value, type: Type) -> Value:
    if _is_bfloat(source.type):
        wide = _widened(code, source)
        return wide if wide.type is type else code.cast(opcode, wide, type)
    single = _float_type(code, type)
    if opcode != Cast.FPTRUNC:
        source = code.cast(opcode, source, single)
    elif source.type is not single:
        source = _rounded_to_odd(code, source, single)
    return _rounded(code, source, type)


def _widened(code: Code, value: Value) -> Value:
    word = code.resize(_bits(code, value), code.integer_type(value.type, 32))
    return code.bitcast(code.binary(BinaryOp.SHL, word, 16), _float_type(code, value.type))


def _rounded(code: Code, single: Value, type: Type) -> Value:
    """To the nearest even. A NaN is made quiet, or its upper half could be an infinity."""
    word = code.bitcast(single, code.integer_type(type, 32))
    is_odd = code.both(code.binary(BinaryOp.LSHR, word, 16), 1)
    nearest = code.binary(BinaryOp.ADD, code.binary(BinaryOp.ADD, word, 0x7FFF), is_odd)
    is_nan = code.compare(FloatPredicate.UNO, single, single)
    word = code.select(is_nan, code.either(word, 1 << 22), nearest)
    upper = code.resize(code.binary(BinaryOp.LSHR, word, 16), code.integer_type(type, 16))
    return code.bitcast(upper, type)


def _rounded_to_odd(code: Code, value: Value, single: Type) -> Value:
    """Cut off, with the last bit set if anything was lost. A second rounding is then exact."""
    if value.type.scalar.code != TypeCode.DOUBLE:
        raise NoLowering("from a type wider than double")
    nearest = code.cast(Cast.FPTRUNC, value, single)
    back = code.cast(Cast.FPEXT, nearest, value.type)
    is_inexact = code.compare(FloatPredicate.ONE, back, value)
    # Both have the same sign, so their bits are ordered as their sizes are.
    sizes = (code.bitcast(one, code.integer_type(single, 64)) for one in (back, value))
    word = code.bitcast(nearest, code.integer_type(single, 32))
    went_up = code.resize(code.compare(Predicate.UGT, *sizes), word.type)
    odd = code.either(code.binary(BinaryOp.SUB, word, went_up), 1)
    return code.bitcast(code.select(is_inexact, odd, word), single)


def _obstruct_intrinsics(module: Module) -> None:
    """Some take vectors of any type, and would compute on the bits as on integers."""
    functions = [
        function
        for function in declared(module)
        if not re.search(_MOVES_BITS, function.name) and function not in refused(module)
        if any(map(_is_bfloat, function.value_type.parts))
    ]
    for function, calls in module.bodies.calls_by_callee(functions).items():
        for call in calls:
            obstruct(module, "intrinsic", function.name, call.caller, _SINCE[_gpu(module)][0])
    refused(module).update(functions)


def _retype(module: Module) -> None:
    """Every value follows its type. Only a number's own record differs from an integer's."""
    numbers: list[Constant] = module.constants.with_code(CstCode.FLOAT)
    for body in module.bodies.with_constants([CstCode.FLOAT]):
        numbers += [c for c in body.constants(CstCode.FLOAT) if _is_bfloat(c.type)]
    for number in (number for number in numbers if _is_bfloat(number.type)):
        operand = signed_operand(number.record.get(0) & 0xFFFF, 16)
        if isinstance(number, LocalConstant):
            number.rewrite(number.type, CstCode.INTEGER, operand)
        else:
            number.record.code, number.record.ops = CstCode.INTEGER, [operand]
    for id in module.types.table.with_code(TypeCode.BFLOAT):
        module.types.make_integer(id, 16)
    module.types.merge_equal()
    module.views[became_integer] = True


def became_integer(module: Module) -> bool:
    """Whether some of the module's `i16` were `bfloat`."""
    return became_integer in module.views
