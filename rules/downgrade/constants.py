from collections.abc import Iterator

from formats.ir import Cast, CstCode, Module
from formats.ir.body.edits import TYPE_OF, Edit
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import equals, has
from rules.downgrade.reshaping import Lack, Lowering, reshapes

_INBOUNDS = 1
_IS_VECTOR = equals(TYPE_OF, TypeCode.VECTOR)


@reshapes("downgrade-constants")
def constants(module: Module, release: int) -> Iterator[Lowering | Lack]:
    """Gives constant expressions, splats and `ptrtoaddr` their older records.

    Before:

        @third = global ptr getelementptr inbounds nuw (i8, ptr @table, i64 8)
        @address = global i64 ptrtoaddr (ptr @table to i64)

    After `--target llvm-18`:

        @third = global ptr getelementptr inbounds (i8, ptr @table, i64 8)
        @address = global i64 ptrtoint (ptr @table to i64)

    A reader takes a constant that it does not know for `undef`, without a word. `inrange` is a
    hint, and goes. `ptrtoint` gives the same number as `ptrtoaddr`, and tells the optimiser less.
    So does `undef`, which stands for `poison` before LLVM 12.
    """
    if release < 22:
        is_address = equals("opcode", Cast.PTRTOADDR)
        for shape in (CstCode.CE_CAST, FuncCode.INST_CAST):
            edit = Edit(shape, "set", "opcode", Cast.PTRTOINT, when=is_address)
            yield Lowering(edit, "ptrtoaddr", "ptrtoint")
    if release < CstCode.POISON.since:
        yield Lowering(Edit(CstCode.POISON, "recode", argument=CstCode.UNDEF), "poison", "undef")
    if release >= 19:
        return
    for shape in (CstCode.CE_GEP, CstCode.CE_GEP_WITH_INRANGE):
        edit = Edit(shape, "recode", argument=CstCode.CE_GEP_OLD)
        yield Lowering(edit, "constant getelementptr", "the older record, without nuw and nusw")
        inbounds = has("flags", _INBOUNDS)
        yield Lowering(Edit(shape, "recode", argument=CstCode.CE_INBOUNDS_GEP, when=inbounds))
        yield Lowering(Edit(shape, "cut", "flags"))
    yield Lowering(Edit(CstCode.CE_GEP_WITH_INRANGE, "cut", "width"), "inrange")
    for bound in ("lower", "upper"):
        yield Lowering(Edit(CstCode.CE_GEP_WITH_INRANGE, "cut", bound))
    for shape in (CstCode.INTEGER, CstCode.FLOAT):
        yield Lowering(Edit(shape, "spread", when=_IS_VECTOR), "splat", "a list of its elements")
    for shape in (CstCode.INTEGER, CstCode.WIDE_INTEGER, CstCode.FLOAT):
        yield Lack(Edit(shape, "find", when=_IS_VECTOR), "constant", "splat of its type", 19)
