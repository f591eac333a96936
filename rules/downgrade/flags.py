from collections.abc import Iterator

from formats.ir import BinaryOp, Cast, Module, Predicate
from formats.ir.body.edits import TYPE_OF, WIDTH_OF, Edit
from formats.ir.schema import FuncCode, ModuleCode, TypeCode
from formats.ir.schema.fields import ALL_BITS, Condition, between, equals
from formats.ir.schema.instructions import CALL_FAST_MATH
from rules.downgrade.bfloat.backends import became_integer
from rules.downgrade.reshaping import Lowering, reshapes

_INBOUNDS = _NON_NEGATIVE = 1
# The release that brought each cast's flags.
_CAST_FLAGS = {
    Cast.ZEXT: (18, "zext nneg"),
    Cast.TRUNC: (19, "trunc nuw and nsw"),
    Cast.UITOFP: (19, "flags of uitofp"),
    Cast.FPTRUNC: (20, "fast-math flags of fptrunc"),
    Cast.FPEXT: (20, "fast-math flags of fpext"),
    Cast.SITOFP: (23, "fast-math flags of sitofp"),
}


@reshapes("downgrade-flags")
def flags(module: Module, release: int) -> Iterator[Lowering]:
    """Drops the instruction flags that the target lacks.

    Before:

        %p = getelementptr nuw i8, ptr %a, i64 4096
        %w = zext nneg i32 %n to i64

    After `--target llvm-17`:

        %p = getelementptr i8, ptr %a, i64 4096
        %w = zext i32 %n to i64

    A flag is a promise to the optimiser, so losing one is safe. Keeping one is not: before LLVM 19
    any flag of a `getelementptr` reads as `inbounds`. A function's `prefalign` goes too.
    """
    cast = FuncCode.INST_CAST
    for opcode, (since, what) in _CAST_FLAGS.items():
        if release < since:
            yield Lowering(Edit(cast, "cut", "flags", when=equals("opcode", opcode)), what)
    if release < 23:
        edit = Edit(cast, "mask", "flags", _NON_NEGATIVE, when=equals("opcode", Cast.UITOFP))
        yield Lowering(edit, "fast-math flags of uitofp")
        # Some writers spell "no flags" as an operand.
        yield Lowering(Edit(cast, "cut", "flags", when=equals("flags", 0)))
        yield Lowering(Edit(ModuleCode.FUNCTION, "set", "preferred_align", 0), "prefalign")
    if release < 20:
        is_icmp = between("predicate", Predicate.EQ)
        yield Lowering(Edit(FuncCode.INST_CMP2, "cut", "flags", when=is_icmp), "icmp samesign")
        for code in (TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED):
            yield from _fast_math_of("a struct", equals(TYPE_OF, code))
    if release < 19:
        edit = Edit(FuncCode.INST_GEP, "mask", "flags", _INBOUNDS)
        yield Lowering(edit, "getelementptr nuw and nusw")
    if release < 18:
        is_or = equals("opcode", BinaryOp.OR)
        yield Lowering(Edit(FuncCode.INST_BINOP, "cut", "flags", when=is_or), "or disjoint")
    if became_integer(module):
        # An integer can have none. A search cannot tell it from `half`, which loses them too.
        yield from _fast_math_of("16 bits", equals(WIDTH_OF, 16))
    if release < 10 or became_integer(module):
        yield from _fast_math_of("an array", equals(TYPE_OF, TypeCode.ARRAY))
    if release < 10:
        yield Lowering(Edit(FuncCode.INST_PHI, "cut", "flags"), "fast-math flags of phi")
    if release < 9:
        yield Lowering(Edit(FuncCode.INST_VSELECT, "cut", "flags"), "fast-math flags of select")


def _fast_math_of(type: str, has_type: Condition) -> Iterator[Lowering]:
    what, call = f"fast-math flags of {type}", FuncCode.INST_CALL
    yield Lowering(Edit(call, "mask", "flags", ALL_BITS ^ CALL_FAST_MATH, when=has_type))
    yield Lowering(Edit(call, "cut", "fast_math", when=has_type), what)
    for shape in (FuncCode.INST_PHI, FuncCode.INST_VSELECT):
        yield Lowering(Edit(shape, "cut", "flags", when=has_type), what)
